//! Parsing and validation of request bodies, query strings and paths.

use regex_lite::Regex;

use crate::support::*;

/// Returns `[item, view count]` from the item's stats.
fn get_item_views(app: &App, item: &str) -> Value {
    let item = String::from_iter(form_urlencoded::byte_serialize(item.as_bytes()));
    let stats = app.backend_client.get(&format!("/v1/items/stats?item={item}")).expect_ok();
    json!([stats["item"], stats["counts"]["view"]])
}

#[test]
fn any_string_is_a_valid_item() {
    let app = App::start();
    let max_length_item = "ö".repeat(1024);
    let items = [
        "a,b",
        "a b",
        "a+b",
        "100%",
        "{x}",
        "gid://shop/Product/1",
        "größe",
        " a",
        ":",
        "1:2",
        "-inf",
        "<b>\"",
        &max_length_item,
    ];
    for item in items {
        app.backend_client.record_user_view("ann", item);
        assert_eq!(get_item_views(&app, item), json!([item, 1]));
    }
    let newest_first = Value::from_iter(items.into_iter().rev());
    assert_eq!(
        app.backend_client.get_recent_items("/v1/users/ann/views/recent?limit=20"),
        newest_first
    );
    assert_eq!(app.backend_client.get("/v1/items/stats?item=a,b").expect_ok()["counts"]["view"], 1);

    // Window expiry must parse the same items back from their stored slices.
    let hourly_top = app.backend_client.get_top_counts("/v1/views/top?window=hour");
    app.record_events_at(
        minutes_ago(120),
        items.map(|item| json!({ "type": "view", "item": item })),
    );
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top?window=hour"), hourly_top);
}

