//! Merging a guest's cart into a user's. The two carts are in different hash slots.

use std::time::{Duration, Instant};

use redis::cmd;
use shared::types::Time;
use testbed::DropMode;

use super::{CART, add_item, summarize_lines};
use crate::support::*;

const MERGE: &str = "/v1/users/ann/cart/merge";
/// The digest of `ann` in key names.
const ANN_USER_ID: &str = "4UU7Re7c5VSibEXQWSxDVQ";

/// Puts 2 units of tea in a new guest's cart and 1 in ann's. Returns the guest and the merge body.
fn create_guest_with_tea(app: &App) -> (Client, Value) {
    let guest = app.create_guest();
    add_item(&guest, "me", "tea", 2).expect_ok();
    app.backend_client
        .put(CART, json!({ "items": [{ "item": "tea", "quantity": 1 }] }))
        .expect_ok();
    let body = json!({ "guest_token": guest.token });
    (guest, body)
}

#[test]
fn previous_guest_cart_is_merged_once() {
    let app = App::start();
    let (guest, _) = create_guest_with_tea(&app);
    assert_eq!(
        summarize_lines(&app.register_account("ann").post(MERGE, json!({})).expect_ok()),
        json!([["tea", 1]])
    );
    let ann = app.create_client_from_grant(&guest.log_in("ann", PASSWORD).expect_ok());
    for cart in run_in_parallel(10, |_| ann.post(MERGE, json!({})).expect_ok()) {
        assert_eq!(summarize_lines(&cart), json!([["tea", 3]]));
    }
    assert_eq!(guest.get("/v1/users/me/cart").expect_ok()["lines"], 0);
    assert_eq!(app.query_keys::<String>("cart-parcel", "TYPE"), []);
}

/// Gives a new guest 3 lines and ann 199, each of 900 units. Only item 0 is in both carts.
/// Returns the guest and the merge body.
fn create_overflowing_guest(app: &App) -> (Client, Value) {
    let guest = app.create_guest();
    for item in [0, 500, 501] {
        let line = json!({ "item": item, "quantity": 900, "details": item });
        guest.post("/v1/users/me/cart/items", line).expect_ok();
    }
    let items = Vec::from_iter((0..199).map(|item| json!({ "item": item, "quantity": 900 })));
    app.backend_client.put(CART, json!({ "items": items })).expect_ok();
    let body = json!({ "guest_token": guest.token });
    (guest, body)
}

#[test]
fn merge_overflow_stays_in_guest_cart() {
    let app = App::start();
    let (guest, body) = create_overflowing_guest(&app);
    for _ in 0..2 {
        let merged = app.backend_client.post(MERGE, body.clone()).expect_ok();
        let merged_lines = summarize_lines(&merged);
        assert_eq!(
            json!([merged_lines[0], merged_lines[199], merged_lines[200]]),
            json!([["0", 999], ["500", 900], null])
        );
        let unmerged =
            json!([{ "item": "0", "quantity": 801 }, { "item": "501", "quantity": 900 }]);
        assert_eq!(merged["unmerged"], unmerged);
        let guest_cart = guest.get("/v1/users/me/cart").expect_ok();
        assert_eq!(summarize_lines(&guest_cart), json!([["0", 801], ["501", 900]]));
        assert_eq!(guest_cart["items"][1]["details"], 501);
    }
    app.backend_client.delete(CART).expect_ok();
    let merged = app.backend_client.post(MERGE, body).expect_ok();
    assert_eq!(json!([merged["units"], merged["unmerged"]]), json!([1701, []]));
}

fn restore_key(app: &App, key: &str, dump: &[u8]) {
    app.run_store_command(cmd("RESTORE").arg((key, 600_000, dump, "REPLACE")));
}

/// Fails a merge at its second step by giving ann's cart key the wrong type, then restores the key.
fn interrupt_merge(app: &App, body: &Value) {
    let (key, dump) = app.query_keys::<Vec<u8>>(&format!(":cart/{ANN_USER_ID}"), "DUMP").remove(0);
    app.run_store_command(cmd("SET").arg((&key, "not a cart")));
    app.backend_client.post(MERGE, body.clone()).expect_status(500);
    restore_key(app, &key, &dump);
}

#[test]
fn pending_merge_reserves_guest_capacity() {
    let app = App::start();
    let (guest, body) = create_overflowing_guest(&app);
    interrupt_merge(&app, &body);

    add_item(&guest, "me", 501, 100).expect_problem(409, "cart_full");
    add_item(&guest, "me", 501, 99).expect_ok();
    let unmerged = app.backend_client.post(MERGE, body).expect_ok()["unmerged"].take();
    assert_eq!(pluck_field(unmerged.as_array().unwrap(), "quantity"), json!([999, 801]));
}

