//! The keys of the `rate-limits` crate.

use super::Retention::Until;
use super::{Key, UserReference, define_keys};
use crate::Digest;

define_keys! {
    pub enum RateLimitsKey;

    /// The requests that `rate-limit` has allowed for one name, key and window (in ms), scored by
    /// time. A member is `<total before>:<total after>`, or the epoch.
    Limit: limit(id: Digest, window: u64) = "limit/{window}", zset, Until("its window has passed"),
        UserReference::None;

    /// The epoch, a random string. A log without it predates a reset.
    LimitEpoch: limit_epoch(id: Digest) = "limit-epoch", string, Until("its longest window has passed"),
        UserReference::None;
}
