//! Parses JSON and queries, with errors that name the field and never quote its value.

use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_path_to_error::Track;

use crate::error::Code;
use crate::{Error, Result};

/// Parses a JSON object. An empty body is the empty object.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    let text = if text.trim_ascii().is_empty() { "{}" } else { text };
    if !text.trim_ascii().starts_with('{') {
        return Err(Code::Invalid.with_detail("The body must be a JSON object."));
    }
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let describe_error = |error: &serde_json::Error| match find_unpaired_surrogate(text, error) {
        Some(unit) => format!(
            "must not contain the unpaired surrogate \\u{unit:04x}, which is half of a character \
             such as an emoji; truncate text between characters"
        ),
        None => error.to_string(),
    };
    let parsed = deserialize_strict(&mut deserializer, describe_error)
        .and_then(|value| deserializer.end().map_err(Error::internal).map(|()| value));
    // A syntax error is more useful than the field that was being read when it occurred.
    parsed.map_err(|error| match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Ok(_) => error,
        Err(syntax) => Code::Invalid.with_detail(format!("The body is not valid JSON: {syntax}.")),
    })
}

pub fn parse_query<T: DeserializeOwned>(text: &str) -> Result<T> {
    let is_invalid_utf8 = |pair: &&str| percent_decode_str(pair).decode_utf8().is_err();
    if let Some(pair) = text.split('&').find(is_invalid_utf8) {
        let name = pair.split('=').next().unwrap_or(pair);
        return Err(Error::invalid_field(truncate_name(name), "must be percent-encoded UTF-8"));
    }
    let pairs = form_urlencoded::parse(text.as_bytes());
    deserialize_strict(serde_urlencoded::Deserializer::new(pairs), ToString::to_string)
}

/// Returns the unpaired UTF-16 surrogate whose escape made the parser stop with `error`.
fn find_unpaired_surrogate(json: &str, error: &serde_json::Error) -> Option<u16> {
    let line = json.split('\n').nth(error.line().checked_sub(1)?).filter(|_| error.is_syntax())?;
    // The parser reads at most one more escape before it stops.
    let start = line.floor_char_boundary(error.column().saturating_sub(2 * r"\u0000".len()));
    let escapes = line[start..line.floor_char_boundary(error.column())].split(r"\u").skip(1);
    let units = escapes.filter_map(|escape| u16::from_str_radix(escape.get(..4)?, 16).ok());
    char::decode_utf16(units).filter_map(Result::err).last().map(|unit| unit.unpaired_surrogate())
}

/// Deserializes `T`, and rejects any field that it does not have.
fn deserialize_strict<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
    describe_error: impl Fn(&D::Error) -> String,
) -> Result<T> {
    let (mut track, mut unknown_field) = (Track::new(), None);
    let tracked = serde_path_to_error::Deserializer::new(deserializer, &mut track);
    let parsed = serde_ignored::deserialize(tracked, |path| {
        unknown_field.get_or_insert_with(|| format_field_path(&path));
    });
    // A misspelled field is also a missing one, and the misspelling is the cause.
    match unknown_field {
        Some(field) => Err(Error::unknown_field(&field)),
        None => parsed.map_err(|error| {
            // A trailing `?` stands for a field name that could not be read.
            to_validation_error(
                track.path().to_string().trim_end_matches(".?"),
                &describe_error(&error),
            )
        }),
    }
}

/// Formats a path as in `events[3].item`.
fn format_field_path(path: &serde_ignored::Path) -> String {
    use serde_ignored::Path::*;
    match path {
        Root => String::new(),
        Seq { parent, index } => format!("{}[{index}]", format_field_path(parent)),
        Map { parent, key } => join_field_path(&format_field_path(parent), truncate_name(key)),
        Some { parent } | NewtypeStruct { parent } | NewtypeVariant { parent } => {
            format_field_path(parent)
        }
    }
}

fn join_field_path(parent: &str, field: &str) -> String {
    if matches!(parent, "" | ".") { field.into() } else { format!("{parent}.{field}") }
}

fn truncate_name(name: &str) -> &str {
    &name[..name.floor_char_boundary(64)]
}

/// Rewords serde's message about the value at `path`, leaving out the value: it may be a secret.
fn to_validation_error(path: &str, message: &str) -> Error {
    let message = message.rsplit_once(" at line ").map_or(message, |(message, _)| message);
    let parse_field_name =
        |prefix| message.strip_prefix(prefix).map(|name: &str| name.trim_matches('`'));
    if let Some(field) = parse_field_name("missing field ") {
        Error::invalid_field(join_field_path(path, field), "is required")
    } else if let Some(field) = parse_field_name("duplicate field ") {
        Error::invalid_field(join_field_path(path, field), "is given twice")
    } else if let Some((_, expected)) = message.rsplit_once(", expected ") {
        let expected = match expected {
            "a sequence" => "a list",
            "i64" => "an integer that fits in 64 bits",
            "u64" => "an integer of at least 0",
            _ if expected == "a map" || expected.starts_with("struct ") => "an object",
            _ => expected,
        };
        Error::invalid_field(path, format_args!("must be {expected}"))
    } else if message == "expected value" {
        // The parser's message for anything but a string in place of an enum.
        Error::invalid_field(path, "must be one of the documented values, as a string")
    } else if message.starts_with("must ") {
        Error::invalid_field(path, message)
    } else {
        Error::invalid_field(path, format_args!("is not valid ({message})"))
    }
}
