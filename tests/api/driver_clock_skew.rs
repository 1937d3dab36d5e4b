//! The order of updates from a driver whose clock is ahead.

use std::time::Duration;

use shared::types::Time;

use crate::support::*;

const DRIVER_PATH: &str = "/v1/fleets/f/drivers/ann";

fn build_future_times() -> [Time; 3] {
    let now = Time::now();
    [60, 61, 62].map(|seconds| now + Duration::from_secs(seconds))
}

fn put_driver(app: &App, available: bool, at: Option<Time>) {
    let body = json!({ "lat": 0, "lng": 0, "available": available, "at": at });
    app.backend_client.put(DRIVER_PATH, body).expect_status(204);
}

fn is_available(app: &App) -> bool {
    app.backend_client.get(DRIVER_PATH).expect_ok()["available"].as_bool().unwrap()
}

#[test]
fn future_updates_are_ordered_by_client_time() {
    let app = App::start();
    let [first, second, third] = build_future_times();
    put_driver(&app, false, Some(second));
    put_driver(&app, true, Some(first));
    assert!(!is_available(&app));
    put_driver(&app, true, Some(third));
    assert!(is_available(&app));
}

#[test]
fn client_time_order_survives_removal() {
    let app = App::start();
    let [first, second, third] = build_future_times();
    put_driver(&app, false, Some(second));
    app.backend_client.delete(DRIVER_PATH).expect_status(204);
    put_driver(&app, true, Some(first));
    app.backend_client.get(DRIVER_PATH).expect_status(404);
    put_driver(&app, true, Some(third));
    assert!(is_available(&app));
}

#[test]
fn update_without_timestamp_always_applies() {
    let app = App::start();
    let [first, second, _] = build_future_times();
    put_driver(&app, true, Some(second));
    put_driver(&app, false, None);
    assert!(!is_available(&app));

    app.backend_client.delete(DRIVER_PATH).expect_status(204);
    put_driver(&app, false, None);
    put_driver(&app, true, Some(first));
    assert!(!is_available(&app));
}

#[test]
fn reported_time_is_clamped() {
    let app = App::start();
    let [first, ..] = build_future_times();
    let assert_time_is_clamped = || {
        let at = app.backend_client.get(DRIVER_PATH).expect_ok()["at"].take();
        assert!(serde_json::from_value::<Time>(at).unwrap() <= Time::now());
    };
    put_driver(&app, true, Some(first));
    assert_time_is_clamped();
    app.backend_client.delete(DRIVER_PATH).expect_status(204);
    put_driver(&app, true, None);
    assert_time_is_clamped();
}

#[test]
fn erasure_deletes_client_time() {
    let app = App::start();
    let [first, second, _] = build_future_times();
    put_driver(&app, false, Some(second));
    app.backend_client.delete("/v1/users/ann").expect_status(204);
    assert_eq!(app.query_keys::<String>(":driver", "TYPE"), []);
    put_driver(&app, true, Some(first));
    assert!(is_available(&app));
}
