//! The change feed.

use std::collections::HashMap;

use shared::types::{Item, Name};
use shop::counters::CounterId;

use super::{CART, add_item, create_shop_keys};
use crate::support::*;

struct FeedReader<'a> {
    app: &'a App,
    path: String,
    cursor: Option<String>,
}

impl<'a> FeedReader<'a> {
    fn new(app: &'a App, kind: &str, limit: u32) -> Self {
        Self { app, path: format!("/v1/changes/{kind}?limit={limit}"), cursor: None }
    }

    /// Returns the changes after the cursor and the `gap` flag, and advances the cursor.
    fn read_page(&mut self) -> (Vec<Value>, bool) {
        let cursor =
            self.cursor.as_ref().map_or(String::new(), |cursor| format!("&cursor={cursor}"));
        let page = self.app.backend_client.get(&format!("{}{cursor}", self.path)).expect_ok();
        self.cursor = Some(page["cursor"].as_str().unwrap().into());
        (page["changes"].as_array().unwrap().clone(), page["gap"] == true)
    }

    /// Expects exactly one change after the cursor, and returns it without its `version`.
    fn read_single_change(&mut self) -> Value {
        let (mut changes, has_gap) = self.read_page();
        assert!(changes.len() == 1 && !has_gap, "{changes:?}");
        changes[0].as_object_mut().unwrap().remove("version").unwrap();
        changes.remove(0)
    }
}

fn increment_counter(app: &App, key: impl Into<Value>) {
    app.backend_client.post("/v1/counters/c", json!({ "key": key.into() })).expect_ok();
}

#[test]
fn feed_reports_latest_state_of_each_kind() {
    let app = App::start();
    create_shop_keys(&app);
    let [mut counters, mut reactions, mut comments, mut coupons] =
        ["counters", "reactions", "comments", "coupons"]
            .map(|kind| FeedReader::new(&app, kind, 10));
    increment_counter(&app, "k");
    assert_eq!(counters.read_single_change(), json!({ "name": "c", "key": "k", "value": 2 }));
    app.backend_client.delete("/v1/counters/c?key=k").expect_status(204);
    assert_eq!(counters.read_single_change(), json!({ "name": "c", "key": "k", "deleted": true }));

    assert!(reactions.read_single_change()["at"].is_string());
    app.backend_client.delete("/v1/users/ann/reactions/like?item=tea").expect_ok();
    assert_eq!(
        reactions.read_single_change(),
        json!({ "kind": "like", "item": "tea", "user": "ann", "deleted": true })
    );

    let mut comment =
        app.backend_client.get("/v1/threads/t/comments").expect_ok()["comments"][0].clone();
    comment["thread"] = "t".into();
    assert_eq!(comments.read_single_change(), comment);
    app.backend_client
        .delete(&format!("/v1/threads/t/comments/{}", comment["id"].as_str().unwrap()))
        .expect_status(204);
    assert_eq!(
        comments.read_single_change(),
        json!({ "id": comment["id"], "thread": "t", "deleted": true })
    );

    let path = format!(
        "/v1/users/ann/coupons/{}/redeem",
        coupons.read_single_change()["id"].as_str().unwrap()
    );
    let mut redeemed = app.backend_client.post(&path, json!({ "order": 1 })).expect_ok();
    redeemed["user"] = "ann".into();
    assert_eq!(coupons.read_single_change(), redeemed);

    let (mut carts, mut cart) =
        (FeedReader::new(&app, "carts", 10), app.backend_client.get(CART).expect_ok());
    cart["user"] = "ann".into();
    let (changes, _) = carts.read_page();
    assert!(
        changes.len() == 2
            && changes.contains(&cart)
            && changes.iter().any(|change| change["deleted"] == true),
        "{changes:?}"
    );
    assert_eq!(
        [counters, reactions, comments, coupons, carts]
            .map(|mut reader| reader.read_page().0.len()),
        [0; 5]
    );
}

