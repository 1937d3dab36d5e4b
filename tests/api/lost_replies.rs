//! Writes that the store applies but whose reply is lost, so that the client retries them.

use std::time::Duration;

use ::locks::Lock;
use shared::types::{Name, Time};
use testbed::{DropMode, FaultInjector};

use crate::faults::assert_view_count;
use crate::support::*;

#[test]
fn write_with_lost_reply_is_applied_once() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    app.backend_client.record_user_view("ann", "tea");
    for (count, loss) in [(2, DropMode::Close), (3, DropMode::Blackhole)] {
        faults.drop_reply_to("top/view/all", loss);
        app.backend_client.record_user_view("ann", "tea");
        assert_view_count(&app, count);
    }
    assert_eq!(faults.dropped_reply_count(), 2);
}

#[test]
fn lost_reply_does_not_change_response() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store)
        .with_parameter("ViewsPerMinute", 1)
        .with_parameter("ViewDedupeSeconds", 0)
        .with_parameter("SessionsPerUser", 2)
        .start();
    let build_batch = |id| [json!({ "type": "view", "item": "tea", "user": "ann", "id": id })];
    let first_session = app.sign_in("ann");
    first_session.record_view("tea");

    for (id, pattern) in ["retry-log/", "top/view/all", "user-top/"].into_iter().enumerate() {
        faults.drop_reply_to(pattern, DropMode::Close);
        let backend = app.backend_client.with_header("idempotency-key", pattern);
        assert_eq!(
            backend.record_events(build_batch(id)),
            json!({ "recorded": 1, "duplicates": 0 }),
            "{pattern}"
        );
    }
    faults.drop_reply_to("sessions/", DropMode::Close);
    let second_session = app.sign_in("ann");
    first_session.get("/v1/session").expect_ok();
    faults.drop_reply_to("budget/", DropMode::Close);
    second_session.record_view("tea");
    assert_eq!(faults.dropped_reply_count(), 5);
    assert_view_count(&app, 5);
}

#[test]
fn lost_reply_does_not_fail_auth_requests() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).with_parameter("LoginFailures", 2).start();
    let drop_reply = |pattern| faults.drop_reply_to(pattern, DropMode::Close);
    // Loads the scripts first, so that no dropped reply is a NOSCRIPT error.
    let ann = app.register_account("ann");
    ann.patch("/v1/session", json!({ "data": {} })).expect_ok();
    app.anonymous_client.log_in("ann", PASSWORD).expect_ok();

    for (name, pattern) in [("bob", ":pointer"), ("cy", ":voided/")] {
        drop_reply(pattern);
        app.register_account(name);
    }
    drop_reply("login-checks");
    let statuses = ["x", PASSWORD, "x", PASSWORD]
        .map(|password| app.anonymous_client.log_in("ann", password).status);
    assert_eq!(statuses, [401, 200, 401, 429]);
    drop_reply("\"tea\"");
    assert_eq!(
        ann.patch("/v1/session", json!({ "data": { "tea": 1 } })).expect_ok()["data"]["tea"],
        1
    );
    assert_eq!(faults.dropped_reply_count(), 4);
}

#[test]
fn lost_reply_consumes_one_permit() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    let acquire_permit =
        || app.backend_client.post("/v1/limits/a", json!({ "key": "k", "limit": 5, "window": 60 }));
    acquire_permit().expect_ok();
    faults.drop_reply_to(":limit", DropMode::Close);
    assert_eq!(acquire_permit().expect_ok()["remaining"], 3);
    assert_eq!(faults.dropped_reply_count(), 1);
}

#[test]
fn lost_reply_consumes_one_otp_attempt() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).with_parameter("OtpCountries", "SE").start();
    let drop_reply = |pattern| faults.drop_reply_to(pattern, DropMode::Close);
    // Loads the scripts with another phone number.
    app.request_otp_code(json!({ "phone": "+46701234568" }));

    drop_reply("code-sends");
    let code = app.request_otp_code(json!({ "phone": PHONE }));
    let verify_code = |code: &str| {
        app.backend_client.post("/v1/otp/verify", json!({ "phone": PHONE, "code": code }))
    };
    verify_code("wrong").expect_status(401);
    drop_reply("code-tries");
    assert_eq!(verify_code("wrong").expect_status(401)["attempts_left"], 3);
    drop_reply("code-tries");
    verify_code(&code).expect_ok();
    assert_eq!((faults.dropped_reply_count(), app.list_sms_messages(PHONE).len()), (3, 1));
}

/// Returns a function of `(method, path, body)` that sends a backend request. If `drops_reply` is
/// true, each request loses the reply to its first store command that contains `pattern`.
///
/// Tests first run without `drops_reply`, to load the scripts into the store.
fn build_sender(
    app: &App,
    faults: &FaultInjector,
    pattern: &'static str,
    drops_reply: bool,
) -> impl Fn(&str, &str, Value) -> TestResponse {
    move |method, path, body| {
        if drops_reply {
            faults.drop_reply_to(pattern, DropMode::Close);
        }
        app.backend_client.send_request(method, &format!("/v1/{path}"), body.to_string())
    }
}

