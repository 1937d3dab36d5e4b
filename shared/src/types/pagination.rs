//! Cursor-based pagination.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{PageLimit, truncate_to_page};

/// Greater than any position, and exactly representable as a double.
const END_POSITION: i64 = 1 << 53;

/// The position at which a list continues: the `next` of an earlier page.
#[derive(Clone, Copy)]
pub struct Cursor(i64);

impl<'de> Deserialize<'de> for Cursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let position = String::deserialize(deserializer).ok().and_then(|text| text.parse().ok());
        let position = position.filter(|position| (0..END_POSITION).contains(position));
        position.map(Self).ok_or_else(|| Error::custom("must be the `next` of an earlier page"))
    }
}

/// Like a [`Cursor`], for a list in lexicographic order.
#[derive(Clone)]
pub struct LexCursor(pub String);

impl<'de> Deserialize<'de> for LexCursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(String::deserialize(deserializer)?).ok();
        let text =
            bytes.and_then(|bytes| Some(str::from_utf8(&bytes).ok()?.strip_prefix("at ")?.into()));
        text.map(Self).ok_or_else(|| Error::custom("must be the `next` of an earlier page"))
    }
}

impl Serialize for LexCursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_URL_SAFE_NO_PAD.encode(format!("at {}", self.0)))
    }
}

/// The query of a list whose entries have distinct positions.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct PageQuery {
    pub limit: PageLimit,
    pub cursor: Option<Cursor>,
}

impl PageQuery {
    pub fn get_limit(self) -> u32 {
        self.limit.unwrap_or(100)
    }

    /// Returns the exclusive lower bound of positions, for a list in ascending order.
    pub fn get_lower_bound(self) -> i64 {
        self.cursor.map_or(0, |cursor| cursor.0)
    }

    /// Returns the exclusive upper bound of positions, for a list in descending order.
    pub fn get_upper_bound(self) -> i64 {
        self.cursor.map_or(END_POSITION, |cursor| cursor.0)
    }

    /// Returns the page's entries in descending order of position, and its `next`. `rows` are
    /// (position, entry), and must include the page and at least one further entry if there is one.
    pub fn paginate_descending<T: Serialize>(
        self,
        rows: impl IntoIterator<Item = (i64, T)>,
    ) -> (Vec<T>, Option<String>) {
        let mut rows =
            Vec::from_iter(rows.into_iter().filter(|row| row.0 < self.get_upper_bound()));
        rows.sort_unstable_by_key(|row| -row.0);
        let (positions, mut entries): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        entries.truncate(self.get_limit() as usize);
        truncate_to_page(&mut entries);
        let last_position =
            positions[..entries.len()].last().filter(|_| entries.len() < positions.len());
        (entries, last_position.map(i64::to_string))
    }
}
