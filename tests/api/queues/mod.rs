//! Work queues.

mod crashes;
mod model;

use std::time::Duration;

use testbed::wait_until;

use crate::support::*;

fn post_action(app: &App, action: &str, body: Value) -> TestResponse {
    app.backend_client.post(&format!("/v1/queues/q/{action}"), body)
}

fn enqueue_jobs(app: &App, jobs: impl Into<Value>) -> Vec<Value> {
    extract_jobs(post_action(app, "jobs", json!({ "jobs": jobs.into() })).expect_status(201))
}

fn claim_jobs(app: &App, body: Value) -> Vec<Value> {
    extract_jobs(post_action(app, "claim", body).expect_ok())
}

fn extract_jobs(body: Value) -> Vec<Value> {
    body["jobs"].as_array().unwrap().clone()
}

fn settle_jobs(app: &App, action: &str, jobs: &[Value]) -> Value {
    post_action(app, action, json!({ "receipts": pluck_field(jobs, "receipt") })).expect_ok()
}

/// Returns the numbers of ready, delayed, leased and dead jobs.
fn get_counts(app: &App) -> [u64; 4] {
    let counts = app.backend_client.get("/v1/queues/q").expect_ok();
    ["ready", "delayed", "leased", "dead"].map(|state| counts[state].as_u64().unwrap())
}

/// Sleeps until a 1 ms lease has expired.
fn wait_for_lease_expiry() {
    std::thread::sleep(Duration::from_millis(10));
}

