//! Named records with positions, and the geo index of those that are searchable.

use shared::keys::Key;
use shared::types::Time;
use shared::{Error, Result, script_include};

use crate::geometry::Point;

script_include! {
    /// The keys of one geo index.
    pub struct GeoIndexInclude { records_key: Key, positions_key: Key, times_key: Key }
    "geo-index.lua"
}

/// A record, stored as `<name> <lat> <lng> <time_us> <payload>`.
pub struct GeoRecord {
    pub name: String,
    pub point: Point,
    pub time: Time,
    pub payload: String,
}

impl GeoRecord {
    pub fn parse(record: &str) -> Result<Self> {
        let parse_fields = || {
            let mut fields = record.splitn(5, ' ');
            Some(Self {
                name: fields.next()?.into(),
                point: Point {
                    lat: fields.next()?.parse().ok()?,
                    lng: fields.next()?.parse().ok()?,
                },
                time: Time::from_micros(fields.next()?.parse().ok()?),
                payload: fields.next()?.into(),
            })
        };
        parse_fields().ok_or_else(|| {
            Error::internal("a stored geo record is not `<name> <lat> <lng> <time_us> <payload>`")
        })
    }
}
