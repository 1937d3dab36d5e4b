//! Finds the nearest drivers, and reserves one for a ride.

use std::process::ExitCode;
use std::time::Duration;

use drivers::{Driver, DriverSearch, Fleet, MAX_AGE_SECONDS};
use geo_search::geometry::{Area, BoxSide, Latitude, Longitude, Point, SearchRadius};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::Backend;
use shared::error::Code;
use shared::http::{IdempotentStore, Json, NoContent, PathName, Query};
use shared::types::{Batch, Item, PageLimit, Seconds, User, truncate_to_page};
use shared::{Error, Result, Store, route, serve_routes};

const DEFAULT_RADIUS_M: u32 = 5000;
const DEFAULT_LIMIT: u32 = 20;
const DEFAULT_MAX_AGE: Duration = Duration::from_mins(1);
const DEFAULT_RESERVATION_TTL: Duration = Duration::from_mins(1);

fn build_circle(radius: Option<SearchRadius>) -> Area {
    Area::Circle { radius_m: radius.map_or(DEFAULT_RADIUS_M.into(), |radius| radius.0) }
}

#[derive(Deserialize, JsonSchema)]
struct FindDriversQuery {
    lat: Latitude,
    lng: Longitude,
    /// Cannot be combined with `width_m` and `height_m`.
    #[schemars(extend("default" = DEFAULT_RADIUS_M))]
    radius_m: Option<SearchRadius>,
    width_m: Option<BoxSide>,
    height_m: Option<BoxSide>,
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: PageLimit,
    #[schemars(extend("default" = DEFAULT_MAX_AGE.as_secs()))]
    max_age: Option<Seconds<MAX_AGE_SECONDS>>,
}

#[derive(Serialize, JsonSchema)]
struct FindDriversResponse {
    drivers: Vec<Driver>,
    /// Present if drivers were omitted to keep the response within 2 MiB.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

async fn find_drivers(
    _: Backend,
    PathName(fleet): PathName,
    Query(query): Query<FindDriversQuery>,
    store: Store,
) -> Result<Json<FindDriversResponse>> {
    let area = match (query.radius_m, query.width_m, query.height_m) {
        (radius, None, None) => build_circle(radius),
        (None, Some(width), Some(height)) => Area::Box { width_m: width.0, height_m: height.0 },
        (Some(_), ..) => {
            return Err(Error::invalid_field(
                "radius_m",
                "cannot be combined with `width_m` or `height_m`",
            ));
        }
        (None, None, _) => {
            return Err(Error::invalid_field("width_m", "is required with `height_m`"));
        }
        (None, _, None) => {
            return Err(Error::invalid_field("height_m", "is required with `width_m`"));
        }
    };
    let search = DriverSearch {
        center: Point::new(query.lat, query.lng),
        area,
        max_age: query.max_age.map_or(DEFAULT_MAX_AGE, |max_age| max_age.0),
    };
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT) as usize;
    let mut drivers = Fleet::from_name(&fleet).find_nearest_drivers(&store, search, limit).await?;
    Ok(Json(FindDriversResponse { truncated: truncate_to_page(&mut drivers), drivers }))
}

#[derive(Deserialize, JsonSchema)]
struct ReserveDriverRequest {
    lat: Latitude,
    lng: Longitude,
    ride: Item,
    #[schemars(extend("default" = DEFAULT_RADIUS_M))]
    radius_m: Option<SearchRadius>,
    #[schemars(extend("default" = DEFAULT_MAX_AGE.as_secs()))]
    max_age: Option<Seconds<MAX_AGE_SECONDS>>,
    exclude: Option<Batch<User>>,
    #[schemars(extend("default" = DEFAULT_RESERVATION_TTL.as_secs()))]
    ttl: Option<Seconds<86_400>>,
}

#[derive(Serialize, JsonSchema)]
struct ReserveDriverResponse {
    driver: Driver,
}

async fn reserve_driver(
    _: Backend,
    PathName(fleet): PathName,
    Json(request): Json<ReserveDriverRequest>,
    store: Store,
) -> Result<Json<ReserveDriverResponse>> {
    let search = DriverSearch {
        center: Point::new(request.lat, request.lng),
        area: build_circle(request.radius_m),
        max_age: request.max_age.map_or(DEFAULT_MAX_AGE, |max_age| max_age.0),
    };
    let excluded_users = request.exclude.map_or(Vec::new(), |users| users.0);
    let ttl = request.ttl.map_or(DEFAULT_RESERVATION_TTL, |ttl| ttl.0);
    let fleet = Fleet::from_name(&fleet);
    let driver = fleet.reserve_driver(&store, &request.ride, search, &excluded_users, ttl).await?;
    Ok(Json(ReserveDriverResponse { driver }))
}

#[derive(Deserialize, JsonSchema)]
struct ReleaseDriverRequest {
    ride: Item,
}

async fn release_driver(
    _: Backend,
    PathName(fleet): PathName,
    Json(request): Json<ReleaseDriverRequest>,
    store: IdempotentStore,
) -> Result<NoContent> {
    Fleet::from_name(&fleet).release_driver(&store.claim_key().await?, &request.ride).await?;
    Ok(NoContent)
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/fleets/{fleet}/nearest", "Find drivers", find_drivers),
        route("POST /v1/fleets/{fleet}/reserve", "Reserve a driver", reserve_driver)
            .with_error_codes(&[Code::NoDriver]),
        route("POST /v1/fleets/{fleet}/release", "Release a driver", release_driver)
            .without_growth(),
    ])
}
