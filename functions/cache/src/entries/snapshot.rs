//! Reading a stored entry together with its cache's config.

use futures_util::future::try_join;
use shared::store::Command;
use shared::types::Time;
use shared::{Result, Store};

use super::include::CacheInclude;
use crate::config::CacheConfig;
use crate::key::EntryKey;

pub struct Entry {
    /// Never parsed. Empty if the origin responded with 404.
    pub json: String,
    pub is_fresh: bool,
}

impl Entry {
    /// Returns `None` for an entry of another generation.
    fn parse(mut stored: String, generation: &str, now: Time) -> Option<Self> {
        let (fresh_until_us, json) =
            stored.strip_prefix(generation)?.strip_prefix(' ')?.split_once(' ')?;
        let is_fresh = Time::from_micros(fresh_until_us.parse().ok()?) > now;
        stored.drain(..stored.len() - json.len());
        Some(Self { json: stored, is_fresh })
    }
}

/// An entry, with the state of its cache in the same bucket.
pub struct Snapshot {
    pub config: CacheConfig,
    pub config_version: String,
    pub entry: Option<Entry>,
    /// Whether the entry may belong to an erased user, because erasure could not find it.
    pub has_erased_owners: bool,
}

/// Uses plain commands, since Lua would copy the value twice. A concurrent write can cause a miss,
/// but never returns an outdated value.
pub async fn load_snapshot(store: &Store, key: EntryKey) -> Result<Snapshot> {
    let CacheInclude { cache_key, persistent_key, .. } = CacheInclude::from_entry_key(key);
    let fields = ["config", "version", "generation", "has-erased-owners"];
    let state_command = fields.into_iter().fold(Command::new("HMGET", cache_key), Command::arg);
    let entry_commands =
        [Command::new("GET", key.to_store_key()), Command::new("HGET", persistent_key).arg(key.id)];
    let ([config, version, generation, erasure_flag], stored_entries) = try_join(
        store.run_command::<[Option<String>; 4]>(state_command),
        store.run_commands::<Option<String>>(entry_commands),
    )
    .await?;
    let generation = generation.as_deref().unwrap_or("0");
    let parse_entry = |stored| Entry::parse(stored, generation, store.now());
    Ok(Snapshot {
        config: CacheConfig::from_stored_json(config.as_deref())?,
        config_version: version.unwrap_or_default(),
        entry: stored_entries.into_iter().flatten().find_map(parse_entry),
        has_erased_owners: erasure_flag.is_some(),
    })
}
