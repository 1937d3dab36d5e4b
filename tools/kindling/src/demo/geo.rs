//! Scenarios for driver positions and attendance sites.

use std::f64::consts::TAU;

use anyhow::Result;
use serde_json::{Value, json};

use super::round::Round;

const DRIVER_COUNT: u64 = 16;
/// A driver's maximum offset from the centre on each axis, in degrees of latitude: about 1.4 km.
const MAX_OFFSET_DEGREES: f64 = 0.0125;

/// Each driver follows a curve seeded by its number, so its position depends only on the round.
pub fn move_drivers(round: &Round) -> Result<()> {
    let centre = &round.sample.centre;
    let build_position = |driver_number| {
        let mut rng = fastrand::Rng::with_seed(driver_number);
        let mut compute_offset = || {
            let (phase, period_rounds) = (rng.f64(), 240.0 + 240.0 * rng.f64());
            MAX_OFFSET_DEGREES * ((phase + f64::from(round.index) / period_rounds) * TAU).sin()
        };
        let (lat_offset, lng_offset) =
            (compute_offset(), compute_offset() / centre.lat.to_radians().cos());
        let user = format!("demo-driver-{driver_number}");
        json!({ "user": user, "lat": centre.lat + lat_offset, "lng": centre.lng + lng_offset })
    };
    let drivers = Value::from_iter((1..=DRIVER_COUNT).map(build_position));
    round
        .api
        .post(&format!("fleets/{}/drivers", round.sample.fleet), json!({ "drivers": drivers }))?;
    Ok(())
}

pub fn create_sites(round: &Round) -> Result<()> {
    if round.is_first() {
        round.api.post("sites", json!({ "sites": round.sample.sites }))?;
    }
    Ok(())
}
