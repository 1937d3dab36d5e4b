//! Finding and reserving drivers.

use std::collections::HashSet;

use fastrand::Rng;

use super::METERS_PER_DEGREE;
use crate::support::*;

fn report_positions(app: &App, drivers: impl IntoIterator<Item = Value>) {
    for batch in Vec::from_iter(drivers).chunks(1000) {
        app.backend_client
            .post("/v1/fleets/f/drivers", json!({ "drivers": batch }))
            .expect_status(204);
    }
}

fn find_nearest(app: &App, query: &str) -> Value {
    pluck_field(
        app.backend_client.get(&format!("/v1/fleets/f/nearest?{query}")).expect_ok()["drivers"]
            .as_array()
            .unwrap(),
        "user",
    )
}

fn reserve_at_origin(app: &App, mut body: Value) -> TestResponse {
    (body["lat"], body["lng"]) = (json!(0), json!(0));
    app.backend_client.post("/v1/fleets/f/reserve", body)
}

fn build_position_north(user: impl ToString, meters: f64) -> Value {
    json!({ "user": user.to_string(), "lat": meters / METERS_PER_DEGREE, "lng": 0 })
}

#[test]
fn search_wraps_around_the_antimeridian() {
    let app = App::start();
    let distant_drivers = (0..600).map(|user| build_position_north(user, 0.0));
    report_positions(
        &app,
        distant_drivers.chain(
            [("w", 0.0, 179.999), ("on", 0.0, 180.0), ("e", 0.0, -179.999), ("n", 85.05112, 180.0)]
                .map(|(user, lat, lng)| json!({ "user": user, "lat": lat, "lng": lng })),
        ),
    );
    assert_eq!(find_nearest(&app, "lat=0&lng=179.99"), json!(["w", "on", "e"]));
    assert_eq!(find_nearest(&app, "lat=0&lng=-179.99"), json!(["e", "on", "w"]));
    assert_eq!(find_nearest(&app, "lat=0&lng=180&limit=1"), json!(["on"]));
    assert_eq!(find_nearest(&app, "lat=85.05112&lng=-180"), json!(["n"]));
}

#[test]
fn invalid_search_geometry_is_rejected() {
    let app = App::start();
    app.backend_client
        .put("/v1/fleets/f/drivers/a", json!({ "lat": 88, "lng": 0 }))
        .expect_invalid_field("lat");
    for (query, field) in [
        ("lat=88&lng=0", "lat"),
        ("lat=NaN&lng=0", "lat"),
        ("lng=0", "lat"),
        ("lat=0&lng=0&radius_m=1000001", "radius_m"),
        ("lat=0&lng=0&width_m=1", "height_m"),
    ] {
        app.backend_client
            .get(&format!("/v1/fleets/f/nearest?{query}"))
            .expect_invalid_field(field);
    }
}

#[test]
fn position_updates_merge_by_timestamp() {
    let app = App::start();
    let ann = app.create_session(json!({ "user": "ann", "roles": ["driver:f"] }));
    let put_position = |body: Value| ann.put("/v1/fleets/f/drivers/me", body).expect_status(204);
    put_position(json!({ "lat": 1, "lng": 1, "available": false, "data": ["van"] }));
    put_position(json!({ "lat": 0.123456789012345, "lng": 0 }));
    put_position(json!({ "lat": 2, "lng": 2, "available": true, "at": minutes_ago(1) }));
    let driver = ann.get("/v1/fleets/f/drivers/me").expect_ok();
    assert_eq!(
        json!([driver["lat"], driver["available"], driver["data"]]),
        json!([0.123456789012345, false, ["van"]])
    );
    assert_eq!(find_nearest(&app, "lat=0.12&lng=0"), json!([]));
    ann.delete("/v1/fleets/f/drivers/me").expect_status(204);
    assert_eq!(app.query_keys::<String>(":driver", "TYPE"), []);
}

