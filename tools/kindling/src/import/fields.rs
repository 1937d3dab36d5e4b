//! Fields that several import formats share, and error reporting for rows.

use std::borrow::Cow;

use anyhow::{Error, Result, anyhow, ensure};

use super::table::{Field, Row};
use super::text::quote_value;

const MAX_REPORTED_ERRORS: usize = 10;

pub const USER: Field = Field {
    name: "user",
    aliases: &["user_id", "customer", "customer_id", "player", "player_id", "driver", "driver_id"],
};
pub const AT: Field = Field {
    name: "at",
    aliases: &["time", "timestamp", "ts", "datetime", "event_time", "created_at"],
};
pub const DATE: Field = Field { name: "date", aliases: &["day"] };

/// Returns a row's timestamp text, joining separate date and time-of-day columns.
pub fn get_time_text<'a>(row: &'a Row) -> Option<Cow<'a, str>> {
    let is_time_of_day = |text: &str| text.find(':').is_some_and(|colon| colon <= 2);
    match (row.get("date"), row.get("at")) {
        (Some(date), Some(time)) if is_time_of_day(time) => Some(format!("{date} {time}").into()),
        (date, at) => at.or(date).map(Cow::from),
    }
}

/// Prefixes the error in `result` with the field name and its value `text`.
pub fn add_field_context<T>(field: &str, text: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| anyhow!("`{field}` {} {error}", quote_value(text)))
}

/// Fails with up to `MAX_REPORTED_ERRORS` of `errors`, one per line, if there are any.
pub fn ensure_no_errors(errors: impl Iterator<Item = Error>) -> Result<()> {
    let errors = Vec::from_iter(errors.take(MAX_REPORTED_ERRORS).map(|error| format!("{error:#}")));
    ensure!(errors.is_empty(), errors.join("\n"));
    Ok(())
}