#[test]
fn claim_returns_the_exact_payload() {
    let app = App::start();
    let body =
        format!(r#"{{"jobs": [{{"payload": {EXACT_JSON}, "dedupe": 1}}, {{"payload": null}}]}}"#);
    let enqueued = extract_jobs(
        app.backend_client.send_request("POST", "/v1/queues/q/jobs", body).expect_status(201),
    );
    let response = post_action(&app, "claim", json!({ "max": 5 }));
    let jobs = extract_jobs(response.expect_ok());
    assert!(response.text.contains(EXACT_JSON));
    assert_eq!(pluck_field(&jobs, "id"), pluck_field(&enqueued, "id"));
    assert_eq!(pluck_field(&jobs, "attempt"), json!([1, 1]));
}

/// Enqueues two jobs, one with a dedupe key, and claims both.
fn start_with_claimed_jobs() -> (App, Vec<Value>) {
    let app = App::start();
    enqueue_jobs(&app, [json!({ "payload": 1, "dedupe": 1 }), json!({ "payload": null })]);
    let jobs = claim_jobs(&app, json!({ "max": 5 }));
    assert_eq!(jobs.len(), 2);
    (app, jobs)
}

#[test]
fn ack_deletes_the_job_from_the_store() {
    let (app, jobs) = start_with_claimed_jobs();
    let receipts = pluck_field(&jobs, "receipt");
    assert_eq!(settle_jobs(&app, "ack", &jobs), json!({ "settled": receipts, "lost": [] }));
    assert_eq!(settle_jobs(&app, "ack", &jobs), json!({ "settled": [], "lost": receipts }));
    assert_eq!(app.query_keys::<String>("queue-", "TYPE").len(), 1, "only the clock key remains");
}

#[test]
fn each_queue_route_takes_one_round_trip() {
    let (app, jobs) = start_with_claimed_jobs();
    settle_jobs(&app, "ack", &jobs);
    for function in ["enqueue", "claim-job", "settle-job"] {
        assert_eq!(app.get_round_trips(function), [1], "{function}");
    }
}

#[test]
fn redelivery_invalidates_the_old_receipt() {
    let app = App::start();
    enqueue_jobs(&app, [json!({ "payload": 1 }), json!({ "payload": 2 })]);
    let expired = claim_jobs(&app, json!({ "lease": 0.001 }));
    assert_eq!(expired.len(), 1);
    wait_for_lease_expiry();
    let job = claim_jobs(&app, json!({})).remove(0);
    assert_eq!(json!([job["payload"], job["attempt"]]), json!([1, 2]));
    for action in ["ack", "nack", "extend"] {
        assert_eq!(settle_jobs(&app, action, &expired)["lost"], pluck_field(&expired, "receipt"));
    }
    assert_eq!(get_counts(&app), [1, 0, 1, 0]);
    assert_eq!(settle_jobs(&app, "ack", std::slice::from_ref(&job))["settled"][0], job["receipt"]);
}

#[test]
fn ack_reports_malformed_receipts_as_lost() {
    let (app, jobs) = start_with_claimed_jobs();
    let receipt = &jobs[0]["receipt"];
    let response =
        post_action(&app, "ack", json!({ "receipts": ["junk", "1.", receipt, receipt] }));
    assert_eq!(response.expect_ok(), json!({ "settled": [receipt], "lost": ["junk", "1."] }));
}

#[test]
fn dead_job_never_frees_a_newer_dedupe_key() {
    for redrive in [true, false] {
        let app = App::start();
        let job = json!({ "payload": 0, "dedupe": "k", "max_attempts": 1 });
        let enqueue_job = || enqueue_jobs(&app, [job.clone()]).remove(0);
        let older = enqueue_job();
        settle_jobs(&app, "nack", &claim_jobs(&app, json!({})));
        let newer = enqueue_job();
        assert_eq!(newer["duplicate"], false);
        if redrive {
            assert_eq!(post_action(&app, "redrive", json!({})).expect_ok(), json!({ "moved": 1 }));
        } else {
            assert_eq!(
                app.backend_client.delete("/v1/queues/q/dead").expect_ok(),
                json!({ "removed": 1 })
            );
        }
        assert_eq!(enqueue_job(), json!({ "id": newer["id"], "duplicate": true }));

        settle_jobs(&app, "ack", &claim_jobs(&app, json!({})));
        assert_eq!(enqueue_job() == json!({ "id": older["id"], "duplicate": true }), redrive);
    }
}

/// Enqueues two jobs, with `index` as the idempotency key and as the dedupe key of the first.
fn enqueue_pair(app: &App, index: usize) -> TestResponse {
    let body = json!({ "jobs": [{ "payload": index, "dedupe": index }, { "payload": index }] });
    app.backend_client
        .with_header("idempotency-key", &index.to_string())
        .post("/v1/queues/q/jobs", body)
}

#[test]
fn full_queue_rejects_the_whole_batch() {
    let app = App::builder().with_parameter("QueueDepth", 5).start();
    let responses = run_in_parallel(8, |index| enqueue_pair(&app, index));
    assert_eq!(count_statuses(&responses), [(201, 2), (409, 6)]);
    assert_eq!(get_counts(&app), [4, 0, 0, 0]);
    let rejected = responses.iter().find(|response| response.status == 409).unwrap();
    assert!(rejected.expect_problem(409, "queue_full").contains("QueueDepth"));
}

#[test]
fn rejected_batch_can_be_retried_after_ack() {
    let app = App::builder().with_parameter("QueueDepth", 5).start();
    assert_eq!([0, 1, 2].map(|index| enqueue_pair(&app, index).status), [201, 201, 409]);
    settle_jobs(&app, "ack", &claim_jobs(&app, json!({})));
    assert_eq!(enqueue_pair(&app, 2).expect_status(201), enqueue_pair(&app, 2).expect_status(201));
    assert_eq!(get_counts(&app), [5, 0, 0, 0]);
}

#[test]
fn long_poll_returns_delayed_job_when_due() {
    let app = App::start();
    enqueue_jobs(
        &app,
        [json!({ "payload": "late", "delay": 3600 }), json!({ "payload": "soon", "delay": 0.3 })],
    );
    let jobs = claim_jobs(&app, json!({ "max": 2, "wait": 20 }));
    assert_eq!(pluck_field(&jobs, "payload"), json!(["soon"]));
    assert_eq!(claim_jobs(&app, json!({ "wait": 0.1 })), [] as [Value; 0]);
    assert_eq!(get_counts(&app), [0, 1, 1, 0]);
    assert_eq!(
        app.query_keys::<String>("done/", "TYPE").len(),
        2,
        "an empty poll stores no result"
    );
}

/// Builds a job whose serialized payload is exactly the limit, 256 KiB.
fn build_max_size_job() -> Value {
    json!({ "payload": "\"".repeat(128 * 1024 - 1), "max_attempts": 1 })
}

#[test]
fn job_lists_are_truncated_at_two_mebibytes() {
    let app = App::start();
    (0..3).for_each(|_| drop(enqueue_jobs(&app, vec![build_max_size_job(); 3])));
    for expected_count in [7, 2] {
        let jobs = claim_jobs(&app, json!({ "max": 100 }));
        assert_eq!(jobs.len(), expected_count);
        settle_jobs(&app, "nack", &jobs);
    }
    let first_page = app.backend_client.get("/v1/queues/q/dead").expect_ok();
    let cursor = first_page["next"].as_str().unwrap();
    let last_page =
        app.backend_client.get(&format!("/v1/queues/q/dead?cursor={cursor}")).expect_ok();
    assert_eq!(last_page["next"], json!(null));
    assert_eq!([first_page, last_page].map(|page| extract_jobs(page).len()), [7, 2]);
}

#[test]
fn invalid_input_is_rejected_with_its_field() {
    let app = App::start();
    let jobs = [build_max_size_job(), json!({ "payload": "x".repeat(256 * 1024) })];
    post_action(&app, "jobs", json!({ "jobs": jobs })).expect_invalid_field("jobs[1].payload");
    post_action(&app, "redrive", json!({ "ids": null })).expect_invalid_field("ids");
    app.backend_client.get("/v1/queues/q/dead?cursor=x").expect_invalid_field("cursor");
}

/// Enqueues 2,000 jobs, more than one script call processes, and returns their ids.
fn enqueue_backlog(app: &App, max_attempts: u32) -> Value {
    let build_job =
        |index| json!({ "payload": index, "dedupe": index, "max_attempts": max_attempts });
    let jobs = Vec::from_iter((0..2000).map(build_job));
    pluck_field(&Vec::from_iter(jobs.chunks(1000).flat_map(|batch| enqueue_jobs(app, batch))), "id")
}

fn claim_backlog(app: &App) -> Vec<Value> {
    [(); 2].map(|()| claim_jobs(app, json!({ "max": 1000 }))).concat()
}

/// Expires the leases of `jobs`, those of the last batch first.
fn expire_leases(app: &App, jobs: &[Value]) {
    for batch in jobs.chunks(1000).rev() {
        let body = json!({ "receipts": pluck_field(batch, "receipt"), "lease": 0.001 });
        post_action(app, "extend", body).expect_ok();
    }
    wait_for_lease_expiry();
}

fn wait_for_dead_backlog(app: &App) {
    wait_until("2,000 dead jobs", || (get_counts(app) == [0, 0, 0, 2000]).then_some(()));
}

#[test]
fn expired_leases_requeue_in_original_order() {
    let app = App::start();
    let ids = enqueue_backlog(&app, 2);
    for _ in 0..2 {
        let jobs = claim_backlog(&app);
        assert_eq!(pluck_field(&jobs, "id"), ids);
        expire_leases(&app, &jobs);
    }
    wait_for_dead_backlog(&app);
}

#[test]
fn redrive_requeues_each_dead_job_once() {
    let app = App::start();
    let ids = enqueue_backlog(&app, 1);
    expire_leases(&app, &claim_backlog(&app));
    wait_for_dead_backlog(&app);
    let removed =
        app.backend_client.delete(&format!("/v1/queues/q/dead?id={}", ids[0].as_str().unwrap()));
    assert_eq!(removed.expect_ok(), json!({ "removed": 1 }));

    let redrive_ids = |ids: Value| post_action(&app, "redrive", json!({ "ids": ids })).expect_ok();
    assert_eq!(redrive_ids(json!([]))["moved"], 0);
    assert_eq!(redrive_ids(json!([ids[0], ids[1], ids[1]]))["moved"], 1);
    let client = app.backend_client.with_header("idempotency-key", "k");
    for _ in 0..2 {
        assert_eq!(client.post("/v1/queues/q/redrive", json!({})).expect_ok()["moved"], 1998);
    }
    assert_eq!(pluck_field(&claim_backlog(&app), "id"), json!(ids.as_array().unwrap()[1..]));
}

#[test]
fn queue_drains_when_store_is_out_of_memory() {
    let store = start_dedicated_store(Default::default());
    let app = App::builder_with_store(&store).start();
    enqueue_jobs(&app, [json!({ "payload": 1 })]);
    store.query_all_nodes::<()>(redis::cmd("CONFIG").arg(("SET", "maxmemory", 1))).unwrap();
    let response = post_action(&app, "jobs", json!({ "jobs": [{ "payload": 2 }] }));
    response.expect_problem(503, "store_unavailable");
    let body = json!({ "receipts": pluck_field(&claim_jobs(&app, json!({})), "receipt") });
    let client = app.backend_client.with_header("idempotency-key", "k");
    (0..2).for_each(|_| drop(client.post("/v1/queues/q/ack", body.clone()).expect_ok()));
    assert_eq!(get_counts(&app), [0; 4]);
}
