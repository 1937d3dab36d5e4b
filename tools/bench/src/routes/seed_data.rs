//! Populates the resources that the route examples share, so that no route is measured on empty
//! data.

use anyhow::Result;
use serde_json::{Value, json};

use crate::local_server::LocalServer;
use crate::traffic::Request;

/// Creates `entity_count` of each entity that has a batch route, and a tenth as many of the others.
pub fn populate_store(server: &LocalServer, entity_count: u32) -> Result<()> {
    let send_request = |route, path_parameter: &str, body| {
        server
            .send_request(&Request::with_body(route, body).with_path_parameter(path_parameter))
            .map(drop)
    };
    let sample_location = || (59.8 + fastrand::f64() / 4.0, 10.5 + fastrand::f64() / 2.0);
    send_request(
        "PUT /v1/leaderboards/{board}",
        "quiz",
        json!({ "mode": "sum", "ties": "shared" }),
    )?;
    send_request("PUT /v1/coupons/{campaign}", "welcome", json!({ "stock": 100_000 }))?;
    send_request("PUT /v1/sites/{site}", "depot", json!({ "lat": 59.9139, "lng": 10.7522 }))?;
    for index in 0..entity_count / 10 {
        let user = &index.to_string();
        send_request("POST /v1/sessions", "", json!({ "user": index }))?;
        send_request(
            "POST /v1/threads/{thread}/comments",
            "teapot",
            json!({ "user": index, "text": "It pours well." }),
        )?;
        send_request(
            "POST /v1/desks/{desk}/tickets",
            "returns",
            json!({ "user": index, "subject": "Where is it?" }),
        )?;
        send_request("POST /v1/users/{user}/coupons", user, json!({ "campaign": "welcome" }))?;
        send_request(
            "POST /v1/users/{user}/check-ins",
            user,
            json!({ "lat": 59.9139, "lng": 10.7522 }),
        )?;
        send_request("POST /v1/users/{user}/cart/items", user, json!({ "item": index }))?;
        server.send_request(
            &Request::new("PUT /v1/users/{user}/reactions/{kind}")
                .with_path_parameter(user)
                .with_path_parameter("like")
                .with_query("item=teapot"),
        )?;
    }
    for start in (0..entity_count).step_by(1000) {
        let build_batch = |build_entry: &dyn Fn(u32) -> Value| {
            Value::from_iter((start..start + 1000).map(build_entry))
        };
        let events = build_batch(&|index| {
            let event_type = if index % 2 == 0 { "view" } else { "purchase" };
            json!({ "type": event_type, "item": index })
        });
        send_request("POST /v1/events", "", json!({ "events": events }))?;
        send_request(
            "POST /v1/queues/{queue}/jobs",
            "media",
            json!({ "jobs": build_batch(&|index| json!({ "payload": index })) }),
        )?;
        let entries =
            build_batch(&|index| json!({ "key": { "key": index }, "value": index, "ttl": null }));
        send_request("POST /v1/caches/{cache}/entries", "prices", json!({ "entries": entries }))?;
        let scores = build_batch(&|index| json!({ "user": index, "score": fastrand::u32(..1000) }));
        send_request("POST /v1/leaderboards/{board}/scores", "quiz", json!({ "scores": scores }))?;
        let drivers = build_batch(
            &|index| json!({ "user": index, "lat": sample_location().0, "lng": sample_location().1 }),
        );
        send_request("POST /v1/fleets/{fleet}/drivers", "oslo", json!({ "drivers": drivers }))?;
    }
    Ok(())
}
