//! The keys of retries, rate limits, the change feed and operations.

use std::time::Duration;

use super::Retention::{Capped, Ttl, Until};
use super::{Bucket, HashTag, Key, UserId, UserPartition, UserReference, define_keys};
use crate::Digest;

/// The TTL of a script's recorded reply, which covers the function's own retries.
pub const RETRY_RECORD_TTL: Duration = Duration::from_mins(1);
/// The default and maximum TTL of the claim on an `Idempotency-Key` or an event's `id`.
pub const IDEMPOTENCY_TTL: Duration = Duration::from_hours(24);
/// The TTL of results recorded under a claim. It exceeds the claim's, so a retry that finds the
/// claim also finds the results.
pub const IDEMPOTENT_RESULT_TTL: Duration = IDEMPOTENCY_TTL.saturating_add(RETRY_RECORD_TTL);
/// The TTL of the last value of a monotonic timestamp sequence. It far exceeds any clock skew.
pub const MONOTONIC_CLOCK_TTL: Duration = Duration::from_hours(1);
/// How long a change stays in its feed.
pub const FEED_TTL: Duration = Duration::from_hours(7 * 24);
/// How long an unfinished export or erasure can be resumed.
pub const SCAN_STATE_TTL: Duration = Duration::from_hours(1);
/// How long a script's sample of the store's memory is used.
pub const MEMORY_SAMPLE_TTL: Duration = Duration::from_secs(1);

define_keys! {
    pub enum CommonKey;

    /// Packed retry records: claims on `Idempotency-Key`s and event `id`s, replies of scripts, small
    /// responses, and markers of counted events and views. A field is a prefix of ids in hex, and its
    /// value is a sequence of entries: a 12-byte id, a 4-byte expiry, a 2-byte length and a value.
    RetryLog: retry_log(sibling: &dyn HashTag, index: u64) = "retry-log/{index}", hash,
        Until("its last entry expires"),
        UserReference::Unindexed;

    /// A claim by 0.1.0: 16 bytes of the first operation's id, then 16 bytes of the content's digest.
    Claim: claim(id: Digest) = "claim", string, Ttl(IDEMPOTENCY_TTL),
        UserReference::None;

    /// The reply of a deduplicated script, in MessagePack, unless it is in `retry-log`.
    Done: done(sibling: &Key, call: Digest) = "done/{call}", string,
        Until("a minute has passed, or a minute after its `Idempotency-Key` has expired"),
        UserReference::None;

    /// A response that is too large for `retry-log`: `<status> <body>`. If the request concerns no
    /// user, `<user>` is the operation id.
    Response: response(user: UserId, operation: Digest) = "response/{operation}/{user}", string,
        Until("a minute after its `Idempotency-Key` has expired"),
        UserReference::Requester;

    /// The total size in bytes of a user's recorded responses that exceed 4 KiB.
    ResponseBytes: response_bytes(user: UserId) = "response-bytes/{user}", string,
        Until("a day and a minute after the first"),
        UserReference::Requester;

    /// A random string, set when a user is erased, which scopes the `Idempotency-Key`s for that
    /// user name. The tag is a second digest of the user's id.
    Erasure: erasure(id: Digest) = "erasure", string,
        Until("a day and a minute after the last request with an `Idempotency-Key` for the name"),
        UserReference::None;

    /// The rate-limit log of a session or a user: requests, scored by time.
    SessionBudget: session_budget(user: UserId, owner: Digest, name: &'static str) = "budget/{owner}/{name}",
        zset, Until("its window has passed"),
        UserReference::Requester;

    /// The rate-limit log of an IP address, a user or the whole deployment: requests, scored by
    /// time.
    Budget: budget(id: Digest, name: &'static str) = "budget/{name}", zset, Until("its window has passed"),
        UserReference::Requester;

    /// The JSON ids of changed entities, scored by their last version.
    Feed: feed(bucket: Bucket, kind: &'static str) = "feed/{kind}", zset,
        Capped("one entry for each entity that has changed in 7 days"),
        UserReference::Unindexed;

    /// A feed's `first` and `last` version, and the last trimmed version (`forgotten`).
    FeedHead: feed_head(bucket: Bucket, kind: &'static str) = "feed-head/{kind}", hash, Capped("3 fields"),
        UserReference::None;

    /// The scan state of a user's export or erasure, as JSON.
    Walk: walk(id: Digest) = "walk", string, Ttl(SCAN_STATE_TTL),
        UserReference::Unindexed;

    /// The bytes that each user, and the guests of each IP address, have stored on one UTC day.
    Quota: quota(partition: UserPartition, day: u64) = "quota/{day}", hash, Until("an hour after that day"),
        UserReference::IdField;

    /// How many bytes of disposable data this slot may add before a script checks the store's memory.
    Allowance: allowance(sibling: &dyn HashTag) = "allowance", string, Ttl(MEMORY_SAMPLE_TTL),
        UserReference::None;

    /// Never exists. `health` uses it to check that every shard accepts writes.
    Probe: probe(sibling: &dyn HashTag) = "probe", none, Capped("nothing"),
        UserReference::None;
}

/// Returns the keys of the retry logs in the slot of `sibling`.
pub fn build_retry_log_keys(sibling: &dyn HashTag) -> Vec<Key> {
    (0..6).map(|index| retry_log(sibling, index)).collect()
}
