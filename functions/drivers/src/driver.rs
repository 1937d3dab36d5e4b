//! A driver, as responses show one.

use geo_search::geometry::{Point, round_to_centimeters};
use geo_search::index::GeoRecord;
use schemars::JsonSchema;
use serde::Serialize;
use shared::store::from_json;
use shared::types::{BoundedJson, Time};
use shared::{Error, Result};

#[derive(Serialize, JsonSchema)]
pub struct Driver {
    user: String,
    lat: f64,
    lng: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    distance_m: Option<f64>,
    at: Time,
    available: bool,
    data: BoundedJson,
}

impl Driver {
    /// `distance_m` is measured from `search_center`, and is omitted without one.
    pub(crate) fn from_record(record: GeoRecord, search_center: Option<Point>) -> Result<Self> {
        let GeoRecord { name, point, time, payload } = record;
        let (available, data) = payload.split_once(' ').ok_or_else(|| {
            Error::internal("a stored driver's payload is not `<available> <data>`")
        })?;
        Ok(Self {
            user: name,
            lat: point.lat,
            lng: point.lng,
            distance_m: search_center
                .map(|center| round_to_centimeters(center.compute_distance_m(point))),
            at: time,
            available: available == "true",
            data: from_json(data)?,
        })
    }
}
