//! Creating, updating and revoking sessions.

use testbed::wait_until;

use crate::support::*;

#[test]
fn session_fields_round_trip_exactly() {
    let app = App::start();
    let payload = EXACT_JSON;
    let body =
        format!(r#"{{"user":"ann","roles":["driver:oslo"],"claims":{payload},"data":{payload}}}"#);
    let grant = app.backend_client.send_request("POST", "/v1/sessions", body).expect_status(201);
    assert_eq!(grant["user"], "ann");

    let reply =
        app.anonymous_client.with_bearer_token(grant["token"].as_str().unwrap()).get("/v1/session");
    let session = reply.expect_ok();
    assert_eq!(reply.text.matches(payload).count(), 2, "{}", reply.text);
    assert_eq!(
        json!([session["user"], session["guest"], session["roles"]]),
        json!(["ann", false, ["driver:oslo"]])
    );
    assert!(session["expires_at"].as_str() >= grant["expires_at"].as_str());
    assert_eq!(reply.get_header("cache-control"), Some("no-store"));
}

#[test]
fn session_data_accepts_any_json() {
    let app = App::start();
    assert_eq!(app.sign_in("ann").get("/v1/session").expect_ok()["data"], json!({}));
    for data in [json!(null), json!([]), json!("text"), json!(false)] {
        let session = app.create_session(json!({ "user": "ann", "data": data }));
        assert_eq!(session.get("/v1/session").expect_ok()["data"], data);
    }
}

#[test]
fn logout_deletes_only_current_session() {
    let app = App::start();
    let sessions = [(); 3].map(|()| app.sign_in("ann"));
    for session in &sessions {
        session.get("/v1/session").expect_ok();
        session.delete("/v1/session").expect_status(204);
        session.get("/v1/session").expect_problem(401, "unauthenticated");
    }
    assert_eq!(app.query_keys::<u64>("sessions/", "HLEN"), []);
}

#[test]
fn global_logout_keeps_other_users() {
    let app = App::start();
    let (phone, laptop, bob) = (app.sign_in("ann"), app.sign_in("ann"), app.sign_in("bob"));
    phone.delete("/v1/users/me/sessions").expect_status(204);
    assert_eq!(
        [phone, laptop, bob].map(|session| session.get("/v1/session").status),
        [401, 401, 200]
    );
}

#[test]
fn session_limit_evicts_oldest_session() {
    let app = App::start();
    let sessions = [(); 21].map(|()| app.sign_in("ann"));
    let statuses = sessions.map(|session| session.get("/v1/session").status);
    assert_eq!((statuses[0], &statuses[1..]), (401, &[200; 20][..]));
}

#[test]
fn session_expires_after_idle_timeout() {
    let app = App::start();
    let long_lived = app.sign_in("ann");
    let idle = app.create_session(json!({ "user": "ann", "idle": 0.05 }));
    std::thread::sleep(std::time::Duration::from_millis(60));
    idle.get("/v1/session").expect_problem(401, "unauthenticated");
    long_lived.get("/v1/session").expect_ok();
}

#[test]
fn active_session_expires_at_its_ttl() {
    let app = App::start();
    let long_lived = app.sign_in("ann");
    let active = app.create_session(json!({ "user": "ann", "ttl": 0.3 }));
    wait_until("the active session to expire", || {
        (active.get("/v1/session").status == 401).then_some(())
    });
    long_lived.get("/v1/session").expect_ok();
}

#[test]
fn each_request_extends_session_expiry() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let get_expiry =
        || ann.get("/v1/session").expect_ok()["expires_at"].as_str().unwrap().to_owned();
    let first_expiry = get_expiry();
    std::thread::sleep(std::time::Duration::from_millis(2));
    assert!(get_expiry() > first_expiry);
}

#[test]
fn invalid_session_fields_are_rejected() {
    let app = App::start();
    let build_nested_array =
        |depth| serde_json::from_str::<Value>(&("[".repeat(depth) + &"]".repeat(depth))).unwrap();
    for (field, value, expected_field) in [
        ("user", json!("me"), "user"),
        ("roles", json!(["agent", "admin"]), "roles[1]"),
        ("roles", json!(["agent:"]), "roles[0]"),
        ("claims", json!("x".repeat(4096)), "claims"),
        ("data", json!("x".repeat(16 * 1024)), "data"),
        ("data", build_nested_array(65), "data"),
        ("ttl", json!(0), "ttl"),
        ("ttl", json!(2_592_001), "ttl"),
        ("idle", json!("60"), "idle"),
    ] {
        let mut body = json!({ "user": "ann" });
        body[field] = value;
        app.backend_client.post("/v1/sessions", body).expect_invalid_field(expected_field);
    }
    app.create_session(
        json!({ "user": "ann", "claims": build_nested_array(64), "data": "[\\\"".repeat(1000) }),
    );
}

