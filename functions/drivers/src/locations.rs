//! Updating, reading and removing drivers.

use std::time::Duration;

use futures_util::future::try_join;
use geo_search::geometry::{Latitude, Longitude};
use geo_search::index::GeoRecord;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::error::Code;
use shared::includes::ExpiringSetInclude;
use shared::keys::{self, DRIVER_TTL, REMOVED_DRIVER_TTL};
use shared::store::Command;
use shared::types::{BoundedJson, ClientTimestamp, ReadOnly, User, nullable};
use shared::{Error, Result, Store, script, script_reply, script_row};

use crate::driver::Driver;
use crate::fleet::{Fleet, FleetInclude};
use crate::reservations::DriverReservation;
use crate::search::MAX_AGE_SECONDS;

script_row! {
    struct UpdateRow<'a> { packed: String, data: Option<&'a str> }
}

script! {
    struct UpdateDrivers<'a> {
        fleet: FleetInclude,
        fleet_name: &'a str,
        searchable_ttl_ms: Duration,
        driver_ttl_ms: Duration,
        removal_ttl_ms: Duration,
        updates: Vec<UpdateRow<'a>>,
    }
    deduplicated "update-drivers.lua" -> Option<UpdateOutcome>
}

script_reply! {
    #[derive(Default)]
    pub struct UpdateOutcome {
        /// The number of drivers who were not in the fleet.
        pub new_count: usize,
        /// Whether the updates cannot undo a later change, however late they are repeated.
        pub is_repeatable: bool,
    }
}

script! {
    struct RemoveDriver<'a> {
        fleet: FleetInclude,
        name: &'a str,
        is_own_request: bool,
        removal_ttl_ms: Option<Duration>,
        expiring_set: ExpiringSetInclude,
    }
    deduplicated "remove-driver.lua" -> bool
}

/// One driver's position in a batch.
#[derive(Deserialize, JsonSchema)]
pub struct DriverUpdate {
    user: User,
    lat: Latitude,
    lng: Longitude,
    available: Option<bool>,
    at: Option<ClientTimestamp>,
    #[serde(default, deserialize_with = "nullable")]
    data: Option<BoundedJson>,
    #[serde(default, rename = "ride")]
    _ride: ReadOnly,
    #[serde(default, rename = "reserved_until")]
    _reserved_until: ReadOnly,
}

impl DriverUpdate {
    fn to_row(&self) -> UpdateRow<'_> {
        // The script orders updates by the unclamped `at`, and clamps the time that it stores.
        let at_us =
            self.at.map_or(String::new(), |at| at.to_unclamped_time().as_micros().to_string());
        let available = self.available.map_or(String::new(), |available| available.to_string());
        UpdateRow {
            packed: format!(
                "{} {} {}/{at_us}/{available}",
                self.user.as_str(),
                self.lat.0,
                self.lng.0
            ),
            data: self.data.as_ref().map(BoundedJson::as_str),
        }
    }
}

/// The position of the driver in the path.
#[derive(Deserialize, JsonSchema)]
pub struct UpdateDriverRequest {
    /// If present, it must equal `user` in the path.
    user: Option<User>,
    lat: Latitude,
    lng: Longitude,
    available: Option<bool>,
    at: Option<ClientTimestamp>,
    #[serde(default, deserialize_with = "nullable")]
    data: Option<BoundedJson>,
    #[serde(default, rename = "ride")]
    _ride: ReadOnly,
    #[serde(default, rename = "reserved_until")]
    _reserved_until: ReadOnly,
}

impl UpdateDriverRequest {
    pub fn into_update(self, path_user: User) -> Result<DriverUpdate> {
        let Self { user, lat, lng, available, at, data, .. } = self;
        if user.is_some_and(|user| user != path_user) {
            return Err(Error::invalid_field(
                "user",
                "must equal `user` in the path, or be omitted",
            ));
        }
        Ok(DriverUpdate {
            user: path_user,
            lat,
            lng,
            available,
            at,
            data,
            _ride: ReadOnly,
            _reserved_until: ReadOnly,
        })
    }
}

/// A driver with their reservation.
#[derive(Serialize, JsonSchema)]
pub struct DriverStatus {
    #[serde(flatten)]
    driver: Driver,
    #[serde(flatten)]
    reservation: DriverReservation,
}

/// What requested a driver's removal.
#[derive(Clone, Copy, PartialEq)]
pub enum RemovalOrigin {
    /// Cannot end a reservation, since the driver could then be reserved for a second ride.
    Driver,
    Backend,
    /// Leaves no record of the removal.
    Erasure,
}

impl Fleet {
    pub async fn update_drivers(
        &self,
        store: &Store,
        updates: &[DriverUpdate],
    ) -> Result<UpdateOutcome> {
        let script = UpdateDrivers {
            fleet: self.to_include(store),
            fleet_name: self.name.as_str(),
            searchable_ttl_ms: Duration::from_secs(MAX_AGE_SECONDS),
            driver_ttl_ms: DRIVER_TTL,
            removal_ttl_ms: REMOVED_DRIVER_TTL,
            updates: updates.iter().map(DriverUpdate::to_row).collect(),
        };
        // A reply that 0.1.0 has recorded is nil.
        Ok(store.run_script(script).await?.unwrap_or_default())
    }

    pub async fn get_driver(&self, store: &Store, user: &User) -> Result<Option<DriverStatus>> {
        let read_record = Command::new("HGET", keys::drivers(self.id)).arg(user.as_str());
        let (record, reservation) = try_join(
            store.run_command::<Option<String>>(read_record),
            self.get_reservation(store, user),
        )
        .await?;
        let record = record.as_deref().map(GeoRecord::parse).transpose()?;
        record
            .filter(|record| record.time + DRIVER_TTL > store.now())
            .map(|record| {
                Ok(DriverStatus { driver: Driver::from_record(record, None)?, reservation })
            })
            .transpose()
    }

    /// Removes `user` and ends their reservation. Fails if `origin` may not end a reservation.
    pub async fn remove_driver(
        &self,
        store: &Store,
        user: &User,
        origin: RemovalOrigin,
    ) -> Result<()> {
        let script = RemoveDriver {
            fleet: self.to_include(store),
            name: user.as_str(),
            is_own_request: origin == RemovalOrigin::Driver,
            removal_ttl_ms: (origin != RemovalOrigin::Erasure).then_some(REMOVED_DRIVER_TTL),
            expiring_set: ExpiringSetInclude {},
        };
        store.run_script(script).await?.then_some(()).ok_or_else(|| {
            Code::DriverReserved.with_detail(format!(
                "Driver `{}` is reserved for a ride. Only the backend can end a reservation; send \
                 `available: false` to accept no further rides.",
                user.as_str()
            ))
        })
    }
}
