//! Serving a read, with one origin fetch for concurrent misses.

mod access;
mod cache_aside;
mod context;
mod read_through;
mod response;

use std::time::Duration;

use analytics::{EVENT_STORAGE_COST, Event, EventType};
use context::ReadContext;
pub use response::GetCacheEntryResponse;
use response::{CacheState, Lookup};
use shared::authorization::OptionalAuth;
use shared::error::Code;
use shared::types::{Item, Name};
use shared::{Result, Store};
use tokio::time::Instant;

use crate::entries::erased_owners::delete_if_owner_erased;
use crate::entries::snapshot::{Entry, Snapshot, load_snapshot};
use crate::key::{CacheId, EntryKey, KeyParts};
use crate::origin;

/// Covers waiting for the lease and fetching, and leaves time to respond within API Gateway's 30 s.
const READ_TIMEOUT: Duration = Duration::from_secs(22);
/// The errors that count as misses. Any other error is not counted.
const MISS_CODES: [Code; 2] = [Code::CacheMiss, Code::OriginFailed];

/// Returns a validation error in `cache_name` or `query` only to a caller that may read the cache.
pub async fn read_entry(
    store: &Store,
    caller: &OptionalAuth,
    cache_name: Result<Name>,
    mut query: Result<KeyParts>,
) -> Result<GetCacheEntryResponse> {
    let cache_name = &caller.mask_validation_error(cache_name)?;
    let deadline = Instant::now() + READ_TIMEOUT;
    loop {
        // The entry is read with the config, speculatively assuming that every `me` is the caller.
        let requested_parts = query.as_ref().cloned().unwrap_or_default();
        let speculative_parts = access::resolve_me_alias(caller, requested_parts.clone(), |_| true);
        let speculative_key =
            EntryKey::from_parts(CacheId::from_name(cache_name), &speculative_parts);
        let Snapshot { config, config_version, mut entry, mut has_erased_owners } =
            load_snapshot(store, speculative_key).await?;
        let parts = access::authorize_read(caller, &config, query)?;
        let key = config.build_entry_key(cache_name, &parts);
        if key.id != speculative_key.id {
            Snapshot { entry, has_erased_owners, .. } = load_snapshot(store, key).await?;
        }
        if has_erased_owners && entry.is_some() && delete_if_owner_erased(store, key).await? {
            entry = load_snapshot(store, key).await?.entry;
        }
        let context =
            ReadContext { store, caller, cache_name, config, config_version, parts, key, deadline };
        if let Some(result) = resolve_value(&context, entry).await.transpose() {
            match &result {
                Ok(lookup) if lookup.state != CacheState::Miss => {
                    record_read(&context, EventType::CacheHit).await;
                }
                Err(error) if !MISS_CODES.iter().any(|&code| error.has_code(code)) => {}
                _ => record_read(&context, EventType::CacheMiss).await,
            }
            return result?.try_into_response();
        }
        query = Ok(requested_parts);
    }
}

/// Returns `None` if the config has changed, in which case the read must restart.
async fn resolve_value(context: &ReadContext<'_>, entry: Option<Entry>) -> Result<Option<Lookup>> {
    let stale_json = match entry {
        Some(entry) if entry.is_fresh => return Ok(Some(Lookup::new(entry.json, CacheState::Hit))),
        entry => entry.map(|entry| entry.json).filter(|json| !json.is_empty()),
    };
    match &context.config.origin {
        Some(template) => {
            let url = origin::build_url(template.as_str(), &context.parts)?;
            read_through::handle_miss(context, url, stale_json).await
        }
        None => cache_aside::handle_miss(context, stale_json).await.map(Some),
    }
}

/// Only logs a failure, so that a full store can still serve reads.
async fn record_read(context: &ReadContext<'_>, event_type: EventType) {
    let values = context.parts.iter().map(|(_, value)| &**value);
    let url = Vec::from_iter([context.cache_name.as_str()].into_iter().chain(values)).join("/");
    let url = Item::new(&url[..url.floor_char_boundary(Item::MAX_BYTES)])
        .expect("the key parts have been validated");
    // A client chooses the keys that it misses, so it can add any number of them to the lists.
    if let Some(session) = context.caller.session().filter(|_| event_type == EventType::CacheMiss) {
        if session.quota.is_exceeded() {
            return;
        }
        session
            .quota
            .add_nonrefundable_bytes(EVENT_STORAGE_COST.estimate_bytes(url.as_str().len()));
    }
    if let Err(error) =
        analytics::record_events(context.store, &[Event::from_subject(event_type, url)]).await
    {
        error.log_warning("failed to record a cache read");
    }
}
