//! Writing entries. A write revokes any fill lease that was granted before it.

use std::collections::HashMap;
use std::time::Duration;

use shared::keys::{Bucket, Key, RETRY_RECORD_TTL};
use shared::memory::MemoryInclude;
use shared::types::Time;
use shared::{Digest, Result, Store, script, script_enum, script_row};

use super::include::CacheInclude;
use crate::config::{CacheConfig, Ttl};
use crate::key::{EntryKey, Ownership};

/// How long an origin's 404 is cached.
const NOT_FOUND_TTL: Duration = Duration::from_secs(30);
/// Each entry takes six of a script's keys and arguments.
const MAX_ENTRIES_PER_SCRIPT: usize = 500;

script! {
    struct WriteEntries<'a> {
        entries: Vec<EntryRow>,
        lease: Option<&'a str>,
        now_us: Time,
        index_part: Option<String>,
        is_keyed: bool,
        cache: CacheInclude,
        memory: MemoryInclude,
    }
    deduplicated "write-entries.lua" -> WriteStatus
}

script_enum! {
    enum WriteStatus { LeaseLost = "0", Stored = "1", NotAdmitted = "2" }
}

script_row! {
    struct EntryRow {
        entry_key: Key,
        lease_key: Key,
        id: Digest,
        content: String,
        ttl_ms: Option<Duration>,
        index_member: Option<String>,
    }
}

#[derive(Clone, Copy)]
struct Expiry {
    ttl: Duration,
    /// How long the entry can be served stale after `ttl`.
    stale_ttl: Duration,
}

pub struct EntryWrite<'a> {
    key: EntryKey,
    json: &'a str,
    /// `None` never expires.
    expiry: Option<Expiry>,
}

impl<'a> EntryWrite<'a> {
    /// `ttl` defaults to that of `config`.
    pub fn new(key: EntryKey, json: &'a str, ttl: Option<Ttl>, config: &CacheConfig) -> Self {
        let expiry = ttl.unwrap_or(config.ttl).map(|ttl| Expiry {
            // The jitter keeps entries that were written together from expiring together.
            ttl: ttl.0.mul_f64(1.0 - fastrand::f64() / 10.0),
            stale_ttl: config.stale.0,
        });
        Self { key, json, expiry }
    }

    /// Caches an origin's 404.
    pub(crate) fn new_not_found(key: EntryKey) -> Self {
        Self {
            key,
            json: "",
            expiry: Some(Expiry { ttl: NOT_FOUND_TTL, stale_ttl: Duration::ZERO }),
        }
    }

    fn to_row(&self, now: Time) -> EntryRow {
        let fresh_until_us = self.expiry.map_or(i64::MAX, |expiry| (now + expiry.ttl).as_micros());
        EntryRow {
            entry_key: self.key.to_store_key(),
            lease_key: self.key.to_lease_key(),
            id: self.key.id,
            content: format!("{fresh_until_us} {}", self.json),
            ttl_ms: self.expiry.map(|expiry| expiry.ttl + expiry.stale_ttl),
            index_member: self.key.to_index_member(),
        }
    }
}

/// Writes entries of one cache, and returns the number of distinct keys that were stored. The last
/// write of a key wins.
pub async fn write_entries(store: &Store, writes: &[EntryWrite<'_>]) -> Result<usize> {
    let last_indexes: HashMap<EntryKey, usize> =
        writes.iter().enumerate().map(|(index, write)| (write.key, index)).collect();
    let mut writes_by_bucket: HashMap<Bucket, Vec<&EntryWrite>> = HashMap::new();
    for (index, write) in writes.iter().enumerate() {
        if last_indexes[&write.key] == index {
            writes_by_bucket.entry(write.key.to_bucket()).or_default().push(write);
        }
    }
    let batches =
        writes_by_bucket.values().flat_map(|writes| writes.chunks(MAX_ENTRIES_PER_SCRIPT));
    let scripts = batches.clone().map(|batch| build_write_script(store, batch, None));
    let count_stored = |(batch, status): (&[&EntryWrite], _)| {
        batch.iter().filter(|write| status == WriteStatus::Stored || write.expiry.is_none()).count()
    };
    Ok(batches.zip(store.run_scripts(scripts).await?).map(count_stored).sum())
}

/// Writes an entry if `lease` is still valid, and returns whether it was.
pub async fn write_leased_entry(
    store: &Store,
    write: &EntryWrite<'_>,
    lease: &str,
) -> Result<bool> {
    Ok(store.run_script(build_write_script(store, &[write], Some(lease))).await?
        != WriteStatus::LeaseLost)
}

/// `writes` must be non-empty and in one bucket.
fn build_write_script<'a>(
    store: &Store,
    writes: &[&EntryWrite],
    lease: Option<&'a str>,
) -> WriteEntries<'a> {
    let index_part = writes.iter().find_map(|write| match write.key.ownership {
        Ownership::SinglePart => Some("*".into()),
        Ownership::Indexed { part, .. } => Some(part.to_string()),
        Ownership::Unowned => None,
    });
    WriteEntries {
        entries: writes.iter().map(|write| write.to_row(store.now())).collect(),
        lease,
        now_us: store.now(),
        index_part,
        is_keyed: store.result_ttl() > RETRY_RECORD_TTL,
        memory: MemoryInclude::new(store, &writes[0].key.to_bucket()),
        cache: CacheInclude::from_entry_key(writes[0].key),
    }
}
