//! Request log lines, the round trips that they report, and the absence of secrets from all output.

use crate::support::*;

#[test]
fn each_request_logs_one_json_line() {
    let app = App::start();
    app.backend_client.record_view("tea");
    app.anonymous_client.post("/v1/views", json!({})).expect_status(401);
    let select_fields =
        |line: &Value| json!([line["route"], line["caller"], line["status"], line["code"]]);
    let log = app.server.read_log("record-view");
    let expected = json!([
        ["POST /v1/views", "service", 204, null],
        ["POST /v1/views", "nobody", 401, "unauthenticated"],
    ]);
    assert_eq!(Value::from_iter(log.iter().map(select_fields)), expected);
    assert_ne!(log[0]["request_id"], log[1]["request_id"]);
}

#[test]
fn core_round_trips_match_documentation() {
    let app = App::start();
    let (ann, backend) = (app.sign_in("ann"), &app.backend_client);
    let build_batch = |id: Value| [json!({ "type": "view", "item": "a", "user": "ann", "id": id })];
    backend.record_user_view("ann", "a");
    ann.record_view("a");
    backend.with_header("idempotency-key", "k").record_view("a");
    backend.record_events(build_batch(json!(null)));
    backend.record_events(build_batch(json!(1)));
    for path in [
        "views/top?window=day",
        "views/recent",
        "events/view/top",
        "items/stats?item=a",
        "active-users",
        "health",
    ] {
        backend.get(&format!("/v1/{path}")).expect_ok();
    }
    ann.get("/v1/users/me/views/top").expect_ok();
    ann.get("/v1/session").expect_ok();
    ann.delete("/v1/session").expect_status(204);
    backend.delete("/v1/users/ann/sessions").expect_status(204);

    for (function, expected) in [
        ("record-view", json!([1, 2, 2])),
        ("record-events", json!([1, 2])),
        ("top-viewed", json!([1, 2])),
        ("recently-viewed", json!([1])),
        ("top-events", json!([1])),
        ("item-stats", json!([1])),
        ("active-users", json!([1])),
        ("create-session", json!([1])),
        ("session", json!([1])),
        ("logout", json!([2, 2])),
        ("health", json!([if is_cluster_run() { 2 } else { 1 }])),
    ] {
        assert_eq!(json!(app.get_round_trips(function)), expected, "{function}");
    }
}

#[test]
fn auth_round_trips_match_documentation() {
    let app = App::builder().with_parameter("OtpCountries", "SE").start();
    let ann = app.register_account("ann");
    app.anonymous_client.log_in("ann", PASSWORD).expect_ok();
    app.create_guest();
    ann.patch("/v1/session", json!({ "data": {} })).expect_ok();
    app.backend_client.get("/v1/users/ann/sessions").expect_ok();
    app.backend_client
        .put("/v1/users/ann/password", json!({ "password": PASSWORD }))
        .expect_status(204);
    app.backend_client.get("/v1/users/ann/account").expect_ok();
    app.backend_client.patch("/v1/users/ann/account", json!({ "roles": [] })).expect_ok();
    let code = app.request_otp_code(json!({ "phone": PHONE }));
    app.backend_client.post("/v1/otp/verify", json!({ "phone": PHONE, "code": code })).expect_ok();

    let functions = ["register", "login", "create-session", "session", "send-otp", "verify-otp"];
    let expected = json!([[3, 3, 1, 3], [4], [1], [2, 1], [3], [4]]);
    assert_eq!(json!(functions.map(|function| app.get_round_trips(function))), expected);
}

#[test]
fn credentials_or_pii_are_not_leaked() {
    let app = App::builder().with_parameter("OtpCountries", "SE").start();
    let (login, wrong_password) = ("ann@shop.example", "a mistyped password");
    let code = app.request_otp_code(json!({ "phone": PHONE }));
    let dump_with_pending_code = app.dump_values();
    let replies = [
        app.backend_client.post("/v1/accounts", json!({ "login": login, "password": PASSWORD })),
        app.backend_client.post("/v1/accounts", json!({ "login": login, "password": [PASSWORD] })),
        app.backend_client
            .post("/v1/accounts", json!({ "login": login, "password": wrong_password.repeat(20) })),
        app.anonymous_client.log_in(login, wrong_password),
        app.anonymous_client.send_request(
            "POST",
            "/v1/login",
            format!(r#"{{"password": "{PASSWORD}" x"#),
        ),
        app.backend_client
            .post("/v1/otp/verify", json!({ "phone": PHONE, "code": format!("{code}0") })),
    ];
    let logs = load_template_functions()
        .into_iter()
        .flat_map(|function| app.server.read_log(&function.name));
    let mut exposed_text = String::from_iter(logs.map(|mut line| {
        // These fields contain digits that could match the code by chance.
        (line["timestamp"], line["request_id"]) = (Value::Null, Value::Null);
        line.to_string()
    }));
    exposed_text.extend(app.query_keys::<String>("", "TYPE").into_iter().map(|(key, _)| key));
    exposed_text.extend(replies.into_iter().skip(1).map(|reply| reply.text));
    for secret in [PASSWORD, wrong_password, &code, login, &PHONE[1..]] {
        assert!(!exposed_text.contains(secret), "{secret} is in:\n{exposed_text}");
    }
    assert!(!dump_with_pending_code.is_empty() && !dump_with_pending_code.contains(&code));
    let dump = app.dump_values();
    assert!(dump.contains(login) && !dump.contains(PASSWORD));
    assert_eq!(
        app.server.read_output().matches(r#"{"timestamp""#).count(),
        8,
        "expected one log line per request"
    );
}

#[test]
fn tokens_or_keys_are_not_leaked() {
    let app = App::start();
    let ann = app.sign_in("ann");
    ann.with_header("idempotency-key", "my-retry-key").record_view("tea");
    let token = &ann.token;
    let errors = [
        ann.get("/v1/active-users"),
        app.backend_client.get("/v1/session"),
        app.anonymous_client.with_bearer_token(&format!("{token}x")).get("/v1/session"),
        app.backend_client.get(&format!("/v1/views/top?window={token}")),
        app.backend_client.post("/v1/events", json!({ "events": token })),
        app.backend_client.post("/v1/events", json!({ "events": [{ "type": token }] })),
        app.backend_client.post("/v1/sessions", json!({ "user": "ann", "ttl": token })),
    ];
    assert!(errors.iter().all(|reply| reply.status >= 400));
    let malformed_event = json!({ "routeKey": "GET /v1/session", "headers": token });
    app.anonymous_client.post("/_local/invoke/session", malformed_event);

    let output = app.server.read_output();
    // Skips the startup banner, which prints the service key.
    let mut exposed_text = output.split_once("Ctrl-C").unwrap().1.to_owned();
    exposed_text.extend(errors.map(|reply| reply.text));
    exposed_text.extend(app.query_keys::<String>("", "TYPE").into_iter().map(|(key, _)| key));
    exposed_text += &app.dump_values();
    assert!(exposed_text.contains("/identity") && exposed_text.contains("record-view"));
    for secret in [&token[token.len() - 20..], SERVICE_KEY, "my-retry-key"] {
        assert!(!exposed_text.contains(secret), "{secret} is in:\n{exposed_text}");
    }
}
