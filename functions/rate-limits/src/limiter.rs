//! Checking and resetting a sliding-window rate limit.

use std::time::Duration;

use auth::{Login, throttle};
use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::{self, Key};
use shared::store::Command;
use shared::types::{Item, Name, Time};
use shared::{Digest, Result, Store, script, script_reply};

script! {
    struct CheckRateLimit {
        log_key: Key,
        epoch_key: Key,
        now_us: Time,
        limit: u32,
        window_ms: Duration,
        cost: u32,
        new_epoch: Digest,
    }
    deduplicated "check-rate-limit.lua" -> CheckReply
}

script_reply! {
    struct CheckReply { wait_us: u64, remaining_units: u32 }
}

/// At most `limit` units in any interval of length `window`.
pub struct Rate {
    pub limit: u32,
    pub window: Duration,
}

#[derive(Serialize, JsonSchema)]
pub struct CheckRateLimitResponse {
    allowed: bool,
    remaining: u32,
    /// In seconds, rounded up to the millisecond.
    retry_after: f64,
}

/// Consumes `cost` units if that many remain. `cost` must not exceed `rate.limit`. A `cost` of 0
/// only checks whether one unit remains.
pub async fn check_rate_limit(
    store: &Store,
    name: &Name,
    key: &Item,
    rate: Rate,
    cost: u32,
) -> Result<CheckRateLimitResponse> {
    let limit_id = build_limit_id(name, key);
    let script = CheckRateLimit {
        log_key: keys::limit(limit_id, rate.window.as_millis() as u64),
        epoch_key: keys::limit_epoch(limit_id),
        now_us: store.now(),
        limit: rate.limit,
        window_ms: rate.window,
        cost,
        new_epoch: store.request_id(),
    };
    let reply = store.run_script(script).await?;
    Ok(CheckRateLimitResponse {
        allowed: reply.wait_us == 0,
        remaining: reply.remaining_units,
        retry_after: reply.wait_us.div_ceil(1000) as f64 / 1000.0,
    })
}

/// Resets the usage of `key` in all windows. If `name` is `login`, it also unlocks the account
/// whose login is `key`.
pub async fn reset_rate_limit(store: &Store, name: &Name, key: &Item) -> Result<()> {
    let login = (name.as_str() == "login").then(|| Login::try_from(key.as_str().to_owned()).ok());
    let unlock_account = login.flatten().map(|login| throttle::build_unlock_command(&login));
    let delete_epoch = Command::new("UNLINK", keys::limit_epoch(build_limit_id(name, key)));
    store.run_commands::<()>(unlock_account.into_iter().chain([delete_epoch])).await.map(drop)
}

fn build_limit_id(name: &Name, key: &Item) -> Digest {
    Digest::from_parts(&[&"limit", &name.as_str(), &key.as_str()])
}
