//! Browser clients: the session cookie, CSRF protection, CORS and guest sessions.

use testbed::{Browser, Page, StoreOptions};

use crate::support::*;

const ALLOWED_ORIGIN: &str = "https://shop.example";

fn start_public_app() -> App {
    let app = App::builder()
        .with_parameter("PublicRoutes", "guests,register,otp")
        .with_parameter("OtpCountries", "SE");
    app.with_parameter("AllowedOrigins", format!("http://localhost:5173,{ALLOWED_ORIGIN}")).start()
}

#[test]
fn cookie_authenticates_until_logout() {
    let app = App::start();
    app.register_account("ann");
    let reply = app.anonymous_client.log_in("ann", PASSWORD);
    let attributes = "Path=/; HttpOnly; Secure; SameSite=Lax";
    let token = reply.expect_ok()["token"].as_str().unwrap().to_owned();
    let cookie = format!("kindling_session={token}; Max-Age=2592000; {attributes}");
    assert_eq!(reply.get_header("set-cookie"), Some(&*cookie));
    assert_eq!(app.backend_client.log_in("ann", PASSWORD).get_header("set-cookie"), None);

    let browser = app.anonymous_client.with_cookie_from(&reply);
    browser.record_view("tea");
    assert!(!browser.with_bearer_token("wrong").is_signed_in());
    let expired_cookie = format!("kindling_session=; Max-Age=0; {attributes}");
    assert_eq!(browser.delete("/v1/session").get_header("set-cookie"), Some(&*expired_cookie));
    assert!(!browser.is_signed_in());
}

#[test]
fn service_key_in_cookie_is_rejected() {
    let app = App::start();
    let browser =
        app.anonymous_client.with_header("cookie", &format!("kindling_session={SERVICE_KEY}"));
    browser.get("/v1/active-users").expect_problem(401, "unauthenticated");
}

#[test]
fn cookie_writes_require_allowed_origin() {
    let app = start_public_app();
    let roles = ["agent", "driver", "employee"];
    let token = app.create_session(json!({ "user": "ann", "roles": roles })).token;
    let browser = app.anonymous_client.with_header("cookie", &format!("kindling_session={token}"));
    let mut routes = list_route_samples();
    routes.retain(|route| !matches!(&*route.method, "GET" | "HEAD") && route.callers != "backend");
    assert!(routes.len() > 10);
    for RouteSample { method, path, .. } in routes {
        let send_from_origin = |origin| {
            browser.with_header("origin", origin).send_request(
                &method,
                &format!("{path}?typo=1"),
                "",
            )
        };
        for origin in [
            "https://evil.example",
            "null",
            "http://shop.example",
            "https://shop.example.evil.example",
        ] {
            assert!(
                send_from_origin(origin)
                    .expect_problem(403, "forbidden")
                    .contains("AllowedOrigins"),
                "{path}"
            );
        }
        for origin in [ALLOWED_ORIGIN, &app.server.base_url] {
            let status = if path.contains("rooms") { 403 } else { 400 };
            assert!(
                !send_from_origin(origin)
                    .expect_status(status)
                    .to_string()
                    .contains("AllowedOrigins"),
                "{path}"
            );
        }
    }
}

#[test]
fn bearer_token_skips_origin_check() {
    // Browsers never attach a bearer token automatically, so CSRF does not apply.
    let app = App::start();
    app.sign_in("ann").with_header("origin", "https://other.example").record_view("tea");
}

#[test]
fn cors_allows_only_configured_origins() {
    let (default_app, public_app) = (App::start(), start_public_app());
    let send_preflight = |app: &App, origin| {
        let browser = app
            .anonymous_client
            .with_header("origin", origin)
            .with_header("access-control-request-method", "PATCH");
        browser.send_request("OPTIONS", "/v1/session", "")
    };
    for rejected in [
        send_preflight(&default_app, ALLOWED_ORIGIN),
        send_preflight(&public_app, "https://evil.example"),
    ] {
        assert_eq!(rejected.get_header("access-control-allow-origin"), None);
    }
    let allowed = send_preflight(&public_app, ALLOWED_ORIGIN);
    assert_eq!(allowed.get_header("access-control-allow-origin"), Some(ALLOWED_ORIGIN));
    assert_eq!(allowed.get_header("access-control-allow-credentials"), Some("true"));
    assert!(
        allowed.get_header("access-control-allow-headers").unwrap().contains("idempotency-key")
    );
    let reply =
        public_app.anonymous_client.with_header("origin", ALLOWED_ORIGIN).get("/v1/session");
    assert!(reply.get_header("access-control-expose-headers").unwrap().contains("retry-after"));
}

