//! Recording views, and the top and recent lists.

use crate::support::*;

fn build_views(items: impl IntoIterator<Item = impl AsRef<str>>) -> Value {
    let build_view = |item: &str| json!({ "type": "view", "item": item, "user": "ann" });
    items.into_iter().map(|item| build_view(item.as_ref())).collect()
}

#[test]
fn view_lists_are_initially_empty() {
    let app = App::start();
    for path in ["/v1/views/top", "/v1/views/top?window=day", "/v1/users/ann/views/top"] {
        assert_eq!(app.backend_client.get(path).expect_ok(), json!({ "items": [], "exact": true }));
    }
    assert_eq!(app.backend_client.get("/v1/views/recent").expect_ok(), json!({ "items": [] }));
}

#[test]
fn top_item_survives_many_single_views() {
    let app = App::builder().with_parameter("ViewDedupeSeconds", 0).start();
    let ann = app.sign_in("ann");
    (0..5).for_each(|_| ann.record_view("HOT"));
    (0..25).for_each(|index| ann.record_view(&format!("other {index}")));
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top")[0], json!(["HOT", 5]));
    assert_eq!(ann.get_top_counts("/v1/users/me/views/top")[0], json!(["HOT", 5]));
}

#[test]
fn new_item_overtakes_a_full_top_list() {
    let app = App::start();
    app.backend_client
        .record_events(build_views((0..50).map(|index| format!("old {}", index % 25))));
    (0..100).for_each(|_| app.backend_client.record_user_view("ann", "NEW"));
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top")[0], json!(["NEW", 100]));
    assert_eq!(
        app.backend_client.get_top_counts("/v1/users/ann/views/top")[0],
        json!(["NEW", 100])
    );
}

#[test]
fn equal_counts_are_sorted_bytewise() {
    let app = App::start();
    app.backend_client.record_events(build_views(["é", "b", "10", "B", "9", "a", "z", "z"]));
    let expected = json!([["z", 2], ["10", 1], ["9", 1], ["B", 1], ["a", 1], ["b", 1], ["é", 1]]);
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), expected);
    assert_eq!(app.backend_client.get_top_counts("/v1/users/ann/views/top"), expected);
    assert_eq!(
        app.backend_client.get_top_counts("/v1/views/top?limit=2"),
        json!([["z", 2], ["10", 1]])
    );
}

#[test]
fn recent_lists_order_distinct_items() {
    let app = App::start();
    let get_recent_lists = || {
        ["/v1/views/recent", "/v1/users/ann/views/recent"]
            .map(|path| app.backend_client.get_recent_items(path))
    };
    // Views in one batch have the same timestamp, so their order decides.
    app.backend_client.record_events(build_views(["Z", "A"]));
    assert_eq!(get_recent_lists(), [json!(["A", "Z"]), json!(["A", "Z"])]);
    app.backend_client.record_user_view("ann", "Z");
    assert_eq!(get_recent_lists(), [json!(["Z", "A"]), json!(["Z", "A"])]);
    app.backend_client.record_events(build_views(["A", "Z", "A", "Z"]));
    assert_eq!(get_recent_lists(), [json!(["Z", "A"]), json!(["Z", "A"])]);
}

#[test]
fn older_view_keeps_latest_timestamp() {
    let app = App::start();
    let build_view = |item, at| json!({ "type": "view", "item": item, "at": at });
    app.backend_client.record_events([
        build_view("a", "2026-03-01T12:00:00.25+02:00"),
        build_view("b", "2026-02-01T00:00:00Z"),
    ]);
    app.backend_client.record_events([build_view("a", "2026-01-01T00:00:00Z")]);
    let expected = json!([
        { "item": "a", "at": "2026-03-01T10:00:00.250Z" },
        { "item": "b", "at": "2026-02-01T00:00:00.000Z" },
    ]);
    assert_eq!(app.backend_client.get("/v1/views/recent").expect_ok()["items"], expected);
}

#[test]
fn list_lengths_follow_their_limits() {
    let app = App::start();
    app.backend_client.record_events(build_views((0..150).map(|index| index.to_string())));
    app.backend_client.record_events(Value::from_iter(
        (0..150).map(|index| json!({ "type": "cache_hit", "url": index })),
    ));
    for (path, expected_length) in [
        ("/v1/views/top", 20),
        ("/v1/views/top?limit=1000", 150),
        ("/v1/views/recent", 20),
        ("/v1/users/ann/views/top", 10),
        ("/v1/users/ann/views/recent", 10),
        ("/v1/events/view/top", 20),
        ("/v1/events/cache_hit/top", 100),
    ] {
        assert_eq!(
            app.backend_client.get(path).expect_ok()["items"].as_array().unwrap().len(),
            expected_length,
            "{path}"
        );
    }
    let newest = Value::from_iter((50..150).rev().map(|index| index.to_string()));
    assert_eq!(app.backend_client.get_recent_items("/v1/views/recent?limit=100"), newest);
    assert_eq!(app.backend_client.get_recent_items("/v1/users/ann/views/recent?limit=100"), newest);
    assert_eq!(app.count_members("user-recent/"), 100);
}

#[test]
fn concurrent_views_are_all_counted() {
    let app = App::start();
    run_in_parallel(10, |_| {
        (0..10).for_each(|_| app.backend_client.record_user_view("ann", "tea"))
    });
    for path in ["/v1/views/top", "/v1/views/top?window=hour", "/v1/users/ann/views/top"] {
        assert_eq!(app.backend_client.get_top_counts(path), json!([["tea", 100]]));
    }
}

#[test]
fn view_rate_limit_is_per_session() {
    let app = App::builder().with_parameter("ViewsPerMinute", 5).start();
    let ann = app.sign_in("ann");
    let replies = run_in_parallel(12, |_| ann.post("/v1/views", json!({ "item": "tea" })));
    let (allowed, rejected): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply.status == 204);
    assert_eq!(allowed.len(), 5);
    for reply in rejected {
        reply.expect_problem(429, "rate_limited");
        assert!((1..=61).contains(&reply.get_header("retry-after").unwrap().parse().unwrap()));
    }
    assert_eq!(ann.get_top_counts("/v1/users/me/views/top"), json!([["tea", 5]]));

    app.sign_in("ann").record_view("tea");
    (0..6).for_each(|_| app.backend_client.record_user_view("ann", "tea"));
    assert_eq!(ann.get_top_counts("/v1/users/me/views/top"), json!([["tea", 12]]));
}
