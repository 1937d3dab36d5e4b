//! Input that exceeds each documented limit, both minimally and by a large amount.

use crate::support::*;

fn build_string(byte_count: usize) -> String {
    "x".repeat(byte_count)
}

/// Returns `(method and path, body, invalid field)` for each limit, exceeded by `excess`.
fn build_oversized_requests(excess: usize) -> Vec<(String, Value, &'static str)> {
    // The JSON encoding of a string adds 2 bytes of quotes.
    let exceed_kib = |limit_kib: usize| build_string(limit_kib * 1024 - 2 + excess);
    let build_batch = |entry: Value| vec![entry; 1000 + excess.min(9000)];
    let nested = (0..64 + excess.min(60)).fold(json!(1), |inner, _| json!([inner]));
    let (long_string, position) =
        (build_string(2048 + excess), json!({ "user": "a", "lat": 0, "lng": 0 }));
    let bodies = [
        ("POST views", json!({ "item": long_string }), "item"),
        ("POST views", json!({ "item": "a", "user": build_string(128 + excess) }), "user"),
        (
            "POST events",
            json!({ "events": build_batch(json!({ "type": "view", "item": "a" })) }),
            "events",
        ),
        (
            "POST events",
            json!({ "events": [{ "type": "view", "item": "a", "at": "2999-01-01T00:00:00Z" }] }),
            "events[0].at",
        ),
        (
            "POST accounts",
            json!({ "login": "a", "password": build_string(256 + excess) }),
            "password",
        ),
        ("POST login", json!({ "login": build_string(256 + excess), "password": "a" }), "login"),
        ("POST sessions", json!({ "user": "a", "data": exceed_kib(16) }), "data"),
        ("POST sessions", json!({ "user": "a", "claims": exceed_kib(4) }), "claims"),
        ("POST sessions", json!({ "user": "a", "claims": nested }), "claims"),
        ("POST sessions", json!({ "user": "a", "ttl": 2_592_000 + excess }), "ttl"),
        ("POST limits/a", json!({ "key": long_string, "limit": 1, "window": 1 }), "key"),
        ("POST otp", json!({ "phone": long_string }), "phone"),
        ("PUT caches/a/entry?key=a", json!({ "value": exceed_kib(256) }), "value"),
        (
            "POST caches/a/entries",
            json!({ "entries": build_batch(json!({ "key": { "key": 1 }, "value": 1 })) }),
            "entries",
        ),
        ("POST locks/a", json!({ "wait": 20 + excess }), "wait"),
        (
            "POST queues/a/jobs",
            json!({ "jobs": [{ "payload": exceed_kib(256) }] }),
            "jobs[0].payload",
        ),
        ("POST queues/a/jobs", json!({ "jobs": build_batch(json!({ "payload": 1 })) }), "jobs"),
        ("POST queues/a/claim", json!({ "max": 1000 + excess }), "max"),
        ("POST queues/a/claim", json!({ "wait": 20 + excess }), "wait"),
        ("POST queues/a/ack", json!({ "receipts": build_batch(json!("a")) }), "receipts"),
        ("POST users/a/cart/items", json!({ "item": "a", "quantity": 999 + excess }), "quantity"),
        ("POST users/a/cart/items", json!({ "item": "a", "details": exceed_kib(4) }), "details"),
        (
            "PUT users/a/cart",
            json!({ "items": vec![json!({ "item": "a", "quantity": 1 }); 200 + excess.min(9000)] }),
            "items",
        ),
        ("POST users/a/searches", json!({ "query": long_string }), "query"),
        ("POST counters/a", json!({ "key": "a", "by": i64::MAX as u64 + excess as u64 }), "by"),
        (
            "POST threads/a/comments",
            json!({ "user": "a", "text": build_string(16_384 + excess) }),
            "text",
        ),
        ("POST links", json!({ "url": long_string }), "url"),
        ("POST share-codes", json!({ "data": exceed_kib(4) }), "data"),
        ("POST share-codes/resolve", json!({ "text": build_string(16_384 + excess) }), "text"),
        ("PUT coupons/a", json!({ "stock": 1, "data": exceed_kib(4) }), "data"),
        (
            "POST leaderboards/a/scores",
            json!({ "scores": [{ "user": "a", "score": 99_999_999_999_999 + excess }] }),
            "scores[0].score",
        ),
        (
            "POST leaderboards/a/scores",
            json!({ "scores": build_batch(json!({ "user": "a", "score": 1 })) }),
            "scores",
        ),
        ("POST leaderboards/a/among", json!({ "users": build_batch(json!("a")) }), "users"),
        (
            "POST rooms",
            json!({ "user": "a", "members": Vec::from_iter(0..999 + excess.min(9000)) }),
            "members",
        ),
        (
            "POST rooms/a/messages",
            json!({ "user": "a", "text": build_string(16_384 + excess) }),
            "text",
        ),
        ("POST users/a/notifications", json!({ "data": exceed_kib(16) }), "data"),
        ("POST announcements", json!({ "data": exceed_kib(16) }), "data"),
        (
            "POST desks/a/tickets",
            json!({ "user": "a", "subject": build_string(16_384 + excess) }),
            "subject",
        ),
        ("POST fleets/a/drivers", json!({ "drivers": build_batch(position) }), "drivers"),
        (
            "PUT fleets/a/drivers/a",
            json!({ "lat": 85.05112 + excess as f64 / 1e5, "lng": 0 }),
            "lat",
        ),
    ];
    let queries = [
        (format!("GET views/top?limit={}", 1000 + excess), "limit"),
        (format!("GET views/recent?limit={}", 100 + excess), "limit"),
        (format!("GET active-users?within={}", 86_400 + excess), "within"),
        (format!("GET changes/carts?limit={}", 1000 + excess), "limit"),
        (format!("GET fleets/a/nearest?lat=0&lng=0&radius_m={}", 1_000_000 + excess), "radius_m"),
        (format!("GET queues/{}", build_string(128 + excess.min(5000))), "queue"),
        (format!("GET reactions/like?{}", "item=a&".repeat(1000 + excess.min(1000))), "item"),
    ];
    let bodies = bodies.into_iter().map(|(request, body, field)| (request.into(), body, field));
    bodies.chain(queries.map(|(request, field)| (request, json!({}), field))).collect()
}

