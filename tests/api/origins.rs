//! Read-through caches, including slow and failing origins.

use std::io::Read;
use std::thread::sleep;
use std::time::Duration;

use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use nix::sys::signal::Signal::SIGKILL;
use testbed::HttpServer;

use crate::support::*;

const ENTRY: &str = "/v1/caches/c/entry?key=k";

fn start_app_with_origin(origin: &MockOrigin, settings: Value) -> App {
    configure_cache(App::start(), origin, settings)
}

fn configure_cache(app: App, origin: &MockOrigin, mut settings: Value) -> App {
    settings["origin"] = origin.build_url("/items/{key}").into();
    app.backend_client.put("/v1/caches/c", settings).expect_ok();
    app
}

/// Starts an origin that responds with the request's index. Request 0 blocks until the gate opens.
fn start_blocked_origin() -> (MockOrigin, Latch) {
    let latch = Latch::default();
    let origin_gate = latch.clone();
    let origin = MockOrigin::start(move |request_index, _| {
        if request_index == 0 {
            origin_gate.wait();
        }
        (200, request_index.to_string())
    });
    (origin, latch)
}

fn count_leases(app: &App) -> usize {
    app.query_keys::<bool>("cache-fill", "HEXISTS lease")
        .iter()
        .filter(|(_, is_held)| *is_held)
        .count()
}

