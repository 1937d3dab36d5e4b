//! Requests at the documented size limits. Later cases read what earlier ones wrote.

use anyhow::Result;
use serde_json::{Value, json};

use crate::local_server::LocalServer;
use crate::traffic::{Request, TrafficGenerator};

/// The row label, whether the request is a full batch or page, and a function that prepares the
/// request for a sample index.
type Case = (&'static str, bool, fn(&LocalServer, u32) -> Result<Request>);

fn build_request(route: &str, path_parameter: impl ToString, body: Value) -> Result<Request> {
    Ok(Request::with_body(route, body).with_path_parameter(path_parameter))
}

fn build_get_request(route: &str, path_parameter: impl ToString, query: &str) -> Result<Request> {
    Ok(Request::new(route).with_path_parameter(path_parameter).with_query(query))
}

/// Builds the entries with indexes from `index * 1000` to `index * 1000 + 999`.
fn build_batch(index: u32, build_entry: impl Fn(u32) -> Value) -> Value {
    (index * 1000..(index + 1) * 1000).map(build_entry).collect()
}

fn build_json_of_size(size_kib: usize) -> Value {
    json!(vec![json!({ "id": 1234567, "name": "teapot" }); size_kib * 32])
}

fn build_location(index: u32, field: &str) -> Value {
    let [lat, lng] = [59.9, 10.7].map(|origin| origin + fastrand::f64() / 10.0);
    json!({ field: index, "lat": lat, "lng": lng })
}

/// Sends `count` setup requests if `sample_index` is 0.
fn send_setup_requests(
    server: &LocalServer,
    sample_index: u32,
    count: u32,
    build_setup: impl Fn(u32) -> Result<Request>,
) -> Result<()> {
    (0..if sample_index == 0 { count } else { 0 })
        .try_for_each(|index| server.send_request(&build_setup(index)?).map(drop))
}

fn prepare_settlement(server: &LocalServer, route: &str, queue: &str) -> Result<Request> {
    let jobs = build_batch(0, |index| json!({ "payload": index, "max_attempts": 1 }));
    server.send_request(&build_request(
        "POST /v1/queues/{queue}/jobs",
        queue,
        json!({ "jobs": jobs }),
    )?)?;
    let claimed = server.fetch_json(&build_request(
        "POST /v1/queues/{queue}/claim",
        queue,
        json!({ "max": 1000, "lease": 3600 }),
    )?)?;
    let receipts = claimed["jobs"].as_array().into_iter().flatten().map(|job| &job["receipt"]);
    build_request(route, queue, json!({ "receipts": Vec::from_iter(receipts) }))
}

fn build_full_cart_request(user: impl ToString) -> Result<Request> {
    let lines = (0..200)
        .map(|index| json!({ "item": index, "quantity": 1, "details": build_json_of_size(4) }));
    build_request("PUT /v1/users/{user}/cart", user, json!({ "items": Vec::from_iter(lines) }))
}

fn build_full_room_request() -> Result<Request> {
    build_request("POST /v1/rooms", "", json!({ "user": "ann", "members": Vec::from_iter(0..999) }))
}

/// Returns the id of the room that `ann` joined last.
fn get_latest_room(server: &LocalServer) -> Result<String> {
    let rooms =
        server.fetch_json(&build_get_request("GET /v1/users/{user}/rooms", "ann", "limit=1")?)?;
    Ok(rooms["rooms"][0]["room"].as_str().unwrap_or_default().into())
}

pub const CASES: &[Case] = &[
    ("Record 1,000 events", true, |_, _| Ok(TrafficGenerator::new().next_batch(1000, true))),
    ("Top 1,000", true, |server, index| {
        let build_views =
            |index| build_batch(index, |index| json!({ "type": "view", "item": index }));
        send_setup_requests(server, index, 20, |index| {
            build_request("POST /v1/events", "", json!({ "events": build_views(index) }))
        })?;
        build_get_request("GET /v1/views/top", "", "limit=1000&window=hour")
    }),
    ("Create a session with 16 KiB", false, |_, _| {
        build_request(
            "POST /v1/sessions",
            "",
            json!({ "user": "ann", "data": build_json_of_size(16) }),
        )
    }),
    ("Write 256 KiB to a cache", false, |_, _| {
        Ok(build_request(
            "PUT /v1/caches/{cache}/entry",
            "c",
            json!({ "value": build_json_of_size(256) }),
        )?
        .with_query("key=k"))
    }),
    ("Read 256 KiB from a cache", false, |_, _| {
        build_get_request("GET /v1/caches/{cache}/entry", "c", "key=k")
    }),
    ("Write 1,000 cache entries", true, |_, index| {
        let entries = build_batch(
            index,
            |index| json!({ "key": { "key": index }, "value": { "price": index } }),
        );
        build_request("POST /v1/caches/{cache}/entries", "c", json!({ "entries": entries }))
    }),
    ("Add 1,000 jobs with `dedupe`", true, |_, index| {
        let jobs = build_batch(index, |index| json!({ "payload": index, "dedupe": index }));
        build_request("POST /v1/queues/{queue}/jobs", "q", json!({ "jobs": jobs }))
    }),
    ("Claim 1,000 jobs", true, |_, _| {
        build_request("POST /v1/queues/{queue}/claim", "q", json!({ "max": 1000 }))
    }),
    ("Acknowledge 1,000 jobs", true, |server, _| {
        prepare_settlement(server, "POST /v1/queues/{queue}/ack", "ack")
    }),
    ("Give 1,000 jobs back", true, |server, _| {
        prepare_settlement(server, "POST /v1/queues/{queue}/nack", "nack")
    }),
    ("List 1,000 dead jobs", true, |_, _| {
        build_get_request("GET /v1/queues/{queue}/dead", "nack", "limit=1000")
    }),
    ("Redrive 1,000 jobs", true, |server, index| {
        server.send_request(&prepare_settlement(
            server,
            "POST /v1/queues/{queue}/nack",
            &index.to_string(),
        )?)?;
        build_request("POST /v1/queues/{queue}/redrive", index, json!({}))
    }),
    ("Restore a cart of 200 lines of 4 KiB", true, |_, _| build_full_cart_request("ann")),
    ("Add to that cart", false, |_, index| {
        build_request("POST /v1/users/{user}/cart/items", "ann", json!({ "item": index }))
    }),
    ("Merge such a cart", true, |server, index| {
        let guest = server.fetch_json(&Request::new("POST /v1/guests"))?;
        server
            .send_request(&build_full_cart_request(guest["user"].as_str().unwrap_or_default())?)?;
        build_request(
            "POST /v1/users/{user}/cart/merge",
            index,
            json!({ "guest_token": guest["token"] }),
        )
    }),
    ("List 1,000 likes", true, |server, index| {
        let build_like = |index| {
            Request::new("PUT /v1/users/{user}/reactions/{kind}")
                .with_path_parameter("ann")
                .with_path_parameter("like")
                .with_query(format!("item={index}"))
        };
        send_setup_requests(server, index, 2000, |index| Ok(build_like(index)))?;
        Ok(build_get_request("GET /v1/users/{user}/reactions/{kind}", "ann", "limit=1000")?
            .with_path_parameter("like"))
    }),
    ("Count the likes of 1,000 items", true, |_, _| {
        build_get_request(
            "GET /v1/reactions/{kind}",
            "like",
            &Vec::from_iter((0..1000).map(|index| format!("item={index}"))).join("&"),
        )
    }),
    ("List 1,000 comments", true, |server, index| {
        let comment = json!({ "user": "ann", "text": "It pours well. ".repeat(10) });
        send_setup_requests(server, index, 1000, |_| {
            build_request("POST /v1/threads/{thread}/comments", "t", comment.clone())
        })?;
        build_get_request("GET /v1/threads/{thread}/comments", "t", "limit=1000")
    }),
    ("Read 1,000 changes", true, |_, _| {
        build_get_request("GET /v1/changes/{kind}", "comments", "limit=1000")
    }),
    ("List 1,000 coupons", true, |server, index| {
        send_setup_requests(server, index, 1, |_| {
            build_request(
                "PUT /v1/coupons/{campaign}",
                "c",
                json!({ "stock": 1000, "per_user": 1000 }),
            )
        })?;
        send_setup_requests(server, index, 1000, |_| {
            build_request("POST /v1/users/{user}/coupons", "ann", json!({ "campaign": "c" }))
        })?;
        build_get_request("GET /v1/users/{user}/coupons", "ann", "limit=1000")
    }),
    ("Submit 1,000 scores", true, |_, _| {
        let scores = build_batch(
            0,
            |_| json!({ "user": fastrand::u32(..100_000), "score": fastrand::u32(..) }),
        );
        build_request("POST /v1/leaderboards/{board}/scores", "b", json!({ "scores": scores }))
    }),
    ("List 1,000 scores", true, |_, _| {
        build_get_request("GET /v1/leaderboards/{board}/top", "b", "limit=1000")
    }),
    ("Rank 1,000 friends", true, |server, _| {
        let top = server.fetch_json(&build_get_request(
            "GET /v1/leaderboards/{board}/top",
            "b",
            "limit=1000",
        )?)?;
        let users = build_batch(0, |index| top["entries"][index as usize]["user"].clone());
        build_request("POST /v1/leaderboards/{board}/among", "b", json!({ "users": users }))
    }),
    ("Update 1,000 drivers", true, |_, index| {
        build_request(
            "POST /v1/fleets/{fleet}/drivers",
            "f",
            json!({ "drivers": build_batch(index, |index| build_location(index, "user")) }),
        )
    }),
    ("Find 1,000 drivers", true, |_, _| {
        build_get_request("GET /v1/fleets/{fleet}/nearest", "f", "lat=59.95&lng=10.75&limit=1000")
    }),
    ("Find a driver from 500 km away", false, |_, _| {
        build_get_request(
            "GET /v1/fleets/{fleet}/nearest",
            "f",
            "lat=55.5&lng=10.75&radius_m=1000000&limit=1",
        )
    }),
    ("Put 1,000 sites", true, |_, _| {
        build_request(
            "POST /v1/sites",
            "",
            json!({ "sites": build_batch(0, |index| build_location(index, "site")) }),
        )
    }),
    ("List 1,000 sites", true, |_, _| build_get_request("GET /v1/sites", "", "limit=1000")),
    ("Export 1,000 shifts as CSV", true, |server, index| {
        send_setup_requests(server, index, 1, |_| {
            build_request("PUT /v1/sites/{site}", "s", json!({ "lat": 0, "lng": 0 }))
        })?;
        send_setup_requests(server, index, 1000, |index| {
            build_request("POST /v1/users/{user}/check-ins", index, json!({ "lat": 0, "lng": 0 }))
        })?;
        build_get_request("GET /v1/sites/{site}/attendance", "s", "format=csv")
    }),
    ("Make a room of 1,000", true, |_, _| build_full_room_request()),
    ("Read that room", true, |server, _| {
        build_get_request("GET /v1/rooms/{room}", get_latest_room(server)?, "")
    }),
    ("Send 16 KiB to it, with no member connected", false, |server, _| {
        build_request(
            "POST /v1/rooms/{room}/messages",
            get_latest_room(server)?,
            json!({ "user": "ann", "text": "x".repeat(16 << 10) }),
        )
    }),
    ("Read 1,000 messages", true, |server, index| {
        send_setup_requests(server, index, 1, |_| {
            build_request("POST /v1/direct-rooms", "", json!({ "user": "ann", "with": "bob" }))
        })?;
        let room = get_latest_room(server)?;
        send_setup_requests(server, index, 1000, |_| {
            build_request(
                "POST /v1/rooms/{room}/messages",
                &room,
                json!({ "user": "ann", "text": "I am at the door." }),
            )
        })?;
        build_get_request("GET /v1/rooms/{room}/messages", room, "limit=1000")
    }),
    ("Notify, with 500 unread", false, |server, index| {
        let build_notification = |_| {
            build_request("POST /v1/users/{user}/notifications", "ann", json!({ "data": "Sent" }))
        };
        send_setup_requests(server, index, 500, build_notification)
            .and_then(|()| build_notification(0))
    }),
    ("List 500 notifications", true, |_, _| {
        build_get_request("GET /v1/users/{user}/notifications", "ann", "limit=500")
    }),
    ("List 1,000 tickets", true, |server, index| {
        send_setup_requests(server, index, 1000, |index| {
            build_request(
                "POST /v1/desks/{desk}/tickets",
                "d",
                json!({ "user": index, "subject": "Where is it?" }),
            )
        })?;
        build_get_request("GET /v1/desks/{desk}/tickets", "d", "limit=1000")
    }),
];
