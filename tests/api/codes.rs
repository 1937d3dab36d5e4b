//! One-time passwords (OTP) sent by SMS.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use redis::cmd;
use testbed::{HttpServer, wait_until};

use crate::support::*;

fn configure_otp_app() -> AppBuilder {
    App::builder().with_parameter("PublicRoutes", "otp").with_parameter("OtpCountries", "se,US")
}

fn send_code(client: &Client, phone: &str) -> TestResponse {
    client.post("/v1/otp", json!({ "phone": phone }))
}

fn verify_code(app: &App, code: &str) -> TestResponse {
    app.anonymous_client.post("/v1/otp/verify", json!({ "phone": PHONE, "code": code }))
}

fn request_login_code(app: &App) -> String {
    app.request_otp_code(json!({ "phone": PHONE }))
}

/// Moves every recorded send `seconds` into the past, to simulate elapsed time for the rate limits.
fn backdate_sends(app: &App, seconds: i64) {
    for (key, members) in app.query_keys::<Vec<String>>("code-sends", "ZRANGE 0 -1") {
        for member in members {
            app.run_store_command(cmd("ZINCRBY").arg(&key).arg(-seconds * 1_000_000).arg(member));
        }
    }
}

#[test]
fn send_delivers_code_by_sms() {
    let app = configure_otp_app().start();
    let response = send_code(&app.anonymous_client, PHONE).expect_status(202);
    assert_eq!(response, json!({ "phone": PHONE, "expires_in": 600, "resend_in": 60 }));
    let [text] = &app.list_sms_messages(PHONE)[..] else { panic!("expected exactly one SMS") };
    assert_eq!(&text[6..], " is your verification code. Do not share it.");
    assert!(app.server.read_output().contains(&format!("{PHONE}: {text}")));
    verify_code(&app, &text[..6]).expect_ok();
}

#[test]
fn phone_login_reuses_the_same_user() {
    let app = configure_otp_app().start();
    let reply = verify_code(&app, &request_login_code(&app));
    let first_grant = reply.expect_ok();
    assert_eq!(json!([first_grant["phone"], first_grant["created"]]), json!([PHONE, true]));
    assert_eq!(hours_until(&first_grant["expires_at"]), 30 * 24);
    assert_eq!(
        app.anonymous_client.with_cookie_from(&reply).get("/v1/session").expect_ok()["user"],
        first_grant["user"]
    );

    backdate_sends(&app, 60);
    let second_grant = verify_code(&app, &request_login_code(&app)).expect_ok();
    assert_eq!(
        json!([second_grant["user"], second_grant["created"]]),
        json!([first_grant["user"], false])
    );
}

#[test]
fn phone_login_finds_existing_account() {
    let app = configure_otp_app().start();
    app.backend_client
        .patch("/v1/users/ann/account", json!({ "phone": PHONE, "roles": ["driver"] }))
        .expect_ok();
    let session = app
        .create_client_from_grant(&verify_code(&app, &request_login_code(&app)).expect_ok())
        .get("/v1/session")
        .expect_ok();
    assert_eq!(json!([session["user"], session["roles"]]), json!(["ann", ["driver"]]));
}

#[test]
fn concurrent_verify_succeeds_once() {
    let app = configure_otp_app().start();
    let code = request_login_code(&app);
    assert_eq!(
        count_statuses(&run_in_parallel(20, |_| verify_code(&app, &code))),
        [(200, 1), (410, 19)]
    );
}

#[test]
fn concurrent_guesses_get_five_attempts() {
    let app = configure_otp_app().start();
    let code = request_login_code(&app);
    assert_eq!(
        count_statuses(&run_in_parallel(20, |_| verify_code(&app, "wrong"))),
        [(401, 5), (410, 15)]
    );
    verify_code(&app, &code).expect_problem(410, "code_expired");
}

