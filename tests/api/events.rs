//! Event batches, deduplication by `id`, and per-item counts.

use std::time::Duration;

use shared::keys::UserId;
use shared::types::{Time, User};

use crate::support::*;

#[test]
fn each_event_type_is_counted_separately() {
    let app = App::start();
    let event_types =
        ["view", "cart_add", "cart_remove", "wishlist", "purchase", "cache_hit", "cache_miss"];
    for (index, event_type) in event_types.into_iter().enumerate() {
        let field = if event_type.starts_with("cache") { "url" } else { "item" };
        app.backend_client.record_events(vec![
            json!({ "type": event_type, field: "x", "user": "ann" });
            index + 1
        ]);
    }
    for (index, event_type) in event_types.into_iter().enumerate() {
        for window in ["all", "day", "hour"] {
            let top = app
                .backend_client
                .get_top_counts(&format!("/v1/events/{event_type}/top?window={window}"));
            assert_eq!(top, json!([["x", index + 1]]));
        }
    }
    let counts =
        json!({ "view": 1, "cart_add": 2, "cart_remove": 3, "wishlist": 4, "purchase": 5 });
    let stats = app.backend_client.get("/v1/items/stats?item=x").expect_ok();
    assert_eq!(stats, json!({ "item": "x", "counts": counts, "exact": true }));
    assert_eq!(app.backend_client.get("/v1/items/stats?item=y").expect_ok()["counts"]["view"], 0);
    assert_eq!(app.backend_client.get_top_counts("/v1/users/ann/views/top"), json!([["x", 1]]));
}

#[test]
fn recent_lists_contain_only_views() {
    let app = App::start();
    app.backend_client.record_events([json!({ "type": "purchase", "item": "x", "user": "ann" })]);
    assert_eq!(app.backend_client.get_recent_items("/v1/views/recent"), json!([]));
    assert_eq!(app.backend_client.get_recent_items("/v1/users/ann/views/recent"), json!([]));
}

#[test]
fn events_are_deduplicated_by_id() {
    let app = App::start();
    let build_view =
        |id: Value, item| json!({ "type": "view", "item": item, "user": "ann", "id": id });
    let first_result = app.backend_client.record_events([
        build_view(json!(null), "a"),
        build_view(json!(1), "a"),
        build_view(json!("1"), "a"),
        build_view(json!(1), "b"),
        build_view(json!(2), "a"),
    ]);
    assert_eq!(first_result, json!({ "recorded": 3, "duplicates": 2 }));
    let login = json!({ "type": "login", "user": "bob", "id": 2 });
    let second_result = app.backend_client.record_events([
        build_view(json!(1), "a"),
        build_view(json!(1), "c"),
        login,
        build_view(json!(3), "d"),
    ]);
    assert_eq!(second_result, json!({ "recorded": 1, "duplicates": 3 }));
    for path in ["/v1/views/top", "/v1/users/ann/views/top"] {
        assert_eq!(app.backend_client.get_top_counts(path), json!([["a", 3], ["d", 1]]));
    }
    assert_eq!(app.backend_client.count_active_users(""), 0);
}

#[test]
fn concurrent_batches_are_deduplicated() {
    let app = App::start();
    let batch =
        Value::from_iter((0..50).map(|id| json!({ "type": "view", "item": id % 2, "id": id })));
    let recorded = run_in_parallel(8, |_| {
        app.backend_client.record_events(batch.clone())["recorded"].as_u64().unwrap()
    });
    assert_eq!(recorded.iter().sum::<u64>(), 50);
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["0", 25], ["1", 25]]));
}

#[test]
fn max_batch_accepts_a_single_item() {
    let app = App::start();
    let build_view = |id| json!({ "type": "view", "item": "a", "user": "ann", "id": id });
    assert_eq!(
        app.backend_client.record_events(Value::from_iter((0..1000).map(build_view)))["recorded"],
        1000
    );
    assert_eq!(app.backend_client.get_top_counts("/v1/users/ann/views/top"), json!([["a", 1000]]));
}

#[test]
fn batch_size_is_0_to_1000_events() {
    let app = App::start();
    let build_view = |id| json!({ "type": "view", "item": "a", "user": "ann", "id": id });
    let oversized_batch = json!({ "events": Value::from_iter((0..1001).map(build_view)) });
    app.backend_client.post("/v1/events", oversized_batch).expect_invalid_field("events");
    assert_eq!(
        app.backend_client.record_events(json!([])),
        json!({ "recorded": 0, "duplicates": 0 })
    );
}

#[test]
fn invalid_event_rejects_whole_batch() {
    let app = App::start();
    let valid = json!({ "type": "view", "item": "a", "id": "good" });
    let future_time = Time::now() + Duration::from_mins(6);
    for (invalid, field) in [
        (json!({ "type": "view" }), "item"),
        (json!({ "type": "view", "item": "" }), "item"),
        (json!({ "type": "view", "url": "a" }), "url"),
        (json!({ "type": "cache_hit", "item": "a" }), "item"),
        (json!({ "type": "login" }), "user"),
        (json!({ "type": "login", "user": "a b" }), "user"),
        (json!({ "type": "click", "item": "a" }), "type"),
        (json!({ "type": 3, "item": "a" }), "type"),
        (json!({ "item": "a" }), "type"),
        (json!({ "type": "view", "item": "a", "usr": "b" }), "usr"),
        (json!({ "type": "view", "item": "a", "at": future_time }), "at"),
        (json!({ "type": "view", "item": "a", "at": "2026-01-01T00:00:00" }), "at"),
        (json!({ "type": "view", "item": "a", "at": "0001-01-01T00:00:00Z" }), "at"),
        (json!({ "type": "view", "item": "a", "at": 1_700_000_000 }), "at"),
    ] {
        let reply = app
            .backend_client
            .post("/v1/events", json!({ "events": [valid, valid, valid, invalid] }));
        reply.expect_invalid_field(&format!("events[3].{field}"));
    }
    assert_eq!(app.query_keys::<String>("", "TYPE"), []);
}

#[test]
fn near_future_timestamp_is_clamped() {
    let app = App::start();
    let future_time = Time::now() + Duration::from_mins(4);
    app.backend_client
        .record_events([json!({ "type": "view", "item": "early", "at": future_time })]);
    app.backend_client.record_view("later");
    assert_eq!(app.backend_client.get_recent_items("/v1/views/recent"), json!(["later", "early"]));
}

#[test]
fn max_batch_accepts_one_partition() {
    let app = App::start();
    let get_partition = |user: &String| UserId::from_user(&User::new(user).unwrap()).partition();
    let users = (0..)
        .map(|index| format!("u{index}"))
        .filter(|user| get_partition(user) == get_partition(&"ann".into()));
    let users = Vec::from_iter(users.take(1000));
    let build_view =
        |user| json!({ "type": "view", "item": format!("1/{user}"), "user": user, "id": user });
    assert_eq!(
        app.backend_client.record_events(Vec::from_iter(users.iter().map(build_view)))["recorded"],
        1000
    );
    for user in [0, 199, 200, 999].map(|index| &users[index]) {
        let top = app.backend_client.get_top_counts(&format!("/v1/users/{user}/views/top"));
        assert_eq!(top, json!([[format!("1/{user}"), 1]]));
    }
    // One deduplication key for each of the 16 buckets, and 5 for the partition.
    assert_eq!(app.query_keys::<String>("done/", "TYPE").len(), 16 + 5);
}
