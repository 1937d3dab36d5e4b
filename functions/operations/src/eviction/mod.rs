//! Evicts disposable data from the shards whose memory is low.
//!
//! Each round measures the classes of disposable data, and evicts from the one that is furthest above
//! its reserved share. So a flood displaces its own kind of data first.

mod sample;

use std::collections::BTreeMap;
use std::time::Instant;

use analytics::eviction::TopLists;
use futures_util::future::try_join_all;
use sample::{DataClass, KeySample};
use shared::memory::{MemoryState, MemoryUsage};
use shared::store::{Shard, list_shards, to_json};
use shared::{Result, Store};

/// A class of this size is never evicted from.
const MIN_RESERVED_BYTES: u64 = 1 << 20;
/// A sample can miss a few large keys, so eviction stops only after this many rounds that have
/// evicted nothing.
const MAX_EMPTY_ROUNDS: u32 = 3;

/// Evicts until every shard is at its target, has nothing to evict, or `deadline` passes. Returns the
/// number of evicted keys and list items.
pub async fn evict_disposable_data(store: &Store, deadline: Instant) -> Result<u64> {
    let store = &store.with_short_pipelines();
    let shards = list_shards(store).await?;
    let counts =
        try_join_all(shards.iter().map(|shard| evict_from_shard(store, shard, deadline))).await?;
    Ok(counts.into_iter().sum())
}

async fn evict_from_shard(store: &Store, shard: &Shard, deadline: Instant) -> Result<u64> {
    let initial_usage = MemoryUsage::load_from_shard(store, shard).await?;
    if initial_usage.to_state() == MemoryState::Ok {
        return Ok(0);
    }
    let (mut usage, mut empty_round_count) = (initial_usage, 0);
    let mut evicted_counts = BTreeMap::<DataClass, u64>::new();
    while usage.get_excess_bytes() > 0
        && empty_round_count < MAX_EMPTY_ROUNDS
        && Instant::now() < deadline
    {
        match evict_largest_class(store, shard, usage, deadline).await? {
            Some((class, count)) if count > 0 => {
                *evicted_counts.entry(class).or_default() += count;
                empty_round_count = 0;
            }
            _ => empty_round_count += 1,
        }
        usage = MemoryUsage::load_from_shard(store, shard).await?;
    }
    if evicted_counts.contains_key(&DataClass::CacheEntries) {
        cache::entries::prune_owner_indexes(store, deadline).await?;
        usage = MemoryUsage::load_from_shard(store, shard).await?;
    }
    // The template's alarm counts the lines that have this `event`.
    tracing::warn!(
        event = "shedding",
        evicted = to_json(&evicted_counts),
        used_bytes_before = initial_usage.used_bytes,
        used_bytes = usage.used_bytes,
        max_bytes = usage.max_bytes,
        "a shard's memory is low"
    );
    Ok(evicted_counts.values().sum())
}

/// Returns the class that it has evicted from and the count, or `None` if no class is above its share.
async fn evict_largest_class(
    store: &Store,
    shard: &Shard,
    usage: MemoryUsage,
    deadline: Instant,
) -> Result<Option<(DataClass, u64)>> {
    let top_lists = TopLists::measure_shard(store, shard).await?;
    let sample = KeySample::from_shard(store, shard).await?;
    let get_evictable_bytes = |class| {
        let bytes = match class {
            DataClass::TopListItems => top_lists.get_total_bytes(),
            _ => sample.estimate_total_bytes(class),
        };
        let reserved_bytes =
            usage.used_bytes.unwrap_or(0) * class.get_reserved_percent(usage.to_state()) / 100;
        (bytes.saturating_sub(reserved_bytes.max(MIN_RESERVED_BYTES)), class)
    };
    let largest = DataClass::ALL.into_iter().map(get_evictable_bytes).max();
    let Some((evictable_bytes @ 1.., class)) = largest else { return Ok(None) };
    let bytes = evictable_bytes.min(usage.get_excess_bytes());
    let count = match class {
        DataClass::TopListItems => top_lists.evict_tails(store, bytes, deadline).await?,
        _ => sample.evict_least_recently_used(store, class, bytes).await?,
    };
    Ok(Some((class, count)))
}
