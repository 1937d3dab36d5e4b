//! Stored keys, checked against their declared schemas.

use std::fs;
use std::time::Instant;

use operations::user_data;
use regex_lite::Regex;
use shared::keys::{Retention, SCHEMAS};
use shared::types::User;
use testbed::WebSocketClient;

use crate::support::*;

/// Keys that expire within a second, and so may or may not exist.
pub const VOLATILE_KEY: &str = "allowance";

/// Keys that exist only during a request or after an eviction, or that only 0.1.0 creates.
pub const TRANSIENT_KEYS: [&str; 9] = [
    "lists-evicted",
    "claim",
    "counted/{event}",
    "pending-writes/{user}",
    "pending-events",
    "desk-work",
    "login-checks",
    "cart-parcel/{guest}",
    "cart-parcels",
];

fn populate_auth_keys(app: &App) {
    app.register_account("dy");
    // Simulates a crash that leaves an index entry without its account. Registration then voids it.
    let account_key =
        format!("account/{}", shared::keys::UserId::from_user(&User::new("dy").unwrap()));
    app.run_store_command(
        redis::cmd("DEL").arg(app.query_keys::<String>(&account_key, "TYPE").remove(0).0),
    );
    app.register_account("dy");
    app.anonymous_client.log_in("dy", PASSWORD).expect_ok();
    app.anonymous_client.log_in("dy", "wrong").expect_status(401);
    app.backend_client
        .post("/v1/limits/a", json!({ "key": "k", "limit": 1, "window": 600 }))
        .expect_ok();
    app.request_otp_code(json!({ "phone": PHONE }));
    app.backend_client
        .post("/v1/otp/verify", json!({ "phone": PHONE, "code": "wrong" }))
        .expect_status(401);
}

fn populate_cache_and_queue_keys(app: &App) {
    let post_successfully =
        |path: &str, body: Value| assert!(app.backend_client.post(path, body).status < 300);
    app.backend_client.put("/v1/caches/c", json!({})).expect_ok();
    let entries = json!([
        { "key": { "key": 1 }, "value": 1, "ttl": 600 },
        { "key": { "key": 2 }, "value": 2, "ttl": null },
    ]);
    post_successfully("/v1/caches/c/entries", json!({ "entries": entries }));
    app.backend_client.get("/v1/caches/c/entry?key=3").expect_status(404);
    post_successfully("/v1/locks/l", json!({ "ttl": 600 }));
    let jobs =
        [1, 2, 3].map(|index| json!({ "payload": index, "dedupe": index, "max_attempts": 1 }));
    post_successfully("/v1/queues/q/jobs", json!({ "jobs": jobs }));
    let claimed = app.backend_client.post("/v1/queues/q/claim", json!({ "max": 2 })).expect_ok();
    post_successfully("/v1/queues/q/nack", json!({ "receipts": [claimed["jobs"][0]["receipt"]] }));
}

fn populate_erasure_keys(app: &App) {
    app.create_guest().log_in("dy", PASSWORD).expect_ok();
    app.sign_in("fay").post("/v1/share-codes", json!({ "data": 1 })).expect_status(201);
    for (readers, user) in [("service", "gone"), ("owner", "fay")] {
        app.backend_client
            .put("/v1/caches/pages", json!({ "key": ["user", "path"], "readers": readers }))
            .expect_ok();
        let entry = format!("/v1/caches/pages/entry?user={user}&path=a");
        app.backend_client.put(&entry, json!({ "value": 1 })).expect_status(204);
    }
    app.backend_client.delete("/v1/users/gone").expect_status(204);
}

/// Creates at least one key of each non-transient schema. The connection keys exist only while the
/// returned socket is open.
pub fn populate_all_keys(app: &App) -> WebSocketClient {
    app.sign_in("ann").with_header("idempotency-key", "k").record_view("tea");
    app.backend_client.record_events([json!({ "type": "logout", "user": "bob", "id": 1 })]);
    let cart_line = json!({ "item": "tea", "details": "x".repeat(4090) });
    app.backend_client
        .with_header("idempotency-key", "k")
        .post("/v1/users/cy/cart/items", cart_line)
        .expect_ok();
    app.backend_client.delete("/v1/items?item=spam&block=true").expect_status(204);
    populate_auth_keys(app);
    populate_erasure_keys(app);
    crate::places::create_location_keys(app);
    crate::shop::create_shop_keys(app);
    populate_cache_and_queue_keys(app);
    let export_user_data = async |store: &_| {
        user_data::export_user_data(store, User::new("ann").unwrap(), None, Instant::now()).await
    };
    app.create_library_runner().run_at(minutes_ago(0), export_user_data);
    crate::chat::create_chat_keys(app)
}

