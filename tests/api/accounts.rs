//! Registration, login and account updates.

use redis::cmd;
use testbed::StoreOptions;

use crate::support::*;

fn start_public_app() -> App {
    App::builder().with_parameter("PublicRoutes", "register").start()
}

fn register_login(client: &Client, login: &str) -> TestResponse {
    client.post("/v1/accounts", json!({ "login": login, "password": PASSWORD }))
}

#[test]
fn registration_creates_session() {
    let app = start_public_app();
    let grant = register_login(&app.anonymous_client, "ann@shop.example").expect_status(201);
    let session = app.create_client_from_grant(&grant).get("/v1/session").expect_ok();
    assert_eq!(json!([session["user"], session["roles"]]), json!([grant["user"], []]));
    assert_eq!(grant["user"].as_str().unwrap().strip_prefix("user-").unwrap().len(), 32);
}

#[test]
fn registered_user_can_log_in() {
    let app = start_public_app();
    let grant = register_login(&app.anonymous_client, "ann@shop.example").expect_status(201);
    let login_grant = app.anonymous_client.log_in("ann@shop.example", PASSWORD).expect_ok();
    assert_eq!(login_grant["user"], grant["user"]);
    assert_ne!(login_grant["token"], grant["token"]);
    assert_eq!(app.backend_client.count_active_users(""), 1);
}

#[test]
fn login_comparison_is_normalized() {
    let app = App::start();
    register_login(&app.backend_client, "Straße Å").expect_status(201);
    for variant in
        [" straße å\n", "Stra\u{200b}ße Å", "STRASSE A\u{30a}", "ｓｔｒａｓｓｅ\u{3000}\u{212b}"]
    {
        app.anonymous_client.log_in(variant, PASSWORD).expect_ok();
        register_login(&app.backend_client, variant).expect_problem(409, "login_taken");
    }
}

#[test]
fn password_comparison_is_exact() {
    let app = App::start();
    register_login(&app.backend_client, "Straße Å").expect_status(201);
    for password in [PASSWORD.to_uppercase(), format!("{PASSWORD} ")] {
        app.anonymous_client
            .log_in("Straße Å", &password)
            .expect_problem(401, "invalid_credentials");
    }
}

#[test]
fn unknown_login_mimics_wrong_password() {
    let app = App::start();
    app.register_account("ann");
    let [wrong_password, unknown_login] =
        ["ann", "bob"].map(|login| app.anonymous_client.log_in(login, "x"));
    wrong_password.expect_problem(401, "invalid_credentials");
    assert_eq!(wrong_password.text, unknown_login.text);
    assert_eq!(app.get_round_trips("login"), [3, 3]);
}

#[test]
fn password_length_is_8_to_256_chars() {
    let app = App::start();
    let create_account = |login: &str, password: String| {
        app.backend_client.post("/v1/accounts", json!({ "login": login, "password": password }))
    };
    create_account("ann", "é".repeat(7)).expect_invalid_field("password");
    create_account("ann", "é".repeat(257)).expect_invalid_field("password");
    create_account("bob", "é".repeat(8)).expect_status(201);
    create_account("ann", "é".repeat(256)).expect_status(201);
    app.anonymous_client.log_in("ann", &format!("{}e", "é".repeat(255))).expect_status(401);
    app.anonymous_client.log_in("ann", &"é".repeat(256)).expect_ok();
}

#[test]
fn blank_login_is_rejected() {
    let app = App::start();
    register_login(&app.backend_client, " \t").expect_invalid_field("login");
}

#[test]
fn password_is_stored_as_argon2id() {
    let app = App::start();
    app.register_account("ann");
    let (_, values) = app.query_keys::<Vec<String>>("account/", "HVALS").remove(0);
    assert!(values.iter().any(|value| value.starts_with("$argon2id$v=19$m=19456,t=2,p=1$")));
}

