//! Store failures: restarts, stalls, outages, memory exhaustion and misconfiguration.

use std::time::Duration;

use nix::sys::signal::Signal::{SIGCONT, SIGSTOP};
use redis::cmd;
use testbed::StoreOptions;

use crate::support::*;

/// Asserts that the global, hourly and per-user top lists each contain only "tea", with `count`.
#[track_caller]
pub fn assert_view_count(app: &App, count: u64) {
    for path in ["/v1/views/top", "/v1/views/top?window=hour", "/v1/users/ann/views/top"] {
        assert_eq!(app.backend_client.get_top_counts(path), json!([["tea", count]]), "{path}");
    }
}

#[test]
fn client_recovers_from_flush_or_disconnect() {
    let (mut store, faults) = start_faulty_store();
    let app = App::builder_with_store(&store).with_parameter("ViewDedupeSeconds", 0).start();
    let ann = app.sign_in("ann");
    ann.record_view("tea");

    store.query_all_nodes::<()>(cmd("SCRIPT").arg("FLUSH")).unwrap();
    ann.record_view("tea");
    store.query_all_nodes::<()>(cmd("CLIENT").arg(("KILL", "TYPE", "normal"))).unwrap();
    ann.record_view("tea");
    faults.blackhole_open_connections();
    ann.record_view("tea");

    // Lambda freezes a function between requests, so the function does not observe the restart.
    let function_pid = app.server.find_child_pid("record-view");
    send_signal(function_pid, SIGSTOP);
    store.stop().unwrap();
    store.restart().unwrap();
    send_signal(function_pid, SIGCONT);
    ann.record_view("tea");
    assert_view_count(&app, 5);
}

/// Calls every route concurrently, as an authorized caller, and expects 503 from each.
fn assert_all_routes_unavailable(app: &App, ann: &Client) {
    let routes = list_route_samples();
    assert!(routes.len() > 50);
    run_in_parallel(routes.len(), |index| {
        let RouteSample { method, path, callers, valid_input: (query, body), .. } = &routes[index];
        let caller = if callers != "backend"
            && !callers.starts_with("backend, or anyone")
            && callers != "anyone"
        {
            ann
        } else {
            &app.backend_client
        };
        let reply = caller.send_request(method, &format!("{path}{query}"), body);
        assert_eq!(reply.status, 503, "{method} {path}");
        assert!(
            method == "HEAD"
                || !reply.expect_problem(503, "store_unavailable").contains("127.0.0.1")
        );
        assert_eq!(reply.get_header("retry-after"), Some("1"));
    });
    // Uses the logged duration, which excludes process startup time on a loaded machine.
    let log = Vec::from_iter(
        load_template_functions().iter().flat_map(|function| app.server.read_log(&function.name)),
    );
    assert!(log.len() >= routes.len());
    for line in log {
        assert!(line["ms"].as_f64().unwrap() < 3000.0, "{line}");
    }
    assert_eq!(app.list_sms_messages("").len(), 0);
}

#[test]
fn routes_return_503_during_outage() {
    let mut store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store)
        .with_parameter("OtpCountries", "SE")
        .with_parameter("ViewDedupeSeconds", 0)
        .start();
    let ann = app.sign_in("ann");
    ann.record_view("tea");

    store.stop().unwrap();
    assert_all_routes_unavailable(&app, &ann);
    let failure = app.anonymous_client.post("/_local/invoke/cleanup", json!({})).expect_status(502);
    assert_eq!(failure["errorType"], "store_unavailable");

    store.restart().unwrap();
    assert_eq!(app.anonymous_client.get("/v1/health").expect_ok(), json!({ "status": "ok" }));
    ann.record_view("tea");
    assert_view_count(&app, 2);
}

#[test]
fn timed_out_write_is_applied_once() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).with_parameter("OtpCountries", "SE").start();
    let ann = app.sign_in("ann");
    let backend = app.backend_client.with_header("idempotency-key", "k");
    ann.record_view("tea");

    store.send_signal(SIGSTOP).unwrap();
    backend
        .post("/v1/views", json!({ "item": "tea", "user": "ann" }))
        .expect_problem(503, "store_unavailable");
    assert_all_routes_unavailable(&app, &ann);
    store.send_signal(SIGCONT).unwrap();
    backend.record_user_view("ann", "tea");
    assert_view_count(&app, 2);
}

