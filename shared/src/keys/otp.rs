//! The keys of the `otp` crate.

use std::time::Duration;

use super::Retention::{Ttl, Until};
use super::{Key, UserReference, define_keys};
use crate::Digest;

define_keys! {
    pub enum OtpKey;

    /// The keyed hash of a phone's one-time code for one purpose.
    Code: code(id: Digest, purpose: Digest) = "code/{purpose}", string, Until("`OtpTtl` has passed"),
        UserReference::None;

    /// Failed verification attempts for a phone and purpose, scored by time. A member is
    /// `<address>/<attempt>`.
    CodeTries: code_tries(id: Digest, purpose: Digest) = "code-tries/{purpose}", zset,
        Until("its window has passed"),
        UserReference::None;

    /// The codes sent to a phone, scored by time. A member is `<address>/<attempt>`.
    CodeSends: code_sends(id: Digest) = "code-sends", zset, Ttl(Duration::from_hours(24)),
        UserReference::None;
}
