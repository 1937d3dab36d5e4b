//! Reserving a driver for one ride.

use std::collections::HashSet;
use std::slice;
use std::time::Duration;

use futures_util::future::try_join;
use geo_search::index::GeoRecord;
use schemars::JsonSchema;
use serde::Serialize;
use shared::error::Code;
use shared::store::Command;
use shared::types::{Item, Time, User};
use shared::{Digest, Result, Store, keys, script};

use crate::driver::Driver;
use crate::fleet::{Fleet, FleetInclude};
use crate::search::{DriverSearch, list_disabled_names};

/// How many of the nearest drivers one attempt tries, since concurrent rides may reserve the first.
const CANDIDATE_COUNT: usize = 8;

script! {
    struct ReserveDriver<'a> {
        fleet: FleetInclude,
        ride_field: String,
        ride_id: &'a str,
        ttl_ms: Duration,
        excluded_names: String,
        candidate_names: Vec<&'a str>,
    }
    deduplicated "reserve-driver.lua" -> Option<String>
}

script! {
    struct ReleaseDriver { fleet: FleetInclude, ride_field: String }
    deduplicated "release-driver.lua" -> ()
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct DriverReservation {
    /// The ride that the driver is reserved for.
    ride: Option<String>,
    reserved_until: Option<Time>,
}

impl Fleet {
    /// Renews the reservation of `ride`, or else reserves the nearest driver. A driver who is in
    /// `excluded_users` or is disabled is released, and is not selected.
    pub async fn reserve_driver(
        &self,
        store: &Store,
        ride: &Item,
        search: DriverSearch,
        excluded_users: &[User],
        ttl: Duration,
    ) -> Result<Driver> {
        let mut excluded_names =
            HashSet::from_iter(excluded_users.iter().map(|user| user.as_str().to_owned()));
        loop {
            let store = &store.with_new_operation_id();
            let candidates = self
                .find_enabled_records(store, search, CANDIDATE_COUNT, &mut excluded_names)
                .await?;
            let build_script = || ReserveDriver {
                fleet: self.to_include(store),
                ride_field: build_ride_field(ride),
                ride_id: ride.as_str(),
                ttl_ms: ttl,
                excluded_names: excluded_names.iter().map(|name| format!(" {name} ")).collect(),
                candidate_names: candidates.iter().map(|record| &*record.name).collect(),
            };
            let reserved = match &*store.run_script_until_done(build_script).await? {
                "" if candidates.is_empty() => {
                    return Err(Code::NoDriver.with_detail(format!(
                        "Fleet `{}` has no available driver within `radius_m` ({}).",
                        self.name.as_str(),
                        search.area.get_bounding_radius_m()
                    )));
                }
                "" => continue,
                record => GeoRecord::parse(record)?,
            };
            // A renewal returns a driver who was not among the checked candidates.
            let is_checked = candidates.iter().any(|record| record.name == reserved.name);
            if is_checked
                || list_disabled_names(store, slice::from_ref(&reserved)).await?.is_empty()
            {
                return Driver::from_record(reserved, Some(search.center));
            }
            excluded_names.insert(reserved.name);
        }
    }

    pub(crate) async fn get_reservation(
        &self,
        store: &Store,
        user: &User,
    ) -> Result<DriverReservation> {
        let read_expiry = Command::new("ZSCORE", keys::reservations(self.id)).arg(user.as_str());
        let read_ride =
            Command::new("HGET", keys::rides(self.id)).arg(format!("//{}", user.as_str()));
        let (expiry_us, ride): (Option<f64>, Option<String>) =
            try_join(store.run_command(read_expiry), store.run_command(read_ride)).await?;
        let expiry = expiry_us.map(|expiry_us| Time::from_micros(expiry_us as i64));
        let reserved_until = expiry.filter(|&expiry| expiry > store.now());
        Ok(DriverReservation { ride: reserved_until.and(ride), reserved_until })
    }

    pub async fn release_driver(&self, store: &Store, ride: &Item) -> Result<()> {
        let script =
            ReleaseDriver { fleet: self.to_include(store), ride_field: build_ride_field(ride) };
        store.run_script(script).await
    }
}

/// Returns the field of `ride` in the rides hash. No driver's name starts with a slash.
fn build_ride_field(ride: &Item) -> String {
    format!("/{}", Digest::from_parts(&[&ride.as_str()]))
}
