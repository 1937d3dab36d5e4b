//! String helpers for matching column names and formatting errors.

const MAX_QUOTED_BYTES: usize = 60;

/// Lowercases `name` and drops non-alphanumeric characters, so that `User ID` matches `user_id`.
pub fn normalize_name(name: &str) -> String {
    let characters = name.chars().filter(|character| character.is_alphanumeric());
    characters.flat_map(char::to_lowercase).collect()
}

/// Quotes `value` for an error message, truncated to `MAX_QUOTED_BYTES`.
pub fn quote_value(value: &str) -> String {
    let end = value.floor_char_boundary(MAX_QUOTED_BYTES);
    format!("{:?}{}", &value[..end], if end < value.len() { "…" } else { "" })
}
