//! A reader's position in each bucket of a feed.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::keys::Bucket;
use crate::schema;

pub(super) type Positions = [i64; Bucket::COUNT as usize];

pub struct FeedCursor {
    pub(super) kind: String,
    /// The last version that was read.
    pub(super) positions: Positions,
}

schema!(FeedCursor = { "type": "string", "description": "The reader's position in the feed." });

impl FeedCursor {
    fn parse(text: &str) -> Option<Self> {
        let (kind, encoded) = text.split_once('.')?;
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
        let (numbers, []) = bytes.as_chunks() else { return None };
        let positions = <[_; _]>::try_from(numbers).ok()?.map(i64::from_be_bytes);
        let cursor = Self { kind: kind.into(), positions };
        positions.iter().all(|position| (0..1 << 53).contains(position)).then_some(cursor)
    }
}

impl<'de> Deserialize<'de> for FeedCursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let cursor = Self::parse(&String::deserialize(deserializer)?);
        cursor.ok_or_else(|| Error::custom("must be the `cursor` of an earlier response"))
    }
}

impl Serialize for FeedCursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let encoded =
            BASE64_URL_SAFE_NO_PAD.encode(self.positions.map(i64::to_be_bytes).as_flattened());
        serializer.collect_str(&format_args!("{}.{encoded}", self.kind))
    }
}
