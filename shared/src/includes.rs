//! The Lua includes that the scripts of several use cases share.

use std::time::Duration;

use crate::keys::{self, Bucket, FEED_TTL, Key, PRESENCE_TTL, UserPartition};
use crate::types::Time;
use crate::{Store, script_include};

script_include! {
    /// Sends one command for many values.
    pub struct BatchInclude {}
    "batch.lua"
}

script_include! {
    /// Sorted sets whose members expire individually.
    pub struct ExpiringSetInclude {}
    "expiring-set.lua"
}

script_include! {
    /// Sliding-window logs.
    pub struct RateLimitInclude {}
    "rate-limit.lua"
}

script_include! {
    /// The hash of a user's sessions.
    pub struct SessionsInclude {}
    "sessions.lua"
}

script_include! {
    /// The active users of one partition.
    pub struct PresenceInclude { logins_key: Key, seen_key: Key, logouts_key: Key, ttl_ms: Duration }
    "presence.lua"
}

impl PresenceInclude {
    pub fn new(partition: UserPartition) -> Self {
        let [logins_key, seen_key, logouts_key] = keys::build_presence_keys(partition);
        Self { logins_key, seen_key, logouts_key, ttl_ms: PRESENCE_TTL }
    }
}

script_include! {
    /// One bucket's change feed of one kind.
    pub struct FeedInclude {
        log_key: Key,
        head_key: Key,
        now_version: i64,
        horizon_us: Time,
        entity_id: Option<String>,
    }
    "feed.lua"
}

impl FeedInclude {
    /// For a script that records no change.
    pub fn new(store: &Store, kind: &'static str, bucket: Bucket) -> Self {
        Self {
            log_key: keys::feed(bucket, kind),
            head_key: keys::feed_head(bucket, kind),
            now_version: bucket.to_version(store.now()),
            horizon_us: store.now() - FEED_TTL,
            entity_id: None,
        }
    }
}
