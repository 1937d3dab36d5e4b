//! Validated string types.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// Defines a string type that `$check` validates. A JSON integer is converted to its digits.
macro_rules! define_string_type {
    ($(#[$doc:meta])+ $type:ident, $check:expr) => {
        $(#[$doc])+
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
        pub struct $type(String);

        impl $type {
            pub fn new(text: impl Into<String>) -> Result<Self, &'static str> {
                let text = text.into();
                $check(&text).map(|()| Self(text))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::new(deserializer.deserialize_any(StringOrIntegerVisitor)?).map_err(Error::custom)
            }
        }
    };
}

define_string_type! {
    /// An identifier that is safe in a URL path, such as the name of a queue, a board or a room.
    Name, validate_name
}

define_string_type! {
    /// The name of a user, which is never `me`.
    User, validate_user
}

define_string_type! {
    /// An item, a key or a URL: an arbitrary string, sent in the body or the query.
    Item, validate_item
}

define_string_type! {
    /// User-written text, which can have several lines.
    Text, validate_text
}

define_string_type! {
    /// `agent`, `driver` or `employee`, alone or for one desk, fleet or site: `driver:oslo`.
    Role, validate_role
}

impl User {
    /// What the generated name of a guest starts with, before a hyphen.
    pub const GUEST_PREFIX: &str = "guest";

    /// The backend can give other users such a name too.
    pub fn may_be_guest(&self) -> bool {
        self.0.starts_with(Self::GUEST_PREFIX)
    }

    /// Resolves `name` to a user, and `me` to `current_user`. An error refers to `field`.
    pub(crate) fn resolve_name(
        name: &Name,
        current_user: Option<&Self>,
        field: &str,
    ) -> crate::Result<Self> {
        match current_user {
            Some(current_user) if name.as_str() == "me" => Ok(current_user.clone()),
            _ => Self::new(name.as_str())
                .map_err(|reason| crate::Error::invalid_field(field, reason)),
        }
    }
}

impl Item {
    pub const MAX_BYTES: usize = 2048;
}

impl Text {
    pub const MAX_BYTES: usize = 16 << 10;
}

impl Role {
    /// Whether this grants `role` in `scope` (a desk, fleet or site), or in any scope if that is
    /// `None`.
    pub fn grants_role(&self, role: &str, scope: Option<&str>) -> bool {
        let (own_role, own_scope) = split_role(&self.0);
        own_role == role && own_scope.zip(scope).is_none_or(|(own_value, scope)| own_value == scope)
    }
}

fn split_role(text: &str) -> (&str, Option<&str>) {
    text.split_once(':').map_or((text, None), |(role, scope)| (role, Some(scope)))
}

fn validate_name(text: &str) -> Result<(), &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._:@+|=~-".contains(&byte);
    let is_valid =
        text.len() <= 128 && text.bytes().all(is_allowed) && text.bytes().any(|byte| byte != b'.');
    is_valid
        .then_some(())
        .ok_or("must be 1 to 128 of A-Z a-z 0-9 . _ : @ + | = ~ - and not only dots")
}

fn validate_user(text: &str) -> Result<(), &'static str> {
    if text == "me" {
        return Err("must name a user: only a signed-in user can use `me`");
    }
    validate_name(text)
}

fn validate_item(text: &str) -> Result<(), &'static str> {
    let is_valid =
        (1..=Item::MAX_BYTES).contains(&text.len()) && !text.chars().any(char::is_control);
    is_valid.then_some(()).ok_or("must be 1 to 2,048 bytes of text without control characters")
}

fn validate_text(text: &str) -> Result<(), &'static str> {
    let is_forbidden = |character: char| character.is_control() && !character.is_whitespace();
    let is_valid =
        text.len() <= Text::MAX_BYTES && !text.trim().is_empty() && !text.contains(is_forbidden);
    is_valid.then_some(()).ok_or(
        "must be up to 16 KiB of text, not blank, without control characters other than whitespace",
    )
}

fn validate_role(text: &str) -> Result<(), &'static str> {
    let (role, scope) = split_role(text);
    let is_valid = matches!(role, "agent" | "driver" | "employee")
        && scope.is_none_or(|scope| validate_name(scope).is_ok());
    is_valid.then_some(()).ok_or("must be agent, driver or employee, alone or as in `driver:oslo`")
}

struct StringOrIntegerVisitor;

impl<'de> Visitor<'de> for StringOrIntegerVisitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or an integer")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<String, E> {
        Ok(integer.to_string())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<String, E> {
        Ok(integer.to_string())
    }

    /// serde_json presents every other number as a map, to keep its digits.
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<String, A::Error> {
        match serde_json::Number::deserialize(MapAccessDeserializer::new(map)) {
            Ok(number) if !number.as_str().contains(['.', 'e', 'E']) => Ok(number.to_string()),
            _ => Err(Error::invalid_type(Unexpected::Map, &self)),
        }
    }
}
