//! A store that records alone have filled.

use std::time::Instant;

use operations::user_data;
use shared::types::User;
use testbed::StoreOptions;
use testbed::route_examples::ExampleRun;

use super::{MB, get_usage, set_max_memory, start_limited_app};
use crate::support::*;

#[test]
fn every_read_and_removal_works() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).with_example_parameters().start();
    let mut example_run = ExampleRun::new(1);
    app.run_examples(&mut example_run, "writing");
    set_max_memory(&store, 1);

    // These report a full store, or add jobs to a queue.
    let excluded_paths = ["/v1/health", "/redrive"];
    for phase in ["reading", "removing"] {
        let is_included = |line: &str| !excluded_paths.iter().any(|path| line.contains(path));
        assert!(app.run_selected_examples(&mut example_run, phase, is_included).len() > 30);
    }
}

#[test]
fn keyed_delete_is_replayed() {
    let (store, app) = start_limited_app(0);
    let ann = app.sign_in("ann");
    let add_tea = || ann.post("/v1/users/me/cart/items", json!({ "item": "tea" }));
    let clear_cart =
        || ann.with_header("idempotency-key", "k").delete("/v1/users/me/cart").expect_ok();
    add_tea().expect_ok();
    set_max_memory(&store, 1);
    add_tea().expect_problem(503, "store_unavailable");
    clear_cart();
    set_max_memory(&store, 0);
    add_tea().expect_ok();
    clear_cart();
    assert_eq!(ann.get("/v1/users/me/cart").expect_ok()["units"], 1);
}

#[test]
fn account_can_be_disabled() {
    let (store, app) = start_limited_app(0);
    let ann = app.register_account("ann");
    set_max_memory(&store, 1);
    let backend = app.backend_client.with_header("idempotency-key", "k");
    backend.patch("/v1/users/ann/account", json!({ "disabled": true })).expect_ok();
    assert!(!ann.is_signed_in());
}

#[test]
fn export_can_be_resumed() {
    let (store, app) = start_limited_app(0);
    app.backend_client.record_user_view("ann", "tea");
    set_max_memory(&store, 1);
    let page = app.create_library_runner().run_at(minutes_ago(0), async |store| {
        let (store, ann) = (store.with_memory_reserve(), User::new("ann").unwrap());
        user_data::export_user_data(&store, ann, None, Instant::now()).await
    });
    let path = format!("/v1/users/ann?cursor={}", json!(page)["next"].as_str().unwrap());
    assert_eq!(app.backend_client.get(&path).expect_ok()["data"]["top_views"][0]["item"], "tea");
}

#[test]
fn draining_a_queue_restores_health() {
    let (_store, app) = start_limited_app(48 * MB);
    let backend = &app.backend_client;
    let enqueue_job = || {
        backend.post("/v1/queues/q/jobs", json!({ "jobs": [{ "payload": "x".repeat(200_000) }] }))
    };
    let (mut job_count, mut has_warned) = (0, false);
    while enqueue_job().status == 201 {
        job_count += 1;
        if !has_warned && get_usage(&app)["state"] == "shedding" {
            assert_eq!(app.run_cleanup()["data_evicted"], 0);
            has_warned = true;
        }
    }
    assert!(app.server.read_output().contains(r#""event":"shedding""#));
    app.anonymous_client.get("/v1/health").expect_problem(503, "store_unavailable");
    assert_eq!(get_usage(&app)["state"], "full");

    for _ in 0..job_count {
        let claimed = backend.post("/v1/queues/q/claim", json!({})).expect_ok();
        backend
            .post("/v1/queues/q/ack", json!({ "receipts": [claimed["jobs"][0]["receipt"]] }))
            .expect_ok();
    }
    assert_eq!(app.anonymous_client.get("/v1/health").expect_ok()["status"], "ok");
}

#[test]
fn socket_connects_and_responds_to_pings() {
    let (store, app) = start_limited_app(0);
    let ann = app.sign_in("ann");
    set_max_memory(&store, 1);
    let ticket = ann.post("/v1/socket-tickets", json!({})).expect_status(201);
    let mut socket = testbed::WebSocketClient::connect(ticket["url"].as_str().unwrap()).unwrap();
    socket.send_frame(json!({ "action": "ping" }));
    assert_eq!(socket.receive_frame().unwrap()["type"], "pong");
}
