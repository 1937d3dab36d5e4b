//! Carts, searches, counters, reactions, comments, links, share codes, coupons and their feed.

mod cart_model;
mod carts;
mod changes;
mod coupons;
mod feedback;
mod links;
mod merges;
mod mirror;
mod pending_merge_capacity;
mod searches;

use crate::support::*;

const CART: &str = "/v1/users/ann/cart";
const ITEMS: &str = "/v1/users/ann/cart/items";

/// Returns the lines of `cart` as `[[item, quantity], …]`.
fn summarize_lines(cart: &Value) -> Value {
    cart["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| json!([line["item"], line["quantity"]]))
        .collect()
}

fn add_item(client: &Client, user: &str, item: impl Into<Value>, quantity: u32) -> TestResponse {
    let line = json!({ "item": item.into(), "quantity": quantity });
    client.post(&format!("/v1/users/{user}/cart/items"), line)
}

/// Creates one key of each shop schema that outlives a request.
pub fn create_shop_keys(app: &App) {
    let post_ok = |path: &str, body: Value| {
        assert!(app.backend_client.post(&format!("/v1/{path}"), body).status < 300)
    };
    let guest = app.create_guest();
    add_item(&guest, "me", "tea", 1).expect_ok();
    post_ok("users/ann/cart/merge", json!({ "guest_token": guest.token }));
    post_ok("users/ann/searches", json!({ "query": "tea" }));
    post_ok("counters/c", json!({ "key": "k" }));
    app.backend_client.put("/v1/users/ann/reactions/like?item=tea", json!({})).expect_ok();
    post_ok("threads/t/comments", json!({ "user": "ann", "text": "hi" }));
    post_ok("links", json!({ "url": "/a" }));
    post_ok("share-codes", json!({ "data": 1 }));
    app.backend_client.put("/v1/coupons/c", json!({ "stock": 1 })).expect_ok();
    post_ok("users/ann/coupons", json!({ "campaign": "c" }));
}

#[test]
fn round_trips_match_documentation() {
    let app = App::start();
    create_shop_keys(&app);
    add_item(&app.backend_client, "ann", "tea", 1).expect_ok();
    app.backend_client.put(ITEMS, json!({ "item": "tea", "quantity": 2 })).expect_ok();
    app.backend_client.get("/v1/users/ann/reactions/like?item=tea").expect_ok();
    app.backend_client.get("/v1/users/ann/reactions/like").expect_ok();
    app.backend_client.get("/v1/threads/t/comments").expect_ok();
    app.backend_client.get("/v1/users/ann/coupons").expect_ok();
    app.backend_client.get("/v1/changes/carts").expect_ok();
    app.sign_in("bob").post("/v1/users/me/coupons", json!({ "campaign": "c" })).expect_status(403);
    for (function, expected) in [
        ("cart", &[3, 4, 2, 1][..]),
        ("search-history", &[1]),
        ("count", &[1]),
        ("react", &[1, 1, 1]),
        ("comment", &[1, 1]),
        ("link", &[1]),
        ("share-code", &[1]),
        ("claim-coupon", &[1, 1, 1, 2]),
        ("changes", &[2]),
    ] {
        assert_eq!(app.get_round_trips(function), expected, "{function}");
    }
}

#[test]
fn write_limits_are_shared_across_sessions() {
    let app = App::builder()
        .with_parameter("UserWritesPerMinute", 2)
        .with_parameter("UserPostsPerMinute", 2)
        .start();
    let sessions = [app.sign_in("ann"), app.sign_in("ann")];
    for (method, path, body) in [
        ("POST", "users/me/cart/items", json!({ "item": "a" })),
        ("POST", "users/me/searches", json!({ "query": "a" })),
        ("PUT", "users/me/reactions/like?item=a", json!({})),
        ("POST", "users/me/coupons", json!({ "campaign": "a" })),
        ("POST", "threads/t/comments", json!({ "text": "a" })),
    ] {
        let replies = run_in_parallel(5, |index| {
            sessions[index % 2].send_request(method, &format!("/v1/{path}"), body.to_string())
        });
        assert_eq!(count_statuses(&replies)[1], (429, 3), "{path}");
    }
}

#[test]
fn share_code_retries_count_toward_limit() {
    let app = App::builder()
        .with_parameter("UserWritesPerMinute", 2)
        .with_parameter("UserPostsPerMinute", 2)
        .start();
    // This route ignores `Idempotency-Key`, so each retry acquires a permit.
    let keyed_client = app.sign_in("ann").with_header("idempotency-key", "k");
    assert_eq!(
        [(); 3].map(|()| keyed_client.post("/v1/share-codes", json!({ "data": 1 })).status),
        [201, 201, 429]
    );
}
