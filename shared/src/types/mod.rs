//! Types that are validated on construction, so that a handler cannot skip validation.
//!
//! Their error messages complete a sentence that starts with the field's name, and never quote the
//! value.

mod ip_address;
mod json;
mod normalization;
mod numbers;
mod pagination;
mod schemas;
mod size;
mod strings;
mod time;
mod time_zone;

pub use ip_address::ClientIp;
pub use json::{Batch, BoundedJson, MAX_BATCH_SIZE, ReadOnly, nullable};
pub use normalization::{fold_case, to_ascii_digits};
pub use numbers::{BoundedU32, Delay, ExpectedVersion, PageLimit, Seconds, WaitTimeout};
pub use pagination::{Cursor, LexCursor, PageQuery};
pub use size::{
    MAX_PAGE_BYTES, MAX_RESPONSE_BYTES, get_json_size, truncate_to_page, truncate_to_size,
};
pub use strings::{Item, Name, Role, Text, User};
pub use time::{ClientTimestamp, Time};
pub use time_zone::IanaTimeZone;

/// Applies `validate` to a deserialized value. Any failure becomes the message `expected`, except
/// that a "missing field" error is preserved.
pub fn validate_deserialized<T, U, E: serde::de::Error>(
    result: Result<T, E>,
    validate: impl FnOnce(T) -> Option<U>,
    expected: impl std::fmt::Display,
) -> Result<U, E> {
    match result {
        Err(error) if error.to_string().starts_with("missing field") => Err(error),
        result => result.ok().and_then(validate).ok_or_else(|| E::custom(expected)),
    }
}
