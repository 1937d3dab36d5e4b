//! `0.1.0-pending.jsonl`: the state of requests that were interrupted under 0.1.0, and records that
//! later releases index, normalize or erase differently.

use super::load_dump;
use crate::support::*;

/// Also returns the ids, tokens and responses that were saved with the dump.
fn load_pending_dump() -> (App, Value) {
    let (app, mut lines) = load_dump("0.1.0-pending");
    (app, lines[0]["kept"].take())
}

fn get_text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Cleanup skips work that a running request may still finish, so this backdates it.
fn backdate_pending_work(app: &App) {
    for kind in [":cart-parcels", ":desk-work"] {
        for (key, members) in app.query_keys::<Vec<String>>(kind, "ZRANGE 0 -1") {
            app.run_store_command(redis::cmd("ZADD").arg((key, 1, &members[0])));
        }
    }
}

#[test]
fn cleanup_finishes_a_pending_merge() {
    let (app, saved) = load_pending_dump();
    backdate_pending_work(&app);
    assert_eq!(app.run_cleanup()["merges_finished"], 1);
    let cart = app.backend_client.get("/v1/users/ann/cart").expect_ok();
    assert_eq!(
        json!([cart["items"][0]["quantity"], cart["items"][199]["item"]]),
        json!([3, "cup"])
    );
    let guest_cart =
        app.backend_client.get(&format!("/v1/users/{}/cart", get_text(&saved["merging_guest"])));
    assert_eq!(
        guest_cart.expect_ok()["items"],
        json!([{ "item": "pot", "quantity": 2, "details": null }])
    );
}

#[test]
fn cleanup_finishes_a_pending_assignment() {
    let (app, saved) = load_pending_dump();
    backdate_pending_work(&app);
    assert_eq!(app.run_cleanup()["tickets_finished"], 1);
    let inbox = app.backend_client.get("/v1/users/bob/notifications").expect_ok();
    let data = &inbox["notifications"][0]["data"];
    assert_eq!(data["ticket"], saved["assigned_ticket"]);
    let room =
        app.backend_client.get(&format!("/v1/rooms/{}", get_text(&data["room"]))).expect_ok();
    assert_eq!(pluck_field(room["members"].as_array().unwrap(), "user"), json!(["al", "bob"]));
}

#[test]
fn pending_password_check_allows_login() {
    let (app, _) = load_pending_dump();
    assert_eq!(app.count_members("login-checks"), 2);
    app.anonymous_client.log_in("dee", PASSWORD).expect_ok();
}

#[test]
fn unnormalized_password_is_rehashed() {
    let (app, _) = load_pending_dump();
    let read_hashes = || {
        let mut hashes = app.query_keys::<Option<String>>(":account/", "HGET password");
        hashes.sort();
        hashes
    };
    for (login, first_password, equivalent_password) in [
        ("decomposed", "caf\u{e9} au lait", "cafe\u{301} au lait"),
        ("mixed", "cafe\u{301} cr\u{e8}me", "caf\u{e9} cr\u{e8}me"),
    ] {
        let old_hashes = read_hashes();
        let replies = run_in_parallel(4, |_| app.anonymous_client.log_in(login, first_password));
        assert_eq!(count_statuses(&replies), [(200, 4)]);
        assert_ne!(read_hashes(), old_hashes);
        app.anonymous_client.log_in(login, equivalent_password).expect_ok();
        assert!(
            replies
                .iter()
                .all(|reply| app.create_client_from_grant(&reply.expect_ok()).is_signed_in())
        );
    }
}

#[test]
fn both_idn_spellings_keep_their_accounts() {
    let (app, _) = load_pending_dump();
    for (login, password, user) in [
        ("bo@bücher.example", "unicode spelling", "unicode"),
        ("bo@xn--bcher-kva.example", "punycode spelling", "punycode"),
        ("eva@xn--bcher-kva.example", PASSWORD, "punycode-only"),
        ("eva@bücher.example", PASSWORD, "punycode-only"),
    ] {
        assert_eq!(app.anonymous_client.log_in(login, password).expect_ok()["user"], user);
    }
    let account = json!({ "login": "eva@bücher.example", "password": PASSWORD });
    app.backend_client.post("/v1/accounts", account.clone()).expect_problem(409, "login_taken");
    app.backend_client.delete("/v1/users/punycode-only").expect_status(204);
    app.backend_client.post("/v1/accounts", account).expect_status(201);
}

