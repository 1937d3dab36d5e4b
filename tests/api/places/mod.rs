//! Drivers, sites and attendance.

mod attendance;
mod drivers;

use crate::support::*;

/// The length of one degree of latitude.
const METERS_PER_DEGREE: f64 = 111_195.080_233_5;

/// Creates one key of each driver, attendance and leaderboard schema.
pub fn create_location_keys(app: &App) {
    let post_ok = |path: &str, body: Value| {
        assert!(app.backend_client.post(&format!("/v1/{path}"), body).status < 300)
    };
    app.backend_client.put("/v1/leaderboards/b", json!({ "period": "day" })).expect_ok();
    post_ok("leaderboards/b/scores", json!({ "scores": [{ "user": "a", "score": 1 }] }));
    post_ok(
        "fleets/f/drivers",
        json!({ "drivers": ([1, 2].map(|user| json!({ "user": user, "lat": 0, "lng": 0 }))) }),
    );
    app.backend_client.delete("/v1/fleets/f/drivers/3").expect_status(204);
    post_ok("fleets/f/reserve", json!({ "ride": 1, "lat": 0, "lng": 0 }));
    post_ok("sites", json!({ "sites": [{ "site": "s", "lat": 0, "lng": 0 }] }));
    post_ok("users/ann/check-ins", json!({ "lat": 0, "lng": 0 }));
}

#[test]
fn round_trips_match_documentation() {
    let app = App::start();
    create_location_keys(&app);
    app.backend_client.get("/v1/fleets/f/nearest?lat=0&lng=0").expect_ok();
    app.backend_client.get("/v1/sites/s/attendance").expect_ok();
    let functions = ["update-location", "find-driver", "site", "check-in", "attendance"];
    assert_eq!(
        json!(functions.map(|function| app.get_round_trips(function))),
        json!([[1, 1], [3, 2], [1], [2], [1]])
    );
}