#[test]
fn short_stall_does_not_fail_request() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    app.backend_client.record_user_view("ann", "tea");
    store.send_signal(SIGSTOP).unwrap();
    run_in_parallel(2, |index| match index {
        0 => app.backend_client.record_user_view("ann", "tea"),
        _ => {
            std::thread::sleep(Duration::from_millis(1400));
            store.send_signal(SIGCONT).unwrap();
        }
    });
    assert_view_count(&app, 2);
}

#[test]
fn retry_completes_partial_write() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    let allow_keys = |patterns: &[&str]| {
        store
            .query_all_nodes::<()>(cmd("ACL").arg(("SETUSER", "default", "resetkeys", patterns)))
            .unwrap()
    };
    let build_batch = |id: Value| json!({ "events": [{ "type": "view", "item": "tea", "user": "ann", "id": id }] });
    let post_with_event_id = || app.backend_client.post("/v1/events", build_batch(json!(1)));
    let post_with_idempotency_key = || {
        app.backend_client
            .with_header("idempotency-key", "k")
            .post("/v1/events", build_batch(json!(null)))
    };

    // Only idempotency keys and bucket keys are writable, so the per-user write fails.
    allow_keys(&["~*:claim", "~*:erasure", "~*{b??...}*"]);
    post_with_event_id().expect_problem(503, "store_unavailable");
    post_with_idempotency_key().expect_problem(503, "store_unavailable");
    allow_keys(&["allkeys"]);
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["tea", 2]]));
    assert_eq!(app.backend_client.get_top_counts("/v1/users/ann/views/top"), json!([]));

    post_with_event_id().expect_ok();
    assert_eq!(post_with_idempotency_key().expect_ok()["recorded"], 1);
    assert_view_count(&app, 2);
}

#[test]
fn full_store_rejects_write_atomically() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    app.backend_client.record_user_view("ann", "tea");
    let ann = app.sign_in("ann");
    store.query_all_nodes::<()>(cmd("CONFIG").arg(("SET", "maxmemory", 1))).unwrap();
    for caller in [&app.backend_client, &ann] {
        caller
            .post("/v1/views", json!({ "item": "tea", "user": "ann" }))
            .expect_problem(503, "store_unavailable");
    }
    assert_view_count(&app, 1);
}

#[test]
fn sessions_stay_usable_on_full_store() {
    let store = start_dedicated_store(StoreOptions::default());
    let app = App::builder_with_store(&store).start();
    app.backend_client.record_user_view("ann", "tea");
    let ann = app.sign_in("ann");
    store.query_all_nodes::<()>(cmd("CONFIG").arg(("SET", "maxmemory", 1))).unwrap();
    assert_eq!(ann.get_top_counts("/v1/users/me/views/top"), json!([["tea", 1]]));
    ann.delete("/v1/session").expect_status(204);
    assert!(!ann.is_signed_in());
}

#[test]
fn tls_requires_trusted_certificate() {
    let store = start_dedicated_store(StoreOptions { tls: true, ..StoreOptions::default() });
    let mut builder = App::builder_with_store(&store);
    builder.command.env("SSL_CERT_FILE", store.certificate_path());
    let app = builder.start();
    app.sign_in("ann").record_view("tea");
    assert_view_count(&app, 1);

    let untrusting_app = App::builder_with_store(&store).start();
    untrusting_app.anonymous_client.get("/v1/health").expect_problem(503, "store_unavailable");
    assert!(
        untrusting_app.server.read_output().contains("certificate"),
        "{}",
        untrusting_app.server.read_output()
    );
}

#[test]
fn wrong_cluster_mode_fails_health_check() {
    let mut store =
        start_dedicated_store(StoreOptions { cluster: true, ..StoreOptions::default() });
    store.options.cluster = false;
    let app = App::builder_with_store(&store).start();
    app.anonymous_client.get("/v1/health").expect_problem(503, "store_unavailable");
    assert!(
        app.server.read_log("health")[0]["cause"]
            .as_str()
            .unwrap()
            .contains("KINDLING_STORE_CLUSTER=true")
    );
}