#[test]
fn stored_keys_match_their_schemas() {
    let app = App::builder().with_parameter("OtpCountries", "SE").start();
    let _socket = populate_all_keys(&app);

    let mut unmatched_keys = app.query_keys::<String>("", "TYPE");
    let ttls_ms = app.query_keys::<i64>("", "PTTL");
    let mut expiring_records = Vec::new();
    for schema in SCHEMAS {
        let name = Regex::new(r"\{\w+\}").unwrap().replace_all(schema.name, "[^/{}]+");
        let pattern =
            Regex::new(&format!(r"^{}:v1:\{{[^{{}}]+\}}:{name}$", app.key_prefix)).unwrap();
        let keys = Vec::from_iter(unmatched_keys.extract_if(.., |(key, _)| pattern.is_match(key)));
        if schema.name == VOLATILE_KEY {
            continue;
        }
        assert_eq!(
            keys.is_empty(),
            schema.redis_type == "none" || TRANSIENT_KEYS.contains(&schema.name),
            "{}",
            schema.name
        );
        for (key, key_type) in keys {
            assert_eq!(key_type, schema.redis_type, "{key}");
            let ttl_ms = ttls_ms.iter().find(|(name, _)| *name == key).unwrap().1;
            match schema.retention {
                Retention::Ttl(max_ttl) => {
                    assert!((1..=max_ttl.as_millis() as i64).contains(&ttl_ms), "{key}")
                }
                Retention::Until(_) => assert!(ttl_ms > 0, "{key}"),
                Retention::UntilDeletedOr(_) if ttl_ms > 0 => expiring_records.push(schema.name),
                Retention::Capped(_) | Retention::UntilDeleted | Retention::UntilDeletedOr(_) => {
                    assert_eq!(ttl_ms, -1, "{key}")
                }
            }
        }
    }
    // Of the records that can expire, only those of the one ticket's room have a TTL.
    assert_eq!(expiring_records, ["room", "room-members"]);
    assert_eq!(unmatched_keys, [], "these keys have no schema");
}

#[test]
fn user_lists_expire_90_days_after_view() {
    let app = App::start();
    app.backend_client.record_user_view("ann", "tea");
    let ttl_days =
        app.query_keys::<u64>("user-", "TTL").into_iter().map(|(_, ttl)| ttl.div_ceil(86_400));
    assert_eq!(Vec::from_iter(ttl_days), [90, 90]);
}

/// A change to these key names would make existing data unreachable.
#[test]
fn key_names_are_backward_compatible() {
    let app = App::start();
    app.backend_client.record_user_view("ann", "tea");
    let find_key_name =
        |part| app.query_keys::<String>(part, "TYPE").remove(0).0.replace(&app.key_prefix, "");
    assert_eq!(find_key_name("top/view/all"), ":v1:{b07...}:top/view/all");
    assert_eq!(find_key_name("user-top"), ":v1:{u41..}:user-top/4UU7Re7c5VSibEXQWSxDVQ");
}

#[test]
fn key_reference_is_current() {
    let rows = SCHEMAS.iter().map(|schema| {
        let name = schema.name.replace('{', "<").replace('}', ">");
        format!(
            "| `{name}` | {} | {} | {} |{} |\n",
            schema.tag, schema.redis_type, schema.retention, schema.description
        )
    });
    let header = "| Key | Tag | Type | Lifetime | Holds |\n|---|---|---|---|---|\n";
    let page = fs::read_to_string(get_repository_root().join("docs/keys.md")).unwrap();
    let current =
        format!("{}{header}{}", page.split_once(header).unwrap().0, String::from_iter(rows));
    assert_file_is_current("docs/keys.md", &current);
}
