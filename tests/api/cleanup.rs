//! The scheduled cleanup function, when tasks or requests fail.

use redis::cmd;
use regex_lite::Regex;
use testbed::{StoreOptions, WebSocketClient};

use crate::support::*;

/// Invokes cleanup, expects a failure, and returns the names of the failed tasks.
fn invoke_failing_cleanup(app: &App) -> Vec<String> {
    let failure = app.anonymous_client.post("/_local/invoke/cleanup", json!({})).expect_status(502);
    let task_name = Regex::new("[a-z]+_[a-z_]+").unwrap();
    let message = failure["errorMessage"].as_str().unwrap();
    task_name.find_iter(message).map(|name| name.as_str().into()).collect()
}

#[test]
fn cleanup_frees_memory_on_a_full_store() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    let ticket = app.sign_in("ann").post("/v1/socket-tickets", json!({})).expect_status(201);
    let _socket = WebSocketClient::connect(ticket["url"].as_str().unwrap()).unwrap();
    let views = (0..3000).map(|item| json!({ "type": "view", "item": item }));
    app.record_events_at(minutes_ago(120), Vec::from_iter(views));
    let count_slices = || {
        let keys =
            store.query_all_nodes::<Vec<String>>(cmd("KEYS").arg("*slices/view/hour")).unwrap();
        keys.concat().len()
    };
    assert_eq!(count_slices(), 16);

    store.query_all_nodes::<()>(cmd("CONFIG").arg(("SET", "maxmemory", 1))).unwrap();
    app.run_cleanup();
    assert_eq!(count_slices(), 0);
}

#[test]
fn failed_task_does_not_block_other_tasks() {
    let app = App::start();
    let set_key = |key: &str, command: &str, arguments: &[&str]| {
        app.run_store_command(
            cmd(command).arg(format!("{}:v1:{key}", app.key_prefix)).arg(arguments),
        );
    };
    set_key("{b00...}:slices/view/hour", "SET", &["wrong type"]);
    set_key("{b00...}:desk-work", "ZADD", &["1", "invalid name/1"]);
    let desk_bucket =
        shared::keys::Bucket::from_digest(shared::Digest::from_parts(&[&"desk", &"d"]));
    set_key(shared::keys::desk_work(desk_bucket).as_str(), "ZADD", &["2", "d/1"]);
    set_key("{u00..}:seen", "ZADD", &["1", "inactive"]);

    assert_eq!(invoke_failing_cleanup(&app), ["slices_aged", "tickets_finished"]);
    assert_eq!([app.count_members(":seen"), app.count_members(":desk-work")], [0, 1]);
}

#[test]
fn cleanup_counts_pending_event_once() {
    let app = App::start();
    let build_top_key = |event_type| {
        let key =
            shared::keys::top(shared::keys::Bucket::from_name("green tea"), event_type, "all");
        format!("{}:v1:{}", app.key_prefix, key.as_str())
    };
    let top_keys = ["cart_add", "wishlist"].map(build_top_key);
    top_keys.iter().for_each(|key| app.run_store_command(cmd("SET").arg((key, "wrong type"))));
    app.backend_client.post("/v1/users/ann/cart/items", json!({ "item": "green tea" })).expect_ok();
    app.backend_client
        .put("/v1/users/ann/reactions/wishlist?item=green%20tea", json!({}))
        .expect_ok();
    top_keys.iter().for_each(|key| app.run_store_command(cmd("DEL").arg(key)));

    let pending = app.query_keys::<Vec<String>>(":pending-events", "ZRANGE 0 -1");
    // Iteration 2 simulates a crash between counting an event and deleting its outbox entry.
    for _ in 0..2 {
        for (key, members) in &pending {
            members
                .iter()
                .for_each(|member| app.run_store_command(cmd("ZADD").arg((key, 1, member))));
        }
        assert_eq!(app.run_cleanup()["events_finished"], 2);
        let counts =
            app.backend_client.get("/v1/items/stats?item=green%20tea").expect_ok()["counts"].take();
        assert_eq!([&counts["cart_add"], &counts["wishlist"]], [1, 1]);
    }
    app.backend_client.post("/v1/users/ann/cart/items", json!({ "item": "tea" })).expect_ok();
    testbed::wait_until("an empty outbox", || {
        (app.count_members(":pending-events") == 0).then_some(())
    });
}