#[test]
fn concurrent_misses_share_one_fetch() {
    let origin = MockOrigin::start(|_, _| {
        // Longer than one lease, so the fetching function has to renew it.
        sleep(Duration::from_secs(8));
        (200, format!("\u{feff}{EXACT_JSON}\n"))
    });
    let app = start_app_with_origin(&origin, json!({ "origin_headers": { "X-Key": "hunter2" } }));
    for reply in run_in_parallel(50, |_| app.backend_client.get(ENTRY)) {
        assert!(reply.text.starts_with(&format!(r#"{{"value":{EXACT_JSON},"#)), "{}", reply.text);
    }
    assert_eq!(
        (origin.list_requests(), origin.get_first_request_header("x-key")),
        (vec!["/items/k".into()], "hunter2".into())
    );
    assert_eq!(app.backend_client.get(ENTRY).expect_ok()["state"], "hit");
    let count_events = |kind| {
        app.backend_client.get_top_counts(&format!("/v1/events/{kind}/top"))[0][1].as_u64().unwrap()
    };
    assert_eq!(
        (count_events("cache_hit") + count_events("cache_miss"), count_leases(&app)),
        (51, 0)
    );
}

#[test]
fn write_or_delete_overrides_pending_fetch() {
    type ConflictingRequest = fn(&Client) -> TestResponse;
    let cases: [(ConflictingRequest, Value); 3] = [
        (|backend| backend.delete(ENTRY), json!(1)),
        (|backend| backend.delete("/v1/caches/c/entries"), json!(1)),
        (|backend| backend.put(ENTRY, json!({ "value": "v2" })), json!("v2")),
    ];
    for (send_conflicting_request, expected) in cases {
        let (origin, latch) = start_blocked_origin();
        let app = start_app_with_origin(&origin, json!({}));
        run_in_parallel(2, |index| {
            if index == 0 {
                return drop(app.backend_client.get(ENTRY).expect_ok());
            }
            origin.wait_for_requests(1);
            send_conflicting_request(&app.backend_client).expect_status(204);
            assert_eq!(
                app.backend_client.get(ENTRY).expect_ok()["value"],
                expected,
                "read during the fetch"
            );
            latch.release();
        });
        assert_eq!(
            app.backend_client.get(ENTRY).expect_ok(),
            json!({ "value": expected, "state": "hit" })
        );
    }
}

#[test]
fn failed_fetch_leaves_no_lease_or_value() {
    let cases = [
        (500, "{}".into(), "500"),
        (302, "/elsewhere".into(), "302"),
        (204, "".into(), "204"),
        (0, "".into(), "connection"),
        (200, "<html>".into(), "JSON"),
        (200, "".into(), "JSON"),
        (200, "{\"cut\": [".into(), "JSON"),
        (200, format!("\"{}\"", "x".repeat(256 * 1024)), "256"),
        (200, format!("\"{}\"", "x".repeat(20 << 20)), "256"),
        (200, "[".repeat(65) + &"]".repeat(65), "64"),
    ];
    let (responses, causes): (Vec<(u16, String)>, Vec<_>) =
        cases.into_iter().map(|(status, body, cause)| ((status, body), cause)).unzip();
    let origin = MockOrigin::start(move |request_index, _| {
        responses.get(request_index).cloned().unwrap_or((200, "1".into()))
    });
    let app = start_app_with_origin(&origin, json!({}));
    for cause in &causes {
        assert!(
            !app.backend_client
                .get(ENTRY)
                .expect_problem(502, "origin_failed")
                .contains("127.0.0.1")
        );
        let line = app.server.read_log("cache-read").pop().unwrap();
        assert!(line["cause"].as_str().unwrap().contains(cause), "{line}");
        assert_eq!(
            (count_leases(&app), app.query_keys::<String>("cache-entry", "GET")),
            (0, vec![])
        );
    }
    assert_eq!(app.backend_client.get(ENTRY).expect_ok(), json!({ "value": 1, "state": "miss" }));
    assert_eq!(origin.list_requests(), vec!["/items/k"; causes.len() + 1]);
    assert_eq!(app.get_round_trips("cache-read").pop(), Some(4));
}

#[test]
fn origin_timeout_fails_all_waiters() {
    let (origin, latch) = start_blocked_origin();
    let app = start_app_with_origin(&origin, json!({}));
    assert_eq!(
        count_statuses(&run_in_parallel(10, |_| app.backend_client.get(ENTRY))),
        [(502, 10)]
    );
    assert_eq!((origin.list_requests().len(), count_leases(&app)), (1, 0));
    latch.release();
    assert_eq!(app.backend_client.get(ENTRY).expect_ok()["value"], 1);
}

#[test]
fn crashed_fetch_is_taken_over() {
    let (origin, latch) = start_blocked_origin();
    let app = start_app_with_origin(&origin, json!({}));
    run_in_parallel(2, |index| {
        if index == 0 {
            return drop(app.backend_client.get(ENTRY).expect_status(500));
        }
        origin.wait_for_requests(1);
        send_signal(app.server.find_child_pid("cache-read"), SIGKILL);
    });
    assert_eq!(app.backend_client.get(ENTRY).expect_ok(), json!({ "value": 1, "state": "miss" }));
    latch.release();
}

#[test]
fn stale_value_is_served_until_refreshed() {
    let latch = Latch::default();
    let origin_gate = latch.clone();
    let origin = MockOrigin::start(move |request_index, _| {
        origin_gate.wait();
        (if request_index == 0 { 503 } else { 200 }, "\"new\"".into())
    });
    let app = start_app_with_origin(&origin, json!({ "stale": 600 }));
    app.backend_client.put(ENTRY, json!({ "value": "old", "ttl": 0.001 })).expect_status(204);
    sleep(Duration::from_millis(5));
    run_in_parallel(2, |index| {
        origin.wait_for_requests(index);
        assert_eq!(
            app.backend_client.get(ENTRY).expect_ok(),
            json!({ "value": "old", "state": "stale" })
        );
        latch.release();
    });
    assert_eq!(
        app.backend_client.get(ENTRY).expect_ok(),
        json!({ "value": "new", "state": "miss" })
    );
    assert_eq!(app.backend_client.get_top_counts("/v1/events/cache_hit/top"), json!([["c/k", 2]]));
    assert_eq!(app.backend_client.get_top_counts("/v1/events/cache_miss/top"), json!([["c/k", 1]]));
}

#[test]
fn origin_404_is_cached_for_30_seconds() {
    let origin = MockOrigin::start(|_, _| (404, String::new()));
    let app = start_app_with_origin(&origin, json!({ "ttl": null, "stale": 600 }));
    (0..3).for_each(|_| drop(app.backend_client.get(ENTRY).expect_problem(404, "not_found")));
    assert_eq!(origin.list_requests().len(), 1);
    assert!((1..=30).contains(&app.query_keys::<u64>("cache-entry", "TTL")[0].1));
    app.backend_client.put(ENTRY, json!({ "value": 1 })).expect_status(204);
    app.backend_client.get(ENTRY).expect_ok();
}

#[test]
fn key_parts_are_escaped_in_origin_url() {
    let origin = MockOrigin::start(|_, target| (200, json!(target).to_string()));
    let app = App::start();
    let config = json!({ "key": ["a", "b"], "origin": origin.build_url("/x/{a}/y?b={b}") });
    app.backend_client.put("/v1/caches/c", config).expect_ok();
    let read_entry = |a: &str, b: &str| {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("a", a), ("b", b)])
            .finish();
        app.backend_client.get(&format!("/v1/caches/c/entry?{query}"))
    };
    for (part, escaped) in [
        ("a/b", "a%2Fb"),
        ("x@other", "x%40other"),
        ("a?b=c&d#e", "a%3Fb%3Dc%26d%23e"),
        ("%2e%2e", "%252e%252e"),
        ("{b} é", "%7Bb%7D%20%C3%A9"),
        ("v1..2", "v1..2"),
    ] {
        assert_eq!(
            read_entry(part, part).expect_ok()["value"],
            format!("/x/{escaped}/y?b={escaped}")
        );
    }
    assert_eq!(read_entry("a", "..").expect_ok()["value"], "/x/a/y?b=..");
    for part in ["..", ".", "../a", "a/../..", "..\\a", "..;a"] {
        read_entry(part, "b").expect_invalid_field("a");
    }
    assert_eq!(origin.list_requests().len(), 7);
}

#[test]
fn only_non_backend_misses_are_rate_limited() {
    let origin = MockOrigin::start(|_, _| (200, "1".into()));
    let app = App::builder()
        .with_parameter("CacheMissesPerCaller", 4)
        .with_parameter("CacheMissesByStrangers", 3)
        .start();
    let app = configure_cache(app, &origin, json!({ "readers": "anyone" }));
    let read_six_entries = |client: &Client, key_prefix: &str| {
        count_statuses(&run_in_parallel(6, |index| {
            client.get(&format!("/v1/caches/c/entry?key={key_prefix}{index}"))
        }))
    };
    assert_eq!(read_six_entries(&app.anonymous_client, "a"), [(200, 3), (429, 3)]);
    assert_eq!(read_six_entries(&app.create_guest(), "b"), [(429, 6)]);
    assert_eq!(read_six_entries(&app.sign_in("ann"), "c"), [(200, 4), (429, 2)]);
    assert_eq!(read_six_entries(&app.backend_client, "d"), [(200, 6)]);
    assert_eq!(read_six_entries(&app.anonymous_client, "d"), [(200, 6)]);
    assert_eq!(origin.list_requests().len(), 13);
    assert_eq!(count_leases(&app), 0);
}

#[test]
fn waiter_refetches_with_current_settings() {
    let ((old_origin, latch), new_origin) =
        (start_blocked_origin(), MockOrigin::start(|_, _| (200, "\"new\"".into())));
    // Three anonymous readers wait under a limit of 2, so waiting must not acquire a permit.
    let app = App::builder().with_parameter("CacheMissesPerCaller", 2).start();
    let app = configure_cache(app, &old_origin, json!({ "readers": "anyone" }));
    let values = run_in_parallel(7, |index| {
        if index > 0 {
            old_origin.wait_for_requests(1);
        }
        if index == 6 {
            sleep(Duration::from_millis(200));
            app.backend_client
                .put("/v1/caches/c", json!({ "origin": new_origin.build_url("/{key}") }))
                .expect_ok();
            app.backend_client.delete("/v1/caches/c/entries").expect_status(204);
            latch.release();
        }
        let reply =
            if (1..=3).contains(&index) { &app.anonymous_client } else { &app.backend_client }
                .get(ENTRY);
        if reply.status == 200 { reply.expect_ok()["value"].clone() } else { json!(reply.status) }
    });
    assert_eq!(json!(values), json!([0, 401, 401, 401, "new", "new", "new"]));
    assert_eq!([old_origin.list_requests().len(), new_origin.list_requests().len()], [1, 1]);
    assert_eq!(
        app.backend_client.get(ENTRY).expect_ok(),
        json!({ "value": "new", "state": "hit" })
    );
}

/// Reads an entry of a new cache whose origin sends `body` with this `Content-Encoding`.
fn read_encoded(app: &App, encoding: &'static str, mut body: impl Read) -> TestResponse {
    let mut bytes = Vec::new();
    body.read_to_end(&mut bytes).unwrap();
    let origin = HttpServer::with_encoded_body(encoding, bytes);
    let (cache, url) = (fastrand::u64(..), format!("http://127.0.0.1:{}/", origin.port));
    app.backend_client.put(&format!("/v1/caches/{cache}"), json!({ "origin": url })).expect_ok();
    app.backend_client.get(&format!("/v1/caches/{cache}/entry?key=k"))
}

#[test]
fn compressed_origin_response_is_decoded() {
    let (app, json, level) = (App::start(), &b"[1,2]"[..], Compression::default());
    // One uncompressed Brotli meta-block of five bytes, then an empty last one.
    let brotli = [&[0x0b, 0x02, 0x80], json, &[0x03]].concat();
    for reply in [
        read_encoded(&app, "gzip", GzEncoder::new(json, level)),
        read_encoded(&app, "deflate", ZlibEncoder::new(json, level)),
        read_encoded(&app, "br", &brotli[..]),
        read_encoded(&app, "identity", json),
    ] {
        assert_eq!(reply.expect_ok()["value"], json!([1, 2]));
    }
}

#[test]
fn size_limit_applies_after_decompression() {
    let app = App::start();
    for (size, status) in [(256 << 10, 200), ((256 << 10) + 1, 502), (20 << 20, 502)] {
        let json = format!("\"{}\"", "x".repeat(size - 2));
        read_encoded(&app, "gzip", GzEncoder::new(json.as_bytes(), Compression::fast()))
            .expect_status(status);
    }
}

#[test]
fn undecodable_response_logs_its_cause() {
    let app = App::start();
    for (encoding, cause) in [("gzip", "corrupt"), ("compress", "Content-Encoding")] {
        read_encoded(&app, encoding, &b"[1,2]"[..]).expect_problem(502, "origin_failed");
        assert!(app.server.read_output().contains(cause), "{}", app.server.read_output());
    }
}
