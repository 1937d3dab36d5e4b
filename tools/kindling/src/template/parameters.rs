//! The template's parameters, validated as CloudFormation validates them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;
use serde::Deserialize;
use yaml_serde::Value;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Parameter {
    pub description: String,
    r#type: String,
    default: Option<Value>,
    allowed_values: Option<Vec<Value>>,
    allowed_pattern: Option<String>,
    min_value: Option<f64>,
    max_value: Option<f64>,
}

impl Parameter {
    pub fn default_value(&self) -> Option<String> {
        self.default.as_ref().and_then(format_scalar)
    }

    /// The error omits `value`, which may be a secret.
    fn validate_value(&self, value: &str) -> Result<()> {
        if let Some(allowed) = &self.allowed_values {
            let allowed = Vec::from_iter(allowed.iter().filter_map(format_scalar));
            ensure!(
                allowed.iter().any(|candidate| candidate == value),
                "must be one of {}",
                allowed.join(", ")
            );
        }
        if let Some(pattern) = &self.allowed_pattern {
            ensure!(
                Regex::new(&format!("^(?:{pattern})$"))?.is_match(value),
                "must match {pattern} ({})",
                self.description
            );
        }
        if self.r#type == "Number" {
            let number: f64 = value.parse().ok().context("must be a number")?;
            let (min, max) =
                (self.min_value.unwrap_or(f64::MIN), self.max_value.unwrap_or(f64::MAX));
            ensure!((min..=max).contains(&number), "must be from {min} to {max}");
        }
        Ok(())
    }
}

/// Returns each parameter's validated value: its last entry in `overrides`, or else its default.
pub fn resolve_values<'a>(
    parameters: &'a BTreeMap<String, Parameter>,
    overrides: &[(String, String)],
) -> Result<BTreeMap<&'a str, String>> {
    if let Some((unknown_name, _)) =
        overrides.iter().find(|(name, _)| !parameters.contains_key(name))
    {
        let known_names = Vec::from_iter(parameters.keys().map(String::as_str)).join(", ");
        bail!("the template has no parameter {unknown_name}; it has {known_names}");
    }
    let resolve_value = |name: &str, parameter: &Parameter| {
        let value = overrides.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.clone());
        let value = value.or_else(|| parameter.default_value()).context("requires a value")?;
        parameter.validate_value(&value).map(|()| value)
    };
    parameters
        .iter()
        .map(|(name, parameter)| {
            let value =
                resolve_value(name, parameter).with_context(|| format!("parameter {name}"))?;
            Ok((name.as_str(), value))
        })
        .collect()
}

pub(super) fn format_scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}