#[test]
fn feed_converges_under_concurrent_writes() {
    let app = App::start();
    let (mut reader, mut latest_states) = (FeedReader::new(&app, "counters", 3), HashMap::new());
    let mut read_changes = || {
        let (changes, has_gap) = reader.read_page();
        for change in &changes {
            let state = (change["version"].as_u64().unwrap(), change["value"].clone());
            assert!(
                !has_gap
                    && latest_states
                        .insert(change["key"].clone(), state.clone())
                        .is_none_or(|previous| previous.0 < state.0)
            );
        }
        changes.len()
    };
    std::thread::scope(|scope| {
        let writers = scope.spawn(|| {
            run_in_parallel(4, |_| (0..200).for_each(|index| increment_counter(&app, index % 40)))
        });
        while !writers.is_finished() {
            read_changes();
        }
    });
    while read_changes() > 0 {}
    assert_eq!(Vec::from_iter(latest_states.into_values().map(|state| state.1)), [20; 40]);
}

#[test]
fn gap_is_reported_once_to_lagging_cursor() {
    for runs_cleanup in [false, true] {
        let app = App::start();
        let (mut lagging, mut caught_up) =
            (FeedReader::new(&app, "counters", 10), FeedReader::new(&app, "counters", 10));
        lagging.read_page();
        let (old_counter, expired_time) = (
            CounterId { name: Name::new("c").unwrap(), key: Item::new("old").unwrap() },
            minutes_ago(8 * 24 * 60),
        );
        app.create_library_runner()
            .run_at(expired_time, async |store| old_counter.increment_value(store, 1).await);
        let page = app.create_library_runner().run_at(expired_time, async |store| {
            shared::feed::read_changes::<CounterId>(store, None, 10).await
        });
        caught_up.cursor = json!(page)["cursor"].as_str().map(Into::into);
        if runs_cleanup {
            assert_eq!(app.run_cleanup()["changes_forgotten"], 1);
        }
        increment_counter(&app, "new");

        let summarize_page =
            |(changes, has_gap): (Vec<Value>, bool)| json!([pluck_field(&changes, "key"), has_gap]);
        assert_eq!(summarize_page(lagging.read_page()), json!([["new"], true]));
        assert_eq!(summarize_page(lagging.read_page()), json!([[], false]));
        assert_eq!(summarize_page(caught_up.read_page()), json!([["new"], false]));
        assert_eq!(
            summarize_page(FeedReader::new(&app, "counters", 10).read_page()),
            json!([["new"], false])
        );
    }
}

#[test]
fn emptied_store_is_reported_as_a_gap() {
    let app = App::start();
    let mut reader = FeedReader::new(&app, "counters", 10);
    increment_counter(&app, "k");
    let previous_version = reader.read_page().0[0]["version"].as_u64();
    app.delete_all_keys();
    increment_counter(&app, "k");
    let (changes, has_gap) = reader.read_page();
    assert!(has_gap && changes[0]["version"].as_u64() > previous_version);
}

#[test]
fn large_changes_are_paginated_by_size() {
    let app = App::start();
    let items = Vec::from_iter(
        (0..199).map(|item| json!({ "item": item, "quantity": 1, "details": "x".repeat(4000) })),
    );
    for user in 0..6 {
        app.backend_client
            .put(&format!("/v1/users/{user}/cart"), json!({ "items": items }))
            .expect_ok();
        add_item(&app.backend_client, &format!("small-{user}"), "tea", 1).expect_ok();
    }
    let mut reader = FeedReader::new(&app, "carts", 1000);
    let pages = Vec::from_iter(
        std::iter::repeat_with(|| reader.read_page().0).take_while(|changes| !changes.is_empty()),
    );
    assert!(
        pages.concat().len() == 12
            && pages.iter().all(|page| json!(page).to_string().len() <= 2 << 20)
    );
}

#[test]
fn invalid_feed_cursor_or_kind_is_rejected() {
    let app = App::start();
    let mut reader = FeedReader::new(&app, "carts", 10);
    reader.read_page();
    for cursor in [&*reader.cursor.unwrap(), "counters.AAAA", ""] {
        app.backend_client
            .get(&format!("/v1/changes/counters?cursor={cursor}"))
            .expect_invalid_field("cursor");
    }
    app.backend_client.get("/v1/changes/orders").expect_invalid_field("kind");
}