#[test]
fn stale_drivers_do_not_hide_live_ones() {
    let app = App::start();
    let build_stale_position = |index: u32| json!({ "user": format!("s{index}"), "lat": f64::from(index) * 1e-7, "lng": 0, "at": minutes_ago(2) });
    report_positions(
        &app,
        [build_stale_position(0), build_stale_position(1), build_position_north("live", 900.0)],
    );
    assert_eq!(find_nearest(&app, "lat=0&lng=0&limit=2"), json!(["live"]));
    report_positions(
        &app,
        (2..4000)
            .map(build_stale_position)
            .chain((0..1200).map(|index| build_position_north(index, 4000.0 - f64::from(index)))),
    );
    assert_eq!(find_nearest(&app, "lat=0&lng=0&limit=3"), json!(["live", "1199", "1198"]));
    assert_eq!(find_nearest(&app, "lat=0&lng=0&limit=2&max_age=600"), json!(["s0", "s1"]));
}

#[test]
fn concurrent_rides_get_distinct_drivers() {
    let app = App::start();
    report_positions(&app, (0..5).map(|user| build_position_north(user, f64::from(user))));
    let replies = run_in_parallel(20, |ride| reserve_at_origin(&app, json!({ "ride": ride })));
    assert_eq!(count_statuses(&replies), [(200, 5), (404, 15)]);
    let reservations = replies.iter().enumerate().filter(|(_, reply)| reply.status == 200);
    let reservations = Vec::from_iter(
        reservations.map(|(ride, reply)| (ride, reply.expect_ok()["driver"]["user"].clone())),
    );
    assert_eq!(HashSet::<_>::from_iter(reservations.iter().map(|(_, driver)| driver)).len(), 5);

    report_positions(&app, (0..5).map(|user| build_position_north(user, 0.0)));
    reserve_at_origin(&app, json!({ "ride": "late" })).expect_problem(404, "no_driver");
    let (ride, driver) = &reservations[0];
    assert_eq!(
        reserve_at_origin(&app, json!({ "ride": ride })).expect_ok()["driver"]["user"],
        *driver
    );
    app.backend_client.post("/v1/fleets/f/release", json!({ "ride": ride })).expect_status(204);
    assert_eq!(find_nearest(&app, "lat=0&lng=0"), json!([driver]));
}

#[test]
fn expired_reservation_frees_driver() {
    let app = App::start();
    report_positions(&app, [build_position_north("a", 1.0), build_position_north("b", 2.0)]);
    let reserve_driver =
        |body: Value| reserve_at_origin(&app, body).expect_ok()["driver"]["user"].clone();
    assert_eq!(reserve_driver(json!({ "ride": 1, "ttl": 0.001 })), "a");
    std::thread::sleep(std::time::Duration::from_millis(5));
    assert!(
        run_in_parallel(5, |_| reserve_driver(json!({ "ride": 2 }))).iter().all(|user| user == "a")
    );
    app.backend_client.post("/v1/fleets/f/release", json!({ "ride": 1 })).expect_status(204);
    assert_eq!(find_nearest(&app, "lat=0&lng=0"), json!(["b"]));
}

#[test]
fn excluding_reserved_driver_releases_it() {
    let app = App::start();
    report_positions(&app, [build_position_north("a", 1.0), build_position_north("b", 2.0)]);
    let reserve_driver =
        |body: Value| reserve_at_origin(&app, body).expect_ok()["driver"]["user"].clone();
    assert_eq!(reserve_driver(json!({ "ride": 2 })), "a");
    assert_eq!(reserve_driver(json!({ "ride": 2, "exclude": ["a"] })), "b");
    assert_eq!(find_nearest(&app, "lat=0&lng=0"), json!(["a"]));
}

/// Uses the chord between two unit vectors, so that it shares no formula with the code under test.
fn compute_distance_m(a: (f64, f64), b: (f64, f64)) -> f64 {
    let to_unit_vector = |(lat, lng): (f64, f64)| {
        let (lat, lng) = (lat.to_radians(), lng.to_radians());
        [lat.cos() * lng.cos(), lat.cos() * lng.sin(), lat.sin()]
    };
    let chord = to_unit_vector(a)
        .iter()
        .zip(to_unit_vector(b))
        .map(|(a, b)| (a - b).powi(2))
        .sum::<f64>()
        .sqrt();
    (2.0 * (chord / 2.0).asin()).to_degrees() * METERS_PER_DEGREE
}

