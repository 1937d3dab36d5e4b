//! The sites where employees check in.

use geo_search::geometry::{GeofenceRadius, Latitude, Longitude, Point};
use geo_search::index::{GeoIndexInclude, GeoRecord};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::error::Code;
use shared::http::Patch;
use shared::store::{Command, from_json, to_json};
use shared::types::{IanaTimeZone, Item, LexCursor, Name, truncate_to_page};
use shared::{Digest, Error, Result, Store, keys, script, script_row};

script_row! {
    struct SiteRow<'a> { name: &'a str, record: Option<String> }
}

script! {
    struct WriteSites<'a> {
        geo_index: GeoIndexInclude,
        expected_record: Option<String>,
        sites: Vec<SiteRow<'a>>,
    }
    deduplicated "write-sites.lua" -> bool
}

script! {
    struct ListSites { geo_index: GeoIndexInclude, after_name: Option<String>, limit: u32 }
    idempotent "list-sites.lua" -> Vec<String>
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Site {
    pub(crate) site: Name,
    lat: Latitude,
    lng: Longitude,
    #[serde(default = "get_default_radius")]
    radius_m: GeofenceRadius,
    #[serde(default)]
    pub(crate) time_zone: IanaTimeZone,
    name: Option<Item>,
}

fn get_default_radius() -> GeofenceRadius {
    GeofenceRadius(100.0)
}

impl Site {
    fn from_record(record: &str) -> Result<Self> {
        from_json(&GeoRecord::parse(record)?.payload)
    }

    fn to_row(&self) -> SiteRow<'_> {
        let name = self.site.as_str();
        let record = format!("{name} {} {} 0 {}", self.lat.0, self.lng.0, to_json(self));
        SiteRow { name, record: Some(record) }
    }

    /// Returns the meters from the site's center to `point`.
    pub(crate) fn compute_distance_m(&self, point: Point) -> f64 {
        Point::new(self.lat, self.lng).compute_distance_m(point)
    }

    pub(crate) fn contains_point(&self, point: Point) -> bool {
        self.compute_distance_m(point) <= self.radius_m.0
    }
}

/// The fields of the site in the path.
#[derive(Deserialize, JsonSchema)]
pub struct PutSiteRequest {
    /// If present, it must equal `site` in the path.
    site: Option<Name>,
    lat: Latitude,
    lng: Longitude,
    #[serde(default = "get_default_radius")]
    radius_m: GeofenceRadius,
    #[serde(default)]
    time_zone: IanaTimeZone,
    name: Option<Item>,
}

impl PutSiteRequest {
    pub fn into_site(self, path_name: &Name) -> Result<Site> {
        let Self { site, lat, lng, radius_m, time_zone, name } = self;
        if site.is_some_and(|site| site != *path_name) {
            return Err(Error::invalid_field(
                "site",
                "must equal `site` in the path, or be omitted",
            ));
        }
        Ok(Site { site: path_name.clone(), lat, lng, radius_m, time_zone, name })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ListSitesResponse {
    sites: Vec<Site>,
    next: Option<LexCursor>,
}

/// Returns the keys of the index that holds all sites.
pub(crate) fn build_geo_index() -> GeoIndexInclude {
    let id = Digest::from_parts(&[&"sites"]);
    GeoIndexInclude {
        records_key: keys::sites(id),
        positions_key: keys::site_index(id),
        times_key: keys::site_names(id),
    }
}

pub async fn put_sites(store: &Store, sites: &[Site]) -> Result<()> {
    write_sites(store, None, sites.iter().map(Site::to_row).collect()).await.map(drop)
}

/// Applies `patch` with compare-and-set, and retries after a concurrent change.
pub async fn update_site(
    store: &Store,
    name: &Name,
    patch: &Patch<PutSiteRequest>,
) -> Result<Site> {
    loop {
        let record = load_record(store, name).await?;
        let site = patch.apply_to(&Site::from_record(&record)?)?.into_site(name)?;
        if write_sites(store, Some(record), vec![site.to_row()]).await? {
            return Ok(site);
        }
    }
}

pub async fn delete_site(store: &Store, name: &Name) -> Result<()> {
    write_sites(store, None, vec![SiteRow { name: name.as_str(), record: None }]).await.map(drop)
}

pub async fn get_site(store: &Store, name: &Name) -> Result<Site> {
    Site::from_record(&load_record(store, name).await?)
}

/// Returns a page of sites, in order of name.
pub async fn list_sites(
    store: &Store,
    limit: u32,
    cursor: Option<LexCursor>,
) -> Result<ListSitesResponse> {
    let after_name = cursor.map(|cursor| cursor.0);
    let records = store
        .run_script(ListSites { geo_index: build_geo_index(), after_name, limit: limit + 1 })
        .await?;
    let page = records.iter().take(limit as usize);
    let mut sites = page.map(|record| Site::from_record(record)).collect::<Result<Vec<_>>>()?;
    truncate_to_page(&mut sites);
    let last_site = sites.last().filter(|_| records.len() > sites.len());
    Ok(ListSitesResponse {
        next: last_site.map(|site| LexCursor(site.site.as_str().into())),
        sites,
    })
}

/// Returns false, and writes nothing, if the first site does not have `expected_record`.
async fn write_sites(
    store: &Store,
    expected_record: Option<String>,
    sites: Vec<SiteRow<'_>>,
) -> Result<bool> {
    store.run_script(WriteSites { geo_index: build_geo_index(), expected_record, sites }).await
}

async fn load_record(store: &Store, name: &Name) -> Result<String> {
    let record: Option<String> = store
        .run_command(Command::new("HGET", build_geo_index().records_key).arg(name.as_str()))
        .await?;
    record.ok_or_else(|| {
        Code::NotFound.with_detail(format!("Site `{}` does not exist.", name.as_str()))
    })
}
