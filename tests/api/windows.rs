//! Rolling time windows of top lists, with and without cleanup.

use crate::support::*;

fn get_top_lists(app: &App) -> Value {
    let get_top_list =
        |window| app.backend_client.get_top_counts(&format!("/v1/views/top?window={window}"));
    json!({ "all": get_top_list("all"), "day": get_top_list("day"), "hour": get_top_list("hour") })
}

fn build_views(item: &str, count: usize) -> Vec<Value> {
    vec![json!({ "type": "view", "item": item }); count]
}

#[test]
fn backfilled_view_counts_in_matching_windows() {
    let app = App::start();
    let ages = [("59 min", 59), ("66 min", 66), ("2 h", 120), ("23 h 59", 1439), ("25 h 1", 1501)];
    app.backend_client.record_events(
        ages.map(|(item, age)| json!({ "type": "view", "item": item, "at": minutes_ago(age) })),
    );
    let expected = json!({
        "all": [["2 h", 1], ["23 h 59", 1], ["25 h 1", 1], ["59 min", 1], ["66 min", 1]],
        "day": [["2 h", 1], ["23 h 59", 1], ["59 min", 1], ["66 min", 1]],
        "hour": [["59 min", 1]],
    });
    assert_eq!(get_top_lists(&app), expected);
    app.run_cleanup();
    assert_eq!(get_top_lists(&app), expected);
}

#[test]
fn views_expire_with_or_without_cleanup() {
    for with_cleanup in [false, true] {
        let app = App::start();
        app.record_events_at(minutes_ago(30), build_views("a", 1));
        app.record_events_at(minutes_ago(120), [build_views("a", 3), build_views("b", 5)].concat());
        app.record_events_at(
            minutes_ago(26 * 60),
            [build_views("a", 10), build_views("c", 20)].concat(),
        );
        if with_cleanup {
            assert_eq!(app.run_cleanup()["slices_aged"], 6);
        }
        let expected = json!({
            "all": [["c", 20], ["a", 14], ["b", 5]],
            "day": [["b", 5], ["a", 4]],
            "hour": [["a", 1]],
        });
        assert_eq!(get_top_lists(&app), expected);
        assert_eq!(app.run_cleanup()["slices_aged"], 0);
        assert_eq!(
            (app.count_members("top/view/hour"), app.count_members("slices/view/hour")),
            (1, 1)
        );
    }
}

#[test]
fn concurrent_readers_drain_expiry_backlog() {
    let app = App::start();
    let bucket = shared::keys::Bucket::from_name("live");
    let same_bucket_items = (0..)
        .map(|index| index.to_string())
        .filter(|item| shared::keys::Bucket::from_name(item) == bucket);
    app.backend_client.record_events(build_views("live", 2));
    let expired_views = same_bucket_items
        .take(3500)
        .flat_map(|item| build_views(&item, 1))
        .chain(build_views("live", 7));
    app.record_events_at(minutes_ago(26 * 60), Value::from_iter(expired_views));

    run_in_parallel(4, |index| match index {
        0 => drop(app.run_cleanup()),
        _ => assert_eq!(
            app.backend_client.get_top_counts("/v1/views/top?window=hour"),
            json!([["live", 2]])
        ),
    });
    assert_eq!(app.count_members("slices/view/day"), 1);
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top?window=day"), json!([["live", 2]]));
}

#[test]
fn writes_bound_window_size_without_cleanup() {
    let app = App::start();
    for half_hours in (0..40).rev() {
        app.record_events_at(minutes_ago(half_hours * 30), build_views("a", 1));
    }
    assert!((1..=3).contains(&app.count_members("slices/view/hour")));
}
