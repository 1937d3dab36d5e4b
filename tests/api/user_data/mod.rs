//! Exporting and erasing a user.

mod former_guests;
mod login_names;
mod pending_writes;
mod reused_names;

use std::collections::BTreeMap;
use std::time::Instant;

use operations::user_data;
use shared::keys::UserId;
use shared::types::User;
use testbed::route_examples::ExampleRun;
use testbed::{WebSocketClient, wait_until};

use crate::support::*;

/// The users of the route examples in round 1.
const ANN: &str = "ann-1";
const BOB: &str = "bob-1";

/// Starts an app and runs the route examples that write data.
fn start_populated_app() -> (App, ExampleRun) {
    let (app, mut example_run) =
        (App::builder().with_example_parameters().start(), ExampleRun::new(1));
    app.run_examples(&mut example_run, "writing");
    wait_until("the fan-out", || app.server.read_log("fan-out").pop());
    (app, example_run)
}

/// Returns the records of all export pages, grouped by kind, and the page count.
fn export_user(app: &App, user: &str) -> (BTreeMap<String, Vec<Value>>, usize) {
    let (mut data, mut query) = (BTreeMap::<_, Vec<_>>::new(), String::new());
    for page_count in 1.. {
        let page = app.backend_client.get(&format!("/v1/users/{user}{query}")).expect_ok();
        for (kind, records) in page["data"].as_object().unwrap() {
            data.entry(kind.clone())
                .or_default()
                .extend(records.as_array().unwrap().iter().cloned());
        }
        match page["next"].as_str() {
            Some(next) => query = format!("?cursor={next}"),
            None => return (data, page_count),
        }
    }
    unreachable!()
}

/// Returns the keys whose name or value contains `user`, its digest or one of `markers`.
/// Ignores idempotency records and socket tickets, which erasure leaves to expire.
fn find_user_keys(app: &App, user: &str, markers: &[&str]) -> Vec<String> {
    let id = UserId::from_user(&User::new(user).unwrap()).to_string();
    let mut keys = app.read_all_keys();
    keys.retain(|(key, _, values)| {
        let text = key.clone() + &String::from_utf8_lossy(&values.concat());
        let is_short_lived = ["}:done/", "}:socket-ticket"].iter().any(|kind| key.contains(kind));
        !is_short_lived && [user, &id].iter().chain(markers).any(|marker| text.contains(marker))
    });
    keys.into_iter().map(|(key, ..)| key).collect()
}

#[test]
fn export_has_all_data_without_secrets() {
    let (app, example_run) = start_populated_app();
    let (data, _) = export_user(&app, ANN);
    for (kind, field, expected) in [
        ("account", "login", json!(["ann-1@shop.example"])),
        ("activity", "what", json!(["login", "seen", "logout"])),
        ("cart", "item", json!(["teapot", "cup", "saucer"])),
        ("claims", "campaign", json!(["welcome"])),
        ("comments", "thread", json!(["teapot"])),
        ("coupons", "status", json!(["redeemed"])),
        ("like", "item", json!(["teapot"])),
        ("positions", "fleet", json!(["oslo"])),
        ("recent_views", "item", json!(["kettle", "teapot"])),
        ("rooms", "kind", json!(["ticket", "group", "direct"])),
        ("scores", "board", json!(["quiz"])),
        ("searches", "query", json!(["Blue teapot"])),
        ("sessions", "data", json!([{ "theme": "dark" }, {}])),
        ("shifts", "site", json!(["depot"])),
        ("tickets", "subject", json!(["The lid is cracked"])),
        ("top_views", "count", json!([1, 1])),
    ] {
        assert_eq!(pluck_field(&data[kind], field), expected, "{kind}");
    }
    let mut message_texts =
        Vec::from_iter(data["messages"].iter().map(|message| message["text"].as_str().unwrap()));
    message_texts.sort();
    assert_eq!(message_texts, ["Milk?", "The kettle is on."]);
    assert!(data["notifications"].iter().any(|notification| notification["id"] == "order-7"));
    let text = json!(data).to_string();
    assert!(!text.contains("argon2") && !text.contains(&example_run.variables["ann"]), "{text}");
    assert_eq!(export_user(&app, "nobody").0.keys().collect::<Vec<_>>(), ["notifications"]);
}

