//! The store's memory usage, and the thresholds at which disposable data is rejected or evicted.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::http::MAX_BODY_BYTES;
use crate::keys::{self, HashTag, Key};
use crate::store::Shard;
use crate::{Result, Store, script_include};

/// `cleanup` evicts down to this percentage of a shard's limit.
const TARGET_PERCENT: u64 = 60;
/// From here, `cleanup` evicts.
const SHED_PERCENT: u64 = 70;
/// From here, no disposable data is admitted. Gradual growth is evicted before it gets this far.
const ADMIT_PERCENT: u64 = 75;
/// From here, no guest and no cache fill lease is admitted either.
const CRITICAL_PERCENT: u64 = 85;

script_include! {
    /// Admits disposable data to one slot.
    pub struct MemoryInclude {
        allowance_key: Key,
        sample_ttl_ms: Option<Duration>,
        admit_percent: u64,
        critical_percent: u64,
    }
    "memory.lua"
}

impl MemoryInclude {
    pub fn new(store: &Store, sibling: &dyn HashTag) -> Self {
        Self {
            allowance_key: keys::allowance(sibling),
            sample_ttl_ms: store.settings().store_has_limit.then_some(keys::MEMORY_SAMPLE_TTL),
            admit_percent: ADMIT_PERCENT,
            critical_percent: CRITICAL_PERCENT,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryState {
    Ok,
    Shedding,
    Full,
}

/// A count is `None` if the store does not report it.
#[derive(Clone, Copy, Default)]
pub struct MemoryUsage {
    pub used_bytes: Option<u64>,
    pub max_bytes: Option<u64>,
}

impl MemoryUsage {
    pub async fn load_from_shard(store: &Store, shard: &Shard) -> Result<Self> {
        if !store.settings().store_has_limit {
            return Ok(Self::default());
        }
        let Some(info) = shard.load_memory_info(store).await? else { return Ok(Self::default()) };
        // The store's own limit does not count replication buffers either.
        let buffer_bytes = info.get("mem_not_counted_for_evict").unwrap_or(0);
        Ok(Self {
            used_bytes: info
                .get("used_memory")
                .map(|bytes: u64| bytes.saturating_sub(buffer_bytes)),
            max_bytes: info.get("maxmemory").filter(|&bytes| bytes > 0),
        })
    }

    pub fn to_state(self) -> MemoryState {
        let Some((used_bytes, max_bytes)) = self.used_bytes.zip(self.max_bytes) else {
            return MemoryState::Ok;
        };
        // A command's own buffers count as used, so large writes fail just below the limit.
        let buffer_bytes = (4 * MAX_BODY_BYTES as u64).min(max_bytes / 20);
        if used_bytes + buffer_bytes >= max_bytes {
            MemoryState::Full
        } else if used_bytes * 100 >= max_bytes * SHED_PERCENT {
            MemoryState::Shedding
        } else {
            MemoryState::Ok
        }
    }

    /// Returns how much has to be evicted to reach the target.
    pub fn get_excess_bytes(self) -> u64 {
        let usage = self.used_bytes.zip(self.max_bytes);
        usage.map_or(0, |(used, max)| used.saturating_sub(max * TARGET_PERCENT / 100))
    }
}