#[test]
fn privileged_fields_require_backend() {
    let app = start_public_app();
    let build_body =
        |field: &str, value: Value| json!({ "login": "a", "password": PASSWORD, field: value });
    for (field, value) in
        [("user", json!("ann")), ("roles", json!(["agent"])), ("client_ip", json!("::1"))]
    {
        let reply = app.anonymous_client.post("/v1/accounts", build_body(field, value));
        assert!(reply.expect_problem(403, "forbidden").contains(field));
    }
    let reply =
        app.backend_client.post("/v1/accounts", build_body("roles", json!(["driver:oslo"])));
    assert_eq!((reply.status, reply.get_header("set-cookie")), (201, None));
    let session = app
        .create_client_from_grant(&app.anonymous_client.log_in("a", PASSWORD).expect_ok())
        .get("/v1/session")
        .expect_ok();
    assert_eq!(session["roles"], json!(["driver:oslo"]));
}

#[test]
fn concurrent_registration_has_one_winner() {
    let app = App::start();
    let replies = run_in_parallel(12, |_| register_login(&app.backend_client, "ann"));
    assert_eq!(count_statuses(&replies), [(201, 1), (409, 11)]);
    let winner = replies.iter().find(|reply| reply.status == 201).unwrap().expect_status(201);
    assert_eq!(app.anonymous_client.log_in("ann", PASSWORD).expect_ok()["user"], winner["user"]);
    assert_eq!(app.query_keys::<u64>("account/", "HLEN").len(), 1);
}

#[test]
fn second_login_for_user_is_rejected() {
    let app = App::start();
    app.register_account("ann");
    let second_account = json!({ "login": "other", "user": "ann", "password": "another password" });
    app.backend_client.post("/v1/accounts", second_account).expect_problem(409, "user_taken");
    app.anonymous_client.log_in("ann", PASSWORD).expect_ok();
    assert_eq!(app.query_keys::<String>("pointer", "TYPE").len(), 1);
    // The rejected login remains available.
    register_login(&app.backend_client, "other").expect_status(201);
}

#[test]
fn partial_registration_has_no_effect() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    let allow_keys = |pattern| {
        store.query_all_nodes::<()>(cmd("ACL").arg(("SETUSER", "default", "resetkeys", pattern)))
    };
    // The login index entry can be written, but the account cannot.
    allow_keys("~*:pointer").unwrap();
    register_login(&app.backend_client, "ann").expect_problem(503, "store_unavailable");
    allow_keys("allkeys").unwrap();

    app.anonymous_client.log_in("ann", PASSWORD).expect_problem(401, "invalid_credentials");
    let replies = run_in_parallel(4, |_| register_login(&app.backend_client, "ann"));
    assert_eq!(count_statuses(&replies), [(201, 1), (409, 3)]);
    app.anonymous_client.log_in("ann", PASSWORD).expect_ok();
}

fn change_password(session: &Client, current: Value) -> TestResponse {
    let body = json!({ "password": "a new password", "current": current });
    session.put("/v1/users/me/password", body)
}

#[test]
fn password_change_needs_current_password() {
    let app = App::start();
    let (phone, laptop) = (app.register_account("ann"), app.sign_in("ann"));
    change_password(&phone, json!(null)).expect_invalid_field("current");
    change_password(&phone, json!("wrong")).expect_problem(401, "invalid_credentials");
    assert!(laptop.is_signed_in());
}

#[test]
fn password_change_revokes_other_sessions() {
    let app = App::start();
    let (phone, laptop) = (app.register_account("ann"), app.sign_in("ann"));
    change_password(&phone, json!(PASSWORD)).expect_status(204);
    assert_eq!([phone.is_signed_in(), laptop.is_signed_in()], [true, false]);
    app.anonymous_client.log_in("ann", PASSWORD).expect_status(401);
    app.anonymous_client.log_in("ann", "a new password").expect_ok();
}

fn reset_password(app: &App, user: &str) -> TestResponse {
    app.backend_client
        .put(&format!("/v1/users/{user}/password"), json!({ "password": "a new password" }))
}

#[test]
fn password_reset_revokes_all_sessions() {
    let app = App::start();
    let ann = app.register_account("ann");
    reset_password(&app, "ann").expect_status(204);
    assert!(!ann.is_signed_in());
    reset_password(&app, "bob").expect_problem(404, "not_found");
}

