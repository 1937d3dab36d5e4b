//! Read authorization, and the rate limits on misses.

use std::time::Duration;

use shared::authorization::OptionalAuth;
use shared::error::Code;
use shared::rate_limit::{RateLimit, RateLimitPermit};
use shared::{Result, Store};

use crate::config::{CacheConfig, CacheReaders};
use crate::key::{EntryKey, KeyParts};

const CALLER_MISS_LIMIT: RateLimit = RateLimit {
    name: "cache-misses",
    limit: |settings| settings.cache_misses_per_caller,
    window: Duration::from_mins(1),
};
/// IP addresses and guest sessions are easy to obtain, so anonymous callers also share one limit
/// for each cache.
const ANONYMOUS_MISS_LIMIT: RateLimit =
    RateLimit { limit: |settings| settings.cache_misses_by_strangers, ..CALLER_MISS_LIMIT };

/// Returns the validated key of `query`, if `caller` may read it.
pub fn authorize_read(
    caller: &OptionalAuth,
    config: &CacheConfig,
    query: Result<KeyParts>,
) -> Result<KeyParts> {
    match (config.readers, caller, caller.user()) {
        (CacheReaders::Anyone, ..) | (_, OptionalAuth::Backend, _) => {
            config.validate_key(query?, "")
        }
        (CacheReaders::Owner, _, Some(user)) => {
            let is_owner_part = |name: &str| name == config.get_first_part_name();
            let parts = resolve_me_alias(caller, query?, is_owner_part);
            if parts.iter().any(|(name, value)| is_owner_part(name) && value != user.as_str()) {
                return Err(Code::Forbidden
                    .with_detail("A user may read only their own entries of this cache."));
            }
            config.validate_key(parts, "")
        }
        _ => {
            Err(caller
                .build_auth_error("The cache's `readers` setting does not allow this caller."))
        }
    }
}

/// Replaces `me` with the caller's username in the parts whose names satisfy `is_selected`.
pub fn resolve_me_alias(
    caller: &OptionalAuth,
    mut parts: KeyParts,
    is_selected: impl Fn(&str) -> bool,
) -> KeyParts {
    for (name, value) in &mut parts {
        if let Some(user) = caller.user().filter(|_| value == "me" && is_selected(name)) {
            *value = user.as_str().into();
        }
    }
    parts
}

/// Misses are rate-limited because each causes an origin request and uses memory in the store.
pub async fn acquire_miss_permits(
    store: &Store,
    caller: &OptionalAuth,
    key: EntryKey,
) -> Result<Vec<RateLimitPermit>> {
    let Some(subject) = caller.get_rate_limit_owner() else { return Ok(Vec::new()) };
    let mut permits = vec![CALLER_MISS_LIMIT.acquire_permit(store, subject).await?];
    if caller.user().is_none() {
        let permit = ANONYMOUS_MISS_LIMIT.acquire_permit(store, key.cache_id.0).await;
        permits
            .push(permit.map_err(|error| error.with_cause("CacheMissesByStrangers is exhausted"))?);
    }
    Ok(permits)
}
