//! One check for each use case. No check leaves user-visible or permanent data.

use anyhow::{Result, ensure};
use serde_json::Value::Null;
use serde_json::json;

use super::client::{SmokeClient, ensure_equal, get_string_field};
use super::socket_checks;

type Check = fn(&SmokeClient) -> Result<()>;

pub const CHECKS: [(&str, Check); 13] = [
    ("Analytics", check_analytics),
    ("Sessions", check_sessions),
    ("Accounts", check_accounts),
    ("Codes", check_codes),
    ("RateLimits", check_rate_limits),
    ("Caches", check_caches),
    ("Queues", check_queues),
    ("Shop", check_shop),
    ("Leaderboards", check_leaderboards),
    ("Drivers", check_drivers),
    ("Attendance", check_attendance),
    ("Chat", socket_checks::check_chat),
    ("HelpDesk", socket_checks::check_help_desk),
];

/// Records no view, because it would appear in the public top lists.
fn check_analytics(client: &SmokeClient) -> Result<()> {
    let record_event = |kind| {
        client.send_request(
            "POST events",
            json!({ "events": [{ "type": kind, "user": client.name }] }),
            200,
        )
    };
    record_event("login")?;
    ensure!(
        client.get("active-users")?["count"] != 0,
        "the active-user count is 0 after a login event"
    );
    record_event("logout")?;
    let read_paths = ["views/top", "views/recent", "events/purchase/top", "items/stats?item=*"];
    read_paths.into_iter().try_for_each(|path| client.get(path).map(drop))
}

fn check_sessions(client: &SmokeClient) -> Result<()> {
    let token = client.create_session()?;
    ensure_equal(
        "the session's user",
        &client.send_with_token(&token, "GET session", Null, 200)?["user"],
        &*client.name,
    )?;
    client.send_with_token(&token, "DELETE session", Null, 204)?;
    client.send_with_token(&token, "GET session", Null, 401).map(drop)
}

/// Creates no account, because accounts do not expire.
fn check_accounts(client: &SmokeClient) -> Result<()> {
    client.send_request("GET accounts?login=*", Null, 404)?;
    let error_response = client.send_request(
        "POST login",
        json!({ "login": client.name, "password": client.name }),
        401,
    )?;
    ensure_equal(
        "the error code of an invalid login",
        &error_response["code"],
        "invalid_credentials",
    )
}

fn check_codes(client: &SmokeClient) -> Result<()> {
    // The 555-01xx range is reserved for fictional use.
    let verify_request =
        json!({ "phone": "+12025550143", "purpose": client.name, "code": "000000" });
    client.send_request("POST otp/verify", verify_request, 410)?;
    match &client.phone {
        Some(phone) => {
            client.send_request("POST otp", json!({ "phone": phone, "purpose": client.name }), 202)
        }
        None => client.send_request("POST otp", json!({ "phone": "none" }), 400),
    }
    .map(drop)
}

fn check_rate_limits(client: &SmokeClient) -> Result<()> {
    for allowed in [true, false] {
        let response = client.send_request(
            "POST limits/*",
            json!({ "key": "k", "limit": 1, "window": 60 }),
            200,
        )?;
        ensure_equal("`allowed`", &response["allowed"], allowed)?;
    }
    Ok(())
}

/// Reads no entry, because the top lists would retain its key.
fn check_caches(client: &SmokeClient) -> Result<()> {
    client.send_request("PUT caches/*/entry?key=k", json!({ "value": 1, "ttl": 60 }), 204)?;
    client.send_with_token("invalid-token", "GET caches/*/entry?key=k", Null, 401)?;
    client.delete("caches/*/entry?key=k")?;
    let lock = client.send_request("POST locks/*", json!({}), 201)?;
    client.send_request("POST locks/*", json!({}), 409)?;
    client.send_request("POST locks/*/release", json!({ "token": lock["token"] }), 204).map(drop)
}

fn check_queues(client: &SmokeClient) -> Result<()> {
    client.send_request("POST queues/*/jobs", json!({ "jobs": [{ "payload": 7 }] }), 201)?;
    let job = client.send_request("POST queues/*/claim", json!({}), 200)?["jobs"][0].take();
    ensure_equal("the job's payload", &job["payload"], 7)?;
    client.send_request("POST queues/*/ack", json!({ "receipts": [job["receipt"]] }), 200)?;
    ensure_equal("the count of leased jobs", &client.get("queues/*")?["leased"], 0)
}

fn check_shop(client: &SmokeClient) -> Result<()> {
    client.send_request(
        "PUT users/*/cart",
        json!({ "items": [{ "item": client.name, "quantity": 2 }] }),
        200,
    )?;
    ensure_equal("the cart's units", &client.get("users/*/cart")?["units"], 2)?;
    client.send_request("DELETE users/*/cart", Null, 200)?;
    client.send_request("POST users/*/searches", json!({ "query": "tea" }), 200)?;
    client.send_request("DELETE users/*/searches", Null, 200)?;
    ensure_equal(
        "the counter",
        &client.send_request("POST counters/*", json!({ "key": "k" }), 200)?["value"],
        1,
    )?;
    client.delete("counters/*?key=k")?;
    let comment = client.send_request(
        "POST threads/*/comments",
        json!({ "user": client.name, "text": "Hi" }),
        201,
    )?;
    client.delete(&format!("threads/*/comments/{}", get_string_field(&comment, "id")?))?;
    let link = client.send_request("POST links", json!({ "url": "/", "ttl": 60 }), 201)?;
    client.send_request("POST links/use", json!({ "token": link["token"] }), 200)?;
    let code = client.send_request("POST share-codes", json!({ "data": 7, "ttl": 60 }), 201)?;
    client.send_request("POST share-codes/resolve", json!({ "text": code["code"] }), 200)?;
    client.send_request("POST users/*/coupons/1/hold", json!({ "order": 1 }), 404)?;
    let read_paths = ["users/*/coupons", "reactions/like?item=*", "changes/carts?limit=1"];
    read_paths.into_iter().try_for_each(|path| client.get(path).map(drop))
}

fn check_leaderboards(client: &SmokeClient) -> Result<()> {
    client.send_request(
        "POST leaderboards/*/scores",
        json!({ "scores": [{ "user": client.name, "score": 7 }] }),
        200,
    )?;
    let top = client.get("leaderboards/*/top");
    client.delete("leaderboards/*")?;
    ensure_equal("the top score", &top?["entries"][0]["score"], 7)
}

fn check_drivers(client: &SmokeClient) -> Result<()> {
    client.send_request("PUT fleets/*/drivers/*", json!({ "lat": 0, "lng": 0 }), 204)?;
    let nearest = client.get("fleets/*/nearest?lat=0&lng=0")?;
    client.delete("fleets/*/drivers/*")?;
    ensure_equal("the nearest driver", &nearest["drivers"][0]["user"], &*client.name)
}

/// Checks in from outside the geofence, because a successful check-in would store a shift.
fn check_attendance(client: &SmokeClient) -> Result<()> {
    client.send_request("PUT sites/*", json!({ "lat": 0, "lng": 0, "radius_m": 1 }), 200)?;
    let error_response = client.send_request(
        "POST users/*/check-ins",
        json!({ "lat": 1, "lng": 0, "site": client.name }),
        403,
    );
    let shifts = client.get("sites/*/attendance");
    client.delete("sites/*")?;
    ensure_equal("the error code of the check-in", &error_response?["code"], "out_of_range")?;
    ensure_equal("the site's shifts", &shifts?["shifts"], json!([]))
}
