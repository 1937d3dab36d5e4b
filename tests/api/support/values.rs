//! Test inputs and time conversions.

use std::time::Duration;

use serde_json::Value;
use shared::types::Time;

/// JSON that is likely to change if it is parsed and serialized again.
pub const EXACT_JSON: &str =
    r#"{"id":1656698374114156635,"big":1e400,"a":[],"o":{},"n":null,"z":1.10}"#;

pub fn minutes_ago(minutes: u64) -> Time {
    Time::now() - Duration::from_mins(minutes)
}

/// Returns the hours from now until `time`, rounded to the nearest hour.
pub fn hours_until(time: &Value) -> i64 {
    let time: jiff::Timestamp = time.as_str().unwrap().parse().unwrap();
    (time.duration_since(jiff::Timestamp::now()).as_secs() + 1800) / 3600
}

/// Replaces ASCII digits with those of the script whose zero is `zero`.
pub fn translate_digits(text: &str, zero: char) -> String {
    let translate = |digit| char::from_u32(u32::from(zero) + digit);
    text.chars().map(|ascii| ascii.to_digit(10).and_then(translate).unwrap_or(ascii)).collect()
}
