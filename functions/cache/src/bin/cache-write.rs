//! Configures caches, and writes and invalidates their entries.

use std::collections::BTreeMap;
use std::process::ExitCode;

use cache::config::{CacheConfig, Ttl, load_any_replica, load_config, update_config};
use cache::entries::{self, EntryWrite};
use cache::{CacheValue, KeyQuery};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::Backend;
use shared::error::Code;
use shared::http::{IdempotentStore, Json, NoContent, Patch, PathName, Query};
use shared::types::{Batch, Item, nullable};
use shared::{Result, Store, route, serve_routes};

async fn configure_cache(
    _: Backend,
    PathName(cache_name): PathName,
    Json(config): Json<CacheConfig>,
    store: Store,
) -> Result<Json<CacheConfig>> {
    let replace_config = |current| Ok(config.clone().with_secrets_of(current));
    Ok(Json(update_config(&store, &cache_name, replace_config).await?.without_secrets()))
}

async fn update_cache(
    _: Backend,
    PathName(cache_name): PathName,
    patch: Patch<CacheConfig>,
    store: Store,
) -> Result<Json<CacheConfig>> {
    let apply_patch = |current: CacheConfig| {
        let patched = patch.apply_to(&current)?;
        if !patched.has_secrets() {
            return Ok(patched);
        }
        // Headers that the patch does not set must not be sent to another host.
        Ok(patch.apply_to(&current.clone().without_secrets())?.with_secrets_of(current))
    };
    Ok(Json(update_config(&store, &cache_name, apply_patch).await?.without_secrets()))
}

async fn delete_cache(
    _: Backend,
    PathName(cache_name): PathName,
    store: Store,
) -> Result<NoContent> {
    // The config is reset first, so that no reader refills the cache from its origin.
    update_config(&store, &cache_name, |_| Ok(CacheConfig::default())).await?;
    entries::invalidate_cache(&store, &cache_name).await.map(|()| NoContent)
}

async fn get_cache(
    _: Backend,
    PathName(cache_name): PathName,
    store: Store,
) -> Result<Json<CacheConfig>> {
    Ok(Json(load_config(&store, &cache_name).await?.without_secrets()))
}

#[derive(Deserialize, JsonSchema)]
struct WriteCacheEntryRequest {
    value: CacheValue,
    #[serde(default, deserialize_with = "nullable")]
    ttl: Option<Ttl>,
    /// Null is rejected, because a caller that did not get a lease would send it.
    #[serde(default, deserialize_with = "nullable")]
    #[schemars(with = "Item")]
    lease: Option<Item>,
}

async fn write_cache_entry(
    _: Backend,
    PathName(cache_name): PathName,
    Query(KeyQuery(parts)): Query<KeyQuery>,
    Json(request): Json<WriteCacheEntryRequest>,
    store: IdempotentStore,
) -> Result<NoContent> {
    let config = load_any_replica(store.as_unclaimed_store(), &cache_name).await?;
    let key = config.build_entry_key(&cache_name, &config.validate_key(parts, "")?);
    let write = EntryWrite::new(key, request.value.as_str(), request.ttl, &config);
    let store = store.claim_key().await?;
    match request.lease {
        None => entries::write_entries(&store, &[write]).await.map(|_| NoContent),
        Some(lease) if entries::write_leased_entry(&store, &write, lease.as_str()).await? => {
            Ok(NoContent)
        }
        Some(_) => Err(Code::LeaseLost.with_detail(
            "The entry was written, invalidated or leased again after `lease` was granted. The \
             value was not stored.",
        )),
    }
}

#[derive(Deserialize, JsonSchema)]
struct WriteCacheEntriesRequest {
    entries: Batch<NewCacheEntry>,
}

#[derive(Deserialize, JsonSchema)]
struct NewCacheEntry {
    key: BTreeMap<String, Item>,
    value: CacheValue,
    #[serde(default, deserialize_with = "nullable")]
    ttl: Option<Ttl>,
}

#[derive(Serialize, JsonSchema)]
struct WriteCacheEntriesResponse {
    /// The number of distinct keys, less those that the store had no memory for.
    stored: usize,
}

async fn write_cache_entries(
    _: Backend,
    PathName(cache_name): PathName,
    Json(request): Json<WriteCacheEntriesRequest>,
    store: IdempotentStore,
) -> Result<Json<WriteCacheEntriesResponse>> {
    let config = load_any_replica(store.as_unclaimed_store(), &cache_name).await?;
    let writes = request.entries.0.iter().enumerate().map(|(index, entry)| {
        let parts = entry.key.iter().map(|(name, value)| (name.clone(), value.as_str().into()));
        let parts = config.validate_key(parts.collect(), &format!("entries[{index}].key."))?;
        let key = config.build_entry_key(&cache_name, &parts);
        Ok(EntryWrite::new(key, entry.value.as_str(), entry.ttl, &config))
    });
    let writes = writes.collect::<Result<Vec<_>>>()?;
    let stored = entries::write_entries(&store.claim_key().await?, &writes).await?;
    Ok(Json(WriteCacheEntriesResponse { stored }))
}

async fn invalidate_cache_entry(
    _: Backend,
    PathName(cache_name): PathName,
    Query(KeyQuery(parts)): Query<KeyQuery>,
    store: Store,
) -> Result<NoContent> {
    // The key is validated so that a misspelled part does not appear to succeed.
    let config = load_any_replica(&store, &cache_name).await?;
    let key = config.build_entry_key(&cache_name, &config.validate_key(parts, "")?);
    entries::invalidate_entries(&store, [key]).await.map(|()| NoContent)
}

async fn invalidate_cache(
    _: Backend,
    PathName(cache_name): PathName,
    store: Store,
) -> Result<NoContent> {
    entries::invalidate_cache(&store, &cache_name).await.map(|()| NoContent)
}

fn main() -> ExitCode {
    serve_routes([
        route("PUT /v1/caches/{cache}", "Configure a cache", configure_cache),
        route("PATCH /v1/caches/{cache}", "Update a cache", update_cache),
        route("DELETE /v1/caches/{cache}", "Delete a cache", delete_cache),
        route("GET /v1/caches/{cache}", "Get a cache", get_cache),
        route("PUT /v1/caches/{cache}/entry", "Write a cache entry", write_cache_entry)
            .with_error_codes(&[Code::LeaseLost]),
        route(
            "DELETE /v1/caches/{cache}/entry",
            "Invalidate a cache entry",
            invalidate_cache_entry,
        ),
        route("POST /v1/caches/{cache}/entries", "Write cache entries", write_cache_entries),
        route("DELETE /v1/caches/{cache}/entries", "Invalidate a cache", invalidate_cache),
    ])
}