#[test]
fn password_reset_clears_lockout() {
    let app = App::builder().with_parameter("LoginFailures", 1).start();
    app.register_account("ann");
    let statuses =
        ["x", PASSWORD].map(|password| app.anonymous_client.log_in("ann", password).status);
    assert_eq!(statuses, [401, 429]);
    reset_password(&app, "ann").expect_status(204);
    app.anonymous_client.log_in("ann", "a new password").expect_ok();
}

#[test]
fn password_reset_revokes_concurrent_logins() {
    let app = App::start();
    app.register_account("ann");
    // The reset can precede every concurrent login, so one grant is created beforehand.
    let mut grants = vec![app.backend_client.log_in("ann", PASSWORD).expect_ok()];
    let grants_by_thread = run_in_parallel(5, |index| {
        if index == 0 {
            reset_password(&app, "ann").expect_status(204);
            return Vec::new();
        }
        let logins = std::iter::repeat_with(|| app.backend_client.log_in("ann", PASSWORD));
        logins.take_while(|reply| reply.status == 200).map(|reply| reply.expect_ok()).collect()
    });
    grants.extend(grants_by_thread.into_iter().flatten());
    assert!(grants.iter().all(|grant| !app.create_client_from_grant(grant).is_signed_in()));
    assert_eq!(
        app.backend_client.get("/v1/users/ann/sessions").expect_ok(),
        json!({ "sessions": [] })
    );
}

#[test]
fn role_update_applies_to_all_sessions() {
    let app = App::start();
    let sessions = [
        app.register_account("ann"),
        app.create_session(json!({ "user": "ann", "roles": ["agent"] })),
    ];
    for roles in [json!(["driver:oslo", "employee"]), json!([])] {
        let account = app
            .backend_client
            .patch("/v1/users/ann/account", json!({ "roles": roles }))
            .expect_ok();
        assert_eq!(account["roles"], roles);
        for session in sessions.iter().chain([&app.sign_in("ann")]) {
            assert_eq!(session.get("/v1/session").expect_ok()["roles"], roles);
        }
    }
}

#[test]
fn disabled_account_cannot_authenticate() {
    let app = App::builder().with_parameter("OtpCountries", "SE").start();
    let ann = app.register_account("ann");
    app.backend_client
        .patch("/v1/users/ann/account", json!({ "disabled": true, "phone": PHONE }))
        .expect_ok();
    assert!(!ann.is_signed_in());
    assert_eq!(app.backend_client.count_active_users(""), 0);
    app.anonymous_client.log_in("ann", PASSWORD).expect_problem(401, "invalid_credentials");
    app.backend_client
        .post("/v1/sessions", json!({ "user": "ann" }))
        .expect_problem(403, "forbidden");
    let code = app.request_otp_code(json!({ "phone": PHONE }));
    app.backend_client
        .post("/v1/otp/verify", json!({ "phone": PHONE, "code": code }))
        .expect_problem(403, "forbidden");

    app.backend_client.patch("/v1/users/ann/account", json!({ "disabled": false })).expect_ok();
    assert!(!ann.is_signed_in());
    app.anonymous_client.log_in("ann", PASSWORD).expect_ok();
}

#[test]
fn disabled_user_cannot_register() {
    let app = App::start();
    app.backend_client.patch("/v1/users/bob/account", json!({ "disabled": true })).expect_ok();
    let account = json!({ "login": "bob", "user": "bob", "password": PASSWORD });
    app.backend_client.post("/v1/accounts", account).expect_problem(409, "user_taken");
    app.backend_client.get("/v1/accounts?login=bob").expect_problem(404, "not_found");
}

fn set_phone(app: &App, user: &str, phone: Value) -> TestResponse {
    let body = json!({ "phone": phone, "region": "SE" });
    app.backend_client.patch(&format!("/v1/users/{user}/account"), body)
}