#[test]
fn erasure_removes_all_user_data() {
    let (app, example_run) = start_populated_app();
    let ann = app.anonymous_client.with_bearer_token(&example_run.variables["ann"]);
    let _socket = WebSocketClient::connect(
        ann.post("/v1/socket-tickets", json!({})).expect_status(201)["url"].as_str().unwrap(),
    )
    .unwrap();
    // Erasure must also cover rooms that the user has left or closed.
    ann.delete(&format!("/v1/rooms/{}", example_run.variables["pair"])).expect_status(204);
    for room in ["pair", "room"] {
        ann.delete(&format!("/v1/rooms/{}/members/me", example_run.variables[room]))
            .expect_status(204);
    }
    app.backend_client.put("/v1/leaderboards/weekly", json!({ "period": "week" })).expect_ok();
    let scores =
        [0, 20_000].map(|minutes| json!({ "user": ANN, "score": 1, "at": minutes_ago(minutes) }));
    app.backend_client
        .post("/v1/leaderboards/weekly/scores", json!({ "scores": scores }))
        .expect_ok();
    assert_eq!(export_user(&app, ANN).0["scores"].len(), 3);
    let markers = [
        &*example_run.variables["phone"],
        "It pours",
        "kettle is on",
        "Milk?",
        "lid is cracked",
        "Blue teapot",
    ];
    assert!(find_user_keys(&app, ANN, &markers).len() > 30);

    app.backend_client.delete(&format!("/v1/users/{ANN}")).expect_status(204);
    assert_eq!(find_user_keys(&app, ANN, &markers), [""; 0]);
    assert!(!ann.is_signed_in());
    app.backend_client.delete(&format!("/v1/users/{BOB}")).expect_status(204);
    assert_eq!(find_user_keys(&app, BOB, &["On my way"]), [""; 0]);
}

#[test]
fn erasure_preserves_other_users_data() {
    let (app, example_run) = start_populated_app();
    let get_json = |path: &str| app.backend_client.get(&format!("/v1/{path}")).expect_ok();
    // The thread has the erased user's name, and so its digest. `ann-10` has it as a prefix.
    app.backend_client
        .post(&format!("/v1/threads/{ANN}/comments"), json!({ "user": "ann-10", "text": "Hi" }))
        .expect_status(201);
    app.backend_client.put("/v1/users/ann-10/reactions/like?item=teapot", json!({})).expect_ok();
    let bob_export = export_user(&app, BOB).0;
    app.backend_client.delete(&format!("/v1/users/{ANN}")).expect_status(204);

    assert_eq!(get_json(&format!("threads/{ANN}/comments"))["count"], 1);
    assert_eq!(get_json("reactions/like?item=teapot")["items"][0]["count"], 1);
    assert_eq!(
        pluck_field(get_json("changes/reactions")["changes"].as_array().unwrap(), "user"),
        json!(["ann-10"])
    );
    let comments = get_json("changes/comments");
    assert!(comments["changes"].as_array().unwrap().iter().any(|change| change["id"]
        == example_run.variables["comment"]
        && change["deleted"] == true));
    let history = get_json(&format!("rooms/{}/messages", example_run.variables["room"]));
    let messages = history["messages"].as_array().unwrap();
    assert_eq!(
        [
            pluck_field(messages, "seq"),
            pluck_field(messages, "from"),
            pluck_field(messages, "text")
        ],
        [json!([1, 2]), json!([null, BOB]), json!([null, "On my way."])]
    );
    assert_eq!(
        pluck_field(get_json(&format!("users/{BOB}/rooms"))["rooms"].as_array().unwrap(), "kind"),
        json!(["group", "direct"])
    );
    assert_eq!(get_json("coupons/welcome")["claimed"], 1);
    assert_eq!(get_json("leaderboards/quiz/top")["entries"][0]["user"], BOB);
    assert_eq!(export_user(&app, BOB).0["positions"], bob_export["positions"]);
}

#[test]
fn erasure_releases_login_identifiers() {
    let (app, example_run) = start_populated_app();
    app.backend_client.delete(&format!("/v1/users/{ANN}")).expect_status(204);

    app.backend_client
        .post("/v1/accounts", json!({ "login": "ann-1@shop.example", "password": PASSWORD }))
        .expect_status(201);
    app.backend_client
        .patch("/v1/users/new/account", json!({ "phone": example_run.variables["phone"] }))
        .expect_ok();
}

#[test]
fn erasing_an_agent_requeues_the_ticket() {
    let (app, example_run) = start_populated_app();
    app.backend_client.delete(&format!("/v1/users/{BOB}")).expect_status(204);
    let ticket = app
        .backend_client
        .get(&format!("/v1/desks/returns/tickets/{}", example_run.variables["ticket"]))
        .expect_ok();
    assert_eq!(
        json!([ticket["status"], ticket["position"], ticket["agent"]]),
        json!(["waiting", 1, null])
    );
}

