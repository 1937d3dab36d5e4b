//! Reads top lists, recent lists and one item's counts.

use std::collections::BTreeMap;

use futures_util::future::try_join;
use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::{self, Bucket, Key, UserId};
use shared::store::Command;
use shared::store::LuaScript;
use shared::types::{Item, Time, User, truncate_to_page};
use shared::{Result, Store, script, script_include};

use crate::event::EventType;
use crate::windows::{MAX_SLICES_PER_SCRIPT, RollingWindowKeys, TopListWindow, WindowsInclude};

/// The first member of a top list whose counts are not exact. No item is empty.
const INEXACT_MEMBER: &str = "";

/// A range of one sorted set: members and their negated scores.
type ScoredRange = Vec<(String, f64)>;

#[derive(Serialize, JsonSchema)]
pub struct TopList {
    pub(crate) items: Vec<ItemCount>,
    exact: bool,
    /// Present if items were omitted to keep the response within 2 MiB.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ItemCount {
    item: String,
    count: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct RecentViews {
    items: Vec<RecentView>,
}

#[derive(Serialize, JsonSchema)]
struct RecentView {
    item: String,
    at: Time,
}

#[derive(Serialize, JsonSchema)]
pub struct ItemStats {
    item: Item,
    counts: BTreeMap<&'static str, i64>,
    exact: bool,
}

script_include! {
    /// Updates top lists and recent lists.
    pub(crate) struct ListsInclude {}
    "lists.lua"
}

script! {
    struct ReadWindow {
        window: RollingWindowKeys,
        now_us: Time,
        max_slices: u32,
        last_rank: u32,
        windows: WindowsInclude,
    }
    idempotent "read-window.lua" -> Option<ScoredRange>
}

pub async fn get_top_list(
    store: &Store,
    kind: EventType,
    window: TopListWindow,
    limit: u32,
) -> Result<TopList> {
    let build_read = |&bucket: &Bucket| match window {
        TopListWindow::All => build_range_read(window.build_top_key(bucket, kind), limit),
        TopListWindow::Day | TopListWindow::Hour => ReadWindow {
            window: window.build_rolling_keys(bucket, kind),
            now_us: store.now(),
            max_slices: MAX_SLICES_PER_SCRIPT,
            last_rank: limit,
            windows: WindowsInclude {},
        }
        .into_command(),
    };
    // Each read subtracts a batch of expired slices. Only the buckets that have more are read again.
    let (mut unread_buckets, mut ranges) = (Vec::from_iter(Bucket::iter_all()), Vec::new());
    while !unread_buckets.is_empty() {
        let replies: Vec<Option<ScoredRange>> =
            store.run_commands(unread_buckets.iter().map(build_read)).await?;
        let incomplete =
            unread_buckets.into_iter().zip(&replies).filter(|(_, range)| range.is_none());
        unread_buckets = incomplete.map(|(bucket, _)| bucket).collect();
        ranges.extend(replies.into_iter().flatten());
    }
    Ok(TopList::from_ranges(ranges, limit))
}

pub async fn get_user_top_views(store: &Store, user: &User, limit: u32) -> Result<TopList> {
    let user_id = UserId::from_user(user);
    let (range, has_lost_lists): (ScoredRange, bool) = try_join(
        store.run_command(build_range_read(keys::user_top_views(user_id), limit)),
        store.run_command(Command::new("EXISTS", keys::lists_evicted(user_id.partition()))),
    )
    .await?;
    let may_be_evicted = range.is_empty() && has_lost_lists;
    let list = TopList::from_ranges(vec![range], limit);
    Ok(TopList { exact: list.exact && !may_be_evicted, ..list })
}

pub async fn get_recent_views(store: &Store, limit: u32) -> Result<RecentViews> {
    let reads =
        Bucket::iter_all().map(|bucket| build_range_read(keys::recent_views(bucket), limit));
    Ok(RecentViews::from_ranges(store.run_commands(reads).await?, limit))
}

pub async fn get_user_recent_views(store: &Store, user: &User, limit: u32) -> Result<RecentViews> {
    let read = build_range_read(keys::user_recent_views(UserId::from_user(user)), limit);
    Ok(RecentViews::from_ranges(store.run_commands([read]).await?, limit))
}

pub async fn get_item_stats(store: &Store, item: Item) -> Result<ItemStats> {
    let bucket = Bucket::from_name(item.as_str());
    let reads = EventType::ITEM_TYPES.map(|kind| {
        let top_key = TopListWindow::All.build_top_key(bucket, kind);
        Command::new("ZMSCORE", top_key).arg(item.as_str()).arg(INEXACT_MEMBER)
    });
    let scores: Vec<(Option<f64>, Option<f64>)> = store.run_commands(reads).await?;
    let counts = scores.iter().map(|(score, _)| -score.unwrap_or(0.0) as i64);
    Ok(ItemStats {
        item,
        counts: EventType::ITEM_TYPES.map(EventType::as_str).into_iter().zip(counts).collect(),
        exact: scores.iter().all(|(_, inexact_score)| inexact_score.is_none()),
    })
}

/// The command reads `limit + 1` members, since the first may be [`INEXACT_MEMBER`].
fn build_range_read(key: Key, limit: u32) -> Command {
    Command::new("ZRANGE", key).arg("0").arg(limit).arg("WITHSCORES")
}

/// Returns the first `limit` items of all `ranges`, by descending score and then by item.
fn merge_ranges(ranges: Vec<ScoredRange>, limit: u32) -> impl Iterator<Item = (String, i64)> {
    let members = ranges.into_iter().flatten().filter(|(item, _)| item != INEXACT_MEMBER);
    let mut members: Vec<_> =
        members.map(|(item, negated_score)| (negated_score as i64, item)).collect();
    members.sort();
    members.into_iter().take(limit as usize).map(|(negated_score, item)| (item, -negated_score))
}

impl TopList {
    pub(crate) fn from_ranges(ranges: Vec<ScoredRange>, limit: u32) -> Self {
        let exact =
            ranges.iter().all(|range| range.first().is_none_or(|(item, _)| item != INEXACT_MEMBER));
        let mut items =
            merge_ranges(ranges, limit).map(|(item, count)| ItemCount { item, count }).collect();
        Self { truncated: truncate_to_page(&mut items), items, exact }
    }
}

impl RecentViews {
    fn from_ranges(ranges: Vec<ScoredRange>, limit: u32) -> Self {
        let views = merge_ranges(ranges, limit)
            .map(|(item, at_us)| RecentView { item, at: Time::from_micros(at_us) });
        Self { items: views.collect() }
    }
}
