//! Points and distances on a sphere.

use serde::{Deserialize, Deserializer, Serialize};
use shared::types::validate_deserialized;

/// The Earth's mean radius.
const EARTH_RADIUS_M: f64 = 6_371_008.8;

/// Defines an `f64` newtype whose deserialization rejects values outside `$range`.
macro_rules! define_bounded_f64 {
    ($(#[$doc:meta])+ $type:ident, $range:expr, $expected:literal) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Serialize)]
        pub struct $type(pub f64);

        shared::schema!($type = {
            "type": "number",
            (if !$range.contains(&0.0) { "exclusiveMinimum" } else { "minimum" }): f64::min(*$range.start(), 0.0),
            "maximum": $range.end()
        });

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let check_range = |number| $range.contains(&number).then_some(Self(number));
                validate_deserialized(f64::deserialize(deserializer), check_range, $expected)
            }
        }
    };
}

define_bounded_f64! {
    /// Degrees north, within the range that the store's geo index supports.
    Latitude, -85.05112..=85.05112, "must be a number from -85.05112 to 85.05112"
}
define_bounded_f64! {
    /// Degrees east. -180 and 180 are both the antimeridian.
    Longitude, -180.0..=180.0, "must be a number from -180 to 180"
}
define_bounded_f64! {
    /// The radius of a circular search area, in meters.
    SearchRadius, f64::MIN_POSITIVE..=1e6, "must be a number of meters above 0 and at most 1,000,000"
}
define_bounded_f64! {
    /// The width or height of a rectangular search area, in meters.
    BoxSide, f64::MIN_POSITIVE..=2e6, "must be a number of meters above 0 and at most 2,000,000"
}
define_bounded_f64! {
    /// The radius of a site's geofence, in meters.
    GeofenceRadius, f64::MIN_POSITIVE..=GeofenceRadius::MAX_M, "must be a number of meters above 0 and at most 100,000"
}
define_bounded_f64! {
    /// The position error that a device reports, in meters.
    Accuracy, 0.0..=1e8, "must be a number of meters from 0"
}

impl GeofenceRadius {
    pub const MAX_M: f64 = 1e5;
}

#[derive(Clone, Copy, Serialize)]
pub struct Point {
    pub lat: f64,
    pub lng: f64,
}

impl Point {
    pub fn new(lat: Latitude, lng: Longitude) -> Self {
        Self { lat: lat.0, lng: lng.0 }
    }

    /// Returns the great-circle distance in meters, by the haversine formula.
    pub fn compute_distance_m(self, other: Self) -> f64 {
        let compute_haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let cosines = self.lat.to_radians().cos() * other.lat.to_radians().cos();
        let sum = compute_haversine(other.lat - self.lat)
            + cosines * compute_haversine(other.lng - self.lng);
        2.0 * EARTH_RADIUS_M * sum.sqrt().min(1.0).asin()
    }

    /// Returns the meters to latitude `degrees` in this point's hemisphere, or 0 if the point is
    /// closer to the pole than that.
    pub fn compute_poleward_distance_m(self, degrees: f64) -> f64 {
        (degrees - self.lat.abs()).max(0.0).to_radians() * EARTH_RADIUS_M
    }
}

#[derive(Clone, Copy)]
pub enum Area {
    Circle {
        radius_m: f64,
    },
    /// `width_m` is measured at the latitude of the point being tested.
    Box {
        width_m: f64,
        height_m: f64,
    },
}

impl Area {
    /// Returns an upper bound on the distance from the center to any point of the area.
    pub fn get_bounding_radius_m(self) -> f64 {
        match self {
            Self::Circle { radius_m } => radius_m,
            Self::Box { width_m, height_m } => (width_m + height_m) / 2.0,
        }
    }

    pub fn contains_point(self, center: Point, point: Point) -> bool {
        let corner = Point { lat: point.lat, lng: center.lng };
        match self {
            Self::Circle { radius_m } => center.compute_distance_m(point) <= radius_m,
            Self::Box { width_m, height_m } => {
                center.compute_distance_m(corner) <= height_m / 2.0
                    && corner.compute_distance_m(point) <= width_m / 2.0
            }
        }
    }
}

/// Rounds a distance to the precision of responses.
pub fn round_to_centimeters(meters: f64) -> f64 {
    (meters * 100.0).round() / 100.0
}
