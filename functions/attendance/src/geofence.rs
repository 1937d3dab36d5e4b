//! Finding the site whose geofence contains a position.

use geo_search::geometry::{Area, GeofenceRadius, Point, round_to_centimeters};
use geo_search::index::{GeoIndexInclude, GeoRecord};
use geo_search::search::{Search, SearchInclude, SearchReply, Searchable};
use shared::error::Code;
use shared::store::from_json;
use shared::types::{Name, Time};
use shared::{Result, Store, script};

use crate::sites::{Site, build_geo_index, get_site};

/// Exceeds the distance between any two points.
const GLOBAL_RADIUS_M: f64 = 2.1e7;

script! {
    struct SearchSites { geo_index: GeoIndexInclude, search: SearchInclude }
    idempotent "search-sites.lua" -> Option<SearchReply>
}

struct SiteIndex;

impl Searchable for SiteIndex {
    type Script = SearchSites;

    fn build_search_script(&self, _: &Store, search: SearchInclude) -> SearchSites {
        SearchSites { geo_index: build_geo_index(), search }
    }
}

/// Returns the site `site_name`, or without one the nearest allowed site that contains `point`.
/// Fails with `out_of_range` if `point` is outside the geofence.
pub async fn resolve_site(
    store: &Store,
    point: Point,
    site_name: Option<&Name>,
    is_site_allowed: impl Fn(&str) -> bool,
) -> Result<Site> {
    let is_allowed = |record: &GeoRecord| is_site_allowed(&record.name);
    let is_allowed_and_in_range = |record: &GeoRecord| {
        is_allowed(record)
            && from_json::<Site>(&record.payload).is_ok_and(|site| site.contains_point(point))
    };
    let site = match site_name {
        Some(name) if !is_site_allowed(name.as_str()) => {
            return Err(Code::Forbidden.with_detail(format!(
                "This request requires the role `employee` for site `{}`.",
                name.as_str()
            )));
        }
        Some(name) => Some(get_site(store, name).await?),
        None => {
            match find_nearest_site(store, point, GeofenceRadius::MAX_M, is_allowed_and_in_range)
                .await?
            {
                // The error reports the distance to the nearest allowed site.
                None => find_nearest_site(store, point, GLOBAL_RADIUS_M, is_allowed).await?,
                site => site,
            }
        }
    };
    match site {
        Some(site) if site.contains_point(point) => Ok(site),
        site => Err(Code::OutOfRange
            .with_detail("The position (`lat`, `lng`) is not within a site's `radius_m`.")
            .with_extension(
                "distance_m",
                site.map(|site| round_to_centimeters(site.compute_distance_m(point))),
            )),
    }
}

async fn find_nearest_site(
    store: &Store,
    center: Point,
    radius_m: f64,
    is_eligible: impl Fn(&GeoRecord) -> bool,
) -> Result<Option<Site>> {
    let search = Search {
        center,
        area: Area::Circle { radius_m },
        min_time: Time::from_micros(0),
        limit: 1,
    };
    let mut records =
        search.find_nearest(store, &SiteIndex, |record, _| is_eligible(record)).await?;
    records.pop().map(|record| from_json(&record.payload)).transpose()
}
