//! Rate limits on login attempts.

use redis::cmd;
use shared::types::Time;
use testbed::wait_until;

use crate::support::*;

fn log_in_from(app: &App, client_ip: &str, login: &str, password: &str) -> TestResponse {
    app.backend_client
        .post("/v1/login", json!({ "login": login, "password": password, "client_ip": client_ip }))
}

/// Sets the time of every recorded login failure to `age_ms` ago.
fn backdate_failures(app: &App, age_ms: i64) {
    let timestamp = Time::now().as_micros() - age_ms * 1000;
    for (key, attempts) in app.query_keys::<Vec<String>>("login-failures", "ZRANGE 0 -1") {
        let scored = Vec::from_iter(attempts.iter().map(|attempt| (timestamp, attempt)));
        app.run_store_command(cmd("ZADD").arg(key).arg(scored));
    }
}

#[test]
fn concurrent_failures_stop_at_the_limit() {
    let app = App::start();
    app.register_account("ann");
    let replies = run_in_parallel(20, |_| app.anonymous_client.log_in("ann", "wrong"));
    assert_eq!(count_statuses(&replies), [(401, 5), (429, 15)]);
    let rejection = app.anonymous_client.log_in("ann", PASSWORD);
    rejection.expect_problem(429, "rate_limited");
    assert!((200..=300).contains(&rejection.expect_rate_limited()));
}

#[test]
fn successful_logins_release_their_slots() {
    let app = App::start();
    app.register_account("ann");
    assert_eq!(
        count_statuses(&run_in_parallel(20, |_| app.anonymous_client.log_in("ann", PASSWORD))),
        [(200, 20)]
    );
    assert_eq!(app.count_members("login-"), 0);
}

#[test]
fn successful_login_keeps_failure_count() {
    let app = App::start();
    app.register_account("x");
    app.register_account("own");
    (0..4).for_each(|_| drop(app.anonymous_client.log_in("x", "wrong").expect_status(401)));
    app.anonymous_client.log_in("own", PASSWORD).expect_ok();
    app.anonymous_client.log_in("x", PASSWORD).expect_ok();
    assert_eq!(
        ["X", " x"].map(|login| app.anonymous_client.log_in(login, "wrong").status),
        [401, 429]
    );
}

#[test]
fn rejected_attempts_do_not_extend_lockout() {
    let app = App::builder().with_parameter("LoginFailures", 1).start();
    app.register_account("ann");
    app.anonymous_client.log_in("ann", "wrong").expect_status(401);
    let attempt_login = || app.anonymous_client.log_in("ann", PASSWORD);
    // On a busy machine the 400 ms may pass before the request arrives.
    let rejection = wait_until("a 429 response", || {
        backdate_failures(&app, 300_000 - 400);
        Some(attempt_login()).filter(|reply| reply.status == 429)
    });
    assert_eq!(rejection.expect_rate_limited(), 1, "Retry-After is rounded up");
    wait_until("the lockout to end", || (attempt_login().status == 200).then_some(()));
}

#[test]
fn client_ip_is_normalized_for_limits() {
    let app = App::builder().with_parameter("LoginFailures", 1).start();
    // IPv6 addresses in one /64 share a limit.
    for (first, second, status) in [
        ("::ffff:1.2.3.4", "1.2.3.4", 429),
        ("2001:db8:0:1::1", "2001:DB8:0:1:ffff::2", 429),
        ("203.0.113.9:51234", "203.0.113.9", 429),
        ("[2001:db8:0:4::1]:443", "[2001:db8:0:4::2]", 429),
        ("::ffff:1.2.3.5", "::ffff:1.2.3.6", 401),
        ("2001:db8:0:2::1", "2001:db8:0:3::1", 401),
    ] {
        log_in_from(&app, first, "ann", "wrong").expect_status(401);
        log_in_from(&app, second, "ann", "wrong").expect_status(status);
    }
    log_in_from(&app, "1.2.3.4, 5.6.7.8", "ann", "wrong").expect_invalid_field("client_ip");
}

#[test]
fn anonymous_client_cannot_choose_its_ip() {
    let app = App::builder().with_parameter("LoginFailures", 1).start();
    app.anonymous_client.log_in("ann", "wrong").expect_status(401);
    app.anonymous_client
        .with_header("x-forwarded-for", "192.0.2.1")
        .log_in("ann", "wrong")
        .expect_status(429);
    let body_with_ip = json!({ "login": "ann", "password": "x", "client_ip": "192.0.2.1" });
    app.anonymous_client.post("/v1/login", body_with_ip).expect_problem(403, "forbidden");

    let get_status_from = |source_ip: &str| {
        let body = json!({ "login": "ann", "password": "x" }).to_string();
        let context = json!({ "http": { "method": "POST", "sourceIp": source_ip } });
        let event =
            json!({ "routeKey": "POST /v1/login", "body": body, "requestContext": context });
        app.anonymous_client.post("/_local/invoke/login", event).expect_ok()["statusCode"].clone()
    };
    assert_eq!(["::ffff:127.0.0.1", "192.0.2.1"].map(get_status_from), [429, 401]);
}

