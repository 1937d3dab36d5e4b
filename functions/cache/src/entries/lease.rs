//! The lease that lets one caller at a time fill an entry.

use std::time::Duration;

use shared::keys::Key;
use shared::memory::MemoryInclude;
use shared::types::Time;
use shared::{Digest, Result, Store, script, script_enum, script_reply};

use super::include::CacheInclude;
use crate::key::EntryKey;

/// How long an expired lease still lets its holder write, unless another caller has acquired it.
const GRACE_PERIOD: Duration = Duration::from_mins(1);

script! {
    struct AcquireFillLease<'a> {
        entry_key: Key,
        lease_key: Key,
        entry_id: Digest,
        now_us: Time,
        config_version: &'a str,
        awaited_lease: Option<&'a str>,
        new_lease: Digest,
        lease_ms: Option<Duration>,
        grace_ms: Duration,
        index_member: Option<String>,
        cache: CacheInclude,
        memory: MemoryInclude,
    }
    deduplicated "acquire-fill-lease.lua" -> LeaseReply
}

script_reply! {
    struct LeaseReply { status: LeaseStatus, json_or_lease: String }
}

script_enum! {
    enum LeaseStatus {
        Filled = "filled",
        Acquired = "mine",
        HeldByOther = "taken",
        Available = "free",
        FillFailed = "failed",
        ConfigOutdated = "outdated",
    }
}

script! {
    struct UpdateFillLease<'a> {
        lease_key: Key,
        lease: &'a str,
        ttl_ms: Option<Duration>,
        has_failed: bool,
        cache: CacheInclude,
    }
    idempotent "update-fill-lease.lua" -> ()
}

pub struct LeaseRequest<'a> {
    pub key: EntryKey,
    /// The version of the config with which the caller would fill the entry.
    pub config_version: &'a str,
    /// The last lease that the caller found held by another.
    pub awaited_lease: Option<&'a str>,
    /// `None` only checks whether the lease is available.
    pub duration: Option<Duration>,
}

pub enum LeaseResult {
    /// The entry is fresh, with this JSON.
    Filled(String),
    /// The caller holds this lease.
    Acquired(String),
    /// Another caller holds this lease.
    HeldByOther(String),
    Available,
    /// The holder of `awaited_lease` failed to fill the entry.
    FillFailed,
    ConfigOutdated,
}

/// Tries to acquire the lease, unless the entry has become fresh.
pub async fn acquire_lease(store: &Store, request: LeaseRequest<'_>) -> Result<LeaseResult> {
    // Each attempt has its own operation id and lease, so a delayed duplicate restores no other.
    let (store, key) = (store.with_new_operation_id(), request.key);
    let script = AcquireFillLease {
        entry_key: key.to_store_key(),
        lease_key: key.to_lease_key(),
        entry_id: key.id,
        now_us: store.now(),
        config_version: request.config_version,
        awaited_lease: request.awaited_lease,
        new_lease: Digest::generate_random(),
        lease_ms: request.duration,
        grace_ms: GRACE_PERIOD,
        index_member: key.to_index_member(),
        cache: CacheInclude::from_entry_key(key),
        memory: MemoryInclude::new(&store, &key.to_bucket()),
    };
    let LeaseReply { status, json_or_lease } = store.run_script(script).await?;
    Ok(match status {
        LeaseStatus::Filled => LeaseResult::Filled(json_or_lease),
        LeaseStatus::Acquired => LeaseResult::Acquired(json_or_lease),
        LeaseStatus::HeldByOther => LeaseResult::HeldByOther(json_or_lease),
        LeaseStatus::Available => LeaseResult::Available,
        LeaseStatus::FillFailed => LeaseResult::FillFailed,
        LeaseStatus::ConfigOutdated => LeaseResult::ConfigOutdated,
    })
}

pub enum LeaseUpdate {
    Renew(Duration),
    Release,
    /// Releases the lease, and fails the callers that wait for it.
    Fail,
}

/// Does nothing if `lease` is no longer valid.
pub async fn update_lease(
    store: &Store,
    key: EntryKey,
    lease: &str,
    update: LeaseUpdate,
) -> Result<()> {
    let (ttl_ms, has_failed) = match update {
        LeaseUpdate::Renew(duration) => (Some(duration + GRACE_PERIOD), false),
        LeaseUpdate::Release => (None, false),
        LeaseUpdate::Fail => (None, true),
    };
    let (lease_key, cache) = (key.to_lease_key(), CacheInclude::from_entry_key(key));
    store.run_script(UpdateFillLease { lease_key, lease, ttl_ms, has_failed, cache }).await
}
