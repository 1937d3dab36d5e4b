//! Storing a cache's config. Each bucket has a replica, so that no key receives all the reads.

use shared::keys::{self, Bucket, Key};
use shared::store::{Command, to_json};
use shared::types::Name;
use shared::{Result, Store, script};

use super::CacheConfig;
use crate::key::CacheId;

script! {
    struct WriteCacheConfig<'a> {
        cache_key: Key,
        version: &'a str,
        config_json: &'a str,
        max_version: &'a str,
    }
    idempotent "write-cache-config.lua" -> bool
}

struct NewestConfig {
    /// Empty for the default config.
    version: String,
    config: CacheConfig,
    /// Whether every bucket has `version`.
    is_replicated: bool,
}

pub(crate) async fn load_replica(
    store: &Store,
    cache_id: CacheId,
    bucket: Bucket,
) -> Result<CacheConfig> {
    let command = Command::new("HGET", keys::cache(bucket, cache_id.0)).arg("config");
    CacheConfig::from_stored_json(store.run_command::<Option<String>>(command).await?.as_deref())
}

/// Selects the replica by request id, which distributes the load.
pub async fn load_any_replica(store: &Store, cache_name: &Name) -> Result<CacheConfig> {
    load_replica(store, CacheId::from_name(cache_name), Bucket::from_digest(store.request_id()))
        .await
}

/// Returns the newest config, and repairs the replicas that a failed update left outdated.
pub async fn load_config(store: &Store, cache_name: &Name) -> Result<CacheConfig> {
    let cache_id = CacheId::from_name(cache_name);
    let NewestConfig { version, config, is_replicated } =
        load_newest_config(store, cache_id).await?;
    if !is_replicated {
        replicate_config(store, cache_id, &version, &to_json(&config)).await?;
    }
    Ok(config)
}

/// Atomically replaces the config with the result of `apply_change`, and returns that result.
pub async fn update_config(
    store: &Store,
    cache_name: &Name,
    apply_change: impl Fn(CacheConfig) -> Result<CacheConfig>,
) -> Result<CacheConfig> {
    let cache_id = CacheId::from_name(cache_name);
    loop {
        let current = load_newest_config(store, cache_id).await?;
        let config = apply_change(current.config)?;
        config.validate_fields()?;
        let revision =
            current.version.split_once(' ').and_then(|(revision, _)| revision.parse::<u64>().ok());
        let version = &format!("{:016} {:020}", revision.unwrap_or(0) + 1, fastrand::u64(..));
        let config_json = &to_json(&config);
        // One bucket serializes concurrent updates: it rejects this one if another arrived first.
        let cache_key = keys::cache(Bucket::from_digest(cache_id.0), cache_id.0);
        let script =
            WriteCacheConfig { cache_key, version, config_json, max_version: &current.version };
        if store.run_script(script).await? {
            return replicate_config(store, cache_id, version, config_json).await.map(|()| config);
        }
    }
}

async fn load_newest_config(store: &Store, cache_id: CacheId) -> Result<NewestConfig> {
    let commands = Bucket::iter_all().map(|bucket| {
        Command::new("HMGET", keys::cache(bucket, cache_id.0)).arg("version").arg("config")
    });
    let replicas: Vec<(Option<String>, Option<String>)> = store.run_commands(commands).await?;
    let (newest_version, json) = replicas.iter().max().expect("there is at least one bucket");
    Ok(NewestConfig {
        version: newest_version.clone().unwrap_or_default(),
        config: CacheConfig::from_stored_json(json.as_deref())?,
        is_replicated: replicas.iter().all(|(version, _)| version == newest_version),
    })
}

async fn replicate_config(
    store: &Store,
    cache_id: CacheId,
    version: &str,
    config_json: &str,
) -> Result<()> {
    let scripts = Bucket::iter_all().map(|bucket| WriteCacheConfig {
        cache_key: keys::cache(bucket, cache_id.0),
        version,
        config_json,
        max_version: version,
    });
    store.run_scripts(scripts).await.map(drop)
}