#[test]
fn account_limit_applies_across_ips() {
    let app = App::builder().with_parameter("LoginFailuresPerAccount", 7).start();
    app.register_account("ann");
    let replies =
        run_in_parallel(12, |index| log_in_from(&app, &format!("192.0.2.{index}"), "ann", "wrong"));
    assert_eq!(count_statuses(&replies), [(401, 7), (429, 5)]);
    backdate_failures(&app, 3_000_000);
    assert!(
        (500..=600).contains(&app.backend_client.log_in("ann", PASSWORD).expect_rate_limited())
    );

    app.backend_client.delete("/v1/limits/login?key=ANN").expect_status(204);
    log_in_from(&app, "192.0.2.1", "ann", PASSWORD).expect_ok();
}

#[test]
fn ip_limit_applies_across_accounts() {
    let app = App::builder().with_parameter("LoginFailuresPerAddress", 7).start();
    let replies =
        run_in_parallel(12, |index| app.anonymous_client.log_in(&index.to_string(), "wrong"));
    assert_eq!(count_statuses(&replies), [(401, 7), (429, 5)]);
    assert_eq!(app.count_members("login-checks"), 0);
}

#[test]
fn backend_is_exempt_from_ip_limit() {
    let app = App::builder().with_parameter("LoginFailuresPerAddress", 7).start();
    // The backend connects from the same IP address, whose limit these failures exhaust.
    (0..7).for_each(|index| {
        drop(app.anonymous_client.log_in(&index.to_string(), "wrong").expect_status(401))
    });
    assert_eq!(
        count_statuses(&run_in_parallel(8, |_| app.backend_client.log_in("ann", "wrong"))),
        [(401, 8)]
    );
}

#[test]
fn password_change_shares_login_limit() {
    let app = App::builder().with_parameter("LoginFailures", 2).start();
    let ann = app.register_account("ann");
    let body = json!({ "password": "a new password", "current": "wrong" });
    let replies = run_in_parallel(5, |_| ann.put("/v1/users/me/password", body.clone()));
    assert_eq!(count_statuses(&replies), [(401, 2), (429, 3)]);
    app.anonymous_client.log_in("ann", PASSWORD).expect_status(429);
}

#[test]
fn successful_logins_are_rate_limited() {
    let app = App::builder().with_parameter("LoginsPerAddress", 2).start();
    app.register_account("ann");
    assert_eq!(
        [(); 3].map(|()| app.anonymous_client.log_in("ann", PASSWORD).status),
        [200, 200, 429]
    );
    assert_eq!(app.count_members("login-"), 0);
}

/// Exhausts the failure limit of the login `ann` from ten other IP addresses.
fn exhaust_account_limit(app: &App) {
    for index in 0..50 {
        log_in_from(app, &format!("198.51.100.{}", index % 10), "ann", "wrong").expect_status(401);
    }
    log_in_from(app, "198.51.100.99", "ann", PASSWORD).expect_status(429);
}

#[test]
fn known_ip_bypasses_account_lockout() {
    let app = App::start();
    let account = json!({ "login": "ann", "password": PASSWORD, "client_ip": "192.0.2.1" });
    app.backend_client.post("/v1/accounts", account).expect_status(201);
    app.anonymous_client.log_in("ann", PASSWORD).expect_ok();
    exhaust_account_limit(&app);
    app.anonymous_client.log_in("ANN", PASSWORD).expect_ok();
    log_in_from(&app, "192.0.2.1", "ann", PASSWORD).expect_ok();
}

#[test]
fn known_ip_has_separate_account_limit() {
    let app = App::builder().with_parameter("LoginFailuresPerAccount", 2).start();
    app.register_account("ann");
    app.anonymous_client.log_in("ann", PASSWORD).expect_ok();
    (0..2).for_each(|_| drop(log_in_from(&app, "198.51.100.1", "ann", "wrong").expect_status(401)));
    assert_eq!(
        [(); 3].map(|()| app.anonymous_client.log_in("ann", "wrong").status),
        [401, 401, 429]
    );
}

#[test]
fn known_ip_status_is_per_login() {
    let app = App::builder().with_parameter("LoginFailuresPerAccount", 2).start();
    app.register_account("ann");
    app.register_account("own");
    app.anonymous_client.log_in("own", PASSWORD).expect_ok();
    app.anonymous_client.log_in("ann", "wrong").expect_status(401);
    log_in_from(&app, "198.51.100.1", "ann", "wrong").expect_status(401);
    app.anonymous_client.log_in("ann", PASSWORD).expect_status(429);
}
