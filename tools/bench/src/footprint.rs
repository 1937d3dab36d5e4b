//! The store's memory for each entity, and for each request with retry records.

use anyhow::{Context, Result};
use redis::cmd;
use serde_json::{Value, json};
use testbed::{StoreOptions, StoreServer};

use crate::local_server::LocalServer;
use crate::measure::read_used_memory_bytes;
use crate::report::{print_heading, print_row};
use crate::traffic::{Request, TrafficGenerator, build_event_batch};

const TEXT: &str = "I am at the door with your order. Could you come down soon?";

/// A row label, the number of requests, the number of entities in each, and the request with an index.
type Case<'a> = (&'a str, u64, u64, &'a dyn Fn(&LocalServer, u64) -> Result<Request>);

fn build_request(route: &str, path_value: impl ToString, body: Value) -> Result<Request> {
    Ok(Request::with_body(route, body).with_path_parameter(path_value))
}

/// Returns 1,000 rows for the request `index`, each with a number of its own.
fn build_rows(index: u64, build_row: impl Fn(u64) -> Value) -> Vec<Value> {
    (index * 1000..(index + 1) * 1000).map(build_row).collect()
}

fn build_cart(user_index: u64, line_count: u64) -> Result<Request> {
    let lines =
        (0..line_count).map(|line| json!({ "item": format!("product-{line:06}"), "quantity": 1 }));
    build_request(
        "PUT /v1/users/{user}/cart",
        format!("user-{user_index}"),
        json!({ "items": Vec::from_iter(lines) }),
    )
}

fn build_message(server: &LocalServer, _: u64) -> Result<Request> {
    let room = server.fetch_json(&Request::with_body(
        "POST /v1/direct-rooms",
        json!({ "user": "ann", "with": "bob" }),
    ))?;
    let room = room["room"].as_str().context("no room")?;
    build_request("POST /v1/rooms/{room}/messages", room, json!({ "user": "ann", "text": TEXT }))
}