#[test]
fn resend_does_not_reset_attempts() {
    let app = configure_otp_app().start();
    // Returns `attempts_left`.
    let submit_wrong_code = |code: &str| {
        let reply = verify_code(&app, code);
        reply.expect_problem(401, "invalid_code");
        reply.expect_status(401)["attempts_left"].clone()
    };
    let old_code = request_login_code(&app);
    assert_eq!(["1", "2", "3"].map(submit_wrong_code), [4, 3, 2]);
    backdate_sends(&app, 60);
    let new_code = request_login_code(&app);
    assert_eq!(
        [if old_code == new_code { "4" } else { &old_code }, "5"].map(submit_wrong_code),
        [1, 0]
    );
    verify_code(&app, &new_code).expect_problem(410, "code_expired");

    backdate_sends(&app, 60);
    assert!(
        send_code(&app.anonymous_client, PHONE).expect_rate_limited() > 500,
        "no code is sent while no verification attempts remain"
    );
}

#[test]
fn code_rejects_other_phone_or_purpose() {
    let app = configure_otp_app().start();
    let verify_scoped_code = |phone: &str, purpose: &str, code: &str| {
        app.anonymous_client
            .post("/v1/otp/verify", json!({ "phone": phone, "purpose": purpose, "code": code }))
    };
    let login_code = request_login_code(&app);
    verify_scoped_code(PHONE, "payment", &login_code).expect_problem(410, "code_expired");
    verify_scoped_code("+46701234568", "login", &login_code).expect_problem(410, "code_expired");

    backdate_sends(&app, 60);
    let reply = verify_scoped_code(
        PHONE,
        "payment",
        &app.request_otp_code(json!({ "phone": PHONE, "purpose": "payment" })),
    );
    // Only the purpose "login" creates a session.
    assert_eq!(
        (reply.expect_ok(), reply.get_header("set-cookie")),
        (json!({ "phone": PHONE }), None)
    );
    verify_scoped_code(PHONE, "login", &format!("{} {}", &login_code[..3], &login_code[3..]))
        .expect_ok();
}

#[test]
fn leading_zeros_in_code_are_significant() {
    let app = configure_otp_app().start();
    let phones = (0..900).map(|index| format!("+46701234{index:03}"));
    let mut codes = phones.map(|phone| (app.request_otp_code(json!({ "phone": phone })), phone));
    let (code, phone) = codes.find(|(code, _)| code.starts_with('0')).unwrap();
    let submit_code = |code: Value| {
        app.anonymous_client.post("/v1/otp/verify", json!({ "phone": phone, "code": code }))
    };
    submit_code(json!(code[1..])).expect_problem(401, "invalid_code");
    submit_code(json!(code.parse::<u32>().unwrap())).expect_problem(401, "invalid_code");
    submit_code(json!(code)).expect_ok();
}

#[test]
fn code_expires_after_otp_ttl() {
    let app = configure_otp_app().with_parameter("OtpTtl", 1).start();
    let code = request_login_code(&app);
    wait_until("the code to expire", || {
        app.query_keys::<i64>(":code/", "PTTL").is_empty().then_some(())
    });
    verify_code(&app, &code).expect_problem(410, "code_expired");
}

#[test]
fn phone_formats_normalize_to_e164() {
    let app = configure_otp_app().start();
    for (phone, region) in [
        ("+46 70 123 45 67", None),
        ("0046701234567", None),
        ("0046701234567", Some("SE")),
        ("070-123 45 67", Some("se")),
        ("+460701234567", None),
        ("011 46 70 123 45 67", Some("US")),
        ("0046701234567", Some("US")),
        ("tel:+46-70-123-45-67", None),
        ("＋４６７０１２３４５６７", None),
    ] {
        let code = app.request_otp_code(json!({ "phone": phone, "region": region }));
        let body = json!({ "phone": phone, "region": region, "code": code });
        assert_eq!(
            app.anonymous_client.post("/v1/otp/verify", body).expect_ok()["phone"],
            PHONE,
            "{phone}"
        );
        backdate_sends(&app, 600);
    }
}

