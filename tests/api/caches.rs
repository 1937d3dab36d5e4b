//! Caches that the backend fills: entries, fill leases, invalidation and read permissions.

use std::collections::HashSet;
use std::time::Duration;

use redis::cmd;
use testbed::wait_until;

use crate::support::*;

const ENTRY_PATH: &str = "/v1/caches/c/entry?key=k";

/// Reads `ENTRY_PATH` and expects a miss. Returns the fill lease, or null if none was granted.
fn request_lease(app: &App) -> Value {
    let miss = app.backend_client.get(ENTRY_PATH);
    miss.expect_problem(404, "cache_miss");
    miss.expect_status(404)["lease"].clone()
}

#[test]
fn json_value_round_trips_exactly() {
    let app = App::start();
    let max_size_value = format!("\"{}\"", "é".repeat(128 * 1024 - 1));
    for value in [EXACT_JSON, "null", "[]", "\"\"", "0", &max_size_value] {
        for ttl in ["60", "null"] {
            app.backend_client
                .send_request("PUT", ENTRY_PATH, format!(r#"{{"value": {value}, "ttl": {ttl}}}"#))
                .expect_status(204);
            assert!(
                app.backend_client.get(ENTRY_PATH).text
                    == format!(r#"{{"value":{value},"state":"hit"}}"#)
            );
        }
    }
}

#[test]
fn oversized_or_missing_value_is_rejected() {
    let app = App::start();
    app.backend_client
        .put(ENTRY_PATH, json!({ "value": "x".repeat(256 * 1024) }))
        .expect_invalid_field("value");
    app.backend_client.put(ENTRY_PATH, json!({})).expect_invalid_field("value");
}

#[test]
fn config_put_replaces_every_field() {
    let app = App::start();
    let defaults = json!({ "key": ["key"], "origin": null, "ttl": 600, "stale": 0, "lease": 5, "readers": "service" });
    assert_eq!(app.backend_client.get("/v1/caches/c").expect_ok(), defaults);
    let config = json!({ "ttl": null, "stale": 0.5, "origin_headers": { "x-key": "hunter2" } });
    for reply in
        [app.backend_client.put("/v1/caches/c", config), app.backend_client.get("/v1/caches/c")]
    {
        assert_eq!(
            json!([reply.expect_ok()["ttl"], reply.expect_ok()["stale"]]),
            json!([null, 0.5])
        );
        assert!(!reply.text.contains("hunter2"), "origin_headers must not be returned");
    }
    assert_eq!(app.backend_client.put("/v1/caches/c", json!({})).expect_ok(), defaults);
}

#[test]
fn invalid_config_names_the_field() {
    let app = App::start();
    for (field, value) in [
        ("key", json!([])),
        ("key", json!(["a", "a"])),
        ("ttl", json!(0)),
        ("readers", json!("all")),
        ("origin_headers", json!({ "a b": "c" })),
        ("origin", json!("ftp://a.example/{key}")),
        ("origin", json!("a.example/{key}")),
        ("origin", json!("http://{key}.example/")),
        ("origin", json!("http://a.example{key}")),
        ("origin", json!("http://a.example:x/")),
        ("origin", json!("http://user:secret@a.example/")),
        ("origin", json!("http://a.example/{kye}")),
        ("origin", json!("http://a.example/#{key}")),
    ] {
        app.backend_client.put("/v1/caches/c", json!({ field: value })).expect_invalid_field(field);
    }
}

#[test]
fn config_replicas_converge() {
    let app = App::start();
    // Returns the number of replicas and the number of distinct configs among them.
    let count_replicas = || {
        let replicas = app.query_keys::<String>(":cache/", "HGET config").into_iter();
        (replicas.len(), HashSet::<String>::from_iter(replicas.map(|(_, config)| config)).len())
    };
    run_in_parallel(10, |index| {
        app.backend_client.put("/v1/caches/c", json!({ "ttl": index + 1 })).expect_ok()
    });
    assert_eq!(count_replicas(), (16, 1));
    app.run_store_command(cmd("DEL").arg(app.query_keys::<String>(":cache/", "TYPE").remove(0).0));
    app.backend_client.get("/v1/caches/c").expect_ok();
    assert_eq!(count_replicas(), (16, 1));
}

#[test]
fn entry_key_must_match_configured_parts() {
    let app = App::start();
    app.backend_client.put("/v1/caches/c", json!({ "key": ["a", "b"] })).expect_ok();
    let build_path = |query: &str| format!("/v1/caches/c/entry?{query}");
    app.backend_client.put(&build_path("a=1/2&b=3,4"), json!({ "value": 1 })).expect_status(204);
    app.backend_client.get(&build_path("b=3%2C4&a=1%2F2")).expect_ok();
    // The parts concatenate to the same string, but the key differs.
    app.backend_client.get(&build_path("a=1&b=2/3,4")).expect_problem(404, "cache_miss");
    for (query, field) in
        [("a=1", "b"), ("a=1&b=2&c=3", "c"), ("a=1&a=2&b=3", "a"), ("a=&b=1", "a")]
    {
        app.backend_client.get(&build_path(query)).expect_invalid_field(field);
        app.backend_client.delete(&build_path(query)).expect_invalid_field(field);
    }
    assert_eq!(
        app.backend_client.get_top_counts("/v1/events/cache_hit/top"),
        json!([["c/1/2/3,4", 1]])
    );
    assert_eq!(
        app.backend_client.get_top_counts("/v1/events/cache_miss/top"),
        json!([["c/1/2/3,4", 1]])
    );
    app.backend_client
        .get(&build_path(&format!("a={0}&b={0}", "%C3%A9".repeat(1000))))
        .expect_problem(404, "cache_miss");
}

#[test]
fn concurrent_misses_grant_one_lease() {
    let app = App::start();
    let mut leases = run_in_parallel(20, |_| request_lease(&app));
    leases.retain(|lease| !lease.is_null());
    assert_eq!(leases.len(), 1);
    let fill = json!({ "value": 1, "lease": leases[0] });
    app.backend_client
        .put(ENTRY_PATH, json!({ "value": 0, "lease": null }))
        .expect_invalid_field("lease");
    app.backend_client.put(ENTRY_PATH, fill.clone()).expect_status(204);
    app.backend_client.put(ENTRY_PATH, fill).expect_problem(409, "lease_lost");
    assert_eq!(
        app.backend_client.get(ENTRY_PATH).expect_ok(),
        json!({ "value": 1, "state": "hit" })
    );
}

#[test]
fn write_or_invalidation_revokes_lease() {
    let app = App::start();
    let batch = json!({ "entries": [{ "key": { "key": "k" }, "value": "v2" }] });
    let conflicting_requests: [&dyn Fn() -> TestResponse; 4] = [
        &|| app.backend_client.delete(ENTRY_PATH),
        &|| app.backend_client.delete("/v1/caches/c/entries"),
        &|| app.backend_client.put(ENTRY_PATH, json!({ "value": "v2", "ttl": null })),
        &|| app.backend_client.post("/v1/caches/c/entries", batch.clone()),
    ];
    for send_conflicting_request in conflicting_requests {
        app.backend_client.delete(ENTRY_PATH).expect_status(204);
        let fill = json!({ "value": "v1", "lease": request_lease(&app) });
        assert!(send_conflicting_request().status < 300);
        app.backend_client.put(ENTRY_PATH, fill).expect_problem(409, "lease_lost");
        assert!(!app.backend_client.get(ENTRY_PATH).text.contains("\"v1\""));
    }
}

#[test]
fn expired_lease_is_valid_until_reissued() {
    let app = App::start();
    app.backend_client.put("/v1/caches/c", json!({ "lease": 0.01 })).expect_ok();
    let (first_lease, second_lease) = (
        request_lease(&app),
        wait_until("the next lease", || Some(request_lease(&app)).filter(Value::is_string)),
    );
    app.backend_client
        .put(ENTRY_PATH, json!({ "value": 1, "lease": first_lease }))
        .expect_problem(409, "lease_lost");
    std::thread::sleep(Duration::from_millis(20));
    app.backend_client
        .put(ENTRY_PATH, json!({ "value": 2, "lease": second_lease }))
        .expect_status(204);
}

#[test]
fn expired_entry_is_served_as_stale() {
    let app = App::start();
    app.backend_client.put("/v1/caches/c", json!({ "ttl": 0.001, "stale": 60 })).expect_ok();
    app.backend_client.put(ENTRY_PATH, json!({ "value": 1 })).expect_status(204);
    std::thread::sleep(Duration::from_millis(5));
    let stale = app.backend_client.get(ENTRY_PATH).expect_ok();
    assert_eq!(
        json!([stale["value"], stale["state"], stale["lease"].is_string()]),
        json!([1, "stale", true])
    );
}

#[test]
fn expired_entry_misses_without_stale_period() {
    let app = App::start();
    app.backend_client.put("/v1/caches/c", json!({})).expect_ok();
    app.backend_client.put(ENTRY_PATH, json!({ "value": 1, "ttl": null })).expect_status(204);
    app.backend_client.put(ENTRY_PATH, json!({ "value": 2, "ttl": 0.001 })).expect_status(204);
    std::thread::sleep(Duration::from_millis(5));
    app.backend_client.get(ENTRY_PATH).expect_problem(404, "cache_miss");
}

/// Returns 1,000 entries with 999 distinct keys: the last entry overwrites the first.
fn build_batch() -> Vec<Value> {
    let build_entry =
        |index| json!({ "key": { "key": index % 999 }, "value": index, "ttl": 100_000 });
    (0..1000).map(build_entry).collect()
}

fn post_batch(app: &App, entries: &[Value]) -> TestResponse {
    app.backend_client.post("/v1/caches/c/entries", json!({ "entries": entries }))
}

#[test]
fn invalid_batch_stores_no_entries() {
    let app = App::start();
    let mut entries = build_batch();
    entries[7]["key"] = json!({ "kye": 7 });
    post_batch(&app, &entries).expect_invalid_field("entries[7].key.kye");
    assert_eq!(app.query_keys::<u64>("cache-entry", "TTL"), []);
}

#[test]
fn batch_is_stored_with_jittered_ttls() {
    let app = App::start();
    let entries = build_batch();
    assert_eq!(post_batch(&app, &entries).expect_ok(), json!({ "stored": 999 }));
    assert_eq!(app.backend_client.get("/v1/caches/c/entry?key=0").expect_ok()["value"], 999);
    let ttls =
        Vec::from_iter(app.query_keys::<u64>("cache-entry", "TTL").into_iter().map(|(_, ttl)| ttl));
    assert!((89_900..91_000).contains(ttls.iter().min().unwrap()));
    assert!((99_000..=100_000).contains(ttls.iter().max().unwrap()));
}

#[test]
fn invalidate_all_clears_only_that_cache() {
    let app = App::start();
    let build_entry = |index| {
        let ttl = (index < 20).then_some(60);
        json!({ "key": { "key": index }, "value": index, "ttl": ttl })
    };
    let entries = Vec::from_iter((0..40).map(build_entry));
    app.backend_client.post("/v1/caches/c/entries", json!({ "entries": entries })).expect_ok();
    app.backend_client.put("/v1/caches/d/entry?key=1", json!({ "value": 1 })).expect_status(204);
    // Entries without a TTL are stored in `cache-kept`, and must be deleted explicitly.
    assert_ne!(app.query_keys::<u64>("cache-kept", "HLEN"), []);
    app.backend_client.delete("/v1/caches/c/entries").expect_status(204);
    assert!(
        (0..40).all(|index| app
            .backend_client
            .get(&format!("/v1/caches/c/entry?key={index}"))
            .status
            == 404)
    );
    assert_eq!(app.query_keys::<u64>("cache-kept", "HLEN"), []);
    app.backend_client.get("/v1/caches/d/entry?key=1").expect_ok();
}

#[test]
fn readers_setting_controls_read_access() {
    let app = App::start();
    let clients =
        [app.anonymous_client.clone(), app.create_guest(), app.sign_in("bob"), app.sign_in("ann")];
    app.backend_client.put("/v1/caches/c", json!({ "key": ["user", "tab"] })).expect_ok();
    app.backend_client
        .put("/v1/caches/c/entry?user=ann&tab=me", json!({ "value": 1 }))
        .expect_status(204);
    for (readers, query, expected_statuses) in [
        ("service", "user=ann&tab=me", [401, 403, 403, 403]),
        ("owner", "user=ann&tab=me", [401, 403, 403, 200]),
        ("owner", "tab=me&user=me", [401, 403, 404, 200]),
        ("owner", "user=bob&user=ann&tab=me", [401, 403, 403, 403]),
        ("owner", "tab=me", [401, 403, 400, 400]),
        ("anyone", "user=ann&tab=me", [200; 4]),
        ("anyone", "user=me&tab=me", [404; 4]),
    ] {
        app.backend_client
            .put("/v1/caches/c", json!({ "key": ["user", "tab"], "readers": readers }))
            .expect_ok();
        let replies =
            clients.each_ref().map(|client| client.get(&format!("/v1/caches/c/entry?{query}")));
        assert_eq!(
            replies.each_ref().map(|reply| reply.status),
            expected_statuses,
            "{readers} {query}"
        );
        // Only the backend is granted a lease.
        assert!(replies.iter().all(|reply| !reply.text.contains("\"lease\"")));
        let backend_status = app.backend_client.delete("/v1/caches/c/entry?user=me&tab=a").status;
        assert_eq!(backend_status, if readers == "owner" { 400 } else { 204 });
    }
}

#[test]
fn round_trips_match_documentation() {
    let app = App::start();
    app.backend_client.put("/v1/caches/c", json!({})).expect_ok();
    app.backend_client.get("/v1/caches/c").expect_ok();
    app.backend_client
        .put(ENTRY_PATH, json!({ "value": 1, "lease": request_lease(&app) }))
        .expect_status(204);
    app.backend_client.get(ENTRY_PATH).expect_ok();
    app.backend_client.delete(ENTRY_PATH).expect_status(204);
    app.backend_client.delete("/v1/caches/c/entries").expect_status(204);
    assert_eq!(app.get_round_trips("cache-write"), [3, 1, 2, 2, 1]);
    assert_eq!(app.get_round_trips("cache-read"), [3, 2]);
}

#[test]
fn cache_stays_usable_on_full_store() {
    let store = start_dedicated_store(Default::default());
    let origin = MockOrigin::start(|_, _| (500, String::new()));
    let app = App::builder_with_store(&store).start();
    app.backend_client.put(ENTRY_PATH, json!({ "value": 1 })).expect_status(204);
    app.backend_client
        .put("/v1/caches/d", json!({ "ttl": 0.001, "stale": 60, "origin": origin.build_url("/") }))
        .expect_ok();
    app.backend_client.put("/v1/caches/d/entry?key=k", json!({ "value": 1 })).expect_status(204);
    store.query_all_nodes::<()>(cmd("CONFIG").arg(("SET", "maxmemory", 1))).unwrap();
    app.backend_client.get(ENTRY_PATH).expect_ok();
    assert_eq!(app.backend_client.get("/v1/caches/d/entry?key=k").expect_ok()["state"], "stale");
    app.backend_client.delete("/v1/caches/c/entries").expect_status(204);
    assert_eq!(request_lease(&app), json!(null));
    app.backend_client.delete(ENTRY_PATH).expect_status(204);
}

#[test]
fn flushed_store_revokes_earlier_leases() {
    let app = App::start();
    let old_lease = request_lease(&app);
    app.backend_client
        .put("/v1/caches/c/entry?key=other", json!({ "value": 1, "ttl": null }))
        .expect_status(204);
    app.delete_all_keys();
    app.backend_client.get("/v1/caches/c/entry?key=other").expect_problem(404, "cache_miss");
    app.backend_client
        .put(ENTRY_PATH, json!({ "value": 1, "lease": old_lease }))
        .expect_problem(409, "lease_lost");
    app.backend_client
        .put(ENTRY_PATH, json!({ "value": 2, "ttl": null, "lease": request_lease(&app) }))
        .expect_status(204);
    assert_eq!(app.backend_client.get(ENTRY_PATH).expect_ok()["value"], 2);
}

#[test]
fn authorization_precedes_validation() {
    let app = App::start();
    for path in ["/v1/caches/a%20b/entry?key=k", "/v1/caches/c/entry?key=%ff"] {
        assert_eq!(
            [app.anonymous_client.get(path).status, app.backend_client.get(path).status],
            [401, 400]
        );
    }
}
