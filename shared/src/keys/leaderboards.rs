//! The keys of the `leaderboards` crate.

use super::Retention::{Until, UntilDeleted};
use super::{Key, UserReference, define_keys};
use crate::Digest;

define_keys! {
    pub enum LeaderboardsKey;

    /// A leaderboard's `name`, its `config` (JSON) and its `version`.
    Board: board(id: Digest) = "board", hash, UntilDeleted,
        UserReference::None;

    /// A board's entries in the period that starts on this day. A member is the score and the
    /// duration, each in ten-thousandths plus 10¹⁸, then the time and the user. A score is negated
    /// if the highest ranks first.
    Ranking: ranking(id: Digest, day: u64) = "ranking/{day}", zset, Until("12 periods have passed, if it has periods"),
        UserReference::None;

    /// Each `<user>`'s member and sums in MessagePack, and each `/<user>`'s data.
    Players: players(id: Digest, day: u64) = "players/{day}", hash, Until("12 periods have passed, if it has periods"),
        UserReference::NameField;
}
