//! Distributed locks and their fencing tokens.

use std::sync::Mutex;

use redis::cmd;

use crate::support::*;

fn acquire_lock(app: &App, body: Value) -> TestResponse {
    app.backend_client.post("/v1/locks/l", body)
}

fn post_lock_action(app: &App, action: &str, lease: &Value) -> TestResponse {
    app.backend_client.post(&format!("/v1/locks/l/{action}"), json!({ "token": lease["token"] }))
}

/// Returns the fencing token, which must be exactly representable as a JavaScript number.
fn get_fence(lease: &Value) -> u64 {
    lease["fence"].as_u64().filter(|&fence| fence < 1 << 53).unwrap()
}

#[test]
fn concurrent_acquire_grants_one_lock() {
    let app = App::start();
    let replies = run_in_parallel(20, |_| acquire_lock(&app, json!({ "owner": "w", "ttl": 7200 })));
    assert_eq!(count_statuses(&replies), [(201, 1), (409, 19)]);
    acquire_lock(&app, json!({ "owner": "w", "wait": 0 })).expect_problem(409, "locked");
    let lease = replies.iter().find(|reply| reply.status == 201).unwrap().expect_status(201);
    let state = app.backend_client.get("/v1/locks/l").expect_ok();
    assert_eq!(
        json!([state["held"], state["owner"], state["fence"]]),
        json!([true, "w", lease["fence"]])
    );
    assert!(
        !app.dump_values().contains(lease["token"].as_str().unwrap()),
        "the token must not be stored"
    );
    assert_eq!(app.get_round_trips("lock"), [1; 22]);
}

#[test]
fn extend_sets_the_lock_expiry() {
    let app = App::start();
    let lease = acquire_lock(&app, json!({ "ttl": 7200 })).expect_status(201);
    let extension = json!({ "token": lease["token"], "ttl": 36_000 });
    assert_eq!(
        hours_until(
            &app.backend_client.post("/v1/locks/l/extend", extension).expect_ok()["expires_at"]
        ),
        10
    );
    assert_eq!(hours_until(&app.backend_client.get("/v1/locks/l").expect_ok()["expires_at"]), 10);
    // Without `ttl`, extend uses the TTL of the acquire request.
    assert_eq!(hours_until(&post_lock_action(&app, "extend", &lease).expect_ok()["expires_at"]), 2);
    assert_eq!(app.get_round_trips("lock"), [1; 4]);
}

#[test]
fn release_resets_the_lock_state() {
    let app = App::start();
    let lease = acquire_lock(&app, json!({ "owner": "w", "ttl": 7200 })).expect_status(201);
    post_lock_action(&app, "release", &lease).expect_status(204);
    let unlocked_state = json!({ "held": false, "owner": null, "fence": null, "expires_at": null });
    assert_eq!(app.backend_client.get("/v1/locks/l").expect_ok(), unlocked_state);
    assert_eq!(app.get_round_trips("lock"), [1; 3]);
}

#[test]
fn expired_lease_cannot_modify_next_lease() {
    let app = App::start();
    let expired_lease = acquire_lock(&app, json!({ "ttl": 0.05 })).expect_status(201);
    let current_lease = acquire_lock(&app, json!({ "wait": 20 })).expect_status(201);
    assert!(get_fence(&current_lease) > get_fence(&expired_lease));
    for action in ["release", "extend"] {
        post_lock_action(&app, action, &expired_lease).expect_problem(409, "lease_lost");
    }
    assert_eq!(app.backend_client.get("/v1/locks/l").expect_ok()["fence"], current_lease["fence"]);
}

#[test]
fn acquire_wait_time_is_bounded() {
    let app = App::start();
    acquire_lock(&app, json!({})).expect_status(201);
    acquire_lock(&app, json!({ "wait": 0.1 })).expect_problem(409, "locked");
    acquire_lock(&app, json!({ "wait": 21 })).expect_invalid_field("wait");
}

#[test]
fn waiters_acquire_in_mutual_exclusion() {
    let (app, fences) = (App::start(), Mutex::new(Vec::new()));
    run_in_parallel(6, |_| {
        for _ in 0..5 {
            let lease = acquire_lock(&app, json!({ "wait": 20 })).expect_status(201);
            let mut critical_section = fences.try_lock().expect("two clients hold the lock");
            assert_eq!(app.backend_client.get("/v1/locks/l").expect_ok()["fence"], lease["fence"]);
            critical_section.push(get_fence(&lease));
            drop(critical_section);
            post_lock_action(&app, "release", &lease).expect_status(204);
        }
    });
    let fences = fences.into_inner().unwrap();
    assert_eq!(fences.len(), 30);
    assert!(fences.is_sorted_by(|previous, next| previous < next), "{fences:?}");
}

#[test]
fn fence_increases_after_store_flush() {
    let app = App::start();
    let first_fence = get_fence(&acquire_lock(&app, json!({})).expect_status(201));
    app.delete_all_keys();
    let lease = acquire_lock(&app, json!({})).expect_status(201);
    assert!(get_fence(&lease) > first_fence);
}

#[test]
fn fence_increases_after_clock_rollback() {
    let app = App::start();
    let lease = acquire_lock(&app, json!({})).expect_status(201);
    post_lock_action(&app, "release", &lease).expect_status(204);
    // Simulates a fence issued by a clock that was 10 minutes ahead.
    let key = app.query_keys::<String>(":lock-fence", "TYPE").remove(0).0;
    app.run_store_command(cmd("INCRBY").arg(key).arg(600_000_000));
    assert_eq!(
        get_fence(&acquire_lock(&app, json!({})).expect_status(201)),
        get_fence(&lease) + 600_000_001
    );
}