#[test]
fn invalid_phone_or_region_is_rejected() {
    let app = configure_otp_app().start();
    for phone in ["070-123 45 67", "+4670", "+999123456789", "call me", "+"] {
        send_code(&app.anonymous_client, phone).expect_invalid_field("phone");
        app.anonymous_client
            .post("/v1/otp/verify", json!({ "phone": phone, "code": "1" }))
            .expect_invalid_field("phone");
    }
    for region in ["Sweden", "UK", ""] {
        app.anonymous_client
            .post("/v1/otp", json!({ "phone": "0701234567", "region": region }))
            .expect_invalid_field("region");
    }
}

#[test]
fn send_requires_allowed_destination() {
    let (default_app, app) = (App::start(), configure_otp_app().start());
    send_code(&app.anonymous_client, "+1 201 555 0123").expect_status(202);
    for (client, phone, expected_tokens) in [
        (&default_app.backend_client, PHONE, &["OtpCountries", "SE"][..]),
        (&app.anonymous_client, "+1 876 210 1234", &["OtpCountries", "JM"]),
        (&app.anonymous_client, "+1 900 234 5678", &["premium"]),
    ] {
        let detail = send_code(client, phone).expect_problem(403, "forbidden");
        assert!(expected_tokens.iter().all(|token| detail.contains(token)), "{detail}");
    }
    assert_eq!([default_app.list_sms_messages("").len(), app.list_sms_messages("").len()], [0, 1]);
}

#[test]
fn sends_are_rate_limited_per_phone() {
    // The limits are 1 per minute, 5 per 10 minutes and 10 per day.
    let app = configure_otp_app().start();
    assert_eq!(
        count_statuses(&run_in_parallel(10, |_| send_code(&app.anonymous_client, PHONE))),
        [(202, 1), (429, 9)]
    );
    let other_purpose = json!({ "phone": PHONE, "purpose": "other" });
    assert!(
        (1..=60).contains(&app.backend_client.post("/v1/otp", other_purpose).expect_rate_limited())
    );
    let resend_after = |seconds| {
        backdate_sends(&app, seconds);
        send_code(&app.anonymous_client, PHONE).expect_status(202)["resend_in"].as_u64().unwrap()
    };
    assert_eq!([60; 3].map(resend_after), [60; 3]);
    assert!((300..=360).contains(&resend_after(60)));
    backdate_sends(&app, 60);
    send_code(&app.anonymous_client, PHONE).expect_problem(429, "rate_limited");
    assert_eq!([600; 4].map(resend_after), [60; 4]);
    assert!(resend_after(600) > 80_000);
    backdate_sends(&app, 600);
    send_code(&app.anonymous_client, PHONE).expect_problem(429, "rate_limited");
    assert_eq!(app.list_sms_messages(PHONE).len(), 10);
}

#[test]
fn rejected_send_uses_no_ip_or_daily_quota() {
    let app = configure_otp_app()
        .with_parameter("OtpPerAddress", 3)
        .with_parameter("OtpPerDay", 5)
        .start();
    let send_burst = |client: &Client, first_suffix: usize| {
        count_statuses(&run_in_parallel(8, |index| {
            send_code(client, &format!("+467012340{}", first_suffix + index))
        }))
    };
    assert_eq!(
        [(); 4].map(|()| send_code(&app.anonymous_client, PHONE).status),
        [202, 429, 429, 429]
    );
    assert_eq!(send_burst(&app.anonymous_client, 10), [(202, 2), (429, 6)]);
    assert_eq!(send_burst(&app.backend_client, 20), [(202, 2), (429, 6)]);
    assert_eq!((app.list_sms_messages("").len(), app.count_members("code-sends")), (5, 5));
    let log = app.server.read_log("send-otp");
    assert!(
        log.iter()
            .filter_map(|line| line["cause"].as_str())
            .any(|cause| cause.contains("OtpPerDay"))
    );
}

#[test]
fn verify_is_rate_limited_per_ip() {
    let app = configure_otp_app().with_parameter("OtpChecksPerAddress", 2).start();
    send_code(&app.anonymous_client, PHONE).expect_status(202);
    assert_eq!([(); 3].map(|()| verify_code(&app, "wrong").status), [401, 401, 429]);
}

