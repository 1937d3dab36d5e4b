//! Cart updates, versions and limits.

use super::{CART, ITEMS, add_item, summarize_lines};
use crate::support::*;

#[test]
fn put_replaces_or_removes_cart_line() {
    let app = App::start();
    assert_eq!(
        app.backend_client.get(CART).expect_ok(),
        json!({ "items": [], "lines": 0, "units": 0, "version": 0 })
    );
    let set_quantity = |quantity: Value| {
        app.backend_client.put(ITEMS, json!({ "item": "tea", "quantity": quantity }))
    };
    add_item(&app.backend_client, "ann", "tea", 2).expect_ok();
    assert_eq!(summarize_lines(&set_quantity(json!(5)).expect_ok()), json!([["tea", 5]]));
    assert_eq!(summarize_lines(&set_quantity(json!(0)).expect_ok()), json!([]));
}

#[test]
fn invalid_cart_quantity_is_rejected() {
    let app = App::start();
    let set_quantity = |quantity: Value| {
        app.backend_client.put(ITEMS, json!({ "item": "tea", "quantity": quantity }))
    };
    for quantity in [json!(-3), json!(1.5), json!(1000), json!("2"), json!(null)] {
        set_quantity(quantity).expect_invalid_field("quantity");
    }
    let missing_detail =
        app.backend_client.put(ITEMS, json!({ "item": "tea" })).expect_invalid_field("quantity");
    assert_ne!(missing_detail, set_quantity(json!(1000)).expect_invalid_field("quantity"));
    add_item(&app.backend_client, "ann", "tea", 0).expect_invalid_field("quantity");
}

#[test]
fn concurrent_adds_apply_exactly_once() {
    let app = App::start();
    let ann = app.sign_in("ann");
    run_in_parallel(30, |_| ann.post(ITEMS, json!({ "item": "tea" })).expect_ok());
    let responses = run_in_parallel(10, |_| {
        add_item(&ann.with_header("idempotency-key", "k"), "me", "tea", 5).expect_ok()
    });
    assert!(responses.iter().all(|cart| *cart == responses[0]));
    assert_eq!(summarize_lines(&ann.get(CART).expect_ok()), json!([["tea", 35]]));
    assert_eq!(app.backend_client.get_top_counts("/v1/events/cart_add/top"), json!([["tea", 31]]));
}

#[test]
fn item_details_round_trip_exactly() {
    let app = App::start();
    // The first three items have the names of the cart hash's metadata fields.
    for item in ["version", "added", "to", "a b/#"] {
        app.backend_client
            .send_request(
                "POST",
                ITEMS,
                format!(r#"{{"item": "{item}", "details": {EXACT_JSON}}}"#),
            )
            .expect_ok();
    }
    let reply = add_item(&app.backend_client, "ann", "version", 1);
    assert_eq!(
        (reply.text.matches(EXACT_JSON).count(), &reply.expect_ok()["units"]),
        (4, &json!(5))
    );
    let cleared =
        app.backend_client.post(ITEMS, json!({ "item": "version", "details": null })).expect_ok();
    assert_eq!(cleared["items"][0], json!({ "item": "version", "quantity": 3, "details": null }));
}

#[test]
fn stale_cart_version_is_a_conflict() {
    let app = App::start();
    let version = add_item(&app.backend_client, "ann", "tea", 1).expect_ok()["version"].clone();
    let replies = run_in_parallel(10, |item| {
        app.backend_client.post(ITEMS, json!({ "item": item, "version": version }))
    });
    assert_eq!(count_statuses(&replies), [(200, 1), (409, 9)]);
    app.backend_client
        .delete(&format!("{CART}?version={version}"))
        .expect_problem(409, "version_conflict");
    let version = app.backend_client.get(CART).expect_ok()["version"].as_u64().unwrap();
    let cleared = app.backend_client.delete(&format!("{CART}?version={version}")).expect_ok();
    assert!(
        cleared["lines"] == 0
            && (version + 1..1 << 53).contains(&cleared["version"].as_u64().unwrap())
    );
    app.backend_client
        .post(ITEMS, json!({ "item": "a", "version": 0 }))
        .expect_problem(409, "version_conflict");
}

fn build_line(item: usize) -> Value {
    json!({ "item": item, "quantity": 999, "details": "x".repeat(4000) })
}

#[test]
fn cart_is_limited_to_200_lines_of_999() {
    let app = App::start();

    let replace_cart = |items: Vec<Value>| app.backend_client.put(CART, json!({ "items": items }));
    replace_cart((0..201).map(build_line).collect()).expect_invalid_field("items");
    replace_cart([0, 1, 0].map(build_line).into()).expect_invalid_field("items[2].item");
    replace_cart((0..199).map(build_line).collect()).expect_ok();
    assert_eq!(
        count_statuses(&run_in_parallel(8, |item| add_item(
            &app.backend_client,
            "ann",
            500 + item,
            1
        ))),
        [(200, 1), (409, 7)]
    );
    add_item(&app.backend_client, "ann", 0, 1).expect_problem(409, "cart_full");
}

#[test]
fn large_cart_is_not_copied_for_replay() {
    let app = App::start();
    app.backend_client
        .put(CART, json!({ "items": Vec::from_iter((0..200).map(build_line)) }))
        .expect_ok();
    let keyed_client = app.backend_client.with_header("idempotency-key", "k");
    let removals = [(); 2].map(|()| keyed_client.delete(&format!("{ITEMS}?item=0")).expect_ok());
    assert!(removals[0] == removals[1] && removals[0]["lines"] == 199);
    let replay_records = app.query_keys::<u64>("done/", "STRLEN");
    assert!(!replay_records.is_empty());
    assert!(replay_records.iter().all(|(_, bytes)| *bytes < 100), "{replay_records:?}");
    assert_eq!(app.query_keys::<u64>(":cart/", "TTL")[0].1 / 86_400, 7);
}
