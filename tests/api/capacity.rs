//! Top lists at and above their capacity, where counts become approximate.

use std::time::Duration;

use shared::keys::Bucket;

use crate::support::*;

fn build_views(items: impl IntoIterator<Item = impl Into<Value>>) -> Vec<Value> {
    let build_view = |item: Value| json!({ "type": "view", "item": item, "user": "ann" });
    items.into_iter().map(|item| build_view(item.into())).collect()
}

fn start_small_capacity_app() -> App {
    App::builder().with_parameter("TopListSize", 16).with_parameter("UserTopListSize", 50).start()
}

const TOP_LIST_PATHS: [&str; 4] = [
    "/v1/views/top",
    "/v1/views/top?window=day",
    "/v1/views/top?window=hour",
    "/v1/users/ann/views/top",
];

#[test]
fn user_list_is_exact_up_to_capacity() {
    let app = App::start();
    let is_exact =
        || app.backend_client.get("/v1/users/ann/views/top").expect_ok()["exact"].clone();
    app.backend_client.record_events(build_views(0..1000));
    assert_eq!(is_exact(), true);
    app.backend_client.record_events(build_views([1000]));
    assert_eq!(is_exact(), false);
}

#[test]
fn list_is_exact_at_configured_capacity() {
    let app = App::builder().with_parameter("TopListSize", 1000).start();
    app.backend_client.record_events(build_views(0..1000));
    assert_eq!(
        app.backend_client.get_top_counts("/v1/views/top?limit=1000").as_array().unwrap().len(),
        1000
    );
}

#[test]
fn frequent_item_ranks_first_in_full_list() {
    let app = start_small_capacity_app();
    app.backend_client.record_events(build_views((0..1000).map(|index| index % 500)));
    // Each view of "NEW" is followed by views of 9 unseen items that could evict it.
    for round in 1..=3 {
        let build_item =
            |index| if index % 10 == 0 { json!("NEW") } else { json!(round * 1000 + index) };
        app.backend_client.record_events(build_views((0..1000).map(build_item)));
    }
    for path in TOP_LIST_PATHS {
        let top = app.backend_client.get(path).expect_ok();
        assert_eq!(
            (&top["items"][0]["item"], &top["exact"]),
            (&json!("NEW"), &json!(false)),
            "{path}"
        );
        assert!(top["items"][0]["count"].as_u64().unwrap() >= 300);
        assert!(top["items"].as_array().unwrap().iter().all(|entry| entry["item"] != ""));
    }
    assert_eq!(app.backend_client.get("/v1/items/stats?item=NEW").expect_ok()["exact"], false);
    for (key_part, max_members) in
        [("top/view/all", 256), ("top/view/day", 256), ("slices/view/day", 512), ("user-top/", 51)]
    {
        let member_count = app.count_members(key_part);
        assert!((1..=max_members).contains(&member_count), "{key_part} has {member_count}");
    }
}

#[test]
fn window_is_exact_after_overflow_expires() {
    let app = start_small_capacity_app();
    app.backend_client.record_events(build_views(["live"; 100]));
    app.record_events_at(minutes_ago(130), build_views(0..1000));
    app.record_events_at(minutes_ago(120), build_views(500..1500));
    assert_eq!(
        app.backend_client.get_top_counts("/v1/views/top?window=hour"),
        json!([["live", 100]])
    );
    assert_eq!(app.backend_client.get("/v1/views/top?window=day").expect_ok()["exact"], false);
}

#[test]
fn expired_items_use_no_window_capacity() {
    let app = App::builder().with_parameter("TopListSize", 1000).start();
    let expired_views = build_views(0..2400);
    app.record_events_at(minutes_ago(120), expired_views);
    app.backend_client.record_events(build_views(5000..6000));
    let top = app.backend_client.get_top_counts("/v1/views/top?window=hour&limit=1000");
    assert_eq!(top, Value::from_iter((5000..6000).map(|index| json!([index.to_string(), 1]))));
}

#[test]
fn expired_slice_does_not_reduce_new_count() {
    // One bucket holds 1,064 items, and its expired slices take several expiry batches to remove.
    let app = App::builder().with_parameter("TopListSize", 16 * 700).start();
    let same_bucket_items = (0..)
        .map(|index| format!("{index:06}"))
        .filter(|item| Bucket::from_name(item) == Bucket::from_name("x"));
    let items = Vec::from_iter(same_bucket_items.take(1065));
    let (new_item, last_item) = (&items[0], &items[1064]);
    app.record_events_at(minutes_ago(50), build_views(items[1..].iter().cloned()));
    app.record_events_at(minutes_ago(80), build_views(items[1..1064].iter().cloned()));
    app.record_events_at(minutes_ago(75), build_views([last_item.clone()]));
    app.record_events_at(
        minutes_ago(50) + Duration::from_millis(1),
        build_views(items[1..1064].iter().cloned()),
    );
    app.backend_client.record_events(build_views([new_item.clone()]));
    app.backend_client.record_events(build_views(vec![last_item.clone(); 100]));

    let count =
        app.backend_client.get("/v1/views/top?window=hour").expect_ok()["items"][0]["count"]
            .clone();
    let slices = app
        .query_keys::<Vec<(String, u64)>>("slices/view/hour", "ZRANGE 0 -1 WITHSCORES")
        .remove(0)
        .1;
    let item_slices = slices.iter().filter(|(slice, _)| slice.ends_with(last_item));
    assert_eq!(count, item_slices.map(|(_, score)| score % 1_000_000_000).sum::<u64>());
}