#[test]
fn phone_is_unique_across_accounts() {
    let app = App::start();
    app.register_account("ann");
    set_phone(&app, "ann", json!("070-123 45 67")).expect_ok();
    set_phone(&app, "ann", json!(PHONE)).expect_ok();
    set_phone(&app, "bob", json!(PHONE)).expect_problem(409, "phone_taken");
    set_phone(&app, "bob", json!("123")).expect_invalid_field("phone");
    app.backend_client.get("/v1/users/bob/account").expect_problem(404, "not_found");
    assert_eq!(
        app.backend_client.get("/v1/users/ann/account").expect_ok(),
        json!({ "user": "ann", "login": "ann", "roles": [], "phone": PHONE, "disabled": false })
    );

    set_phone(&app, "ann", json!("+46701234568")).expect_ok();
    assert_eq!(set_phone(&app, "bob", json!(PHONE)).expect_ok()["phone"], PHONE);
    assert_eq!(set_phone(&app, "ann", json!(null)).expect_ok()["phone"], json!(null));
    assert_eq!(app.query_keys::<String>("pointer", "TYPE").len(), 2);
}

#[test]
fn account_lookup_by_login_or_phone() {
    let app = App::start();
    app.register_account("ann");
    set_phone(&app, "ann", json!(PHONE)).expect_ok();
    for query in ["login=ANN", "phone=%2B46701234567", "phone=0701234567&region=se"] {
        assert_eq!(
            app.backend_client.get(&format!("/v1/accounts?{query}")).expect_ok()["user"],
            "ann"
        );
    }
}

#[test]
fn anonymous_sign_up_is_limited_per_ip() {
    let app = App::builder().with_parameter("PublicRoutes", "register,guests");
    let app =
        app.with_parameter("AccountsPerAddress", 2).with_parameter("GuestsPerAddress", 3).start();
    let spoof_client_ip =
        |index| app.anonymous_client.with_header("x-forwarded-for", &format!("192.0.2.{index}"));
    assert_eq!(
        count_statuses(&run_in_parallel(6, |index| register_login(
            &spoof_client_ip(index),
            &index.to_string()
        ))),
        [(201, 2), (429, 4)]
    );
    assert_eq!(
        count_statuses(
            &run_in_parallel(6, |index| spoof_client_ip(index).post("/v1/guests", json!({})))
        ),
        [(201, 3), (429, 3)]
    );
}

#[test]
fn backend_guests_are_limited_by_client_ip() {
    let app = App::builder().with_parameter("GuestsPerAddress", 3).start();
    let create_guests = |body: Value| {
        count_statuses(&run_in_parallel(5, |_| app.backend_client.post("/v1/guests", body.clone())))
    };
    assert_eq!(create_guests(json!({})), [(201, 5)]);
    assert_eq!(create_guests(json!({ "client_ip": "192.0.2.1" })), [(201, 3), (429, 2)]);
}

#[test]
fn password_matches_in_every_normalization_form() {
    let app = App::start();
    let forms = ["caf\u{e9} cr\u{e8}me", "cafe\u{301} cre\u{300}me", "caf\u{e9} cre\u{300}me"];
    for (login, registered) in ["a", "b", "c"].into_iter().zip(forms) {
        let account = json!({ "login": login, "password": registered });
        app.backend_client.post("/v1/accounts", account).expect_status(201);
        assert_eq!(
            forms.map(|password| app.anonymous_client.log_in(login, password).status),
            [200; 3]
        );
        app.anonymous_client.log_in(login, "cafe creme").expect_status(401);
    }
}

#[test]
fn punycode_domain_matches_unicode_login() {
    let app = App::start();
    for (registered, equivalent) in [
        ("bo@bücher.example", "bo@xn--bcher-kva.example"),
        ("eva@XN--BCHER-KVA.example", "eva@BÜCHER.example"),
        ("li@例え.テスト", "li@xn--r8jz45g.テスト"),
    ] {
        let user =
            register_login(&app.backend_client, registered).expect_status(201)["user"].take();
        assert_eq!(app.anonymous_client.log_in(equivalent, PASSWORD).expect_ok()["user"], user);
        register_login(&app.backend_client, equivalent).expect_problem(409, "login_taken");
    }
    let account = app.backend_client.get("/v1/accounts?login=bo@xn--bcher-kva.example").expect_ok();
    assert_eq!(account["login"], "bo@bücher.example");
}