#[test]
fn idempotent_retry_sends_one_sms() {
    let app = configure_otp_app().start();
    let idempotent_client = app.anonymous_client.with_header("idempotency-key", "k");
    run_in_parallel(8, |_| send_code(&idempotent_client, PHONE));
    backdate_sends(&app, 60);
    let retry = send_code(&idempotent_client, PHONE);
    assert_eq!((retry.status, retry.get_header("idempotent-replayed")), (202, Some("true")));
    let [text] = &app.list_sms_messages(PHONE)[..] else { panic!("expected exactly one SMS") };
    verify_code(&app, &text[..6]).expect_ok();
}

#[test]
fn sns_failure_rolls_back_the_send() {
    let call_count = Arc::new(AtomicUsize::new(0));
    let (form_sender, form_receiver) = std::sync::mpsc::channel();
    let server_call_count = call_count.clone();
    let sns = HttpServer::start(move |request| match server_call_count.fetch_add(1, SeqCst) {
        0 | 2 => {
            (500, "<ErrorResponse><Error><Code>InternalError</Code></Error></ErrorResponse>".into())
        }
        _ => {
            let form = form_urlencoded::parse(request.body().as_bytes());
            form_sender.send(Value::from_iter(form.into_owned())).unwrap();
            (200, "<PublishResponse><PublishResult/></PublishResponse>".into())
        }
    });
    let mut app = configure_otp_app().with_parameter("OtpPerDay", 2);
    app.command.args(["--sns-port", &sns.port.to_string()]);
    let app = app.start();

    let idempotent_client = app.anonymous_client.with_header("idempotency-key", "k");
    send_code(&idempotent_client, PHONE).expect_problem(502, "send_failed");
    // The failed send consumed no rate limit, so an immediate retry succeeds.
    send_code(&idempotent_client, PHONE).expect_status(202);
    let form = form_receiver.recv().unwrap();
    assert_eq!(json!([form["Action"], form["PhoneNumber"]]), json!(["Publish", PHONE]));
    assert_eq!(form["MessageAttributes.entry.1.Value.StringValue"], "Transactional");

    // A failed resend leaves the previous code valid.
    backdate_sends(&app, 60);
    send_code(&app.anonymous_client, PHONE).expect_problem(502, "send_failed");
    verify_code(&app, &form["Message"].as_str().unwrap()[..6]).expect_ok();
    assert_eq!(call_count.load(SeqCst), 3, "a failed SNS call must not be retried");
    let cause = app.server.read_log("send-otp")[0]["cause"].to_string();
    assert!(["SNS", "500", "InternalError"].iter().all(|token| cause.contains(token)), "{cause}");
}

#[test]
fn code_hash_depends_on_otp_secret() {
    let store = start_dedicated_store(Default::default());
    // `kindling up` derives the OTP secret from the service key.
    let start_with_service_key = |key| {
        let mut app = App::builder_with_store(&store)
            .with_parameter("KeyPrefix", "one")
            .with_parameter("OtpCountries", "SE");
        app.command.args(["--service-key", key]);
        app.start()
    };
    let (sending_app, other_app) =
        (start_with_service_key(SERVICE_KEY), start_with_service_key("other"));
    let body = json!({ "phone": PHONE, "code": request_login_code(&sending_app) });
    other_app
        .anonymous_client
        .with_bearer_token("other")
        .post("/v1/otp/verify", body.clone())
        .expect_problem(401, "invalid_code");
    sending_app.backend_client.post("/v1/otp/verify", body).expect_ok();
}

#[test]
fn ambiguous_send_counts_toward_phone_limit() {
    // Without a valid response from SNS, the SMS may have been delivered.
    let sns = HttpServer::start(|_| (0, String::new()));
    let mut app = configure_otp_app();
    app.command.args(["--sns-port", &sns.port.to_string()]);
    let app = app.start();
    assert_eq!(
        [(); 6].map(|()| send_code(&app.anonymous_client, PHONE).status),
        [502, 502, 502, 502, 502, 429]
    );
}

