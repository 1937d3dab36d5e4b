//! What users and guests can do to the site-wide lists, and how the backend corrects them.

use std::time::Duration;

use analytics::Event;
use shared::types::{Item, User};

use crate::support::*;

const TOP_PATHS: [&str; 3] =
    ["/v1/views/top", "/v1/views/top?window=day", "/v1/views/top?window=hour"];

fn assert_top_counts(app: &App, expected: Value) {
    for path in TOP_PATHS {
        assert_eq!(app.backend_client.get_top_counts(path), expected, "{path}");
    }
}

#[test]
fn repeated_view_counts_once_site_wide() {
    let app = App::start();
    let (guest, ann) = (app.create_guest(), app.sign_in("ann"));
    run_in_parallel(8, |_| guest.record_view("tea"));
    assert_top_counts(&app, json!([["tea", 1]]));
    assert_eq!(guest.get_top_counts("/v1/users/me/views/top"), json!([["tea", 8]]));

    ann.record_view("tea");
    app.sign_in("ann").record_view("tea");
    (0..2).for_each(|_| app.backend_client.record_user_view("ann", "tea"));
    assert_top_counts(&app, json!([["tea", 4]]));
}

#[test]
fn view_counts_again_after_the_dedupe_period() {
    let app = App::start();
    for minutes in [50, 21, 19, 1] {
        let view = Event::from_own_view(Item::new("tea").unwrap(), User::new("ann").unwrap());
        app.create_library_runner().run_at(minutes_ago(minutes), async |store| {
            analytics::record_events(store, &[view]).await
        });
    }
    assert_top_counts(&app, json!([["tea", 2]]));
}

#[test]
fn dedupe_can_be_disabled() {
    let app = App::builder().with_parameter("ViewDedupeSeconds", 0).start();
    let guest = app.create_guest();
    (0..3).for_each(|_| guest.record_view("tea"));
    assert_top_counts(&app, json!([["tea", 3]]));
}

#[test]
fn removed_item_leaves_every_list() {
    let app = App::start();
    let build_events = |item| {
        ["view", "purchase"].map(|kind| json!({ "type": kind, "item": item, "user": "ann" }))
    };
    app.record_events_at(minutes_ago(90), build_events("spam"));
    app.record_events_at(minutes_ago(30), build_events("spam"));
    app.backend_client.record_events(build_events("tea"));
    app.backend_client.delete("/v1/items?item=spam").expect_status(204);

    assert_top_counts(&app, json!([["tea", 1]]));
    assert_eq!(app.backend_client.get_top_counts("/v1/events/purchase/top"), json!([["tea", 1]]));
    assert_eq!(app.backend_client.get_recent_items("/v1/views/recent"), json!(["tea"]));
    assert_eq!(
        app.backend_client.get_recent_items("/v1/users/ann/views/recent"),
        json!(["tea", "spam"])
    );
}

#[test]
fn removed_counts_are_not_subtracted_later() {
    let app = App::start();
    app.record_events_at(minutes_ago(50), vec![json!({ "type": "view", "item": "spam" }); 3]);
    app.backend_client.delete("/v1/items?item=spam").expect_status(204);
    app.sign_in("ann").record_view("spam");
    let top = app.create_library_runner().run_at(
        minutes_ago(0) + Duration::from_mins(30),
        async |store| {
            analytics::lists::get_top_list(
                store,
                analytics::EventType::View,
                analytics::windows::TopListWindow::Hour,
                5,
            )
            .await
        },
    );
    assert_eq!(json!(top)["items"], json!([{ "item": "spam", "count": 1 }]));
}

#[test]
fn blocked_item_counts_only_for_the_backend() {
    let app = App::start();
    let (backend, ann) = (&app.backend_client, app.sign_in("ann"));
    backend.delete("/v1/items?item=spam&block=true").expect_status(204);
    backend.delete("/v1/items?item=spam").expect_status(204);
    ann.record_view("spam");
    app.create_guest().record_view("spam");
    assert_top_counts(&app, json!([]));
    assert_eq!(backend.get_recent_items("/v1/views/recent"), json!([]));
    assert_eq!(ann.get_recent_items("/v1/users/me/views/recent"), json!(["spam"]));
    backend.record_view("spam");
    assert_top_counts(&app, json!([["spam", 1]]));

    backend.delete("/v1/items?item=spam&block=false").expect_status(204);
    app.create_guest().record_view("spam");
    assert_top_counts(&app, json!([["spam", 1]]));
}
