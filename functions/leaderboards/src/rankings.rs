//! Reading rankings.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Serialize;
use shared::authorization::OptionalAuth;
use shared::error::Code;
use shared::store::LuaScript;
use shared::types::{ClientTimestamp, LexCursor, Name, User, truncate_to_page};
use shared::{Result, Store, script, script_reply};

use crate::board::{Board, BoardInclude};
use crate::config::{BoardReaders, TiePolicy};
use crate::entry::{BoardEntry, RankingRow, decode_entries, omit_excess_data};

script! {
    struct ListTopRows<'a> { board: BoardInclude, max_rows: u32, after_member: Option<&'a str> }
    idempotent "list-top-rows.lua" -> Option<RankingReply>
}

script! {
    struct ListRowsAroundUser<'a> { board: BoardInclude, neighbor_count: u32, username: &'a str }
    idempotent "list-rows-around-user.lua" -> Option<RankingReply>
}

script! {
    pub(crate) struct ListUserRows<'a> { board: BoardInclude, usernames: Vec<&'a str> }
    idempotent "list-user-rows.lua" -> Option<RankingReply>
}

script_reply! {
    #[derive(Default)]
    pub(crate) struct RankingReply { player_count: u64, pub rows: Vec<RankingRow>, has_more: bool }
}

#[derive(Serialize, JsonSchema)]
pub struct ListTopScoresResponse {
    entries: Vec<BoardEntry>,
    total: u64,
    period: Option<String>,
    /// False for a period whose scores are no longer retained.
    #[serde(rename = "kept")]
    is_retained: bool,
    next: Option<LexCursor>,
}

#[derive(Serialize, JsonSchema)]
pub struct GetUserRankResponse {
    entry: BoardEntry,
    entries: Vec<BoardEntry>,
    total: u64,
}

struct Ranking {
    board: Board,
    period_start: Date,
    is_retained: bool,
    reply: RankingReply,
}

impl Board {
    /// Replaces a validation error in `input` with an authorization error if `caller` may not read
    /// the board.
    pub async fn mask_validation_error<T>(
        store: &Store,
        caller: &OptionalAuth,
        name: &Name,
        input: Result<T>,
    ) -> Result<T> {
        if input.is_err() {
            Self::load(store, name).await?.authorize_read(caller)?;
        }
        input
    }

    pub async fn list_top_scores(
        store: &Store,
        caller: &OptionalAuth,
        (name, at): (&Name, Option<ClientTimestamp>),
        max_rows: u32,
        cursor: Option<&LexCursor>,
    ) -> Result<ListTopScoresResponse> {
        let after_member = cursor.map(|cursor| &*cursor.0);
        let build_script = |board| ListTopRows { board, max_rows, after_member };
        let Ranking { board, period_start, is_retained, reply } =
            Self::load_ranking(store, caller, name, at, build_script).await?;
        let mut entries = decode_entries(&reply.rows, board.config.order)?;
        let has_more = truncate_to_page(&mut entries) || reply.has_more;
        let last_row = reply.rows[..entries.len()].last().filter(|_| has_more);
        Ok(ListTopScoresResponse {
            entries,
            total: reply.player_count,
            period: board.config.period.format_label(period_start),
            is_retained,
            next: last_row.map(|row| LexCursor(row.member.clone())),
        })
    }

    /// Returns the entry of `user`, with up to `neighbor_count` entries on each side.
    pub async fn get_user_rank(
        store: &Store,
        caller: &OptionalAuth,
        (name, at): (&Name, Option<ClientTimestamp>),
        user: &User,
        neighbor_count: u32,
    ) -> Result<GetUserRankResponse> {
        let username = user.as_str();
        let build_script = |board| ListRowsAroundUser { board, neighbor_count, username };
        let Ranking { board, reply, .. } =
            Self::load_ranking(store, caller, name, at, build_script).await?;
        let entries = decode_entries(&reply.rows, board.config.order)?;
        let entry =
            entries.iter().find(|entry| entry.user == username).cloned().ok_or_else(|| {
                Code::NotFound
                    .with_detail(format!("User `{username}` has no score in this period."))
            })?;
        Ok(GetUserRankResponse { entry, entries, total: reply.player_count })
    }

    /// Returns the entries of those `users` who have one, best first.
    pub async fn rank_users(
        store: &Store,
        caller: &OptionalAuth,
        (name, at): (&Name, Option<ClientTimestamp>),
        users: &[User],
    ) -> Result<Vec<BoardEntry>> {
        let build_script =
            |board| ListUserRows { board, usernames: users.iter().map(User::as_str).collect() };
        let Ranking { board, reply: RankingReply { mut rows, .. }, .. } =
            Self::load_ranking(store, caller, name, at, build_script).await?;
        rows.sort_by(|left, right| left.member.cmp(&right.member));
        rows.dedup_by(|left, right| left.member == right.member);
        let mut entries = decode_entries(&rows, board.config.order)?;
        for (index, entry) in entries.iter_mut().enumerate() {
            let preceding_count = match board.config.ties {
                TiePolicy::Earliest => index,
                TiePolicy::Shared => {
                    rows.partition_point(|row| row.get_standing() < rows[index].get_standing())
                }
            };
            entry.relative_rank = Some(preceding_count + 1);
        }
        Ok(omit_excess_data(entries))
    }

    /// Authorizes `caller`, and runs a script on the period that contains `at`.
    async fn load_ranking<S: LuaScript<Reply = Option<RankingReply>>>(
        store: &Store,
        caller: &OptionalAuth,
        name: &Name,
        at: Option<ClientTimestamp>,
        build_script: impl Fn(BoardInclude) -> S,
    ) -> Result<Ranking> {
        let time = at.map_or(store.now(), |at| at.clamp_to_now(store.now()));
        Self::run_with_config(store, name, async |board| {
            board.authorize_read(caller)?;
            let period_start = board.get_period_start(time);
            let reply = store.run_script(build_script(board.to_include(&[period_start]))).await?;
            let is_retained = board.list_retained_periods(store.now()).contains(&period_start);
            Ok(reply.map(|reply| Ranking {
                board: board.clone(),
                period_start,
                is_retained,
                reply: if is_retained { reply } else { RankingReply::default() },
            }))
        })
        .await
    }

    fn authorize_read(&self, caller: &OptionalAuth) -> Result<()> {
        match (self.config.readers, caller) {
            (BoardReaders::Anyone, _)
            | (_, OptionalAuth::Backend)
            | (BoardReaders::Users, OptionalAuth::User(_)) => Ok(()),
            _ => Err(caller
                .build_auth_error("The board's `readers` setting does not allow this caller.")),
        }
    }
}
