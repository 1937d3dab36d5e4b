//! Retries with an `Idempotency-Key` header.

use crate::support::*;

fn build_tea_body() -> Value {
    json!({ "item": "tea" })
}

#[test]
fn retry_replays_the_first_response() {
    let app = App::start();
    let backend = app.backend_client.with_header("idempotency-key", "k");
    let build_view = |id: Value| json!({ "type": "view", "item": "tea", "user": "ann", "id": id });
    let body =
        json!({ "events": [build_view(json!(1)), build_view(json!(1)), build_view(json!(null))] });
    let (first, retry) =
        (backend.post("/v1/events", body.clone()), backend.post("/v1/events", body));
    assert_eq!(first.expect_ok(), json!({ "recorded": 2, "duplicates": 1 }));
    assert_eq!(retry.expect_ok(), first.expect_ok());
    assert_eq!(
        [&first, &retry].map(|reply| reply.get_header("idempotent-replayed")),
        [None, Some("true")]
    );
    for path in ["/v1/views/top", "/v1/users/ann/views/top"] {
        assert_eq!(app.backend_client.get_top_counts(path), json!([["tea", 2]]));
    }
}

#[test]
fn concurrent_retries_apply_once() {
    let app = App::start();
    run_in_parallel(12, |_| {
        app.backend_client.with_header("idempotency-key", "k").record_user_view("ann", "tea")
    });
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["tea", 1]]));
    assert_eq!(app.backend_client.get_top_counts("/v1/users/ann/views/top"), json!([["tea", 1]]));
}

#[test]
fn key_reuse_with_different_body_conflicts() {
    let app = App::start();
    let backend = app.backend_client.with_header("idempotency-key", "k");
    backend.record_user_view("ann", "tea");
    // An equivalent JSON encoding is the same body.
    backend
        .send_request("POST", "/v1/views", r#"{ "user": "ann", "item": "t\u0065a" }"#)
        .expect_status(204);
    for item in 0..20 {
        let other = json!({ "item": item, "user": "ann" });
        backend.post("/v1/views", other).expect_problem(409, "idempotency_conflict");
    }
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["tea", 1]]));
}

#[test]
fn key_is_scoped_per_caller_per_route() {
    let app = App::start();
    for caller in
        [app.sign_in("ann"), app.sign_in("ann"), app.sign_in("bob"), app.backend_client.clone()]
    {
        caller.with_header("idempotency-key", "k").record_view("tea");
    }
    app.backend_client
        .with_header("idempotency-key", "k")
        .record_events([json!({ "type": "view", "item": "tea", "id": "k" })]);
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["tea", 4]]));
}

#[test]
fn invalid_request_does_not_consume_key() {
    let app = App::start();
    let backend = app.backend_client.with_header("idempotency-key", "k");
    backend
        .post("/v1/events", json!({ "events": [{ "type": "view" }] }))
        .expect_invalid_field("events[0].item");
    assert_eq!(backend.record_events([json!({ "type": "view", "item": "tea" })])["recorded"], 1);
}

#[test]
fn retry_does_not_count_toward_rate_limit() {
    let app = App::builder().with_parameter("ViewsPerMinute", 1).start();
    let ann = app.sign_in("ann");
    (0..3).for_each(|_| ann.with_header("idempotency-key", "k").record_view("tea"));
    ann.post("/v1/views", build_tea_body()).expect_problem(429, "rate_limited");
}

#[test]
fn empty_or_oversized_key_is_rejected() {
    let app = App::start();
    for key in [String::new(), "k".repeat(256)] {
        app.backend_client
            .with_header("idempotency-key", &key)
            .post("/v1/views", build_tea_body())
            .expect_invalid_field("Idempotency-Key");
    }
}

/// Sends `request` under a new key, then `interleave`, then a retry, and expects the first response.
#[track_caller]
fn assert_replayed(
    client: &Client,
    request: impl Fn(&Client) -> TestResponse,
    interleave: impl FnOnce(),
) {
    let keyed_client = client.with_header("idempotency-key", &fastrand::u64(..).to_string());
    let first = request(&keyed_client);
    assert!(first.status < 300, "{}", first.text);
    interleave();
    let retry = request(&keyed_client);
    assert_eq!(retry.get_header("idempotent-replayed"), Some("true"));
    assert_eq!((retry.status, retry.text), (first.status, first.text));
}

