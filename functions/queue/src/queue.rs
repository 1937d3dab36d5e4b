//! A queue's id and keys, and the limits of its jobs.

use std::time::Duration;

use shared::includes::BatchInclude;
use shared::keys::{self, Key};
use shared::types::{BoundedJson, Delay, Name, Seconds, Time};
use shared::{Digest, Store, script_include};

pub type Payload = BoundedJson<256>;
pub type JobDelay = Delay<{ 366 * 86_400 }>;
pub type LeaseDuration = Seconds<43_200>;

pub const DEFAULT_LEASE: Duration = Duration::from_secs(30);

script_include! {
    /// One queue. Its scripts return nil, to be run again, while they only requeue expired leases.
    pub(crate) struct QueueInclude {
        clock_key: Key,
        payloads_key: Key,
        jobs_key: Key,
        waiting_key: Key,
        leased_key: Key,
        dead_key: Key,
        dedupe_key: Key,
        now_us: Time,
        clock_ttl_ms: Duration,
        batch: BatchInclude,
    }
    "queue.lua"
}

pub struct Queue {
    pub(crate) id: Digest,
}

impl Queue {
    pub fn from_name(name: &Name) -> Self {
        Self { id: Digest::from_parts(&[&"queue", &name.as_str()]) }
    }

    /// Returns one of Kindling's own queues, which no API caller can address.
    pub fn from_internal_name(name: &'static str) -> Self {
        Self { id: Digest::from_parts(&[&"internal queue", &name]) }
    }

    pub(crate) fn to_include(&self, store: &Store) -> QueueInclude {
        QueueInclude {
            clock_key: keys::queue_clock(self.id),
            payloads_key: keys::queue_payloads(self.id),
            jobs_key: keys::queue_jobs(self.id),
            waiting_key: keys::queue_waiting(self.id),
            leased_key: keys::queue_leased(self.id),
            dead_key: keys::queue_dead(self.id),
            dedupe_key: keys::queue_dedupe(self.id),
            now_us: store.now(),
            clock_ttl_ms: keys::MONOTONIC_CLOCK_TTL,
            batch: BatchInclude {},
        }
    }
}
