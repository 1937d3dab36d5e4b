//! Restoring a guest's cart while a pending merge has reserved capacity in it.

use std::ops::Range;
use std::time::{Duration, Instant};

use redis::cmd;
use shared::types::Time;

use super::{CART, add_item};
use crate::support::*;

/// Returns the body that restores a cart to one unit of each of `items`.
fn build_restore_body(items: Range<u32>) -> Value {
    json!({ "items": Value::from_iter(items.map(|item| json!({ "item": item, "quantity": 1 }))) })
}

/// Leaves a pending merge of 900 units each of items 500, 501 and 502 into a cart that has 199
/// other lines. Returns the path of the guest's cart.
fn create_pending_merge(app: &App) -> String {
    app.backend_client.put(CART, build_restore_body(0..199)).expect_ok();
    let (cart_key, cart_dump) = app.query_keys::<Vec<u8>>(":cart/", "DUMP").remove(0);
    let guest = app.create_guest();
    for item in 500..503 {
        add_item(&guest, "me", item, 900).expect_ok();
    }
    // A target key of the wrong type fails the request after it has created the pending merge.
    app.run_store_command(cmd("SET").arg((&cart_key, "not a cart")));
    app.backend_client
        .post(&format!("{CART}/merge"), json!({ "guest_token": guest.token }))
        .expect_status(500);
    app.run_store_command(cmd("RESTORE").arg((&cart_key, 600_000, &cart_dump, "REPLACE")));

    let (_, guest_ids) = app.query_keys::<Vec<String>>("cart-parcels", "ZRANGE 0 -1").remove(0);
    let guest_id: Value = serde_json::from_str(&guest_ids[0]).unwrap();
    format!("/v1/users/{}/cart", guest_id["user"].as_str().unwrap())
}

fn finish_pending_merge(app: &App) {
    let cleanup_time = Time::now() + Duration::from_mins(1);
    let deadline = Instant::now() + Duration::from_mins(1);
    let finished_count = app.create_library_runner().run_at(cleanup_time, async |store| {
        shop::cart::merge::finish_abandoned_merges(store, deadline).await
    });
    assert_eq!(finished_count, 1);
}

fn count_units(app: &App, cart_path: &str) -> Value {
    app.backend_client.get(cart_path).expect_ok()["units"].take()
}

#[test]
fn restore_cannot_use_reserved_lines() {
    let app = App::start();
    let guest_cart = create_pending_merge(&app);
    for items in [1000..1200, 1000..1198] {
        app.backend_client
            .put(&guest_cart, build_restore_body(items))
            .expect_problem(409, "cart_full");
    }
    assert_eq!(count_units(&app, &guest_cart), 0);
    app.backend_client.put(&guest_cart, build_restore_body(1000..1197)).expect_ok();

    finish_pending_merge(&app);
    assert_eq!(count_units(&app, CART), 199 + 900);
    assert_eq!(count_units(&app, &guest_cart), 197 + 2 * 900);
    app.backend_client.put(&guest_cart, build_restore_body(1000..1200)).expect_ok();
}

#[test]
fn restore_cannot_use_reserved_quantity() {
    let app = App::start();
    let guest_cart = create_pending_merge(&app);
    let restore_quantity = |quantity: u32| {
        app.backend_client
            .put(&guest_cart, json!({ "items": [{ "item": 502, "quantity": quantity }] }))
    };
    restore_quantity(100).expect_problem(409, "cart_full");
    restore_quantity(99).expect_ok();

    finish_pending_merge(&app);
    assert_eq!(count_units(&app, &guest_cart), 900 + 999);
}

#[test]
fn restore_counts_a_reserved_item_as_one_line() {
    let app = App::start();
    let guest_cart = create_pending_merge(&app);
    app.backend_client.put(&guest_cart, build_restore_body(500..700)).expect_ok();

    finish_pending_merge(&app);
    assert_eq!(count_units(&app, &guest_cart), 200 + 2 * 900);
}
