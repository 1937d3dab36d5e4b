//! A miss in a cache without an origin. One backend at a time gets the lease to fill the entry.

use shared::Result;
use shared::authorization::OptionalAuth;
use shared::error::Code;

use super::access::acquire_miss_permits;
use super::context::ReadContext;
use super::response::{CacheState, Lookup};
use crate::entries::lease::{LeaseResult, acquire_lease};

pub async fn handle_miss(context: &ReadContext<'_>, stale_json: Option<String>) -> Result<Lookup> {
    let mut lease = None;
    if let OptionalAuth::Backend = context.caller {
        let request = context.build_lease_request(Some(context.config.lease.0));
        match acquire_lease(context.store, request).await {
            Ok(LeaseResult::Filled(json)) => return Ok(Lookup::new(json, CacheState::Hit)),
            Ok(LeaseResult::Acquired(new_lease)) => lease = Some(new_lease),
            Ok(_) => {}
            Err(error) => error.log_warning("failed to acquire a fill lease"),
        }
    } else if stale_json.is_none() {
        acquire_miss_permits(context.store, context.caller, context.key).await?;
    }
    let build_miss_error = |hint| {
        let cache_name = context.cache_name.as_str();
        Code::CacheMiss
            .with_detail(format!("Cache `{cache_name}` has no entry for this key. {hint}"))
    };
    match (stale_json, lease) {
        (Some(json), lease) => Ok(Lookup { json, state: CacheState::Stale, lease }),
        (None, Some(lease)) => Err(build_miss_error("Load the value, and PUT it with `lease`.")
            .with_extension("lease", lease)),
        (None, None) => Err(build_miss_error("Retry shortly, or continue without the value.")),
    }
}