#[test]
fn lost_reply_acquires_lock_once() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    for drops_reply in [false, true] {
        let send_request = build_sender(&app, &faults, ":lock", drops_reply);
        let lock = send_request("POST", "locks/l", json!({})).expect_status(201);
        send_request("POST", "locks/l/release", json!({ "token": lock["token"] }))
            .expect_status(204);
    }
    assert_eq!(faults.dropped_reply_count(), 2);
}

#[test]
fn lost_reply_grants_cache_lease_once() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    for drops_reply in [false, true] {
        let send_request = build_sender(&app, &faults, "cache-fill", drops_reply);
        let path = "caches/c/entry?key=k";
        let lease = send_request("GET", path, json!({})).expect_status(404)["lease"].clone();
        assert!(lease.is_string());
        send_request("PUT", path, json!({ "value": 1, "lease": lease })).expect_status(204);
        send_request("DELETE", path, json!({})).expect_status(204);
    }
    assert_eq!(faults.dropped_reply_count(), 3);
}

#[test]
fn lost_reply_delivers_each_job_once() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    for drops_reply in [false, true] {
        let send_request = build_sender(&app, &faults, "queue-", drops_reply);
        let jobs = json!({ "jobs": [{ "payload": 1 }, { "payload": 2 }] });
        send_request("POST", "queues/q/jobs", jobs).expect_status(201);
        for payload in [1, 2] {
            let job =
                send_request("POST", "queues/q/claim", json!({})).expect_ok()["jobs"][0].clone();
            assert_eq!(json!([job["payload"], job["attempt"]]), json!([payload, 1]));
            let ack = send_request("POST", "queues/q/ack", json!({ "receipts": [job["receipt"]] }));
            assert_eq!(ack.expect_ok()["lost"], json!([]));
        }
        assert_eq!(app.backend_client.get("/v1/queues/q").expect_ok()["ready"], 0);
    }
    assert_eq!(faults.dropped_reply_count(), 5);
}

#[test]
fn lost_reply_applies_shop_writes_once() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    app.backend_client.put("/v1/coupons/c", json!({ "stock": 9, "per_user": 9 })).expect_ok();
    let link =
        app.backend_client.post("/v1/links", json!({ "url": "/a", "uses": 2 })).expect_status(201);
    // Round 1 loads the scripts into the store, and round 2 drops replies.
    for round in 1..=2 {
        let post_request = |pattern, path: &str, body: Value| {
            build_sender(&app, &faults, pattern, round == 2)("POST", path, body)
        };
        assert_eq!(
            post_request("counter/", "counters/c", json!({ "key": "k" })).expect_ok()["value"],
            round
        );
        assert_eq!(
            post_request("cart/", "users/ann/cart/items", json!({ "item": "a" })).expect_ok()["units"],
            round
        );
        assert_eq!(
            post_request(":link", "links/use", json!({ "token": link["token"] })).expect_ok()["uses_left"],
            2 - round
        );
        post_request("comments/", "threads/t/comments", json!({ "user": "ann", "text": "a" }))
            .expect_status(201);
        let coupon = post_request("wallet/", "users/ann/coupons", json!({ "campaign": "c" }))
            .expect_status(201);
        let redeem_path = format!("users/ann/coupons/{}/redeem", coupon["id"].as_str().unwrap());
        post_request("wallet/", &redeem_path, json!({ "order": 1 })).expect_ok();
    }
    assert_eq!(app.backend_client.get("/v1/threads/t/comments").expect_ok()["count"], 2);
    assert_eq!(app.backend_client.get("/v1/coupons/c").expect_ok()["claimed"], 2);
    assert_eq!(app.backend_client.get_top_counts("/v1/events/cart_add/top"), json!([["a", 2]]));
    assert_eq!(faults.dropped_reply_count(), 6);
}

#[test]
fn late_duplicate_does_not_reacquire_lock() {
    let app = App::start();
    let (runner, name) = (app.create_library_runner(), Name::new("l").unwrap());
    runner.run_at(Time::now(), async |store| {
        let (lock, ttl) = (Lock::from_name(&name), Duration::from_hours(1));
        let lease = json!(lock.acquire(store, ttl, Duration::ZERO, None).await?);
        lock.release(&store.with_new_operation_id(), lease["token"].as_str().unwrap()).await?;
        // Has the operation id of the first acquire, like a duplicate that the network delayed.
        lock.acquire(store, ttl, Duration::ZERO, None).await
    });
    assert_eq!(app.backend_client.get("/v1/locks/l").expect_ok()["held"], false);
}
