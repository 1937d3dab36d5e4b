//! The keys of the `queue` crate.

use super::Retention::{Capped, Ttl};
use super::{Key, MONOTONIC_CLOCK_TTL, UserReference, define_keys};
use crate::Digest;

define_keys! {
    pub enum QueueKey;

    /// The last timestamp that a queue has issued as a job id or a position.
    QueueClock: queue_clock(id: Digest) = "queue-clock", string, Ttl(MONOTONIC_CLOCK_TTL),
        UserReference::None;

    /// Payloads, by job id.
    QueuePayloads: queue_payloads(id: Digest) = "queue-payloads", hash, Capped("`QueueDepth`"),
        UserReference::None;

    /// Jobs by id, in MessagePack: ready time, attempts, maximum attempts, size, claim, dedupe
    /// member.
    QueueJobs: queue_jobs(id: Digest) = "queue-jobs", hash, Capped("`QueueDepth`"),
        UserReference::None;

    /// Ready and delayed jobs, scored by ready time.
    QueueWaiting: queue_waiting(id: Digest) = "queue-waiting", zset, Capped("`QueueDepth`"),
        UserReference::None;

    /// Leased jobs, scored by lease expiry.
    QueueLeased: queue_leased(id: Digest) = "queue-leased", zset, Capped("`QueueDepth`"),
        UserReference::None;

    /// Dead jobs, scored by id.
    QueueDead: queue_dead(id: Digest) = "queue-dead", zset, Capped("`QueueDepth`"),
        UserReference::None;

    /// The dedupe keys of jobs that are not dead: `<digest><acquisition time><job id>`.
    QueueDedupe: queue_dedupe(id: Digest) = "queue-dedupe", zset, Capped("`QueueDepth`"),
        UserReference::None;
}
