//! The keys of the `drivers` crate.

use std::time::Duration;

use super::Retention::Ttl;
use super::{Key, UserReference, define_keys};
use crate::Digest;

/// How long a driver is retained after their last update.
pub const DRIVER_TTL: Duration = Duration::from_hours(30 * 24);
/// How long a driver's removal is kept. An older position is too stale for any search.
pub const REMOVED_DRIVER_TTL: Duration = Duration::from_hours(24);

define_keys! {
    pub enum DriversKey;

    /// A fleet's drivers: `<user> <lat> <lng> <time> <available> <data>`. `/fleet` is its name.
    /// `//<driver>` holds the driver's latest `at` that was in the future.
    Drivers: drivers(id: Digest) = "drivers", hash, Ttl(DRIVER_TTL),
        UserReference::NameField;

    /// The geo index of the drivers who are available and not reserved.
    DriverIndex: driver_index(id: Digest) = "driver-index", zset, Ttl(DRIVER_TTL),
        UserReference::None;

    /// The drivers in `driver-index`, scored by the time of their position.
    DriverTimes: driver_times(id: Digest) = "driver-times", zset, Ttl(DRIVER_TTL),
        UserReference::None;

    /// All drivers of a fleet, scored by the time of their position.
    DriversSeen: drivers_seen(id: Digest) = "drivers-seen", zset, Ttl(DRIVER_TTL),
        UserReference::None;

    /// Reserved drivers, scored by the reservation's expiry.
    Reservations: reservations(id: Digest) = "reservations", zset, Ttl(DRIVER_TTL),
        UserReference::None;

    /// Maps `/<digest of a ride>` to its driver, and the reverse. `//<driver>` holds the ride
    /// itself.
    Rides: rides(id: Digest) = "rides", hash, Ttl(DRIVER_TTL),
        UserReference::None;

    /// Removed drivers, scored by the removal time plus a day. Updates from before the removal are
    /// ignored.
    RemovedDrivers: removed_drivers(id: Digest) = "removed-drivers", zset, Ttl(REMOVED_DRIVER_TTL),
        UserReference::Unindexed;
}
