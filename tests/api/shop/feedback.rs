//! Counters, reactions and comments.

use crate::support::*;

#[test]
fn counter_uses_checked_64_bit_arithmetic() {
    let app = App::start();
    let increment_counter =
        |by: Value| app.backend_client.post("/v1/counters/c", json!({ "key": "k", "by": by }));
    run_in_parallel(30, |_| increment_counter(json!(null)).expect_ok());
    assert_eq!(
        increment_counter(json!(i64::MAX - 30)).expect_ok(),
        json!({ "key": "k", "value": i64::MAX })
    );
    for by in [json!(1), json!(0.5), json!(u64::MAX), json!("1")] {
        increment_counter(by).expect_invalid_field("by");
    }
    assert_eq!(increment_counter(json!(i64::MIN)).expect_ok()["value"], -1);
    assert_eq!(app.backend_client.get("/v1/counters/c?key=k").expect_ok()["value"], -1);
    app.backend_client.delete("/v1/counters/c?key=k").expect_status(204);
    assert_eq!(increment_counter(json!(0)).expect_ok()["value"], 0);
}

#[test]
fn reaction_counts_once_for_each_user() {
    let app = App::start();
    let build_path =
        |user: usize, kind: &str| format!("/v1/users/u{user}/reactions/{kind}?item=a%2Cb");
    run_in_parallel(20, |index| {
        app.backend_client.put(&build_path(index % 5, "wishlist"), json!({})).expect_ok()
    });
    app.backend_client.put(&build_path(0, "like"), json!({})).expect_ok();
    assert_eq!(
        app.backend_client.get(&build_path(9, "wishlist")).expect_ok(),
        json!({ "item": "a,b", "count": 5, "mine": false })
    );
    let counts = app.backend_client.get("/v1/reactions/wishlist?item=c&item=a,b").expect_ok();
    assert_eq!(
        counts,
        json!({ "items": [{ "item": "c", "count": 0 }, { "item": "a,b", "count": 5 }] })
    );

    run_in_parallel(20, |index| {
        app.backend_client.delete(&build_path(index % 6, "wishlist")).expect_ok()
    });
    assert_eq!(app.backend_client.get(&build_path(0, "wishlist")).expect_ok()["count"], 0);
    assert_eq!(
        app.backend_client.get(&build_path(0, "like")).expect_ok(),
        json!({ "item": "a,b", "count": 1, "mine": true })
    );
    assert_eq!(app.backend_client.get_top_counts("/v1/events/wishlist/top"), json!([["a,b", 5]]));
}

#[test]
fn invalid_reaction_query_is_rejected() {
    let app = App::start();
    app.backend_client.get("/v1/users/ann/reactions/love?item=a").expect_invalid_field("kind");
    app.backend_client.get("/v1/reactions/like").expect_invalid_field("item");
}

#[test]
fn reactions_are_listed_newest_first() {
    let app = App::start();
    let path = "/v1/users/ann/reactions/favorite";
    (0..40).chain([0]).for_each(|item| {
        drop(app.backend_client.put(&format!("{path}?item={item}"), json!({})).expect_ok())
    });
    for limit in [1, 7, 40] {
        let items = pluck_field(&read_all_pages(&app.backend_client, path, "items", limit), "item");
        assert_eq!(items, Value::from_iter((0..40).rev().map(|item| item.to_string())));
    }
}

const THREAD: &str = "/v1/threads/t/comments";

#[test]
fn comment_round_trips_exactly() {
    let app = App::start();
    let (ann, bob) = (app.sign_in("ann"), app.sign_in("bob"));
    let text = "<b>\"user\":\"bob\"</b>\n#1 🍵";
    let body = format!(r#"{{"text": {}, "data": {EXACT_JSON}}}"#, json!(text));
    let first = ann.send_request("POST", THREAD, body).expect_status(201)["id"].clone();
    let second =
        bob.post(THREAD, json!({ "text": "ok", "parent": first })).expect_status(201)["id"].clone();
    let reply = bob.get(THREAD);
    let summarize_comment = |comment: &Value| {
        json!([comment["id"], comment["user"], comment["text"], comment["parent"]])
    };
    assert_eq!(
        [0, 1].map(|index| summarize_comment(&reply.expect_ok()["comments"][index])),
        [json!([second, "bob", "ok", first]), json!([first, "ann", text, null])]
    );
    assert!(reply.text.contains(EXACT_JSON));
}

#[test]
fn only_author_or_backend_deletes_comment() {
    let app = App::start();
    let (ann, bob) = (app.sign_in("ann"), app.sign_in("bob"));
    let first = ann.post(THREAD, json!({ "text": "a" })).expect_status(201)["id"].take();
    let second =
        bob.post(THREAD, json!({ "text": "b", "parent": first })).expect_status(201)["id"].take();
    let delete_comment = |client: &Client, id: &Value| {
        client.delete(&format!("{THREAD}/{}", id.as_str().unwrap())).status
    };
    assert_eq!(
        [delete_comment(&bob, &first), delete_comment(&ann, &first), delete_comment(&ann, &first)],
        [403, 204, 204]
    );
    assert_eq!(ann.get(THREAD).expect_ok()["count"], 1);
    assert_eq!(delete_comment(&app.backend_client, &second), 204);

    ann.post(THREAD, json!({ "text": "a", "parent": first })).expect_invalid_field("parent");
    assert_eq!(app.query_keys::<String>(":comment", "TYPE"), []);
}

#[test]
fn invalid_comment_is_not_stored() {
    let app = App::start();
    let ann = app.sign_in("ann");
    ann.post(THREAD, json!({ "text": " \n" })).expect_invalid_field("text");
    ann.post(THREAD, json!({ "text": "x".repeat(16 * 1024 + 1) })).expect_invalid_field("text");
    ann.post(THREAD, json!({ "text": "a", "user": "bob" })).expect_problem(403, "forbidden");
    app.backend_client.post(THREAD, json!({ "text": "a" })).expect_invalid_field("user");
    assert_eq!(app.query_keys::<String>(":comment", "TYPE"), []);
}

#[test]
fn comments_are_paginated_by_size() {
    let app = App::start();
    let post_comment = |_| {
        app.backend_client
            .post(THREAD, json!({ "user": "ann", "text": "x".repeat(16_000) }))
            .expect_status(201)
    };
    let mut posted = run_in_parallel(10, |_| Vec::from_iter((0..14).map(post_comment))).concat();
    posted.sort_by_key(|comment| std::cmp::Reverse(comment["id"].to_string()));
    let page = app.backend_client.get(&format!("{THREAD}?limit=1000")).expect_ok();
    assert_eq!((page["comments"].as_array().unwrap().len(), &page["count"]), (130, &json!(140)));
    for limit in [70, 1000] {
        assert_eq!(
            pluck_field(&read_all_pages(&app.backend_client, THREAD, "comments", limit), "id"),
            pluck_field(&posted, "id")
        );
    }
}