#[test]
fn late_check_retry_changes_no_shift() {
    let app = App::start();
    let build_position = || json!({ "lat": 0, "lng": 0 });
    app.backend_client.put("/v1/sites/s", build_position()).expect_ok();
    let check_in = |client: &Client| client.post("/v1/users/ann/check-ins", build_position());
    let check_out = |client: &Client| client.post("/v1/users/ann/check-outs", build_position());
    let list_open_flags = || {
        let shifts = app.backend_client.get("/v1/users/ann/shifts").expect_ok()["shifts"].take();
        Vec::from_iter(shifts.as_array().unwrap().iter().map(|shift| shift["out"].is_null()))
    };
    assert_replayed(&app.backend_client, check_in, || ());
    assert_replayed(&app.backend_client, check_in, || {
        drop(check_out(&app.backend_client).expect_status(201))
    });
    assert_eq!(list_open_flags(), [false]);
    assert_replayed(&app.backend_client, check_out, || {
        drop(check_in(&app.backend_client).expect_status(201))
    });
    assert_eq!(list_open_flags(), [false, true]);
    assert_replayed(&app.backend_client, check_out, || {
        drop(app.backend_client.delete("/v1/sites/s"))
    });
}

#[test]
fn no_op_response_is_replayed() {
    let app = App::start();
    let add_to_counter =
        |client: &Client, by| client.post("/v1/counters/c", json!({ "key": "k", "by": by }));
    assert_replayed(
        &app.backend_client,
        |client| add_to_counter(client, 0),
        || drop(add_to_counter(&app.backend_client, 5).expect_ok()),
    );

    let ann = app.sign_in("ann");
    let merge_cart = |client: &Client| client.post("/v1/users/me/cart/merge", json!({}));
    assert_replayed(&ann, merge_cart, || {
        drop(ann.post("/v1/users/me/cart/items", build_tea_body()).expect_ok())
    });
}

#[test]
fn merge_is_replayed_after_guest_logout() {
    let app = App::start();
    let guest = app.create_guest();
    guest.post("/v1/users/me/cart/items", build_tea_body()).expect_ok();
    let body = json!({ "guest_token": guest.token });
    let merge_cart = |client: &Client| client.post("/v1/users/ann/cart/merge", body.clone());
    assert_replayed(&app.backend_client, merge_cart, || {
        drop(guest.delete("/v1/session").expect_status(204))
    });
    merge_cart(&app.backend_client.with_header("idempotency-key", "new"))
        .expect_invalid_field("guest_token");
}

#[test]
fn large_response_is_replayed() {
    let app = App::start();
    let data = "x".repeat(4000);
    let add_line = |client: &Client, item: u32| {
        client.post("/v1/users/ann/cart/items", json!({ "item": item, "details": data }))
    };
    add_line(&app.backend_client, 0).expect_ok();
    assert_replayed(
        &app.backend_client,
        |client| add_line(client, 1),
        || drop(add_line(&app.backend_client, 2)),
    );

    let scores =
        Vec::from_iter((0..9).map(|user| json!({ "user": user, "score": 1, "data": data })));
    let submit_scores =
        |client: &Client| client.post("/v1/leaderboards/b/scores", json!({ "scores": scores }));
    assert_replayed(&app.backend_client, submit_scores, || ());
}

#[test]
fn replay_storage_is_limited_per_user() {
    let app = App::start();
    let lines =
        (0..100).map(|item| json!({ "item": item, "quantity": 1, "details": "x".repeat(4000) }));
    app.backend_client
        .put("/v1/users/ann/cart", json!({ "items": Vec::from_iter(lines) }))
        .expect_ok();
    let ann = app.sign_in("ann");
    let add_tea = |key: u32| {
        ann.with_header("idempotency-key", &key.to_string())
            .post("/v1/users/me/cart/items", build_tea_body())
            .expect_ok()
    };
    (0..30).for_each(|key| drop(add_tea(key)));
    assert!(app.dump_values().len() < 3 << 20);
    assert_eq!([0, 20].map(|key| add_tea(key)["units"].take()), [101, 130]);
}
