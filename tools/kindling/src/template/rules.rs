//! The template's rules, which reject invalid combinations of parameters.

use anyhow::{Result, ensure};
use serde::Deserialize;
use yaml_serde::Value;

use super::scope::Scope;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Rule {
    rule_condition: Value,
    assertions: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Assertion {
    assert: Value,
    assert_description: String,
}

impl Rule {
    pub fn check_assertions(&self, scope: &Scope) -> Result<()> {
        if scope.evaluate_as(&self.rule_condition)? {
            for Assertion { assert, assert_description } in &self.assertions {
                ensure!(scope.evaluate_as::<bool>(assert)?, "{assert_description}");
            }
        }
        Ok(())
    }
}