#[test]
fn integer_item_equals_its_decimal_string() {
    let app = App::start();
    for digits in ["14325", "-7", "1656698374114156635", "123456789012345678901234567890"] {
        app.backend_client
            .send_request("POST", "/v1/views", format!(r#"{{"item": {digits}, "user": 7}}"#))
            .expect_status(204);
        app.backend_client.record_view(digits);
        assert_eq!(get_item_views(&app, digits), json!([digits, 2]));
    }
    assert_eq!(
        app.backend_client.get_top_counts("/v1/users/7/views/top").as_array().unwrap().len(),
        4
    );
}

#[test]
fn invalid_item_is_rejected() {
    let app = App::start();
    for item in [
        json!(""),
        json!("a\nb"),
        json!("\u{0}"),
        json!("x".repeat(2049)),
        json!(1.5),
        json!(null),
        json!(true),
        json!(["a"]),
        json!({}),
    ] {
        app.backend_client.post("/v1/views", json!({ "item": item })).expect_invalid_field("item");
    }
    app.backend_client
        .send_request("POST", "/v1/views", r#"{"item": 1e3}"#)
        .expect_invalid_field("item");
    app.backend_client
        .send_request("POST", "/v1/views", r#"{"item": "\ud800"}"#)
        .expect_problem(400, "invalid");
}

#[test]
fn ids_with_separators_do_not_collide() {
    let app = App::start();
    app.backend_client.record_user_view("a:b", "c");
    app.backend_client.record_user_view("a", "b:c");
    assert_eq!(app.backend_client.get_top_counts("/v1/users/a:b/views/top"), json!([["c", 1]]));
    assert_eq!(app.backend_client.get_top_counts("/v1/users/a/views/top"), json!([["b:c", 1]]));

    app.create_session(json!({ "user": "abc", "data": "private" }));
    let other_user = app.sign_in("session:abc");
    assert_eq!(other_user.get("/v1/session").expect_ok()["data"], json!({}));
    assert_eq!(other_user.get_top_counts("/v1/users/session:abc/views/top"), json!([]));
    other_user.get("/v1/users/abc/views/top").expect_problem(403, "forbidden");
}

#[test]
fn path_parameter_is_decoded_once() {
    let app = App::start();
    app.backend_client.record_user_view("a+b@c|d=~", "tea");
    assert_eq!(
        app.backend_client.get_top_counts("/v1/users/a+b%40c%7Cd=~/views/top"),
        json!([["tea", 1]])
    );
    for name in ["a%20b", "a%2Fb", "%7Bx%7D", "...", "a%2540", "%FF", &"x".repeat(129)] {
        app.backend_client.get(&format!("/v1/users/{name}/views/top")).expect_invalid_field("user");
    }
}

#[test]
fn body_is_json_for_any_content_type() {
    let app = App::start();
    for content_type in ["application/x-www-form-urlencoded", "text/plain", "application/json"] {
        let body = "\u{feff}{\r\n  \"item\": \"größe\"\r\n}\r\n";
        app.backend_client
            .with_header("content-type", content_type)
            .send_request("POST", "/v1/views", body)
            .expect_status(204);
    }
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["größe", 3]]));
}

#[test]
fn unknown_field_is_rejected_by_name() {
    let app = App::start();
    let detail =
        app.backend_client.post("/v1/views", json!({ "itme": "a" })).expect_invalid_field("itme");
    assert!(detail.contains("`itme`"), "{detail}");
    app.backend_client
        .post("/v1/views", json!({ "item": "a", "usr": "b" }))
        .expect_invalid_field("usr");
    app.backend_client
        .post("/v1/views?user=b", json!({ "item": "a" }))
        .expect_invalid_field("user");
    app.backend_client.get("/v1/views/top?limt=3").expect_invalid_field("limt");
    app.backend_client.get("/v1/users/ann/views/top?window=day").expect_invalid_field("window");
    app.backend_client
        .send_request("DELETE", "/v1/users/ann/sessions", r#"{"except": 1}"#)
        .expect_invalid_field("except");
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([]));
}

#[test]
fn invalid_query_reports_allowed_values() {
    let app = App::start();
    for (path, field, expected_token) in [
        ("/v1/views/top?limit=0", "limit", "1000"),
        ("/v1/views/top?limit=1001", "limit", "1000"),
        ("/v1/views/top?limit=ten", "limit", "1000"),
        ("/v1/views/top?limit=1&limit=2", "limit", "`limit`"),
        ("/v1/views/recent?limit=101", "limit", "100"),
        ("/v1/views/top?window=week", "window", "`all`, `day`, `hour`"),
        ("/v1/events/click/top", "type", "`cart_add`"),
        ("/v1/events/login/top", "type", "active-users"),
        ("/v1/items/stats", "item", "required"),
        ("/v1/items/stats?item=%FF", "item", "UTF-8"),
        ("/v1/active-users?within=86401", "within", "86400"),
        ("/v1/active-users?within=NaN", "within", "86400"),
        ("/v1/active-users?by=x", "by", "`login`"),
        ("/v1/active-users?by=x", "by", "`seen`"),
    ] {
        let detail = app.backend_client.get(path).expect_invalid_field(field);
        // The suffix keeps "100" from matching "1000".
        let pattern = format!(r"{}(\D|$)", regex_lite::escape(expected_token));
        assert!(Regex::new(&pattern).unwrap().is_match(&detail), "{path}: {detail}");
    }
}

#[test]
fn malformed_body_reports_cause() {
    let app = App::start();
    let post_body = |body: &[u8]| app.backend_client.send_request("POST", "/v1/views", body);
    let deeply_nested = format!(r#"{{"item": {}"#, "[".repeat(100_000));
    for (body, expected_token) in [
        (&br#"{"item": "a""#[..], "valid JSON"),
        (br#"{"item": "a"} {}"#, "valid JSON"),
        (deeply_nested.as_bytes(), "valid JSON"),
        (br#"["a"]"#, "JSON object"),
        (b"item=a", "JSON object"),
        (b"{\"item\": \"gr\xf6\xdfe\"}", "UTF-8"),
        (b"", "`item`"),
        (br#"{"item": "a", "item": "b"}"#, "`item`"),
    ] {
        let detail = post_body(body).expect_problem(400, "invalid");
        assert!(detail.contains(expected_token), "{detail}");
    }
}

#[test]
fn body_size_is_limited_to_1_mib() {
    let app = App::start();
    let build_padded_body = |length: usize| format!(r#"{{"item":"a"}}{}"#, " ".repeat(length - 12));
    app.backend_client
        .send_request("POST", "/v1/views", build_padded_body(1 << 20))
        .expect_status(204);
    app.backend_client
        .send_request("POST", "/v1/views", build_padded_body((1 << 20) + 1))
        .expect_problem(413, "too_large");
    app.backend_client
        .send_request("POST", "/v1/views", build_padded_body(7 << 20))
        .expect_status(413);
}

#[test]
fn malformed_lambda_event_returns_4xx() {
    let app = App::start();
    let invoke_function = |event| {
        app.anonymous_client.post("/_local/invoke/record-view", event).expect_ok()["statusCode"]
            .clone()
    };
    let build_event = |body| {
        let headers = json!({ "Authorization": format!("Bearer {SERVICE_KEY}") });
        json!({ "routeKey": "POST /v1/views", "headers": headers, "body": body, "isBase64Encoded": true,
            "requestContext": { "http": { "method": "POST" } } })
    };
    assert_eq!(invoke_function(build_event("not base64!")), 400);
    assert_eq!(invoke_function(build_event("eyJpdGVtIjoxfQ==")), 204);
    assert_eq!(invoke_function(json!({})), 404);

    let mut invalid_uri = build_event("eyJpdGVtIjoxfQ==");
    invalid_uri["rawPath"] = "/a b\n".into();
    invalid_uri["headers"]["host"] = "[not a host".into();
    invalid_uri["headers"]["x-forwarded-proto"] = "%".into();
    assert_eq!(invoke_function(invalid_uri.clone()), 204);
    invalid_uri["rawQueryString"] = "a b=<>".into();
    assert_eq!(invoke_function(invalid_uri), 400);
}

#[test]
fn unpaired_surrogate_names_the_field() {
    let app = App::start();
    for (path, body, field, surrogate) in [
        ("threads/t/comments", r#"{"user":"a","text":"see you \ud83d"}"#, "text", "ud83d"),
        ("rooms/r/messages", "{\n\"text\": \"ö \\uD83D and more\"\n}", "text", "ud83d"),
        ("rooms/r/messages", r#"{"text":"\ud83d\ude00\ude01"}"#, "text", "ude01"),
        ("rooms/r/messages", r#"{"text":"\ud83c\ud83d\ude00"}"#, "text", "ud83"),
        ("desks/d/tickets", r#"{"subject":"\ud83d\n"}"#, "subject", "ud83d"),
        ("users/a/searches", r#"{"query":"\udc00"}"#, "query", "udc00"),
        ("events", r#"{"events":[{"type":"view","item":"\ud800"}]}"#, "events[0].item", "ud800"),
        ("caches/c/entries", r#"{"entries":[{"key":{"\ud800":1}}]}"#, "entries[0].key", "ud800"),
    ] {
        let detail = app
            .backend_client
            .send_request("POST", &format!("/v1/{path}"), body)
            .expect_invalid_field(field);
        assert!(
            detail.contains("surrogate") && detail.contains(&format!("\\{surrogate}")),
            "{detail}"
        );
    }
}

#[test]
fn compressed_body_is_rejected() {
    let app = App::start();
    let backend = app.backend_client.with_header("content-encoding", "gzip");
    backend
        .send_request("POST", "/v1/views", b"\x1f\x8b\x08")
        .expect_invalid_field("Content-Encoding");
}

#[test]
fn health_accepts_uptime_monitor_requests() {
    let app = App::start();
    let monitor = app
        .anonymous_client
        .with_header("authorization", "Basic YTpi")
        .with_header("accept", "text/html");
    for query in ["", "?t=1736337600", "?1736337600&%FF"] {
        let path = format!("/v1/health{query}");
        assert_eq!(monitor.get(&path).expect_ok(), json!({ "status": "ok" }));
        assert_eq!(monitor.send_request("HEAD", &path, "").expect_ok(), Value::Null);
    }
}