#[test]
fn request_from_before_upgrade_is_replayed() {
    let (app, saved) = load_pending_dump();
    let eve = app
        .anonymous_client
        .with_bearer_token(get_text(&saved["eve_token"]))
        .with_header("idempotency-key", "cart");
    assert_eq!(
        eve.post("/v1/users/me/cart/items", json!({ "item": "tea" })).expect_ok(),
        saved["eve_cart"]
    );
    let ticket = json!({ "user": "cy", "subject": "Delivery" });
    let retry = app
        .backend_client
        .with_header("idempotency-key", "ticket")
        .post("/v1/desks/shop/tickets", ticket);
    assert_eq!(retry.expect_status(201), saved["waiting_ticket"]);
}

#[test]
fn second_subject_creates_missing_room() {
    let (app, saved) = load_pending_dump();
    let body = json!({ "user": "cy", "subject": "And a refund" });
    let ticket = app.backend_client.post("/v1/desks/shop/tickets", body).expect_ok();
    assert_eq!(
        json!([ticket["id"], ticket["position"]]),
        json!([saved["waiting_ticket"]["id"], 1])
    );
    let history = app
        .backend_client
        .get(&format!("/v1/rooms/{}/messages", get_text(&ticket["room"])))
        .expect_ok();
    assert_eq!(history["messages"][0]["text"], "And a refund");
}

#[test]
fn old_driver_restrictions_still_apply() {
    let (app, _) = load_pending_dump();
    let reserve_driver = |ride| {
        let body = json!({ "lat": 59.91, "lng": 10.75, "ride": ride });
        app.backend_client.post("/v1/fleets/oslo/reserve", body).expect_ok()["driver"]["user"]
            .take()
    };
    let (gus, path) = (
        app.create_session(json!({ "user": "gus", "roles": ["driver"] })),
        "/v1/fleets/oslo/drivers/me",
    );
    gus.delete(path).expect_problem(409, "driver_reserved");
    assert!(gus.get(path).expect_ok()["reserved_until"].is_string());
    assert_eq!([reserve_driver("ride-2"), reserve_driver("ride-1")], ["ida", "gus"]);
    assert_eq!(gus.get(path).expect_ok()["ride"], "ride-1");
}

#[test]
fn erasure_covers_records_of_old_release() {
    let (app, saved) = load_pending_dump();
    let guest_searches = format!("/v1/users/{}/searches", get_text(&saved["former_guest"]));
    let exported = app.backend_client.get("/v1/users/eve").expect_ok();
    assert_eq!(exported["data"]["searches"][0]["as_guest"], saved["former_guest"]);
    app.backend_client.delete("/v1/users/eve").expect_status(204);

    assert_eq!(app.backend_client.get(&guest_searches).expect_ok()["searches"], json!([]));
    let eve = app.sign_in("eve");
    for path in ["/orders/17", "unread", "expiring"] {
        eve.get(&format!("/v1/caches/pages/entry?user=me&path={path}"))
            .expect_problem(404, "cache_miss");
        let other = app.backend_client.get(&format!("/v1/caches/pages/entry?user=fay&path={path}"));
        assert_eq!(other.expect_ok()["value"], "page of fay");
    }
    let opened = app
        .backend_client
        .post("/v1/direct-rooms", json!({ "user": "eve", "with": "fay" }))
        .expect_ok();
    assert_ne!(opened["room"], saved["direct_room"]);
    let cart = eve
        .with_header("idempotency-key", "cart")
        .post("/v1/users/me/cart/items", json!({ "item": "tea" }));
    assert_eq!(cart.get_header("idempotent-replayed"), None);
}
