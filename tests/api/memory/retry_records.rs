//! The size and the retention of retry records.

use std::time::Duration;

use shared::Digest;
use shared::store::{ClaimMode, IdempotencyStatus};
use shared::types::Time;

use super::{measure_retained_bytes, start_limited_app};
use crate::support::*;

const REQUEST_COUNT: u64 = 1000;

/// Returns the bytes per request that are retained for more than 2 minutes.
fn measure_request(send_request: impl Fn(&Client, u64)) -> u64 {
    let (store, app) = start_limited_app(0);
    let send_keyed = |index: u64| {
        send_request(&app.backend_client.with_header("idempotency-key", &index.to_string()), index)
    };
    send_keyed(REQUEST_COUNT);
    let initial_bytes = measure_retained_bytes(&store, 120);
    (0..REQUEST_COUNT).for_each(send_keyed);
    (measure_retained_bytes(&store, 120) - initial_bytes) / REQUEST_COUNT
}

#[test]
fn keyed_view_retains_at_most_200_bytes() {
    let bytes = measure_request(|client, _| client.record_user_view("ann", "tea"));
    assert!((1..=200).contains(&bytes), "{bytes}");
}

#[test]
fn keyed_cart_change_retains_at_most_300_bytes() {
    let bytes = measure_request(|client, index| {
        client
            .put("/v1/users/ann/cart/items", json!({ "item": "tea", "quantity": 1 + index % 9 }))
            .expect_ok();
    });
    assert!((1..=300).contains(&bytes), "{bytes}");
}

#[test]
fn event_id_retains_at_most_160_bytes() {
    let (store, app) = start_limited_app(0);
    for batch in 0..10 {
        let build_event = |index| json!({ "type": "view", "item": "tea", "user": "ann", "id": batch * 1000 + index });
        let events = Vec::from_iter((0..1000).map(build_event));
        assert_eq!(app.backend_client.record_events(events.clone())["recorded"], 1000);
        assert_eq!(app.backend_client.record_events(events)["duplicates"], 1000);
        let bytes = measure_retained_bytes(&store, 120) / (1000 * (batch + 1));
        assert!(bytes <= 160, "{bytes} after batch {batch}");
    }
}

#[test]
fn self_idempotent_request_retains_nothing() {
    let app = App::start();
    let room = app
        .backend_client
        .post("/v1/direct-rooms", json!({ "user": "ann", "with": "bob" }))
        .expect_ok();
    let room = format!("/v1/rooms/{}", room["room"].as_str().unwrap());
    app.backend_client
        .post(&format!("{room}/messages"), json!({ "user": "bob", "text": "Hi" }))
        .expect_status(201);
    let count_records = || {
        ["done/", "retry-log/", "response/"]
            .map(|kind| app.query_keys::<String>(kind, "TYPE").len())
    };
    let (backend, initial_counts) =
        (app.backend_client.with_header("idempotency-key", "k"), count_records());
    backend
        .put("/v1/fleets/f/drivers/ann", json!({ "lat": 0, "lng": 0, "at": minutes_ago(1) }))
        .expect_status(204);
    backend.post(&format!("{room}/read"), json!({ "user": "ann", "seq": 1 })).expect_status(204);
    assert_eq!(count_records(), initial_counts);
}

#[test]
fn ttl_header_sets_the_retention() {
    for (header, expected_seconds) in [(None, 86_400), (Some("60"), 60), (Some("7200"), 7200)] {
        let app = App::start();
        let client = app.backend_client.with_header("idempotency-key", "k");
        let client =
            header.map_or(client.clone(), |seconds| client.with_header("idempotency-ttl", seconds));
        (0..2).for_each(|_| client.record_user_view("ann", "tea"));
        assert_eq!(client.get_top_counts("/v1/views/top"), json!([["tea", 1]]));
        let ttls = app.query_keys::<u64>("retry-log/", "TTL");
        let is_expected =
            |(_, ttl): &(_, u64)| (expected_seconds - 30..=expected_seconds + 62).contains(ttl);
        assert!(ttls.len() >= 2 && ttls.iter().all(is_expected), "{ttls:?}");
    }
}

#[test]
fn invalid_ttl_header_is_rejected() {
    let app = App::start();
    for seconds in ["59", "86401", "1.5", "-60", "a day", ""] {
        let client = app
            .backend_client
            .with_header("idempotency-key", "k")
            .with_header("idempotency-ttl", seconds);
        client.post("/v1/views", json!({ "item": "tea" })).expect_invalid_field("Idempotency-TTL");
    }
}

/// Claims are made all around the clock, since the logs change at each hour and each day.
#[test]
fn claim_lasts_exactly_its_ttl() {
    let app = App::start();
    let runner = app.create_library_runner();
    let is_retry = |id, now: Time, mode| {
        let status = runner.run_at(now, async |store| {
            Ok(store.claim_idempotency_ids(&[(id, id)], mode).await?[0])
        });
        matches!(status, IdempotencyStatus::Claimed(claim) if claim.is_retry)
    };
    for step in 0..100 {
        let start = minutes_ago(0) + Duration::from_mins(47 * step);
        for ttl in [60, 3600, 86_400].map(Duration::from_secs) {
            let (id, claim) =
                (Digest::generate_random(), ClaimMode::Claim { ttl, is_complete: false });
            assert!(!is_retry(id, start, claim));
            let second = Duration::from_secs(1);
            let times = [start - second, start + ttl - second, start + ttl + second];
            assert_eq!(times.map(|now| is_retry(id, now, ClaimMode::LookUp)), [true, true, false]);
            assert!(!is_retry(id, times[2], claim));
            assert!(is_retry(id, times[2], claim));
        }
    }
}
