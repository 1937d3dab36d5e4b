//! Evicts the tails of the site-wide top lists, and users' lists.

use std::time::{Duration, Instant};

use shared::keys::{self, Bucket, Key, UserId};
use shared::store::Shard;
use shared::types::Time;
use shared::{Result, Store, script, script_reply};

use crate::event::EventType;
use crate::lists::ListsInclude;
use crate::windows::{RollingWindowKeys, TopListWindow, WindowsInclude};

/// One bucket of a list always keeps this many items.
const MIN_KEPT_COUNT: u64 = 20;
/// Limits how long one script blocks the store.
const MAX_ITEMS_PER_SCRIPT: u64 = 150;

script! {
    struct MeasureList { top_key: Key, slices_key: Option<Key> }
    idempotent "measure-list.lua" -> ListSize
}

script_reply! {
    struct ListSize { item_count: u64, bytes: u64 }
}

script! {
    struct TrimList {
        top_key: Key,
        rolling_windows: Vec<RollingWindowKeys>,
        kept_count: u64,
        max_count: u64,
        now_us: Time,
        lists: ListsInclude,
        windows: WindowsInclude,
    }
    idempotent "trim-list.lua" -> u64
}

/// One bucket of a top list.
struct List {
    top_key: Key,
    window: Option<RollingWindowKeys>,
}

/// The top lists of one shard, largest first.
pub struct TopLists(Vec<(List, ListSize)>);

impl TopLists {
    pub async fn measure_shard(store: &Store, shard: &Shard) -> Result<Self> {
        let is_in_shard = |&bucket: &Bucket| shard.contains_key(&keys::recent_views(bucket));
        let mut lists = Vec::new();
        for bucket in Bucket::iter_all().filter(is_in_shard) {
            for kind in EventType::iter_ranked() {
                lists.push(List {
                    top_key: TopListWindow::All.build_top_key(bucket, kind),
                    window: None,
                });
                lists.extend(TopListWindow::ROLLING.map(|window| List {
                    top_key: window.build_top_key(bucket, kind),
                    window: Some(window.build_rolling_keys(bucket, kind)),
                }));
            }
        }
        let scripts = lists.iter().map(|list| MeasureList {
            top_key: list.top_key.clone(),
            slices_key: list.window.clone().map(|window| window.slices_key),
        });
        let sizes = store.run_scripts(scripts).await?;
        let mut lists = Vec::from_iter(lists.into_iter().zip(sizes));
        lists.retain(|(_, size)| size.item_count > MIN_KEPT_COUNT);
        lists.sort_by_key(|(_, size)| std::cmp::Reverse(size.bytes));
        Ok(Self(lists))
    }

    pub fn get_total_bytes(&self) -> u64 {
        self.0.iter().map(|(_, size)| size.bytes).sum()
    }

    /// Evicts about `bytes`, and at most half of any list. Small lists are not trimmed, so they stay exact.
    /// Returns the number of evicted items.
    pub async fn evict_tails(&self, store: &Store, bytes: u64, deadline: Instant) -> Result<u64> {
        let largest_bytes = self.0.first().map_or(0, |(_, size)| size.bytes);
        let large_lists =
            Vec::from_iter(self.0.iter().filter(|(_, size)| size.bytes >= largest_bytes / 4));
        let total_bytes: u64 = large_lists.iter().map(|(_, size)| size.bytes).sum();
        let share = (bytes as f64 / total_bytes as f64).min(0.5);
        let mut evicted_count = 0;
        for (list, size) in large_lists {
            let kept_count = ((size.item_count as f64 * (1.0 - share)) as u64).max(MIN_KEPT_COUNT);
            let script_count = (size.item_count - kept_count).div_ceil(MAX_ITEMS_PER_SCRIPT);
            for _ in (0..script_count).take_while(|_| Instant::now() < deadline) {
                let script = TrimList {
                    top_key: list.top_key.clone(),
                    rolling_windows: Vec::from_iter(list.window.clone()),
                    kept_count,
                    max_count: MAX_ITEMS_PER_SCRIPT,
                    now_us: Time::now(),
                    lists: ListsInclude {},
                    windows: WindowsInclude {},
                };
                evicted_count += store.run_script(script).await?;
            }
        }
        Ok(evicted_count)
    }
}

script! {
    struct EvictUserList { list_key: Key, evicted_key: Key, ttl_ms: Duration }
    idempotent "evict-user-list.lua" -> u64
}

/// Deletes `lists`, each given with its owner, and returns their number.
pub async fn evict_user_lists(
    store: &Store,
    lists: impl IntoIterator<Item = (Key, UserId)>,
) -> Result<u64> {
    let scripts = lists.into_iter().map(|(list_key, owner)| EvictUserList {
        list_key,
        evicted_key: keys::lists_evicted(owner.partition()),
        ttl_ms: store.settings().user_list_days,
    });
    Ok(store.run_scripts(scripts).await?.into_iter().sum())
}
