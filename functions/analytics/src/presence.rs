//! Counts active users, and prunes the entries of inactive ones.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use shared::keys::{self, Key, UserPartition};
use shared::store::Command;
use shared::types::Time;
use shared::{Result, Store, script};

/// Small, since all partitions are pruned concurrently.
const PRUNE_BATCH_SIZE: u32 = 100;

/// The activity that counts a user as active: a login, or any request with a session.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    #[default]
    Login,
    Seen,
}

pub async fn count_active_users(
    store: &Store,
    activity: ActivityKind,
    within: Duration,
) -> Result<u64> {
    let build_key = match activity {
        ActivityKind::Login => keys::logins,
        ActivityKind::Seen => keys::seen,
    };
    let since = store.now() - within;
    let reads = UserPartition::iter_all()
        .map(|partition| Command::new("ZCOUNT", build_key(partition)).arg(since).arg("+inf"));
    Ok(store.run_commands::<u64>(reads).await?.into_iter().sum())
}

script! {
    struct PrunePresence { presence_keys: Vec<Key>, cutoff_us: Time, max_count: u32 }
    idempotent "prune-presence.lua" -> u64
}

/// Removes entries that are too old for any count, until `deadline`. Returns their number.
pub async fn prune_expired_entries(store: &Store, deadline: Instant) -> Result<u64> {
    let build_script = |partition| PrunePresence {
        presence_keys: keys::build_presence_keys(partition).into(),
        cutoff_us: store.now() - keys::PRESENCE_TTL,
        max_count: PRUNE_BATCH_SIZE,
    };
    store.drain_scripts(deadline, || UserPartition::iter_all().map(build_script)).await
}
