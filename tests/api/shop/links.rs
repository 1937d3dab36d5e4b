//! Links and share codes.

use testbed::wait_until;

use crate::support::*;

fn create_link(app: &App, body: Value) -> Value {
    app.backend_client.post("/v1/links", body).expect_status(201)
}

fn post_link_action(app: &App, action: &str, link: &Value) -> TestResponse {
    app.backend_client.post(&format!("/v1/links/{action}"), json!({ "token": link["token"] }))
}

#[test]
fn new_link_does_not_revive_expired_link() {
    let app = App::start();
    let old_link = create_link(&app, json!({ "url": "/a", "ttl": 0.05 }));
    wait_until("the link to expire", || {
        (post_link_action(&app, "check", &old_link).status == 410).then_some(())
    });
    let new_link = create_link(&app, json!({ "url": "/a", "data": [1] }));
    post_link_action(&app, "use", &old_link).expect_problem(410, "expired");
    let expected = json!({ "url": "/a", "data": [1], "expires_at": new_link["expires_at"], "uses_left": null });
    assert_eq!(
        [
            post_link_action(&app, "use", &new_link).expect_ok(),
            post_link_action(&app, "use", &new_link).expect_ok()
        ],
        [expected.clone(), expected]
    );
    assert!(!app.dump_values().contains(new_link["token"].as_str().unwrap()));
}

#[test]
fn revoked_or_unknown_link_is_expired() {
    let app = App::start();
    let new_link = create_link(&app, json!({ "url": "/a" }));
    post_link_action(&app, "revoke", &new_link).expect_ok();
    post_link_action(&app, "check", &new_link).expect_problem(410, "expired");
    post_link_action(&app, "check", &json!({ "token": "" })).expect_problem(410, "expired");
}

#[test]
fn link_use_limit_is_enforced_atomically() {
    let app = App::start();
    for uses in [1, 3] {
        let link = create_link(&app, json!({ "url": "/a", "uses": uses }));
        (0..3).for_each(|_| {
            assert_eq!(post_link_action(&app, "check", &link).expect_ok()["uses_left"], uses)
        });
        assert_eq!(
            count_statuses(&run_in_parallel(10, |_| post_link_action(&app, "use", &link))),
            [(200, uses), (410, 10 - uses)]
        );
    }
}

#[test]
fn token_is_inserted_before_url_fragment() {
    let app = App::start();
    for (url, expected_url) in [
        ("/a", "/a?sign=T"),
        ("/a?", "/a?sign=T"),
        ("/a?design=1#b?c", "/a?design=1&sign=T#b?c"),
        ("/#/a?b", "/?sign=T#/a?b"),
    ] {
        let link = create_link(&app, json!({ "url": url }));
        assert_eq!(link["url"], expected_url.replace('T', link["token"].as_str().unwrap()));
    }
    app.backend_client
        .post("/v1/links", json!({ "url": "/a?x&sign=1" }))
        .expect_invalid_field("url");
}

fn create_share_code(client: &Client, body: Value) -> String {
    client.post("/v1/share-codes", body).expect_status(201)["code"].as_str().unwrap().into()
}

fn resolve_share_code(client: &Client, text: &str) -> TestResponse {
    client.post("/v1/share-codes/resolve", json!({ "text": text }))
}

#[test]
fn each_share_code_has_its_own_ttl() {
    let app = App::start();
    let first = create_share_code(&app.sign_in("ann"), json!({ "data": "article" }));
    let (key, _) = app.query_keys::<u64>(":share-code", "TTL").remove(0);
    app.run_store_command(redis::cmd("EXPIRE").arg((key, 600)));
    let second = create_share_code(&app.sign_in("bob"), json!({ "data": "article" }));
    let mut ttl_minutes = Vec::from_iter(
        app.query_keys::<u64>(":share-code", "TTL")
            .into_iter()
            .map(|(_, ttl)| ttl.div_ceil(600) * 10),
    );
    ttl_minutes.sort();
    assert!(first != second && ttl_minutes == [10, 60]);
    assert!(app.query_keys::<String>("", "TYPE").iter().all(|(key, _)| !key.contains(&first)));
}

#[test]
fn share_codes_omit_ambiguous_characters() {
    let app = App::start();
    let codes = String::from_iter(
        (0..30).map(|_| create_share_code(&app.backend_client, json!({ "data": null }))),
    );
    assert!(!codes.contains(|character| "0O1IL2Z5S8BU".contains(character)));
}

#[test]
fn share_code_is_extracted_from_text() {
    let app = App::start();
    let (code, guest) =
        (create_share_code(&app.backend_client, json!({ "data": [1] })), app.create_guest());
    let full_width_code = String::from_iter(
        code.chars().filter_map(|character| char::from_u32(character as u32 + 0xfee0)),
    );
    for text in [
        format!("Look at this, {}! Great\nstuff", code.to_lowercase()),
        format!("复制{code}打开"),
        format!("AAAAAAAAAAAAA or https://shop.example/s/{full_width_code}?x"),
    ] {
        assert_eq!(resolve_share_code(&guest, &text).expect_ok(), json!({ "data": [1] }), "{text}");
    }
    resolve_share_code(&guest, &code[1..]).expect_problem(410, "expired");
}

#[test]
fn only_failed_lookups_are_rate_limited() {
    let app = App::builder().with_parameter("ShareCodeGuesses", 3).start();
    let (code, ann) =
        (create_share_code(&app.backend_client, json!({ "data": 1 })), app.sign_in("ann"));
    (0..5).for_each(|_| drop(resolve_share_code(&ann, &code).expect_ok()));
    assert_eq!(
        count_statuses(&run_in_parallel(8, |_| resolve_share_code(&ann, "AAAAAAAAAAAAA"))),
        [(410, 3), (429, 5)]
    );
    resolve_share_code(&ann, &code).expect_problem(429, "rate_limited");
    // Guests share the limit of their IP address.
    assert_eq!(
        count_statuses(&run_in_parallel(8, |_| resolve_share_code(
            &app.create_guest(),
            "AAAAAAAAAAAAA"
        ))),
        [(410, 3), (429, 5)]
    );
    let (bob, padded) = (app.sign_in("bob"), format!("AAAAAAAAAAAAA {code}"));
    assert_eq!([(); 4].map(|()| resolve_share_code(&bob, &padded).status), [200, 200, 200, 429]);
}

#[test]
fn share_code_accepts_arabic_indic_digits() {
    let app = App::start();
    let mut codes =
        std::iter::repeat_with(|| create_share_code(&app.backend_client, json!({ "data": 7 })));
    let code =
        codes.find(|code| code.contains(|character: char| character.is_ascii_digit())).unwrap();
    let text = translate_digits(&code, '٠');
    assert_eq!(resolve_share_code(&app.backend_client, &text).expect_ok()["data"], 7);
}