#[test]
fn search_matches_brute_force() {
    let rng = &mut Rng::with_seed(get_test_seed());
    for (lat, lng, spread) in [
        (40.7, -74.0, 0.1),
        (0.0, 180.0, 0.1),
        (60.0, 180.0, 9.0),
        (-68.0, 0.0, 9.0),
        (84.9, 180.0, 0.3),
        (-80.0, 10.0, 90.0),
    ] {
        let app = App::start();
        let generate_point = |rng: &mut Rng| {
            let mut generate_offset = || (rng.f64() * 2.0 - 1.0).powi(3) * spread;
            (
                (lat + generate_offset().clamp(-5.0, 5.0)).clamp(-85.05, 85.05),
                (lng + generate_offset() + 540.0) % 360.0 - 180.0,
            )
        };
        let mut drivers = Vec::from_iter(
            (0..2000).map(|user| (user.to_string(), generate_point(rng), rng.u32(..4))),
        );
        report_positions(&app, drivers.iter().map(|(user, (lat, lng), state)| {
            json!({ "user": user, "lat": lat, "lng": lng, "available": *state != 0, "at": minutes_ago(if *state == 1 { 20 } else { 0 }) })
        }));
        // State 0 is unavailable and state 1 is stale.
        drivers.retain(|(_, _, state)| *state > 1);
        for ride in 0..40 {
            let (center, limit) = (generate_point(rng), rng.choice([1, 20, 20, 300]).unwrap());
            let [width_m, height_m] =
                [(); 2].map(|()| (spread * METERS_PER_DEGREE * rng.f64().powi(2)).clamp(1.0, 1e6));
            // A circle uses `width_m` as its radius.
            let is_box = rng.bool();
            let is_in_area = |point: (f64, f64)| match is_box {
                true => {
                    compute_distance_m(center, (point.0, center.1)) <= height_m / 2.0
                        && compute_distance_m((point.0, center.1), point) <= width_m / 2.0
                }
                false => compute_distance_m(center, point) <= width_m,
            };
            drivers.sort_by(|left, right| {
                compute_distance_m(center, left.1).total_cmp(&compute_distance_m(center, right.1))
            });
            let expected = Value::from_iter(
                drivers
                    .iter()
                    .filter(|driver| is_in_area(driver.1))
                    .take(limit)
                    .map(|driver| &*driver.0),
            );
            let area = if is_box {
                format!("width_m={width_m}&height_m={height_m}")
            } else {
                format!("radius_m={width_m}")
            };
            let query =
                format!("lat={}&lng={}&{area}&limit={limit}&max_age=600", center.0, center.1);
            assert_eq!(find_nearest(&app, &query), expected, "{query}");

            let body = json!({ "ride": ride, "lat": center.0, "lng": center.1, "radius_m": 1e6, "max_age": 600, "ttl": 600 });
            if compute_distance_m(center, drivers[0].1) <= 1e6 {
                assert_eq!(
                    app.backend_client.post("/v1/fleets/f/reserve", body).expect_ok()["driver"]["user"],
                    drivers.remove(0).0
                );
            }
        }
    }
}

#[test]
fn distant_search_takes_two_round_trips() {
    let (app, rng) = (App::start(), &mut Rng::with_seed(get_test_seed()));
    let mut drivers = Vec::new();
    for (lat, lng) in [(59.9, 10.7), (84.9, 179.95)] {
        let generate_point =
            |_| (lat + rng.f64() / 10.0, (lng + rng.f64() / 10.0 + 180.0) % 360.0 - 180.0);
        drivers.extend((0..5000).map(generate_point));
    }
    report_positions(
        &app,
        drivers
            .iter()
            .enumerate()
            .map(|(user, (lat, lng))| json!({ "user": user, "lat": lat, "lng": lng })),
    );
    for center in
        [(55.5, 10.7), (59.95, 10.5), (63.0, 20.0), (85.05, 90.0), (80.0, -170.0), (59.95, 10.82)]
    {
        let mut order = Vec::from_iter(0..drivers.len());
        order.sort_by(|&left, &right| {
            compute_distance_m(center, drivers[left])
                .total_cmp(&compute_distance_m(center, drivers[right]))
        });
        let query = format!("lat={}&lng={}&radius_m=1000000&max_age=3600", center.0, center.1);
        assert_eq!(
            find_nearest(&app, &query),
            Value::from_iter(order[..20].iter().map(usize::to_string)),
            "{query}"
        );
    }
    assert_eq!(app.get_round_trips("find-driver"), [2; 6]);
}

