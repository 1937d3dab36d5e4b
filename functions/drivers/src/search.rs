//! Finding the nearest drivers.
//!
//! Accounts are in other slots than the fleet, so the script cannot exclude disabled drivers. Its
//! results are checked afterwards.

use std::collections::HashSet;
use std::time::Duration;

use geo_search::geometry::{Area, Point};
use geo_search::index::GeoRecord;
use geo_search::search::{Search, SearchInclude, SearchReply, Searchable};
use shared::keys::{self, UserId};
use shared::store::Command;
use shared::types::User;
use shared::{Error, Result, Store, script};

use crate::driver::Driver;
use crate::fleet::{Fleet, FleetInclude};

/// The upper limit of a search's `max_age`.
pub const MAX_AGE_SECONDS: u64 = 86_400;

script! {
    struct SearchDrivers { fleet: FleetInclude, search: SearchInclude }
    idempotent "search-drivers.lua" -> Option<SearchReply>
}

struct FleetIndex<'a>(&'a Fleet);

impl Searchable for FleetIndex<'_> {
    type Script = SearchDrivers;

    fn build_search_script(&self, store: &Store, search: SearchInclude) -> SearchDrivers {
        SearchDrivers { fleet: self.0.to_include(store), search }
    }
}

/// Selects the drivers in `area` around `center` whose positions are at most `max_age` old.
#[derive(Clone, Copy)]
pub struct DriverSearch {
    pub center: Point,
    pub area: Area,
    pub max_age: Duration,
}

impl Fleet {
    /// Returns the nearest drivers who are available, not reserved and not disabled.
    pub async fn find_nearest_drivers(
        &self,
        store: &Store,
        search: DriverSearch,
        limit: usize,
    ) -> Result<Vec<Driver>> {
        let records = self.find_enabled_records(store, search, limit, &mut HashSet::new()).await?;
        records.into_iter().map(|record| Driver::from_record(record, Some(search.center))).collect()
    }

    /// Runs `search` without `excluded_names`, to which it adds the disabled drivers that it finds.
    pub(crate) async fn find_enabled_records(
        &self,
        store: &Store,
        search: DriverSearch,
        limit: usize,
        excluded_names: &mut HashSet<String>,
    ) -> Result<Vec<GeoRecord>> {
        let DriverSearch { center, area, max_age } = search;
        let search = Search { center, area, min_time: store.now() - max_age, limit };
        loop {
            let records = search
                .find_nearest(store, &FleetIndex(self), |record, _| {
                    !excluded_names.contains(&record.name)
                })
                .await?;
            let disabled_names = list_disabled_names(store, &records).await?;
            if disabled_names.is_empty() {
                return Ok(records);
            }
            excluded_names.extend(disabled_names);
        }
    }
}

/// Returns the names of those `records` whose accounts are disabled.
pub(crate) async fn list_disabled_names(
    store: &Store,
    records: &[GeoRecord],
) -> Result<Vec<String>> {
    let build_read = |record: &GeoRecord| {
        let user = User::new(&*record.name).map_err(Error::internal)?;
        Ok(Command::new("HGET", keys::account(UserId::from_user(&user))).arg("disabled"))
    };
    let reads = records.iter().map(build_read).collect::<Result<Vec<_>>>()?;
    let flags: Vec<Option<String>> = store.run_commands(reads).await?;
    let disabled = records.iter().zip(flags).filter(|(_, flag)| flag.as_deref() == Some("true"));
    Ok(disabled.map(|(record, _)| record.name.clone()).collect())
}