#[test]
fn rejected_send_idempotency_keys_are_capped() {
    let app = configure_otp_app().with_parameter("OtpPerAddress", 3).start();
    (0..10).for_each(|index| {
        drop(send_code(
            &app.anonymous_client.with_header("idempotency-key", &index.to_string()),
            PHONE,
        ))
    });
    const CLAIM_ENTRY_BYTES: usize = 33;
    let claim_logs = app.query_keys::<Vec<Vec<u8>>>("{b*retry-log", "HVALS");
    let claim_bytes: usize = claim_logs.iter().flat_map(|(_, blocks)| blocks).map(Vec::len).sum();
    assert_eq!(claim_bytes, 3 * CLAIM_ENTRY_BYTES);
}

#[test]
fn full_store_rejects_verification() {
    let store = start_dedicated_store(Default::default());
    let app = App::builder_with_store(&store).with_parameter("OtpCountries", "SE").start();
    let code = app.request_otp_code(json!({ "phone": PHONE, "purpose": "pay" }));
    store.query_all_nodes::<()>(cmd("CONFIG").arg(("SET", "maxmemory", 1))).unwrap();
    let body = json!({ "phone": PHONE, "purpose": "pay", "code": code });
    app.backend_client.post("/v1/otp/verify", body).expect_problem(503, "store_unavailable");
}

#[test]
fn phone_removal_revokes_its_sessions() {
    let app = configure_otp_app().start();
    let password_session = app.register_account("ann");
    let set_phone = |phone: Value| {
        app.backend_client.patch("/v1/users/ann/account", json!({ "phone": phone })).expect_ok()
    };
    for replacement in [json!(null), json!("+46701234568")] {
        set_phone(json!(PHONE));
        backdate_sends(&app, 60);
        let phone_session =
            app.create_client_from_grant(&verify_code(&app, &request_login_code(&app)).expect_ok());
        set_phone(json!(PHONE));
        assert!(phone_session.is_signed_in());
        set_phone(replacement);
        assert_eq!([phone_session.is_signed_in(), password_session.is_signed_in()], [false, true]);
    }
}

#[test]
fn non_ascii_digits_are_accepted() {
    let app = App::builder().with_parameter("OtpCountries", "SE").start();
    // Arabic-Indic, Persian, Devanagari, Thai, full-width, and two adjacent runs of Tai Tham.
    for (index, zero) in ['٠', '۰', '०', '๐', '０', '᪀', '᪐', '𝟘'].into_iter().enumerate()
    {
        let phone = translate_digits(&format!("0046 70 123 45 6{index}"), zero);
        let code = app.request_otp_code(json!({ "phone": phone }));
        let code = translate_digits(&format!("\u{200f}{}–{}", &code[..3], &code[3..]), zero);
        let verified =
            app.backend_client.post("/v1/otp/verify", json!({ "phone": phone, "code": code }));
        assert_eq!(verified.expect_ok()["phone"], format!("+4670123456{index}"));
    }
}

#[test]
fn known_ip_has_separate_phone_limits() {
    let app = App::builder()
        .with_parameter("OtpCountries", "SE")
        .with_parameter("OtpResendAfter", 1)
        .with_parameter("OtpPerPhone", 2)
        .start();
    let build_body = |client_ip: &str| json!({ "phone": PHONE, "client_ip": client_ip });
    let verify_from_ip = |client_ip: &str, code: &str| {
        let body = json!({ "phone": PHONE, "client_ip": client_ip, "code": code });
        app.backend_client.post("/v1/otp/verify", body).status
    };
    let (known_ip, other_ip) = ("192.0.2.1", "198.51.100.1");
    assert_eq!(verify_from_ip(known_ip, &app.request_otp_code(build_body(known_ip))), 200);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    app.request_otp_code(build_body(other_ip));
    assert_eq!([(); 6].map(|()| verify_from_ip(other_ip, "wrong")), [401, 401, 401, 401, 401, 410]);
    app.backend_client.post("/v1/otp", build_body("198.51.100.2")).expect_status(429);

    let code = app.request_otp_code(build_body(known_ip));
    assert_eq!([verify_from_ip(other_ip, &code), verify_from_ip(known_ip, &code)], [410, 200]);
}
