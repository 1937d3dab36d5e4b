//! The rate limit API, `/v1/limits/{name}`.

use std::collections::HashMap;
use std::time::Duration;

use rate_limits::Rate;
use shared::types::{Item, Name, Time};

use crate::support::*;

fn acquire_permits(client: &Client, name: &str, body: Value) -> Value {
    client.post(&format!("/v1/limits/{name}"), body).expect_ok()
}

fn build_per_minute_body(limit: u32, cost: u32) -> Value {
    json!({ "key": "k", "limit": limit, "window": 60, "cost": cost })
}

#[test]
fn limit_of_one_allows_only_first_call() {
    let app = App::start();
    let body = json!({ "key": "k", "limit": 1, "window": 60 });
    let allowed = json!({ "allowed": true, "remaining": 0, "retry_after": 0.0 });
    assert_eq!(acquire_permits(&app.backend_client, "a", body.clone()), allowed);
    let rejected = acquire_permits(&app.backend_client, "a", body.clone());
    assert_eq!(json!([rejected["allowed"], rejected["remaining"]]), json!([false, 0]));
    assert!((30.0..=60.0).contains(&rejected["retry_after"].as_f64().unwrap()));

    // Limits with different names are independent, and DELETE resets one.
    assert_eq!(acquire_permits(&app.backend_client, "b", body.clone()), allowed);
    app.backend_client.delete("/v1/limits/a?key=k").expect_status(204);
    assert_eq!(acquire_permits(&app.backend_client, "a", body), allowed);
    assert_eq!(app.get_round_trips("rate-limit"), [1; 5]);
}

#[test]
fn concurrent_calls_do_not_exceed_limit() {
    let app = App::start();
    let responses = run_in_parallel(40, |_| {
        acquire_permits(&app.backend_client, "a", build_per_minute_body(25, 2))
    });
    assert_eq!(responses.iter().filter(|response| response["allowed"] == true).count(), 12);
}

#[test]
fn zero_cost_or_retry_consumes_no_permits() {
    let app = App::start();
    // Returns `[allowed, remaining]` for a limit of 3.
    let acquire_with_cost = |client: &Client, cost| {
        let response = acquire_permits(client, "a", build_per_minute_body(3, cost));
        json!([response["allowed"], response["remaining"]])
    };
    let idempotent_client = app.backend_client.with_header("idempotency-key", "k");
    for _ in 0..2 {
        assert_eq!(acquire_with_cost(&idempotent_client, 2), json!([true, 1]));
        assert_eq!(acquire_with_cost(&app.backend_client, 0), json!([true, 1]));
    }
    acquire_with_cost(&app.backend_client, 1);
    assert_eq!(acquire_with_cost(&app.backend_client, 0), json!([false, 0]));
}

#[test]
fn unsatisfiable_request_is_invalid() {
    let app = App::start();
    for (field, value) in [
        ("cost", json!(4)),
        ("cost", json!(-1)),
        ("limit", json!(0)),
        ("limit", json!(1.5)),
        ("window", json!(0)),
    ] {
        let mut body = build_per_minute_body(3, 1);
        body[field] = value;
        app.backend_client.post("/v1/limits/a", body).expect_invalid_field(field);
    }
}

/// Returns a function of `(now_ms, limit, window_ms, cost)` that acquires permits at a simulated
/// time, `now_ms` after this call.
fn build_clocked_limiter(app: &App) -> impl Fn(u64, u32, u64, u32) -> Value {
    let (runner, start) = (app.create_library_runner(), Time::now());
    let (name, key) = (Name::new("a").unwrap(), Item::new("k").unwrap());
    move |now_ms, limit, window_ms, cost| {
        let rate = Rate { limit, window: Duration::from_millis(window_ms) };
        let now = start + Duration::from_millis(now_ms);
        json!(runner.run_at(now, async |store| {
            rate_limits::check_rate_limit(store, &name, &key, rate, cost).await
        }))
    }
}

#[test]
fn limiter_matches_sliding_log_model() {
    let (app, seed) = (App::start(), get_test_seed());
    let (acquire_at, rng) = (build_clocked_limiter(&app), &mut fastrand::Rng::with_seed(seed));
    // For each window length, the `(time_ms, permits)` of every call.
    let (mut logs, mut now_ms) = (HashMap::<u64, Vec<(u64, u32)>>::new(), 0);
    for _ in 0..1500 {
        now_ms += rng.choice([1, 1000, 20_000, 60_000]).unwrap();
        let (limit, window_ms) = rng.choice([(20, 900_000), (30, 900_000), (7, 60_000)]).unwrap();
        let (cost, log) = (rng.u32(..=7), logs.entry(window_ms).or_default());
        let count_used_permits = |at_ms: u64| {
            log.iter()
                .filter(|(time_ms, _)| time_ms + window_ms > at_ms)
                .map(|(_, permits)| permits)
                .sum::<u32>()
        };
        let candidate_times_ms =
            [now_ms].into_iter().chain(log.iter().map(|(time_ms, _)| time_ms + window_ms));
        let allowed_at_ms = candidate_times_ms
            .filter(|&at_ms| at_ms >= now_ms)
            .find(|&at_ms| count_used_permits(at_ms) + cost.max(1) <= limit)
            .unwrap();
        let acquired = if allowed_at_ms == now_ms { cost } else { 0 };
        let expected = json!({
            "allowed": allowed_at_ms == now_ms,
            "remaining": limit.saturating_sub(count_used_permits(now_ms) + acquired),
            "retry_after": (allowed_at_ms - now_ms) as f64 / 1000.0,
        });
        assert_eq!(acquire_at(now_ms, limit, window_ms, cost), expected, "seed {seed}");
        log.push((now_ms, acquired));
        log.retain(|(time_ms, _)| time_ms + 900_000 > now_ms);
    }
}

#[test]
fn large_limit_holds_with_bounded_memory() {
    let app = App::start();
    let acquire_at = build_clocked_limiter(&app);
    let (limit, window_ms) = (4000, 100_000);
    let times_ms = (0..6000).map(|index| index * 20);
    let allowed_times_ms = Vec::from_iter(
        times_ms.filter(|&now_ms| acquire_at(now_ms, limit, window_ms, 1)["allowed"] == true),
    );
    assert!(allowed_times_ms.len() >= 4990, "{}", allowed_times_ms.len());
    assert!(
        allowed_times_ms
            .windows(limit as usize + 1)
            .all(|span| span[limit as usize] - span[0] >= window_ms)
    );
    assert!((1..=2002).contains(&app.count_members("limit/")));
}
