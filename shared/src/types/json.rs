//! Opaque client JSON, and lists of bounded length.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// The maximum number of entries in a batch or a page.
pub const MAX_BATCH_SIZE: u32 = 1000;
const MAX_DEPTH: usize = 64;

/// Any JSON of at most `KIB` KiB. It is kept as raw text, so it is returned byte for byte.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct BoundedJson<const KIB: usize = 4>(Box<RawValue>);

impl<const KIB: usize> BoundedJson<KIB> {
    /// The error completes a sentence that starts with the field's name.
    pub fn new(json: Box<RawValue>) -> Result<Self, String> {
        if json.get().len() > KIB * 1024 {
            return Err(format!("must be at most {KIB} KiB of JSON"));
        }
        if get_max_depth(json.get()) > MAX_DEPTH {
            return Err(format!("must nest at most {MAX_DEPTH} levels deep"));
        }
        Ok(Self(json))
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

/// The empty object.
impl<const KIB: usize> Default for BoundedJson<KIB> {
    fn default() -> Self {
        Self(RawValue::from_string("{}".into()).expect("an empty object is JSON"))
    }
}

impl<'de, const KIB: usize> Deserialize<'de> for BoundedJson<KIB> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Box::deserialize(deserializer)?).map_err(Error::custom)
    }
}

/// Returns the maximum nesting depth of `json`, which must be valid.
fn get_max_depth(json: &str) -> usize {
    let (mut depth, mut max_depth, mut in_string) = (0, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth -= 1,
            _ => {}
        }
        max_depth = max_depth.max(depth);
    }
    max_depth
}

/// With `#[serde(default, deserialize_with = "nullable")]`, distinguishes null from an absent
/// field: `T` then accepts or rejects the null.
pub fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// A field that responses have and requests cannot change. It is accepted and ignored, so that a
/// client can send back what it has read.
#[derive(Clone, Copy, Default)]
pub struct ReadOnly;

impl<'de> Deserialize<'de> for ReadOnly {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // `IgnoredAny` would be reported as an unknown field.
        Box::<RawValue>::deserialize(deserializer).map(|_| Self)
    }
}

/// A list of at most `MAX` entries. A longer one is rejected without parsing the rest.
pub struct Batch<T, const MAX: usize = { MAX_BATCH_SIZE as usize }>(pub Vec<T>);

impl<'de, T: Deserialize<'de>, const MAX: usize> Deserialize<'de> for Batch<T, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(BatchVisitor(MAX, PhantomData)).map(Self)
    }
}

struct BatchVisitor<T>(usize, PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for BatchVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = list.next_element()? {
            if entries.len() == self.0 {
                return Err(Error::custom(format_args!("must have at most {} entries", self.0)));
            }
            entries.push(entry);
        }
        Ok(entries)
    }
}