const ANN_PATH: &str = "/v1/fleets/f/drivers/ann";

#[test]
fn reserved_driver_cannot_remove_themselves() {
    let app = App::start();
    let ann = app.create_session(json!({ "user": "ann", "roles": ["driver"] }));
    report_positions(&app, [build_position_north("ann", 1.0)]);
    assert_eq!(ann.get(ANN_PATH).expect_ok().get("ride"), Some(&json!(null)));
    reserve_at_origin(&app, json!({ "ride": "ride A", "ttl": 3600 })).expect_ok();

    ann.delete(ANN_PATH).expect_problem(409, "driver_reserved");
    ann.put(ANN_PATH, json!({ "lat": 0, "lng": 0 })).expect_status(204);
    reserve_at_origin(&app, json!({ "ride": "ride B" })).expect_problem(404, "no_driver");
    let driver = ann.get(ANN_PATH).expect_ok();
    assert_eq!((&driver["ride"], hours_until(&driver["reserved_until"])), (&json!("ride A"), 1));

    app.backend_client.delete(ANN_PATH).expect_status(204);
    report_positions(&app, [build_position_north("ann", 1.0)]);
    assert_eq!(ann.get(ANN_PATH).expect_ok()["ride"], json!(null));
}

#[test]
fn expired_reservation_does_not_prevent_removal() {
    let app = App::start();
    let ann = app.create_session(json!({ "user": "ann", "roles": ["driver"] }));
    report_positions(&app, [build_position_north("ann", 1.0)]);
    reserve_at_origin(&app, json!({ "ride": "r", "ttl": 0.001 })).expect_ok();
    testbed::wait_until("the expiry", || {
        ann.get(ANN_PATH).expect_ok()["ride"].is_null().then_some(())
    });
    ann.delete(ANN_PATH).expect_status(204);
}

#[test]
fn update_from_before_a_removal_is_ignored() {
    let app = App::start();
    let build_update = |user: &str, seconds_ago| {
        let at = minutes_ago(0) - std::time::Duration::from_secs(seconds_ago);
        json!({ "user": user, "lat": 0, "lng": 0, "at": at })
    };
    let mut unavailable = build_update("ann", 10);
    unavailable["available"] = false.into();
    report_positions(&app, [unavailable]);
    // The removal of bob arrives before his first position update.
    for user in ["ann", "bob"] {
        app.backend_client.delete(&format!("/v1/fleets/f/drivers/{user}")).expect_status(204);
    }
    report_positions(
        &app,
        [build_update("ann", 20), build_update("ann", 5), build_update("bob", 5)],
    );
    app.backend_client.get(ANN_PATH).expect_status(404);
    reserve_at_origin(&app, json!({ "ride": "r" })).expect_problem(404, "no_driver");

    report_positions(&app, [build_update("ann", 0), build_position_north("bob", 1.0)]);
    assert_eq!(find_nearest(&app, "lat=0&lng=0"), json!(["ann", "bob"]));
}

#[test]
fn disabled_drivers_are_excluded() {
    let app = App::start();
    let set_disabled = |user: u32, disabled: bool| {
        app.backend_client
            .patch(&format!("/v1/users/{user}/account"), json!({ "disabled": disabled }))
            .expect_ok();
    };
    report_positions(&app, (0..14).map(|user| build_position_north(user, f64::from(user))));
    (0..11).for_each(|user| set_disabled(user, true));
    assert_eq!(find_nearest(&app, "lat=0&lng=0&limit=2"), json!(["11", "12"]));
    let reserve_driver =
        || reserve_at_origin(&app, json!({ "ride": "r" })).expect_ok()["driver"]["user"].take();
    assert_eq!(reserve_driver(), "11");
    set_disabled(11, true);
    assert_eq!(reserve_driver(), "12");
    set_disabled(0, false);
    assert_eq!(find_nearest(&app, "lat=0&lng=0"), json!(["0", "13"]));
}
