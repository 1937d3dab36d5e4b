//! A miss in a cache with an origin. One caller fetches the value, and the others wait for it.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use http::Uri;
use shared::authorization::OptionalAuth;
use shared::error::Code;
use shared::quota::round_to_allocation;
use shared::rate_limit::release_permits;
use shared::{Error, Result};
use tokio::time::{Instant, sleep};

use super::access::acquire_miss_permits;
use super::context::ReadContext;
use super::response::{CacheState, Lookup};
use crate::entries::lease::{LeaseRequest, LeaseResult, LeaseUpdate, acquire_lease, update_lease};
use crate::entries::{EntryWrite, write_leased_entry};
use crate::origin::fetch_value;

/// How long other callers wait for a function that has crashed during a fetch.
const LEASE_DURATION: Duration = Duration::from_secs(5);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(1);
const ORIGIN_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(30);

/// Returns `None` if the config has changed, in which case the read must restart.
pub async fn handle_miss(
    context: &ReadContext<'_>,
    url: Uri,
    stale_json: Option<String>,
) -> Result<Option<Lookup>> {
    // A caller that has a stale value does not wait for another caller's fetch.
    let timeout =
        if stale_json.is_some() { Duration::ZERO } else { context.deadline - Instant::now() };
    let result = match (wait_for_lease(context, timeout).await, &stale_json) {
        (Ok(LeaseResult::ConfigOutdated), _) => return Ok(None),
        (Ok(LeaseResult::Filled(json)), _) => Ok(json),
        (Ok(LeaseResult::Acquired(lease)), _) => fill_entry(context, url, &lease).await,
        (Ok(_), Some(_)) => return Ok(stale_json.map(|json| Lookup::new(json, CacheState::Stale))),
        (Ok(LeaseResult::FillFailed), None) => {
            Err(build_origin_error(context, "failed the fetch that this request waited for"))
        }
        (Ok(LeaseResult::Available | LeaseResult::HeldByOther(_)), None) => {
            Err(build_origin_error(context, "timed out"))
        }
        (Err(error), _) => Err(error),
    };
    Ok(Some(match (result, stale_json) {
        (Ok(json), _) => Lookup::new(json, CacheState::Miss),
        (Err(error), None) => return Err(error),
        (Err(error), Some(json)) => {
            error.log_warning("serving a stale value");
            Lookup::new(json, CacheState::Stale)
        }
    }))
}

/// Polls until no other caller holds the lease or `timeout` elapses. The miss counts against the
/// rate limits only for the caller that acquires the lease.
async fn wait_for_lease(context: &ReadContext<'_>, timeout: Duration) -> Result<LeaseResult> {
    let is_backend = matches!(context.caller, OptionalAuth::Backend);
    let mut awaited_lease: Option<String> = None;
    let result = context.store.poll_until_some(timeout, MAX_POLL_INTERVAL, async |store| {
        let build_request = |duration| LeaseRequest {
            awaited_lease: awaited_lease.as_deref(),
            ..context.build_lease_request(duration)
        };
        let mut result =
            acquire_lease(store, build_request(is_backend.then_some(LEASE_DURATION))).await?;
        if let LeaseResult::Available = result {
            let permits = acquire_miss_permits(store, context.caller, context.key).await?;
            result = acquire_lease(store, build_request(Some(LEASE_DURATION))).await?;
            if !matches!(result, LeaseResult::Acquired(_)) {
                release_permits(store, permits).await?;
            }
        }
        let LeaseResult::HeldByOther(lease) = result else { return Ok(Some(result)) };
        awaited_lease = Some(lease);
        Ok(None)
    });
    Ok(result.await?.unwrap_or(LeaseResult::HeldByOther(awaited_lease.unwrap_or_default())))
}

/// Fetches the value while renewing `lease`, stores it, and returns its JSON.
///
/// After a concurrent write or invalidation the value is not stored. It is still returned, since
/// this request began before them.
async fn fill_entry(context: &ReadContext<'_>, url: Uri, lease: &str) -> Result<String> {
    let ReadContext { store, key, deadline, .. } = *context;
    let renewal_loop = async {
        loop {
            sleep(RENEWAL_INTERVAL).await;
            // The next iteration retries a failed renewal.
            let _ = update_lease(store, key, lease, LeaseUpdate::Renew(LEASE_DURATION)).await;
        }
    };
    let headers = context.config.origin_headers.clone().unwrap_or_default();
    let fetch = fetch_value(url, &headers, ORIGIN_TIMEOUT.min(deadline - Instant::now()));
    let (Either::Left((result, _)) | Either::Right((result, _))) =
        select(pin!(fetch), pin!(renewal_loop)).await;

    let value = match result {
        Ok(value) => value,
        Err(reason) => {
            // Reaching this request's deadline does not imply that the origin has failed.
            let update =
                if Instant::now() < deadline { LeaseUpdate::Fail } else { LeaseUpdate::Release };
            update_lease(store, key, lease, update).await?;
            return Err(build_origin_error(context, &reason));
        }
    };
    let write = match &value {
        Some(value) => EntryWrite::new(key, value.as_str(), None, &context.config),
        None => EntryWrite::new_not_found(key),
    };
    // An entry that never expires is a record, so it counts toward the quota of the user who adds it.
    let payer = context.caller.session().filter(|_| context.config.ttl.is_none());
    if let (Some(session), Some(value)) = (payer, &value) {
        if session.quota.is_exceeded() {
            return update_lease(store, key, lease, LeaseUpdate::Release)
                .await
                .map(|()| value.as_str().into());
        }
        session.quota.add_nonrefundable_bytes(round_to_allocation(value.as_str().len()));
    }
    if let Err(error) = write_leased_entry(&store.with_new_operation_id(), &write, lease).await {
        error.log_warning("failed to store a fetched value");
    }
    Ok(value.map_or_else(String::new, |value| value.as_str().into()))
}

fn build_origin_error(context: &ReadContext, reason: &str) -> Error {
    let cache_name = context.cache_name.as_str();
    Code::OriginFailed
        .with_detail(format!("The origin of cache `{cache_name}` failed. Retry shortly."))
        .with_cause(format_args!("the origin of {cache_name} {reason}"))
}