pub fn run_section() -> Result<()> {
    print_heading("Store memory for each entity", &["", "Bytes"]);
    let entities: [Case; _] = [
        ("A user with a password and a session", 300, 1, &|_, index| {
            let account =
                json!({ "login": format!("user-{index}@shop.example"), "password": "12345678" });
            Ok(Request::with_body("POST /v1/accounts", account))
        }),
        ("A guest", 5000, 1, &|_, _| Ok(Request::with_body("POST /v1/guests", json!({})))),
        ("A cart of 5 lines, with its change feed entry", 5000, 1, &|_, index| {
            build_cart(index, 5)
        }),
        ("An item in the three top lists of one event type", 50, 1000, &|_, index| {
            let build_view = |item| json!({ "type": "view", "item": format!("product-{item:06}") });
            Ok(build_event_batch(build_rows(index, build_view).into_iter()))
        }),
        ("A user's view lists, with 20 items", 100, 50, &|_, index| {
            let build_view = |row| json!({ "type": "view", "item": format!("product-{:06}", row % 20), "user": row / 20 });
            Ok(build_event_batch(build_rows(index, build_view).into_iter()))
        }),
        ("A cache entry of 1,000 bytes", 40, 500, &|_, index| {
            let build_entry = |key| json!({ "key": { "key": key }, "value": "x".repeat(998) });
            build_request(
                "POST /v1/caches/{cache}/entries",
                "c",
                json!({ "entries": build_rows(index, build_entry)[..500] }),
            )
        }),
        ("A job of 60 bytes", 50, 1000, &|_, index| {
            build_request(
                "POST /v1/queues/{queue}/jobs",
                "q",
                json!({ "jobs": build_rows(index, |_| json!({ "payload": TEXT })) }),
            )
        }),
        ("A chat message of 60 bytes", 5000, 1, &build_message),
        ("A comment of 60 bytes", 5000, 1, &|_, index| {
            build_request(
                "POST /v1/threads/{thread}/comments",
                index % 100,
                json!({ "user": index, "text": TEXT }),
            )
        }),
        ("A player on a leaderboard", 50, 1000, &|_, index| {
            let scores = build_rows(index, |user| json!({ "user": user, "score": user }));
            build_request("POST /v1/leaderboards/{board}/scores", "b", json!({ "scores": scores }))
        }),
        ("A driver", 50, 1000, &|_, index| {
            let build_driver = |user| json!({ "user": format!("driver-{user}"), "lat": 59.123456, "lng": user as f64 / 1e5 });
            build_request(
                "POST /v1/fleets/{fleet}/drivers",
                "f",
                json!({ "drivers": build_rows(index, build_driver) }),
            )
        }),
    ];
    entities.into_iter().try_for_each(print_case)?;
    let traffic = std::cell::RefCell::new(TrafficGenerator::new());
    print_case((
        "A view, among a million of 100,000 items by 10,000 users",
        1000,
        1000,
        &|_, _| Ok(traffic.borrow_mut().next_batch(1000, false)),
    ))?;

    print_heading("Store memory for each retained request", &["", "Bytes"]);
    let build_view = |index: u64| json!({ "item": "product-1", "user": index % 100 });
    let requests: [Case; _] = [
        ("A view with a user", 20_000, 1, &|_, index| {
            Ok(Request::with_body("POST /v1/views", build_view(index)).with_idempotency_key(index))
        }),
        ("A change to a cart of one line", 20_000, 1, &|_, index| {
            let line = json!({ "item": "product-000000", "quantity": 1 + index / 100 % 2 });
            Ok(build_request("PUT /v1/users/{user}/cart/items", index % 100, line)?
                .with_idempotency_key(index))
        }),
        ("A change to a cart of 5 lines", 10_000, 1, &|_, index| {
            Ok(build_cart(index % 100, 5)?.with_idempotency_key(index))
        }),
        ("A position without `at`", 20_000, 1, &|_, index| {
            let request = build_request(
                "PUT /v1/fleets/{fleet}/drivers/{user}",
                "f",
                json!({ "lat": 59.9, "lng": 10.7 }),
            )?;
            Ok(request.with_path_parameter(index % 100).with_idempotency_key(index))
        }),
        ("A chat message, including its 60 bytes", 5000, 1, &|server, index| {
            Ok(build_message(server, index)?.with_idempotency_key(index))
        }),
        ("An event `id`, for a view with a user", 200, 1000, &|_, index| {
            let build_event =
                |id| json!({ "type": "view", "item": "product-1", "user": id % 100, "id": id });
            Ok(build_event_batch(build_rows(index, build_event).into_iter()))
        }),
    ];
    requests.into_iter().try_for_each(print_case)
}

/// Prints the bytes per entity, without the retry records that expire within a minute.
fn print_case((label, request_count, entities_per_request, build_request): Case) -> Result<()> {
    let store = StoreServer::start(StoreOptions::default())?;
    let server = LocalServer::start(&store)?;
    let read_steady_memory = || {
        let delete_records_script = "for _, key in ipairs(redis.call('KEYS', '*:done/*')) do
            if redis.call('TTL', key) <= 60 then redis.call('DEL', key) end end";
        store.query_all_nodes::<()>(cmd("EVAL").arg((delete_records_script, 0)))?;
        store.query_all_nodes::<()>(cmd("CLIENT").arg(("KILL", "USER", "default")))?;
        store.query_all_nodes::<()>(cmd("SLOWLOG").arg("RESET"))?;
        // The store shrinks its key tables in the background.
        std::thread::sleep(std::time::Duration::from_millis(500));
        read_used_memory_bytes(&store)
    };
    let send_request = |index| server.send_request(&build_request(&server, index)?).map(drop);
    // A warm-up request loads scripts and allocates statistics, which are fixed overhead.
    send_request(request_count)?;
    let initial_bytes = read_steady_memory()?;
    (0..request_count).try_for_each(send_request)?;
    let added_bytes = read_steady_memory()? - initial_bytes;
    print_row(label, [(added_bytes / (request_count * entities_per_request)).to_string()]);
    Ok(())
}