#[test]
fn session_token_is_never_replayed() {
    let app = App::start();
    let backend = app.backend_client.with_header("idempotency-key", "k");
    let grants =
        [(); 2].map(|()| backend.post("/v1/sessions", json!({ "user": "ann" })).expect_status(201));
    assert_ne!(grants[0]["token"], grants[1]["token"]);
}

#[test]
fn patch_merges_top_level_data_fields() {
    let app = App::start();
    let ann =
        app.create_session(json!({ "user": "ann", "data": { "a": { "x": 1 }, "b": 2, "c": [] } }));
    let payload = EXACT_JSON;
    let reply = ann.send_request(
        "PATCH",
        "/v1/session",
        format!(r#"{{"data":{{"a":{payload},"b":null}}}}"#),
    );
    let merged = format!(r#""data":{{"a":{payload},"c":[]}}"#);
    for text in [reply.text, ann.get("/v1/session").text] {
        assert!(text.contains(&merged), "{text}");
    }
}

#[test]
fn invalid_session_patch_is_rejected() {
    let app = App::start();
    let ann = app.sign_in("ann");
    let patch_session = |body: Value| ann.patch("/v1/session", body);
    patch_session(json!({ "data": [1] })).expect_invalid_field("data");
    patch_session(json!({ "data": {}, "claims": {} })).expect_invalid_field("claims");
    patch_session(json!({ "data": {}, "roles": ["agent"] })).expect_invalid_field("roles");
    patch_session(json!({ "data": { "d": "x".repeat(9000) } })).expect_ok();
    assert!(
        patch_session(json!({ "data": { "e": "x".repeat(9000) } }))
            .expect_invalid_field("data")
            .contains("16")
    );
}

#[test]
fn concurrent_patches_are_all_applied() {
    let app = App::start();
    let ann = app.sign_in("ann");
    run_in_parallel(20, |index| {
        ann.patch("/v1/session", json!({ "data": { index.to_string(): index } })).expect_ok()
    });
    assert_eq!(ann.get("/v1/session").expect_ok()["data"].as_object().unwrap().len(), 20);
}

#[test]
fn concurrent_patch_cannot_undo_logout() {
    let app = App::start();
    for _ in 0..3 {
        let ann = app.sign_in("ann");
        let patch_session =
            |value| ann.patch("/v1/session", json!({ "data": { "n": value } })).status;
        run_in_parallel(9, |thread_index| match thread_index {
            0 => assert_eq!((patch_session(0), ann.delete("/v1/session").status), (200, 204)),
            _ => assert_eq!((0..).map(patch_session).find(|&status| status != 200), Some(401)),
        });
        assert!(!ann.is_signed_in());
    }
    assert_eq!(app.query_keys::<u64>("sessions/", "HLEN"), []);
}

#[test]
fn session_list_marks_current_session() {
    let app = App::start();
    let create_session = |user_agent| {
        app.create_client_from_grant(
            &app.backend_client
                .with_header("user-agent", user_agent)
                .post("/v1/sessions", json!({ "user": "ann" }))
                .expect_status(201),
        )
    };
    let (phone, _laptop) = (create_session("Phone"), create_session("Laptop"));
    let sessions = phone.get("/v1/users/me/sessions").expect_ok()["sessions"].clone();
    let summarize_session = |session: &Value| json!([session["user_agent"], session["current"]]);
    assert_eq!(
        Value::from_iter(sessions.as_array().unwrap().iter().map(summarize_session)),
        json!([["Laptop", false], ["Phone", true]])
    );
    assert!(sessions[1]["last_seen_at"].as_str() >= sessions[0]["created_at"].as_str());
}

#[test]
fn only_owner_revokes_session_by_id() {
    let app = App::start();
    let [phone, laptop, bob] = ["ann", "ann", "bob"].map(|user| app.sign_in(user));
    let sessions = phone.get("/v1/users/me/sessions").expect_ok()["sessions"].take();
    let id = sessions[0]["id"].as_str().unwrap();
    assert!(!app.anonymous_client.with_bearer_token(id).is_signed_in());
    bob.delete(&format!("/v1/users/me/sessions/{id}")).expect_status(204);
    assert!(laptop.is_signed_in());
    phone.delete(&format!("/v1/users/me/sessions/{id}")).expect_status(204);
    assert_eq!([phone.is_signed_in(), laptop.is_signed_in()], [true, false]);
}

#[test]
fn global_logout_retry_keeps_new_session() {
    let app = App::start();
    let log_out = || {
        app.backend_client
            .with_header("idempotency-key", "k")
            .delete("/v1/users/ann/sessions")
            .expect_status(204)
    };
    log_out();
    let new_session = app.sign_in("ann");
    log_out();
    assert!(new_session.is_signed_in());
}
