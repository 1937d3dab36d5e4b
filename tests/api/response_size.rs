//! The response size limit, with entries of maximum size that grow when escaped as JSON.

use std::process::Command;

use kindling::lambda::{Instance, InvocationError};
use shared::types::MAX_RESPONSE_BYTES;

use crate::support::*;

/// Returns `index` padded to `length` with quotes, each of which takes two bytes in JSON.
fn build_quotes(index: usize, length: usize) -> String {
    format!("{index:\"<length$}")
}

/// Posts `count` entries as the list `field`, in batches that stay within the request limit.
fn post_batches(app: &App, path: &str, field: &str, count: usize, build: impl Fn(usize) -> Value) {
    for batch in Vec::from_iter((0..count).map(build)).chunks(200) {
        assert!(app.backend_client.post(path, json!({ field: batch })).status < 300, "{path}");
    }
}

/// Returns the body of a response that fills the size limit without exceeding it.
#[track_caller]
fn expect_full_response(reply: &TestResponse) -> Value {
    let expected_sizes = MAX_RESPONSE_BYTES - 70_000..=MAX_RESPONSE_BYTES;
    assert!(expected_sizes.contains(&reply.text.len()), "{} bytes", reply.text.len());
    reply.expect_ok()
}

#[track_caller]
fn assert_paged_by_size(app: &App, path: &str, field: &str, count: usize) {
    expect_full_response(&app.backend_client.get(&format!("{path}?limit=1000")));
    let entries = read_all_pages(&app.backend_client, path, field, 1000);
    let distinct = std::collections::HashSet::<_>::from_iter(entries.iter().map(Value::to_string));
    assert_eq!([entries.len(), distinct.len()], [count; 2], "{path}");
}

#[test]
fn top_lists_are_truncated_at_size_limit() {
    let app = App::start();
    let build_view =
        |index| json!({ "type": "view", "user": "ann", "item": build_quotes(index, 2040) });
    post_batches(&app, "/v1/events", "events", 1000, build_view);
    for path in ["/v1/views/top", "/v1/users/ann/views/top", "/v1/events/view/top"] {
        let top = expect_full_response(&app.backend_client.get(&format!("{path}?limit=1000")));
        assert_eq!(json!([top["truncated"], top["exact"]]), json!([true, true]));
        assert_eq!(app.backend_client.get(path).expect_ok().get("truncated"), None);
    }
}

#[test]
fn site_list_is_paginated_by_size() {
    let app = App::start();

    post_batches(
        &app,
        "/v1/sites",
        "sites",
        600,
        |index| json!({ "site": index, "lat": 0, "lng": 0, "name": build_quotes(index, 2040) }),
    );
    assert_paged_by_size(&app, "/v1/sites", "sites", 600);
}

#[test]
fn leaderboard_responses_fit_size_limit() {
    let app = App::start();
    let data = build_quotes(0, 2040);
    let build_score = |index: usize| json!({ "user": index, "score": index, "data": data });
    post_batches(&app, "/v1/leaderboards/b/scores", "scores", 600, build_score);
    assert_paged_by_size(&app, "/v1/leaderboards/b/top", "entries", 600);
    let scores = Vec::from_iter((0..600).map(|index| json!({ "user": index, "score": 0 })));
    for (path, body) in [
        ("among", json!({ "users": Vec::from_iter(0..600) })),
        ("scores", json!({ "scores": scores })),
    ] {
        let reply = app.backend_client.post(&format!("/v1/leaderboards/b/{path}"), body);
        assert_eq!(expect_full_response(&reply)["entries"].as_array().unwrap().len(), 600);
    }
}

#[test]
fn nearest_drivers_fit_size_limit() {
    let app = App::start();
    let data = build_quotes(0, 2040);
    let build_driver = |index| json!({ "user": index, "lat": 0, "lng": 0, "data": data });
    post_batches(&app, "/v1/fleets/f/drivers", "drivers", 600, build_driver);
    let nearest = app.backend_client.get("/v1/fleets/f/nearest?lat=0&lng=0&limit=1000");
    assert_eq!(expect_full_response(&nearest)["truncated"], true);
}

