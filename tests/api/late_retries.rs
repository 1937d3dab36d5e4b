//! A late retry under an `Idempotency-Key` does not undo a newer change.

use std::collections::BTreeSet;

use crate::support::*;

/// Sends a request with a key, runs `change_again`, and expects the retry to be a replay.
fn assert_retry_is_replayed(
    client: &Client,
    (method, path, body): (&str, &str, Value),
    change_again: impl FnOnce(),
) {
    let send_request =
        || client.with_header("idempotency-key", "k").send_request(method, path, body.to_string());
    let first = send_request();
    assert!(first.status < 300, "{}", first.text);
    change_again();
    let retry = send_request();
    assert_eq!((retry.status, &retry.text), (first.status, &first.text));
    assert_eq!(retry.get_header("idempotent-replayed"), Some("true"));
}

#[test]
fn retry_does_not_enable_a_disabled_account() {
    let (app, path) = (App::start(), "/v1/users/ann/account");
    assert_retry_is_replayed(
        &app.backend_client,
        ("PATCH", path, json!({ "disabled": false })),
        || {
            app.backend_client.patch(path, json!({ "disabled": true })).expect_ok();
        },
    );
    assert_eq!(app.backend_client.get(path).expect_ok()["disabled"], true);
    let other_body =
        app.backend_client.with_header("idempotency-key", "k").patch(path, json!({ "roles": [] }));
    other_body.expect_problem(409, "idempotency_conflict");
}

#[test]
fn retry_does_not_remove_a_returned_driver() {
    let (app, path) = (App::start(), "/v1/fleets/f/drivers/ann");
    assert_retry_is_replayed(&app.backend_client, ("DELETE", path, json!({})), || {
        app.backend_client.put(path, json!({ "lat": 1, "lng": 1 })).expect_status(204);
    });
    app.backend_client.get(path).expect_ok();
}

#[test]
fn retry_does_not_erase_a_new_user() {
    let app = App::start();
    assert_retry_is_replayed(&app.backend_client, ("DELETE", "/v1/users/ann", json!({})), || {
        app.backend_client.post("/v1/users/ann/cart/items", json!({ "item": "tea" })).expect_ok();
    });
    assert_eq!(app.backend_client.get("/v1/users/ann/cart").expect_ok()["units"], 1);
}

#[test]
fn retry_does_not_restore_session_data() {
    let app = App::start();
    let ann = app.sign_in("ann");
    assert_retry_is_replayed(&ann, ("PATCH", "/v1/session", json!({ "data": { "a": 1 } })), || {
        ann.patch("/v1/session", json!({ "data": { "a": 2 } })).expect_ok();
    });
    assert_eq!(ann.get("/v1/session").expect_ok()["data"]["a"], 2);
}

#[test]
fn erasure_frees_the_key_of_a_single_user_batch() {
    let app = App::start();
    let submit_score = |client: &Client, score: u32| {
        let body = json!({ "scores": [{ "user": "ann", "score": score }] });
        client.post("/v1/leaderboards/b/scores", body).expect_ok()
    };
    let keyed_client = app.backend_client.with_header("idempotency-key", "k");
    submit_score(&app.backend_client, 99);
    let before_erasure = submit_score(&keyed_client, 1);
    app.backend_client.delete("/v1/users/ann").expect_status(204);
    assert_ne!(submit_score(&keyed_client, 1), before_erasure);
    assert_eq!(
        app.backend_client.get("/v1/leaderboards/b/users/ann").expect_ok()["entry"]["score"],
        1
    );
}

#[test]
fn no_recorded_response_contains_a_secret() {
    let document = App::start().anonymous_client.get("/openapi.json").expect_ok();
    let schemas = document["components"]["schemas"].as_object().unwrap();
    let secret_fields = ["token", "receipt", "password"];
    let mut secret_references = BTreeSet::new();
    // Three passes follow references through nested types.
    for (name, schema) in [schemas; 3].into_iter().flatten() {
        let has_secret =
            secret_fields.iter().any(|field| schema["properties"].get(field).is_some());
        if has_secret
            || secret_references.iter().any(|reference| schema.to_string().contains(reference))
        {
            secret_references.insert(format!("/schemas/{name}\""));
        }
    }
    assert!(secret_references.len() > 3);
    for operation in document["paths"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|path| path.as_object().unwrap().values())
    {
        let responses = operation["responses"].to_string();
        let returns_secret =
            secret_references.iter().any(|reference| responses.contains(reference));
        let accepts_key = operation["parameters"].to_string().contains("IdempotencyKey");
        assert!(!(returns_secret && accepts_key), "{}", operation["operationId"]);
    }
}
