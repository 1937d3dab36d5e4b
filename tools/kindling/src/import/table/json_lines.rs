//! Parses JSON Lines: one object per line, whose keys are the column names.

use anyhow::anyhow;
use serde_json::{Map, Value};

use super::lines::{LineError, Record, split_lines};
use crate::import::text::quote_value;

/// Far more than any export has. It bounds the run time for a file that uses data as keys.
const MAX_KEYS: usize = 1000;

/// Returns the union of all lines' keys, in order of first appearance.
pub fn collect_keys(text: &str) -> Result<Vec<String>, LineError> {
    let mut keys = Vec::new();
    for object in parse_objects(text) {
        let (offset, object) = object?;
        for (key, _) in object {
            if !keys.contains(&key) {
                keys.push(key);
            }
            if keys.len() > MAX_KEYS {
                return Err((offset, anyhow!("the file has more than {MAX_KEYS} distinct keys")));
            }
        }
    }
    Ok(keys)
}

/// A mapped column must hold a string, a number or null. Other columns may hold any JSON value.
pub fn parse_records(
    text: &str,
    keys: &[String],
    is_mapped: impl Fn(usize) -> bool,
) -> impl Iterator<Item = Result<Record, LineError>> {
    parse_objects(text).map(move |object| {
        let (offset, mut object) = object?;
        let take_cell = |(column, key): (usize, &String)| match object.remove(key) {
            Some(Value::String(text)) => Ok(text),
            Some(Value::Number(number)) => Ok(number.to_string()),
            Some(other) if !other.is_null() && is_mapped(column) => {
                Err((offset, anyhow!("{} must be a string or a number", quote_value(key))))
            }
            _ => Ok(String::new()),
        };
        Ok((offset, keys.iter().enumerate().map(take_cell).collect::<Result<_, _>>()?))
    })
}

fn parse_objects(
    text: &str,
) -> impl Iterator<Item = Result<(usize, Map<String, Value>), LineError>> {
    split_lines(text).map(|(offset, line)| match serde_json::from_str(line.trim()) {
        Ok(object) => Ok((offset, object)),
        Err(error) => {
            let cause = error.to_string().replace(" at line 1 column ", " at column ");
            Err((offset, anyhow!("each line must be one whole JSON object ({cause})")))
        }
    })
}
