//! Evaluates the CloudFormation intrinsic functions that the template's functions and API use.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use yaml_serde::Value;

use super::parameters::format_scalar;

/// The parameters, conditions and logical ids that expressions can reference.
pub struct Scope<'a> {
    pub parameters: BTreeMap<&'a str, String>,
    pub conditions: &'a BTreeMap<String, Value>,
    pub resources: Vec<&'a str>,
}

impl Scope<'_> {
    pub fn evaluate_string(&self, value: &Value) -> Result<String> {
        format_scalar(&self.evaluate_expression(value)?)
            .context("expected a string, number or boolean")
    }

    pub fn evaluate_as<T: DeserializeOwned>(&self, value: &Value) -> Result<T> {
        Ok(yaml_serde::from_value(self.evaluate_expression(value)?)?)
    }

    pub fn evaluate_condition(&self, condition: &str) -> Result<bool> {
        self.evaluate_as(
            self.conditions
                .get(condition)
                .with_context(|| format!("undefined condition {condition}"))?,
        )
    }

    fn evaluate_expression(&self, value: &Value) -> Result<Value> {
        Ok(match value {
            Value::Tagged(call) => self.evaluate_intrinsic(&call.tag.to_string(), &call.value)?,
            Value::Sequence(items) => Value::Sequence(
                items.iter().map(|item| self.evaluate_expression(item)).collect::<Result<_>>()?,
            ),
            Value::Mapping(fields) => {
                let fields = fields
                    .iter()
                    .map(|(name, field)| Ok((name.clone(), self.evaluate_expression(field)?)));
                Value::Mapping(fields.collect::<Result<_>>()?)
            }
            other => other.clone(),
        })
    }

    /// A resource or attribute evaluates to its own name. The URL suffix is `invalid`, so hostnames
    /// built from it never resolve.
    fn resolve_reference<'a>(&'a self, name: &'a str) -> Result<&'a str> {
        Ok(match name {
            "AWS::AccountId" => "000000000000",
            "AWS::Partition" => "aws",
            "AWS::Region" => "us-east-1",
            "AWS::StackName" => "kindling",
            "AWS::URLSuffix" => "invalid",
            _ if self.resources.iter().any(|&id| name.split('.').next() == Some(id)) => name,
            _ => {
                self.parameters.get(name).with_context(|| format!("undefined parameter {name}"))?
            }
        })
    }

    fn evaluate_intrinsic(&self, function: &str, argument: &Value) -> Result<Value> {
        let arguments = argument.as_sequence().map_or(std::slice::from_ref(argument), |list| list);
        Ok(match (function, arguments) {
            ("!Ref" | "!GetAtt", [Value::String(name)]) => self.resolve_reference(name)?.into(),
            ("!Sub", [Value::String(text)]) => {
                let mut parts = text.split("${");
                let prefix = parts.next().unwrap_or_default().to_owned();
                let output = parts.try_fold(prefix, |output, part| {
                    let (name, rest) =
                        part.split_once('}').context("a !Sub placeholder has no closing brace")?;
                    anyhow::Ok(output + self.resolve_reference(name)? + rest)
                });
                output?.into()
            }
            ("!If", [Value::String(name), then, otherwise]) => {
                self.evaluate_expression(if self.evaluate_condition(name)? {
                    then
                } else {
                    otherwise
                })?
            }
            ("!Condition", [Value::String(name)]) => self.evaluate_condition(name)?.into(),
            ("!Not", [condition]) => (!self.evaluate_as::<bool>(condition)?).into(),
            ("!Or", _) => self.evaluate_as::<Vec<bool>>(argument)?.contains(&true).into(),
            ("!Equals", [left, right]) => {
                (self.evaluate_string(left)? == self.evaluate_string(right)?).into()
            }
            ("!Split", [delimiter, text]) => {
                self.evaluate_string(text)?.split(&self.evaluate_string(delimiter)?).collect()
            }
            _ => bail!("{function} cannot be evaluated locally"),
        })
    }
}
