//! Sliding-window rate limits.

use std::time::Duration;

use crate::config::Settings;
use crate::includes::RateLimitInclude;
use crate::keys::{self, Key};
use crate::store::Command;
use crate::types::{ClientIp, Time};
use crate::{Digest, Error, Result, Store, script};

/// Allows at most `limit` attempts in any `window`. Rejected attempts do not count.
#[derive(Clone, Copy)]
pub struct RateLimit {
    pub name: &'static str,
    pub limit: fn(&Settings) -> u32,
    pub window: Duration,
}

script! {
    struct AcquirePermit<'a> {
        log_key: Key,
        now_us: Time,
        attempt_id: &'a str,
        limit: u32,
        window_ms: Duration,
        rate_limit: RateLimitInclude,
    }
    idempotent "acquire-permit.lua" -> u64
}

impl RateLimit {
    /// Logs an attempt of `owner`, or fails with a 429. A request counts at most once.
    pub async fn acquire_permit(self, store: &Store, owner: Digest) -> Result<RateLimitPermit> {
        let key = keys::budget(owner, self.name);
        let attempt_id = store.request_id().to_string();
        let script = AcquirePermit {
            log_key: key.clone(),
            now_us: store.now(),
            attempt_id: &attempt_id,
            limit: (self.limit)(store.settings()),
            window_ms: self.window,
            rate_limit: RateLimitInclude {},
        };
        let wait_us = store.run_script(script).await?;
        Error::check_retry_after(wait_us)
            .map(|()| RateLimitPermit(Some(LogEntry { key, attempt_id })))
    }

    /// Like [`acquire_permit`](Self::acquire_permit), for an IP address. `None`, which is the
    /// backend calling without one, is not limited.
    pub async fn acquire_permit_for_ip(
        self,
        store: &Store,
        address: Option<ClientIp>,
    ) -> Result<RateLimitPermit> {
        match address {
            Some(address) => self.acquire_permit(store, address.to_digest()).await,
            None => Ok(RateLimitPermit(None)),
        }
    }
}

/// An attempt in the log of a rate limit.
pub struct LogEntry {
    pub key: Key,
    pub attempt_id: String,
}

/// This request's attempt, if it was logged.
#[derive(Default)]
pub struct RateLimitPermit(pub Option<LogEntry>);

/// Removes the attempts of `permits` from their logs, so that they no longer count.
pub async fn release_permits(
    store: &Store,
    permits: impl IntoIterator<Item = RateLimitPermit>,
) -> Result<()> {
    let entries = permits.into_iter().filter_map(|permit| permit.0);
    let removals = entries.map(|entry| Command::new("ZREM", entry.key).arg(entry.attempt_id));
    store.run_commands::<()>(removals).await.map(drop)
}

/// Returns the rate limit for changes to a user's own resources.
pub const fn create_write_limit(name: &'static str) -> RateLimit {
    RateLimit {
        name,
        limit: |settings| settings.user_writes_per_minute,
        window: Duration::from_mins(1),
    }
}

/// Returns the rate limit for content that other users see.
pub const fn create_post_limit(name: &'static str) -> RateLimit {
    RateLimit { limit: |settings| settings.user_posts_per_minute, ..create_write_limit(name) }
}