#[test]
fn guest_session_records_views() {
    let app = start_public_app();
    let reply = app.anonymous_client.post("/v1/guests", json!({}));
    let guest = app.anonymous_client.with_cookie_from(&reply);
    guest.record_view("tea");
    assert_eq!(guest.get_top_counts("/v1/users/me/views/top"), json!([["tea", 1]]));
    // A guest is not counted as an active user.
    assert_eq!(
        [
            app.backend_client.count_active_users(""),
            app.backend_client.count_active_users("by=seen")
        ],
        [0, 0]
    );
}

#[test]
fn guest_session_expires_in_7_days() {
    let app = start_public_app();
    let reply = app.anonymous_client.post("/v1/guests", json!({}));
    let guest = app.anonymous_client.with_cookie_from(&reply);
    let session = guest.get("/v1/session").expect_ok();
    assert_eq!(
        json!([session["guest"], session["user"]]),
        json!([true, reply.expect_status(201)["user"]])
    );
    assert_eq!(hours_until(&session["expires_at"]), 7 * 24);
}

#[test]
fn every_login_method_sets_former_guest() {
    let app = start_public_app();
    let reply = app.anonymous_client.post("/v1/guests", json!({}));
    let (browser, guest) =
        (app.anonymous_client.with_cookie_from(&reply), reply.expect_status(201));
    let account = json!({ "login": "ann", "password": PASSWORD });
    let code = app.request_otp_code(json!({ "phone": PHONE }));
    for grant in [
        browser.post("/v1/accounts", account).expect_status(201),
        browser.log_in("ann", PASSWORD).expect_ok(),
        app.backend_client.with_cookie_from(&reply).log_in("ann", PASSWORD).expect_ok(),
        app.create_client_from_grant(&guest).log_in("ann", PASSWORD).expect_ok(),
        browser.post("/v1/otp/verify", json!({ "phone": PHONE, "code": code })).expect_ok(),
    ] {
        let session = app.create_client_from_grant(&grant).get("/v1/session").expect_ok();
        assert_eq!(
            json!([session["guest"], session["former_guest"]]),
            json!([false, guest["user"]])
        );
    }
    assert_eq!(browser.get("/v1/session").expect_ok()["guest"], true);
}

#[test]
fn login_revokes_replaced_cookie_session() {
    let app = App::builder().with_parameter("SessionsPerUser", 2).start();
    let other_device = app.register_account("ann");
    let old_browser =
        app.anonymous_client.with_cookie_from(&app.anonymous_client.log_in("ann", PASSWORD));
    old_browser.log_in("ann", "wrong").expect_status(401);
    assert!(old_browser.is_signed_in());
    let new_browser = app.anonymous_client.with_cookie_from(&old_browser.log_in("ann", PASSWORD));
    assert_eq!([old_browser.is_signed_in(), other_device.is_signed_in()], [false, true]);
    assert_eq!(new_browser.get("/v1/session").expect_ok().get("former_guest"), None);
}

#[test]
fn guest_creation_keeps_valid_cookie() {
    let app = start_public_app();
    app.register_account("ann");
    for reply in [
        app.anonymous_client.log_in("ann", PASSWORD),
        app.anonymous_client.post("/v1/guests", json!({})),
    ] {
        let browser = app.anonymous_client.with_cookie_from(&reply);
        assert_eq!(browser.post("/v1/guests", json!({})).get_header("set-cookie"), None);
        assert!(browser.is_signed_in());
    }
}

#[test]
fn cookie_uses_configured_domain() {
    let app = App::builder()
        .with_parameter("DomainName", "api.shop.example")
        .with_parameter("CertificateArn", "arn");
    let app = app.with_parameter("CookieDomain", "shop.example").start();
    app.register_account("ann");
    let login = app.anonymous_client.log_in("ann", PASSWORD);
    for reply in [&login, &app.anonymous_client.with_cookie_from(&login).delete("/v1/session")] {
        assert!(reply.get_header("set-cookie").unwrap().ends_with("; Domain=shop.example"));
    }
}

