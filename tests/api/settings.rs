//! Reading, replacing, patching and deleting settings resources.

use crate::support::*;

/// Returns each resource's path, settings with no default value, and two independent patches.
fn list_resources() -> [(&'static str, Value, [Value; 2]); 4] {
    [
        (
            "/v1/coupons/c",
            json!({ "stock": 5, "per_user": 2, "valid_for": 60.5, "claimers": "users", "starts_at": "2020-01-01T00:00:00Z", "ends_at": "2999-01-01T00:00:00Z", "data": { "id": 1656698374114156635_u64 } }),
            [json!({ "stock": 20 }), json!({ "ends_at": null })],
        ),
        (
            "/v1/caches/c",
            json!({ "key": ["user"], "origin": "http://127.0.0.1:9/{user}", "ttl": 5, "stale": 1, "lease": 2, "readers": "owner" }),
            [json!({ "ttl": null }), json!({ "readers": "anyone" })],
        ),
        (
            "/v1/leaderboards/b",
            json!({ "order": "asc", "mode": "sum", "ties": "shared", "period": "day", "time_zone": "Europe/Oslo", "readers": "anyone" }),
            [json!({ "readers": "service" }), json!({ "ties": "earliest" })],
        ),
        (
            "/v1/sites/s",
            json!({ "lat": 1.5, "lng": 2.5, "radius_m": 7.5, "time_zone": "Europe/Oslo", "name": "Depot" }),
            [json!({ "radius_m": 20.5 }), json!({ "name": null })],
        ),
    ]
}

#[test]
fn get_response_is_valid_settings_input() {
    let app = App::start();
    for (path, settings, _) in list_resources() {
        app.backend_client.put(path, settings).expect_ok();
        let stored = app.backend_client.get(path).expect_ok();
        assert_eq!(app.backend_client.put(path, stored.clone()).expect_ok(), stored);
        assert_eq!(app.backend_client.patch(path, stored.clone()).expect_ok(), stored);
        assert_eq!(app.backend_client.get(path).expect_ok(), stored);
    }
}

#[test]
fn get_response_is_valid_entity_input() {
    let app = App::start();
    app.register_account("ann");
    app.backend_client.post("/v1/users/ann/cart/items", json!({ "item": "tea" })).expect_ok();
    app.backend_client
        .put("/v1/fleets/f/drivers/ann", json!({ "lat": 0, "lng": 0 }))
        .expect_status(204);
    for (method, path, status) in [
        ("PATCH", "/v1/users/ann/account", 200),
        ("PUT", "/v1/users/ann/cart", 200),
        ("PUT", "/v1/fleets/f/drivers/ann", 204),
    ] {
        app.backend_client
            .send_request(method, path, app.backend_client.get(path).text)
            .expect_status(status);
    }
}

#[test]
fn account_identity_fields_are_read_only() {
    let app = App::start();
    app.register_account("ann");
    app.backend_client
        .patch("/v1/users/ann/account", json!({ "login": "other" }))
        .expect_invalid_field("login");
    app.backend_client
        .patch("/v1/users/ann/account", json!({ "user": "other" }))
        .expect_invalid_field("user");
}

#[test]
fn concurrent_patches_keep_other_fields() {
    let app = App::start();
    for (path, settings, changes) in list_resources() {
        for _ in 0..20 {
            let mut expected = app.backend_client.put(path, settings.clone()).expect_ok();
            run_in_parallel(2, |index| {
                app.backend_client.patch(path, changes[index].clone()).expect_ok()
            });
            for (field, value) in changes.iter().flat_map(|change| change.as_object().unwrap()) {
                expected[field] = value.clone();
            }
            assert_eq!(app.backend_client.get(path).expect_ok(), expected);
        }
    }
}

#[test]
fn invalid_patch_changes_no_settings() {
    let app = App::start();
    for path in ["/v1/coupons/c", "/v1/sites/s"] {
        app.backend_client.patch(path, json!({})).expect_problem(404, "not_found");
    }
    let invalid_fields = [
        ("ends_at", json!("2019-01-01T00:00:00Z")),
        ("key", json!([])),
        ("mode", json!(null)),
        ("site", json!("other")),
    ];
    for ((path, settings, _), (field, value)) in list_resources().into_iter().zip(invalid_fields) {
        let stored = app.backend_client.put(path, settings).expect_ok();
        app.backend_client.patch(path, json!({ field: value })).expect_invalid_field(field);
        app.backend_client.patch(path, json!({ "typo": 1 })).expect_invalid_field("typo");
        assert_eq!(app.backend_client.get(path).expect_ok(), stored);
    }
}

#[test]
fn origin_headers_persist_for_same_host() {
    let app = App::start();
    let origins = [(); 2].map(|()| {
        testbed::HttpServer::start(|request| {
            (200, request.headers().contains_key("x-secret").to_string())
        })
    });
    let [url, other_url] =
        origins.each_ref().map(|origin| format!("http://127.0.0.1:{}", origin.port));
    let with_headers =
        json!({ "origin": format!("{url}/a"), "origin_headers": { "x-secret": "1" } });
    for (index, (method, change, is_sent)) in [
        ("PUT", json!({ "origin": format!("{url}?b") }), true),
        ("PATCH", json!({ "ttl": 1 }), true),
        ("PUT", json!({ "origin": other_url }), false),
        ("PUT", json!({ "origin": url, "origin_headers": {} }), false),
        ("PATCH", json!({ "origin_headers": null }), false),
    ]
    .into_iter()
    .enumerate()
    {
        app.backend_client.put("/v1/caches/c", with_headers.clone()).expect_ok();
        let settings =
            app.backend_client.send_request(method, "/v1/caches/c", change.to_string()).expect_ok();
        assert_eq!(settings.get("origin_headers"), None);
        let entry = app.backend_client.get(&format!("/v1/caches/c/entry?key={index}")).expect_ok();
        assert_eq!(entry["value"], is_sent, "{method} {change}");
    }
}

#[test]
fn claimed_coupons_outlive_their_campaign() {
    let app = App::start();
    let claim_coupon =
        || app.backend_client.post("/v1/users/ann/coupons", json!({ "campaign": "c" }));
    app.backend_client.put("/v1/coupons/c", json!({ "stock": 1, "data": 10 })).expect_ok();
    let id = claim_coupon().expect_status(201)["id"].take();
    app.backend_client.delete("/v1/coupons/c").expect_status(204);

    app.backend_client.get("/v1/coupons/c").expect_status(404);
    claim_coupon().expect_problem(404, "not_found");
    let redeem_path = format!("/v1/users/ann/coupons/{}/redeem", id.as_str().unwrap());
    assert_eq!(
        app.backend_client.post(&redeem_path, json!({ "order": 1 })).expect_ok()["data"],
        10
    );
    assert_eq!(
        app.backend_client.put("/v1/coupons/c", json!({ "stock": 1 })).expect_ok()["claimed"],
        0
    );
    claim_coupon().expect_status(201);
}

#[test]
fn deleting_a_cache_resets_it() {
    let app = App::start();
    app.backend_client.put("/v1/caches/c", json!({ "readers": "anyone" })).expect_ok();
    let entries = [json!(null), json!(600)]
        .map(|ttl| json!({ "key": { "key": ttl.to_string() }, "value": 1, "ttl": ttl }));
    app.backend_client.post("/v1/caches/c/entries", json!({ "entries": entries })).expect_ok();
    app.backend_client.delete("/v1/caches/c").expect_status(204);

    assert_eq!(
        app.backend_client.get("/v1/caches/c").expect_ok(),
        app.backend_client.get("/v1/caches/new").expect_ok()
    );
    for key in ["null", "600"] {
        app.backend_client
            .get(&format!("/v1/caches/c/entry?key={key}"))
            .expect_problem(404, "cache_miss");
    }
}
