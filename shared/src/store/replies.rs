//! Converts replies and stored JSON to typed values.

use redis::{FromRedisValue, ParsingError, Value};
use serde::{Deserialize, Serialize};

use crate::keys::UserId;
use crate::types::{Name, Text, Time, User};
use crate::{Digest, Error, Result};

/// Serializes `value` for storage.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have string keys")
}

/// Parses stored JSON. The parser's message is dropped, since it can quote user data.
pub fn from_json<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    let name = std::any::type_name::<T>();
    serde_json::from_str(json).map_err(|_| Error::internal(format!("a stored {name} is not valid")))
}

impl FromRedisValue for Time {
    fn from_redis_value(micros: Value) -> Result<Self, ParsingError> {
        i64::from_redis_value(micros).map(Self::from_micros)
    }
}

impl FromRedisValue for Digest {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        Self::parse(&String::from_redis_value(value)?).ok_or_else(|| "not a digest".into())
    }
}

impl FromRedisValue for UserId {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        Digest::from_redis_value(value).map(Self)
    }
}

macro_rules! impl_from_redis_string {
    ($($type:ty),+) => {$(
        impl FromRedisValue for $type {
            fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
                Ok(Self::new(String::from_redis_value(value)?)?)
            }
        }
    )+};
}
impl_from_redis_string!(Name, Text, User);
