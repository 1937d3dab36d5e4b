//! Operations on one lock. It expires by the store's clock, so the functions' clocks need not agree.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::error::Code;
use shared::keys::{self, Key};
use shared::store::SLOW_POLL_INTERVAL;
use shared::types::{Item, Name, Time};
use shared::{Digest, Error, Result, Store, generate_token, script, script_reply};

script! {
    struct AcquireLock<'a> {
        lock_key: Key,
        fence_key: Key,
        token_digest: Digest,
        ttl_ms: Duration,
        owner: &'a str,
        now_us: Time,
        fence_ttl_ms: Duration,
    }
    deduplicated "acquire-lock.lua" -> Option<LeaseReply>
}

script! {
    struct ExtendLock { lock_key: Key, token_digest: Digest, ttl_ms: Option<Duration> }
    deduplicated "extend-lock.lua" -> Option<LeaseReply>
}

script! {
    struct ReleaseLock { lock_key: Key, token_digest: Digest }
    deduplicated "release-lock.lua" -> bool
}

script! {
    struct GetLock { lock_key: Key }
    idempotent "get-lock.lua" -> Option<HolderReply>
}

script_reply! {
    struct LeaseReply { fence: u64, ttl_ms: u64 }
}

script_reply! {
    struct HolderReply { owner: String, fence: u64, ttl_ms: u64 }
}

#[derive(Serialize, JsonSchema)]
pub struct LockLease {
    /// The secret that extends or releases the lock.
    token: String,
    /// The fencing token, which increases with each acquisition.
    fence: u64,
    expires_at: Time,
}

impl LockLease {
    /// The TTL counts from before the script was sent, so the lock expires after `expires_at`.
    fn from_reply(store: &Store, token: &str, reply: LeaseReply) -> Self {
        let expires_at = store.now() + Duration::from_millis(reply.ttl_ms);
        Self { token: token.into(), fence: reply.fence, expires_at }
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct LockState {
    held: bool,
    owner: Option<String>,
    fence: Option<u64>,
    expires_at: Option<Time>,
}

pub struct Lock<'a> {
    name: &'a str,
    id: Digest,
}

impl<'a> Lock<'a> {
    pub fn from_name(name: &'a Name) -> Self {
        let name = name.as_str();
        Self { name, id: Digest::from_parts(&[&"lock", &name]) }
    }

    /// Polls for up to `wait_timeout` while the lock is held.
    pub async fn acquire(
        &self,
        store: &Store,
        ttl: Duration,
        wait_timeout: Duration,
        owner: Option<&Item>,
    ) -> Result<LockLease> {
        let token = generate_token("klt_");
        let try_acquire = async |store: &Store| {
            let script = AcquireLock {
                lock_key: keys::lock(self.id),
                fence_key: keys::lock_fence(self.id),
                token_digest: hash_token(&token),
                ttl_ms: ttl,
                owner: owner.map_or("", Item::as_str),
                now_us: store.now(),
                fence_ttl_ms: keys::MONOTONIC_CLOCK_TTL,
            };
            let reply = store.run_script(script).await?;
            Ok(reply.map(|reply| LockLease::from_reply(store, &token, reply)))
        };
        store.poll_until_some(wait_timeout, SLOW_POLL_INTERVAL, try_acquire).await?.ok_or_else(
            || {
                Code::Locked
                    .with_detail(format!("Lock `{}` is held. Retry, or pass `wait`.", self.name))
            },
        )
    }

    /// Without `ttl`, it uses the TTL with which the lock was acquired.
    pub async fn extend(
        &self,
        store: &Store,
        token: &str,
        ttl: Option<Duration>,
    ) -> Result<LockLease> {
        let (lock_key, token_digest) = (keys::lock(self.id), hash_token(token));
        let reply = store.run_script(ExtendLock { lock_key, token_digest, ttl_ms: ttl }).await?;
        let reply = reply.ok_or_else(|| self.build_lease_lost_error())?;
        Ok(LockLease::from_reply(store, token, reply))
    }

    pub async fn release(&self, store: &Store, token: &str) -> Result<()> {
        let script = ReleaseLock { lock_key: keys::lock(self.id), token_digest: hash_token(token) };
        let is_released = store.run_script(script).await?;
        is_released.then_some(()).ok_or_else(|| self.build_lease_lost_error())
    }

    pub async fn get_state(&self, store: &Store) -> Result<LockState> {
        let holder = store.run_script(GetLock { lock_key: keys::lock(self.id) }).await?;
        Ok(holder.map_or_default(|holder| LockState {
            held: true,
            owner: Some(holder.owner).filter(|owner| !owner.is_empty()),
            fence: Some(holder.fence),
            expires_at: Some(store.now() + Duration::from_millis(holder.ttl_ms)),
        }))
    }

    fn build_lease_lost_error(&self) -> Error {
        Code::LeaseLost.with_detail(format!(
            "This `token` no longer holds lock `{}`, and another client may hold it. Stop the work \
             that the lock protects.",
            self.name
        ))
    }
}

fn hash_token(token: &str) -> Digest {
    Digest::from_parts(&[&token])
}
