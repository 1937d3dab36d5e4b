//! The keys of the `locks` crate.

use super::Retention::{Ttl, Until};
use super::{Key, MONOTONIC_CLOCK_TTL, UserReference, define_keys};
use crate::Digest;

define_keys! {
    pub enum LocksKey;

    /// A held lock: the digest of its `token`, its `fence`, `owner` and `ttl`.
    Lock: lock(id: Digest) = "lock", hash, Until("its `ttl` has passed"),
        UserReference::None;

    /// A lock's last fencing token.
    LockFence: lock_fence(id: Digest) = "lock-fence", string, Ttl(MONOTONIC_CLOCK_TTL),
        UserReference::None;
}