fn build_cookie_client(app: &App, sessions: &[&Client]) -> Client {
    let cookies = sessions.iter().map(|session| format!("kindling_session={}", session.token));
    let client = app.anonymous_client.with_header("host", "api.shop.example");
    client.with_header("cookie", &Vec::from_iter(cookies).join("; "))
}

/// Returns the `Domain` of each cookie that `reply` expires, or "" for a host-only cookie.
fn list_expired_domains(reply: &TestResponse) -> Vec<&str> {
    let headers = reply.list_headers("set-cookie").into_iter();
    let expired = headers.filter(|header| header.starts_with("kindling_session=; Max-Age=0;"));
    expired.map(|header| header.split_once("Domain=").unwrap_or_default().1).collect()
}

#[test]
fn valid_cookie_is_found_among_invalid_ones() {
    let app = App::start();
    let (revoked, valid, malformed) =
        (app.sign_in("bob"), app.sign_in("ann"), app.anonymous_client.with_bearer_token("x"));
    revoked.delete("/v1/session").expect_status(204);
    for sessions in [[&revoked, &malformed, &valid], [&valid, &valid, &revoked]] {
        let browser = build_cookie_client(&app, &sessions);
        assert_eq!(browser.get("/v1/session").expect_ok()["user"], "ann");
        browser.record_view("tea");
    }
}

#[test]
fn cookies_of_different_users_are_rejected() {
    let app = App::start();
    let reply =
        build_cookie_client(&app, &[&app.sign_in("ann"), &app.sign_in("bob")]).get("/v1/session");
    reply.expect_problem(401, "unauthenticated");
    assert_eq!(list_expired_domains(&reply), ["api.shop.example", "", "shop.example"]);
}

#[test]
fn logout_revokes_every_cookie_session() {
    let app = App::start();
    let sessions = [(); 3].map(|()| app.sign_in("ann"));
    let reply = build_cookie_client(&app, &[&sessions[0], &sessions[1]]).delete("/v1/session");
    assert_eq!(list_expired_domains(&reply).len(), 3);
    assert_eq!(sessions.map(|session| session.is_signed_in()), [false, false, true]);
}

#[test]
fn domain_change_leaves_chromium_one_cookie() {
    // Browsers ignore ports in cookies, so apps on one store act as one reconfigured deployment.
    let store = start_dedicated_store(StoreOptions::default());
    let apps = ["", "shop.localhost", "api.shop.localhost"].map(|cookie_domain| {
        let app = App::builder_with_store(&store)
            .with_parameter("KeyPrefix", "shared")
            .with_parameter("CookieDomain", cookie_domain);
        app.with_parameter("DomainName", "api.shop.localhost")
            .with_parameter("CertificateArn", "arn")
            .start()
    });
    apps[0].register_account("ann");
    apps[0].register_account("bob");
    let mut browser = Browser::start();
    let mut page = browser.open_page(&format!("{}/v1/health", apps[0].server.base_url));
    let fetch_text = |page: &mut Page, app: &App, path: &str, options: Value| {
        let origin = app.server.base_url.replace("127.0.0.1", "api.shop.localhost");
        page.send_command("Page.navigate", json!({ "url": format!("{origin}/v1/health") }));
        page.wait_until(&format!("location.origin === '{origin}'"));
        page.evaluate_script(&format!("await (await fetch('{path}', {options})).text()"))
    };
    let count_cookies = |page: &mut Page| {
        page.send_command("Network.getCookies", json!({}))["cookies"].as_array().unwrap().len()
    };
    for (index, user) in [(0, "ann"), (1, "bob"), (0, "ann"), (2, "bob"), (0, "ann"), (1, "bob")] {
        let body = json!({ "login": user, "password": PASSWORD }).to_string();
        fetch_text(&mut page, &apps[index], "/v1/login", json!({ "method": "POST", "body": body }));
        let session = fetch_text(&mut page, &apps[index], "/v1/session", json!({}));
        assert!(session.as_str().unwrap().contains(&format!(r#""user":"{user}""#)), "{session}");
        assert_eq!(count_cookies(&mut page), 1);
    }
    fetch_text(&mut page, &apps[0], "/v1/session", json!({ "method": "DELETE" }));
    assert_eq!(count_cookies(&mut page), 0);
}