#[test]
fn large_user_is_processed_in_batches() {
    let app = App::start();
    let room = app
        .backend_client
        .post("/v1/direct-rooms", json!({ "user": ANN, "with": BOB }))
        .expect_ok();
    for index in 0..120 {
        let message = json!({ "user": ANN, "text": format!("{index:\x0b<16384}") });
        app.backend_client
            .post(
                &format!("/v1/rooms/{}/messages", room["room"].as_str().unwrap()),
                message.clone(),
            )
            .expect_status(201);
        let ticket = app
            .backend_client
            .post("/v1/desks/d/tickets", json!({ "user": ANN, "subject": message["text"] }))
            .expect_status(201);
        app.backend_client
            .delete(&format!("/v1/desks/d/tickets/{}", ticket["id"].as_str().unwrap()))
            .expect_ok();
        app.backend_client
            .post(&format!("/v1/threads/{index}/comments"), message)
            .expect_status(201);
        app.backend_client
            .put(&format!("/v1/users/{ANN}/reactions/favorite?item={index}"), json!({}))
            .expect_ok();
    }
    app.backend_client.record_events(Vec::from_iter(
        (0..600).map(|index| json!({ "type": "view", "item": index, "user": ANN })),
    ));
    let (data, page_count) = export_user(&app, ANN);
    assert_eq!(
        ["messages", "comments", "tickets", "favorite", "top_views"].map(|kind| data[kind].len()),
        [120, 120, 120, 120, 600]
    );
    assert!(page_count > 3);
    app.backend_client.get(&format!("/v1/users/{ANN}?cursor=other")).expect_invalid_field("cursor");

    let (runner, ann) = (app.create_library_runner(), User::new(ANN).unwrap());
    let erase_batch = |_: &_| {
        runner.run_at(minutes_ago(0), async |store| {
            user_data::erase_user_data(store, &ann, Instant::now()).await
        })
    };
    assert!((1..5000).find(erase_batch).unwrap() > 10);
    assert_eq!(find_user_keys(&app, ANN, &[]), [""; 0]);
}

#[test]
fn erasure_deletes_unfinished_exports() {
    let (app, _) = start_populated_app();
    let start_export = |user| {
        let page = app.create_library_runner().run_at(minutes_ago(0), async |store| {
            user_data::export_user_data(store, User::new(user).unwrap(), None, Instant::now()).await
        });
        format!("/v1/users/{user}?cursor={}", json!(page)["next"].as_str().unwrap())
    };
    let (ann_page, bob_page) = (start_export(ANN), start_export(BOB));

    app.backend_client.delete(&format!("/v1/users/{ANN}")).expect_status(204);
    app.backend_client.get(&ann_page).expect_invalid_field("cursor");
    app.backend_client.get(&bob_page).expect_ok();
}

#[test]
fn write_during_erasure_is_erased() {
    let (app, _) = start_populated_app();
    let (runner, ann) = (app.create_library_runner(), User::new(ANN).unwrap());
    let erase_batch = || {
        runner.run_at(minutes_ago(0), async |store| {
            user_data::erase_user_data(store, &ann, Instant::now()).await
        })
    };
    while !app.query_keys::<String>("searches/", "TYPE").is_empty() {
        assert!(!erase_batch());
    }
    app.sign_in(ANN).post("/v1/users/me/searches", json!({ "query": "again" })).expect_ok();
    while !erase_batch() {}
    assert_eq!(find_user_keys(&app, ANN, &[]), [""; 0]);
}

#[test]
fn erasure_deletes_only_owned_cache_entries() {
    let app = App::start();
    let build_entry_path = |cache: &str, user: &str| {
        format!(
            "/v1/caches/{cache}/entry?user={user}{}",
            if cache == "pages" { "&page=2" } else { "" }
        )
    };
    let mut paths = Vec::new();
    for (cache, key, readers) in [
        ("profiles", &["user"][..], "owner"),
        ("pages", &["user", "page"], "owner"),
        ("other", &["user"], "service"),
    ] {
        app.backend_client
            .put(
                &format!("/v1/caches/{cache}"),
                json!({ "key": key, "readers": readers, "ttl": null }),
            )
            .expect_ok();
        for path in [build_entry_path(cache, "42"), build_entry_path(cache, "421")] {
            app.backend_client.put(&path, json!({ "value": 1 })).expect_status(204);
            paths.push(path);
        }
    }
    paths[1..].iter().for_each(|path| drop(app.backend_client.get(path).expect_ok()));
    app.backend_client.delete("/v1/users/42").expect_status(204);

    let hits = json!([["other/42", 1], ["other/421", 1], ["pages/421/2", 1], ["profiles/421", 1]]);
    assert_eq!(app.backend_client.get_top_counts("/v1/events/cache_hit/top"), hits);
    assert_eq!(
        Vec::from_iter(paths.iter().map(|path| app.backend_client.get(path).status)),
        [404, 200, 404, 200, 200, 200]
    );
}
