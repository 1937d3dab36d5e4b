//! Concurrent patches of one session's data.

use std::thread;
use std::time::Duration;

use redis::Commands;
use testbed::{FaultInjector, StoreOptions};

use crate::support::*;

#[test]
fn concurrent_patches_apply_in_few_round_trips() {
    const CONNECTION_COUNT: usize = 100;
    const PATCHES_PER_CONNECTION: usize = 3;
    let app = App::builder().with_parameter("UserWritesPerMinute", 1000).start();
    let ann =
        app.create_session(json!({ "user": "ann", "data": { "padding": "x".repeat(13_000) } }));

    run_in_parallel(CONNECTION_COUNT, |connection_index| {
        for patch_index in 0..PATCHES_PER_CONNECTION {
            let field = format!("{connection_index}.{patch_index}");
            let send_patch = |_| ann.patch("/v1/session", json!({ "data": { &field: 1 } })).status;
            // On an overloaded machine a request can reach the retry timeout and return 429.
            assert_eq!((0..3).map(send_patch).find(|&status| status != 429), Some(200));
        }
    });

    let mut round_trips = app.get_round_trips("session");
    round_trips.sort_unstable();
    let mean = round_trips.iter().sum::<u64>() / round_trips.len() as u64;
    assert!(mean <= 20, "the mean of {round_trips:?} is {mean}");
    assert!(round_trips.iter().all(|&count| count <= 60), "{round_trips:?}");
    let field_count = ann.get("/v1/session").expect_ok()["data"].as_object().unwrap().len();
    assert_eq!(field_count, 1 + CONNECTION_COUNT * PATCHES_PER_CONNECTION);
}

#[test]
fn patch_that_always_conflicts_returns_429() {
    // The function's replies are delayed, so the direct writes below invalidate each of its reads.
    let faults = Some(FaultInjector::with_delay(Duration::from_millis(120)).into());
    let store = start_dedicated_store(StoreOptions { faults, ..StoreOptions::default() });
    let app = App::builder_with_store(&store).start();
    let ann = app.sign_in("ann");
    let (mut connection, sessions_key) = store
        .connect_to_nodes()
        .find_map(|mut connection| {
            let keys: Vec<String> = connection.keys("*sessions/*").unwrap();
            Some((connection, keys.into_iter().next()?))
        })
        .unwrap();
    let fields: Vec<String> = connection.hkeys(&sessions_key).unwrap();
    let data_field = fields.iter().find(|field| field.ends_with("/data")).unwrap();

    let response = thread::scope(|scope| {
        let request = scope.spawn(|| ann.patch("/v1/session", json!({ "data": { "theme": 1 } })));
        for version in (0..).take_while(|_| !request.is_finished()) {
            let data = json!({ "version": version }).to_string();
            let () = connection.hset(&sessions_key, data_field, data).unwrap();
            thread::sleep(Duration::from_millis(5));
        }
        request.join().unwrap()
    });

    assert_eq!(response.expect_status(429)["code"], "rate_limited");
    assert_eq!(response.get_header("retry-after"), Some("2"));
}