/// Asserts the peak memory and CPU time of each function process. CPU time, unlike wall-clock time,
/// does not depend on the machine's load.
fn assert_bounded_resource_usage(app: &App) {
    // Half of the smallest function's memory size.
    const MAX_PEAK_RSS_KIB: u64 = 128 << 10;
    const MAX_CPU_TIME_NS: u64 = 10_000_000_000;

    let processes = list_children(app.server.pid());
    assert!(processes.len() > 10, "{processes:?}");
    for (pid, command) in processes {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let peak_rss = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        let peak_rss_kib: u64 = peak_rss.trim_end_matches("kB").trim().parse().unwrap();
        assert!(peak_rss_kib < MAX_PEAK_RSS_KIB, "{command}: {peak_rss_kib} KiB");

        let schedstat = std::fs::read_to_string(format!("/proc/{pid}/schedstat")).unwrap();
        let cpu_time_ns: u64 = schedstat.split(' ').next().unwrap().parse().unwrap();
        assert!(cpu_time_ns < MAX_CPU_TIME_NS, "{command}: {cpu_time_ns} ns");
    }
}

#[test]
fn exceeded_limit_names_the_field() {
    let app = App::start();
    let key_count = app.read_all_keys().len();
    for (request, body, field) in [1, 700_000].into_iter().flat_map(build_oversized_requests) {
        let (method, path) = request.split_once(' ').unwrap();
        let reply =
            app.backend_client.send_request(method, &format!("/v1/{path}"), body.to_string());
        assert_eq!(reply.status, 400, "{:.60}: {:.200}", request, reply.text);
        assert!(reply.expect_invalid_field(field).len() < 200, "{:.60}", request);
    }
    assert_eq!(app.read_all_keys().len(), key_count);
    assert_bounded_resource_usage(&app);
}

#[test]
fn oversized_body_is_rejected_on_every_route() {
    let app = App::start();
    let key_count = app.read_all_keys().len();
    let mut routes = list_route_samples();
    routes.retain(|route| route.callers.contains("backend"));
    assert!(routes.len() > 50);
    for (body, status) in [
        ("[".repeat(1 << 20), 400),
        (format!("{{\"data\":{}", "[".repeat(1_000_000)), 400),
        (build_string(4 << 20), 413),
    ] {
        for RouteSample { method, path, .. } in &routes {
            let reply = app.backend_client.send_request(method, path, &body);
            assert!([400, status].contains(&reply.status), "{method} {path}: {}", reply.text);
        }
    }
    assert_eq!(app.read_all_keys().len(), key_count);
    assert_bounded_resource_usage(&app);
}
