//! Decoding a player's entry from a member of a ranking.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;
use shared::store::from_json;
use shared::types::{BoundedJson, MAX_PAGE_BYTES, Time, get_json_size};
use shared::{Error, Result, script_reply};

use crate::config::ScoreOrder;
use crate::decimal::{Decimal, UNIT_BOUND};

// The byte offsets of a member's fields after the score.
const DURATION_OFFSET: usize = 19;
const TIME_OFFSET: usize = 38;
const USERNAME_OFFSET: usize = 54;

script_reply! {
    /// The result of `board.load_row`.
    pub(crate) struct RankingRow { rank: u64, pub member: String, data_json: Option<String> }
}

impl RankingRow {
    /// Returns the encoded score and duration. Rows are tied if these are equal.
    pub(crate) fn get_standing(&self) -> &str {
        &self.member[..TIME_OFFSET]
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct BoardEntry {
    rank: u64,
    /// The rank among the requested users.
    #[serde(rename = "place", skip_serializing_if = "Option::is_none")]
    pub(crate) relative_rank: Option<usize>,
    pub(crate) user: String,
    score: Decimal,
    duration_ms: Option<Decimal>,
    at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<BoundedJson>,
}

impl BoardEntry {
    fn from_row(row: &RankingRow, order: ScoreOrder) -> Option<Self> {
        let parse_field = |range: Range<usize>| row.member.get(range)?.parse::<i64>().ok();
        Some(Self {
            rank: row.rank,
            relative_rank: None,
            user: row.member.get(USERNAME_OFFSET..)?.into(),
            score: Decimal(order.apply_sign(parse_field(0..DURATION_OFFSET)? - UNIT_BOUND)),
            duration_ms: parse_field(DURATION_OFFSET..TIME_OFFSET)
                .map(|biased_units| Decimal(biased_units - UNIT_BOUND)),
            at: Time::from_micros(parse_field(TIME_OFFSET..USERNAME_OFFSET)?),
            data: row.data_json.as_deref().map(from_json).transpose().ok()?,
        })
    }

    pub fn has_data(&self) -> bool {
        self.data.is_some()
    }
}

pub(crate) fn decode_entries(rows: &[RankingRow], order: ScoreOrder) -> Result<Vec<BoardEntry>> {
    let entries: Option<_> = rows.iter().map(|row| BoardEntry::from_row(row, order)).collect();
    entries.ok_or_else(|| Error::internal("a stored leaderboard entry cannot be decoded"))
}

/// Removes `data` from the last entries until all fit in one response.
pub(crate) fn omit_excess_data(mut entries: Vec<BoardEntry>) -> Vec<BoardEntry> {
    let mut byte_count = get_json_size(&entries);
    for entry in entries.iter_mut().rev() {
        if byte_count <= MAX_PAGE_BYTES {
            break;
        }
        byte_count -= entry.data.take().map_or(0, |data| data.as_str().len());
    }
    entries
}
