//! The memory usage of the whole store, and whether it accepts writes.

use futures_util::future::{join, try_join_all};
use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::{self, Bucket};
use shared::memory::{MemoryState, MemoryUsage};
use shared::store::{Command, list_shards};
use shared::{Result, Store};

#[derive(Serialize, JsonSchema)]
pub struct StoreUsage {
    /// The sum over all shards, or null if the store does not report it.
    used_bytes: Option<u64>,
    /// The sum over all shards, or null if the store has no limit or does not report it.
    max_bytes: Option<u64>,
    /// The state of the fullest shard.
    pub state: MemoryState,
}

/// Fails if a shard does not respond, or rejects writes for another reason than its memory.
pub async fn load_usage(store: &Store) -> Result<StoreUsage> {
    let load_shard_usages = async {
        let shards = list_shards(store).await?;
        try_join_all(shards.iter().map(|shard| MemoryUsage::load_from_shard(store, shard))).await
    };
    // The store checks whether it accepts these writes before it finds that they have no effect.
    let probes = Bucket::iter_all()
        .map(|bucket| Command::new("SET", keys::probe(&bucket)).arg("").arg("XX"));
    let (probe_result, usages) = join(store.run_commands::<()>(probes), load_shard_usages).await;
    let probed_state = match probe_result {
        Ok(_) => MemoryState::Ok,
        Err(error) if error.is_store_full() => MemoryState::Full,
        Err(error) => return Err(error),
    };
    let usages = usages?;
    Ok(StoreUsage {
        used_bytes: usages.iter().map(|usage| usage.used_bytes).sum(),
        max_bytes: usages.iter().map(|usage| usage.max_bytes).sum(),
        state: usages.iter().map(|usage| usage.to_state()).fold(probed_state, MemoryState::max),
    })
}
