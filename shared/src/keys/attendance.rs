//! The keys of the `attendance` crate.

use std::time::Duration;

use super::Retention::{Ttl, UntilDeleted};
use super::{Bucket, Key, UserId, UserReference, define_keys};
use crate::Digest;

pub const SHIFT_TTL: Duration = Duration::from_hours(400 * 24);

define_keys! {
    pub enum AttendanceKey;

    /// Every site: `<site> <lat> <lng> 0 <JSON>`.
    Sites: sites(id: Digest) = "sites", hash, UntilDeleted,
        UserReference::None;

    /// The geo index of the sites.
    SiteIndex: site_index(id: Digest) = "site-index", zset, UntilDeleted,
        UserReference::None;

    /// The names of the sites.
    SiteNames: site_names(id: Digest) = "site-names", zset, UntilDeleted,
        UserReference::None;

    /// A user's shifts by id: `<in> <id> <user> <JSON>`.
    Shifts: shifts(bucket: Bucket, user: UserId) = "shifts/{user}", hash, Ttl(SHIFT_TTL),
        UserReference::Owner;

    /// The records of `shifts`, sorted.
    UserShifts: user_shifts(bucket: Bucket, user: UserId) = "user-shifts/{user}", zset, Ttl(SHIFT_TTL),
        UserReference::Owner;

    /// The shift records of this bucket's users at one site, sorted.
    SiteShifts: site_shifts(bucket: Bucket, site: Digest) = "site-shifts/{site}", zset, Ttl(SHIFT_TTL),
        UserReference::None;
}
