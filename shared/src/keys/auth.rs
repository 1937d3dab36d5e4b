//! The keys of the `auth` crate.

use std::time::Duration;

use super::Retention::{Ttl, Until, UntilDeleted};
use super::{Key, UserId, UserPartition, UserReference, define_keys};
use crate::Digest;

/// Exceeds any function's timeout, so that a request whose index entry was voided always detects
/// it.
pub const VOIDED_ENTRY_TTL: Duration = Duration::from_mins(16);
/// How long a password verification reserves a rate-limit slot if its function crashes.
pub const LOGIN_CHECK_TTL: Duration = Duration::from_secs(30);
/// How long an IP address has its own sign-in limits after it has signed in.
pub const KNOWN_ADDRESS_TTL: Duration = Duration::from_hours(90 * 24);
/// How far back active users can be counted.
pub const PRESENCE_TTL: Duration = Duration::from_hours(24);
/// How long an erasure waits for a user's request that never ends: longer than any route's timeout.
pub const PENDING_WRITE_TTL: Duration = Duration::from_secs(30);

define_keys! {
    pub enum AuthKey;

    /// A user's sessions. Field `<id>` holds the times in MessagePack; `<id>/identity`,
    /// `<id>/roles` and `<id>/data` hold JSON, and `<id>/agent` the user agent. The id is a digest
    /// of the token.
    Sessions: sessions(user: UserId) = "sessions/{user}", hash, Until("the last session ends"),
        UserReference::Owner;

    /// A user's requests that may still write, scored by expiry. An erasure waits for them.
    PendingWrites: pending_writes(user: UserId) = "pending-writes/{user}", zset, Ttl(PENDING_WRITE_TTL),
        UserReference::Requester;

    /// The user's former guest names, scored by the expiry of their data.
    FormerGuests: former_guests(user: UserId) = "former-guests/{user}", zset, Until("the last one's data has expired"),
        UserReference::Owner;

    /// An account: `user`, `login`, `password` (an Argon2id hash in PHC format), `phone`, `roles`
    /// (JSON) and `disabled`. `login-pointer` and `phone-pointer` confirm its index entries.
    Account: account(user: UserId) = "account/{user}", hash, UntilDeleted,
        UserReference::Owner;

    /// An index entry from a login or a phone to its user: `<claim> <user>`. It is valid only while
    /// that user's account contains the same string.
    Pointer: pointer(id: Digest) = "pointer", string, UntilDeleted,
        UserReference::None;

    /// Marks an index entry as abandoned, so that the account can no longer confirm it.
    Voided: voided(user: UserId, pointer: Digest) = "voided/{pointer}", string, Ttl(VOIDED_ENTRY_TTL),
        UserReference::None;

    /// Failed password attempts for a login or from an IP address, scored by time. A member is
    /// `<address>/<attempt>`.
    LoginFailures: login_failures(id: Digest) = "login-failures", zset, Until("its window has passed"),
        UserReference::None;

    /// Like `login-failures`, for password verifications in progress.
    LoginChecks: login_checks(id: Digest) = "login-checks", zset, Ttl(LOGIN_CHECK_TTL),
        UserReference::None;

    /// The digests of the IP addresses that have signed in with a login or a phone, scored by
    /// expiry.
    KnownAddresses: known_addresses(id: Digest) = "known-addresses", zset, Ttl(KNOWN_ADDRESS_TTL),
        UserReference::None;

    /// Users, scored by their last login.
    Logins: logins(partition: UserPartition) = "logins", zset, Ttl(PRESENCE_TTL),
        UserReference::None;

    /// Users, scored by their last use of a session.
    Seen: seen(partition: UserPartition) = "seen", zset, Ttl(PRESENCE_TTL),
        UserReference::None;

    /// Users, scored by when they last logged out everywhere.
    Logouts: logouts(partition: UserPartition) = "logouts", zset, Ttl(PRESENCE_TTL),
        UserReference::None;
}

/// Returns a partition's `logins`, `seen` and `logouts` keys.
pub fn build_presence_keys(partition: UserPartition) -> [Key; 3] {
    [logins(partition), seen(partition), logouts(partition)]
}
