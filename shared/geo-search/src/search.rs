//! Nearest-neighbor search.
//!
//! A script widens a circle until it contains enough candidates, so the cost depends on the limit
//! and not on the size of the index. At longer distances it traverses geohash cells instead. If
//! either would block the store for long, as with very many stale records, the search falls back to
//! a paginated scan of all recent records.

use std::collections::HashMap;

use shared::store::LuaScript;
use shared::types::Time;
use shared::{Result, Store, script_include, script_reply, script_row};

use crate::geometry::{Area, Point};
use crate::index::GeoRecord;

/// The most candidates that one radius query requests.
const MAX_CANDIDATE_COUNT: usize = 1100;
/// `GEOSEARCH` misses points in wide circles that extend beyond this latitude.
const MAX_ACCURATE_LATITUDE: f64 = 70.0;
/// Up to this radius, `GEOSEARCH` is accurate as far as `MAX_POLAR_LATITUDE`.
const MAX_POLAR_RADIUS_M: f64 = 20_000.0;
const MAX_POLAR_LATITUDE: f64 = 85.0;

script_include! {
    /// Best-first search over geohash cells.
    pub struct CellSearchInclude {}
    "cell-search.lua"
}

script_row! {
    /// A request for the `min_count` nearest records within `max_radius_m`.
    #[derive(Clone, Copy)]
    pub struct RadiusQuery {
        lat: f64,
        lng: f64,
        max_radius_m: f64,
        min_count: usize,
        max_geosearch_radius_m: f64,
    }
}

script_include! {
    /// One radius query, or one page of a scan.
    pub struct SearchInclude {
        min_time_us: Time,
        radius_queries: Vec<RadiusQuery>,
        scan_cursor: Option<String>,
        cell_search: CellSearchInclude,
    }
    "search.lua"
}

script_reply! {
    pub struct SearchReply {
        /// For a radius query, the meters within which `records` is complete, or `all`. For a scan,
        /// the next cursor, which is empty after the last page.
        extent: String,
        records: Vec<String>,
    }
}

/// The owner of a geo index.
pub trait Searchable {
    /// Returns the reply of `search.find_records`, or nil to be run again.
    type Script: LuaScript<Reply = Option<SearchReply>>;

    fn build_search_script(&self, store: &Store, search: SearchInclude) -> Self::Script;
}

pub struct Search {
    pub center: Point,
    pub area: Area,
    /// Older records are excluded.
    pub min_time: Time,
    pub limit: usize,
}

struct Neighbor {
    distance_m: f64,
    record: GeoRecord,
}

impl Search {
    /// Returns the nearest records in `index`, nearest first. `is_eligible` filters them, given each
    /// record and its distance in meters, before `limit` applies.
    pub async fn find_nearest(
        &self,
        store: &Store,
        index: &impl Searchable,
        is_eligible: impl Fn(&GeoRecord, f64) -> bool,
    ) -> Result<Vec<GeoRecord>> {
        let neighbors = match self.search_by_radius(store, index, &is_eligible).await? {
            Some(neighbors) => neighbors,
            None => self.search_by_scan(store, index, &is_eligible).await?,
        };
        Ok(neighbors.into_iter().map(|neighbor| neighbor.record).collect())
    }

    /// Returns `None` if radius queries cannot produce a complete result within their work limits.
    async fn search_by_radius(
        &self,
        store: &Store,
        index: &impl Searchable,
        is_eligible: &impl Fn(&GeoRecord, f64) -> bool,
    ) -> Result<Option<Vec<Neighbor>>> {
        let center = self.center;
        let polar_radius_m =
            MAX_POLAR_RADIUS_M.min(center.compute_poleward_distance_m(MAX_POLAR_LATITUDE));
        let mut query = RadiusQuery {
            lat: center.lat,
            lng: center.lng,
            max_radius_m: self.area.get_bounding_radius_m(),
            min_count: self.limit,
            max_geosearch_radius_m: center
                .compute_poleward_distance_m(MAX_ACCURATE_LATITUDE)
                .max(polar_radius_m),
        };
        while query.min_count <= MAX_CANDIDATE_COUNT {
            let SearchReply { extent, records } =
                self.fetch_records(store, index, Some(query), "").await?;
            let covered_m =
                if extent == "all" { query.max_radius_m } else { extent.parse().unwrap_or(0.0) };
            let neighbors = self.select_nearest(self.filter_records(&records, is_eligible)?);
            if covered_m >= query.max_radius_m
                || neighbors.get(self.limit - 1).is_some_and(|last| last.distance_m <= covered_m)
            {
                return Ok(Some(neighbors));
            }
            if records.len() < query.min_count {
                break;
            }
            query.min_count = records.len() * 4;
        }
        Ok(None)
    }

    async fn search_by_scan(
        &self,
        store: &Store,
        index: &impl Searchable,
        is_eligible: &impl Fn(&GeoRecord, f64) -> bool,
    ) -> Result<Vec<Neighbor>> {
        // The scan is in time order, so a record that is updated meanwhile is read again at the end.
        let (mut neighbors_by_name, mut cursor) = (HashMap::new(), String::new());
        loop {
            let page = self.fetch_records(store, index, None, &cursor).await?;
            for neighbor in self.filter_records(&page.records, is_eligible)? {
                neighbors_by_name.insert(neighbor.record.name.clone(), neighbor);
            }
            cursor = page.extent;
            if cursor.is_empty() {
                return Ok(self.select_nearest(neighbors_by_name.into_values().collect()));
            }
        }
    }

    /// Runs `radius_query`, or without one reads the page after `scan_cursor`.
    async fn fetch_records(
        &self,
        store: &Store,
        index: &impl Searchable,
        radius_query: Option<RadiusQuery>,
        scan_cursor: &str,
    ) -> Result<SearchReply> {
        let build_script = || {
            let search = SearchInclude {
                min_time_us: self.min_time,
                radius_queries: Vec::from_iter(radius_query),
                scan_cursor: Some(scan_cursor.into()),
                cell_search: CellSearchInclude {},
            };
            index.build_search_script(store, search)
        };
        store.run_script_until_done(build_script).await
    }

    /// Parses `records`, and keeps those that are in the area and eligible.
    fn filter_records(
        &self,
        records: &[String],
        is_eligible: &impl Fn(&GeoRecord, f64) -> bool,
    ) -> Result<Vec<Neighbor>> {
        let mut neighbors = Vec::new();
        for record in records {
            let record = GeoRecord::parse(record)?;
            let distance_m = self.center.compute_distance_m(record.point);
            if self.area.contains_point(self.center, record.point)
                && is_eligible(&record, distance_m)
            {
                neighbors.push(Neighbor { distance_m, record });
            }
        }
        Ok(neighbors)
    }

    /// Sorts by distance and then by name, and truncates to `limit`.
    fn select_nearest(&self, mut neighbors: Vec<Neighbor>) -> Vec<Neighbor> {
        neighbors.sort_by(|left, right| {
            left.distance_m
                .total_cmp(&right.distance_m)
                .then_with(|| left.record.name.cmp(&right.record.name))
        });
        neighbors.truncate(self.limit);
        neighbors
    }
}