#[test]
fn lost_reply_returns_unmerged_lines_once() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    // The first iteration loads the scripts into the store.
    for pattern in [None, Some("cart-receipt/"), Some("\r\n801\r\n")] {
        let (guest, body) = create_overflowing_guest(&app);
        pattern.into_iter().for_each(|pattern| faults.drop_reply_to(pattern, DropMode::Close));
        app.backend_client.post(MERGE, body).expect_ok();
        assert_eq!(guest.get("/v1/users/me/cart").expect_ok()["units"], 1701);
    }
    assert_eq!(faults.dropped_reply_count(), 2);
}

#[test]
fn merge_requires_another_guests_token() {
    let app = App::start();
    let (guest, body) = create_guest_with_tea(&app);
    for token in [json!(app.sign_in("bob").token), json!("junk"), json!(null)] {
        app.backend_client
            .post(MERGE, json!({ "guest_token": token }))
            .expect_invalid_field("guest_token");
    }
    assert_eq!(guest.post("/v1/users/me/cart/merge", body.clone()).expect_ok()["units"], 2);
}

#[test]
fn concurrent_merges_move_cart_once() {
    let app = App::start();
    let (_, body) = create_guest_with_tea(&app);
    let carts = run_in_parallel(8, |index| {
        app.backend_client.post(&format!("/v1/users/u{index}/cart/merge"), body.clone()).expect_ok()
    });
    assert_eq!(carts.iter().map(|cart| cart["units"].as_u64().unwrap()).sum::<u64>(), 2);
}

#[test]
fn lost_reply_does_not_repeat_merge() {
    let (store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).start();
    // The first iteration loads the scripts into the store.
    for pattern in [None, Some("cart-parcel/"), Some("cart-receipt/")] {
        let (_, body) = create_guest_with_tea(&app);
        pattern.into_iter().for_each(|pattern| faults.drop_reply_to(pattern, DropMode::Close));
        assert_eq!(
            summarize_lines(&app.backend_client.post(MERGE, body).expect_ok()),
            json!([["tea", 3]])
        );
    }
    assert_eq!(faults.dropped_reply_count(), 2);
}

#[test]
fn interrupted_merge_completes_once() {
    let app = App::start();
    let dump_keys = |pattern| app.query_keys::<Vec<u8>>(pattern, "DUMP");
    for (is_applied, by_cleanup) in [(false, false), (false, true), (true, false), (true, true)] {
        let (guest, body) = create_guest_with_tea(&app);
        interrupt_merge(&app, &body);
        dump_keys("cart-receipt")
            .iter()
            .for_each(|(key, _)| app.run_store_command(cmd("DEL").arg(key)));
        let pending_keys = dump_keys("cart-parcel");
        assert_eq!(
            (pending_keys.len(), &guest.get("/v1/users/me/cart").expect_ok()["lines"]),
            (2, &json!(0))
        );
        if is_applied {
            // Restoring the pending keys after a merge emulates a failure at its third step.
            app.backend_client.post(MERGE, body.clone()).expect_ok();
            pending_keys.iter().for_each(|(key, dump)| restore_key(&app, key, dump));
        }

        if by_cleanup {
            let (later, deadline) =
                (Time::now() + Duration::from_mins(1), Instant::now() + Duration::from_mins(1));
            assert_eq!(
                app.create_library_runner().run_at(later, async |store| {
                    shop::cart::merge::finish_abandoned_merges(store, deadline).await
                }),
                1
            );
        } else {
            app.backend_client.post(MERGE, body).expect_ok();
        }
        assert_eq!(
            (summarize_lines(&app.backend_client.get(CART).expect_ok()), dump_keys("cart-parcel")),
            (json!([["tea", 3]]), vec![])
        );
    }
}

#[test]
fn merges_stay_exact_across_crashes() {
    let app = App::start();
    let guests = Vec::from_iter((0..8).map(|_| app.create_guest()));
    app.run_with_crashes(&["cart"], || {
        run_in_parallel(guests.len(), |index| {
            for _ in 0..40 {
                guests[index]
                    .send_with_retries("POST", "/v1/users/me/cart/items", json!({ "item": "tea" }))
                    .expect_ok();
                app.backend_client
                    .send_with_retries("POST", MERGE, json!({ "guest_token": guests[index].token }))
                    .expect_ok();
            }
        })
    });
    assert_eq!(summarize_lines(&app.backend_client.get(CART).expect_ok()), json!([["tea", 320]]));
    assert_eq!(app.backend_client.get_top_counts("/v1/events/cart_add/top"), json!([["tea", 320]]));
}

#[test]
fn merge_retry_keeps_later_guest_items() {
    let app = App::start();
    let ((guest, body), keyed_client) =
        (create_guest_with_tea(&app), app.backend_client.with_header("idempotency-key", "k"));
    for _ in 0..2 {
        assert_eq!(
            summarize_lines(&keyed_client.post(MERGE, body.clone()).expect_ok()),
            json!([["tea", 3]])
        );
        add_item(&guest, "me", "tea", 1).expect_ok();
    }
}