#[test]
fn queue_responses_fit_size_limit() {
    let app = App::start();
    let data = build_quotes(0, 2040);
    let build_job = |_| json!({ "payload": data, "max_attempts": 1 });
    post_batches(&app, "/v1/queues/q/jobs", "jobs", 600, build_job);
    let claim_jobs = || app.backend_client.post("/v1/queues/q/claim", json!({ "max": 1000 }));
    for claimed in [expect_full_response(&claim_jobs()), claim_jobs().expect_ok()] {
        let receipts = pluck_field(claimed["jobs"].as_array().unwrap(), "receipt");
        app.backend_client.post("/v1/queues/q/nack", json!({ "receipts": receipts })).expect_ok();
    }
    assert_paged_by_size(&app, "/v1/queues/q/dead", "jobs", 600);
}

#[test]
fn long_text_lists_are_paginated_by_size() {
    let app = App::start();
    let create_resource = |path: &str, body: Value| {
        app.backend_client.post(&format!("/v1/{path}"), body).expect_status(201)
    };
    let room = create_resource("rooms", json!({ "user": "bob", "members": [] }))["room"].take();
    let messages_path = format!("rooms/{}/messages", room.as_str().unwrap());
    for index in 0..140 {
        let text = build_quotes(index, 8000);
        create_resource("threads/t/comments", json!({ "user": "bob", "text": text }));
        create_resource("users/bob/notifications", json!({ "data": text }));
        create_resource("desks/d/tickets", json!({ "user": index, "subject": text }));
        create_resource(&messages_path, json!({ "user": "bob", "text": text }));
    }
    for (path, field, count) in [
        ("threads/t/comments", "comments", 140),
        ("users/bob/notifications", "notifications", 140),
        ("desks/d/tickets", "tickets", 140),
    ] {
        assert_paged_by_size(&app, &format!("/v1/{path}"), field, count);
    }
    let get_page =
        |query: &str| app.backend_client.get(&format!("/v1/{messages_path}?limit=1000&{query}"));
    let first_page = expect_full_response(&get_page("after=0"));
    let second_page = get_page(&format!("after={}", first_page["next"])).expect_ok();
    let counts = [first_page, second_page].map(|page| page["messages"].as_array().unwrap().len());
    assert_eq!(counts.iter().sum::<usize>(), 140);
    expect_full_response(&app.backend_client.get("/v1/changes/comments?limit=1000"));
}

#[test]
fn long_name_lists_are_paginated_by_size() {
    let app = App::start();
    for index in 0..520 {
        let name = build_quotes(index, 2040);
        app.backend_client
            .post("/v1/rooms", json!({ "user": "ann", "members": [], "name": name }))
            .expect_status(201);
        let item = name.replace('"', "%22");
        app.backend_client
            .put(&format!("/v1/users/ann/reactions/like?item={item}"), json!({}))
            .expect_ok();
    }
    assert_paged_by_size(&app, "/v1/users/ann/rooms", "rooms", 520);
    assert_paged_by_size(&app, "/v1/users/ann/reactions/like", "items", 520);
}

#[test]
fn local_lambda_rejects_oversized_response() {
    const FUNCTION: &str = r#"
        api=http://$AWS_LAMBDA_RUNTIME_API/2018-06-01/runtime/invocation
        id=$(curl -s -o /dev/null -w '%header{lambda-runtime-aws-request-id}' "$api/next")
        head -c 6291457 /dev/zero | curl -s --data-binary @- "$api/$id/response"
        exec sleep 60
    "#;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let result = runtime.block_on(async {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", FUNCTION]);
        let mut instance = Instance::start(command, &load_template_functions()[0]).await.unwrap();
        instance.invoke("{}".into()).await
    });
    let Err(InvocationError::FunctionError(error)) = result else { panic!("{result:?}") };
    assert!(String::from_utf8_lossy(&error).contains("Function.ResponseSizeTooLarge"));
}
