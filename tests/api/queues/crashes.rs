//! Job delivery under load, with crashing workers and functions.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use fastrand::Rng;

use super::{extract_jobs, get_counts};
use crate::support::*;

const JOB_COUNT: usize = 1200;

#[test]
fn crashes_never_lose_or_duplicate_a_job() {
    let app = App::start();
    let (enqueued_count, acknowledged) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let post_with_retries = |action: &str, body: Value| {
        app.backend_client.send_with_retries("POST", &format!("/v1/queues/q/{action}"), body)
    };
    let is_drained = || enqueued_count.load(SeqCst) == JOB_COUNT && get_counts(&app)[..3] == [0; 3];

    let run_producer = |first_payload: usize| {
        for start in (first_payload..JOB_COUNT).step_by(10) {
            let jobs =
                (start..start + 5).map(|index| json!({ "payload": index, "max_attempts": 3 }));
            post_with_retries("jobs", json!({ "jobs": Value::from_iter(jobs) })).expect_status(201);
            enqueued_count.fetch_add(5, SeqCst);
        }
    };
    let run_worker = |rng: &mut Rng| {
        while !is_drained() {
            for job in extract_jobs(
                post_with_retries("claim", json!({ "max": 4, "lease": 0.3, "wait": 0.01 }))
                    .expect_ok(),
            ) {
                let receipts = [&job["receipt"]];
                match rng.u32(..5) {
                    // The worker crashes while it holds the lease.
                    0 => {}
                    1 => drop(
                        post_with_retries("nack", json!({ "receipts": receipts, "delay": 0.01 }))
                            .expect_ok(),
                    ),
                    _ if post_with_retries("ack", json!({ "receipts": receipts })).expect_ok()
                        ["lost"]
                        != json!([]) => {}
                    _ => acknowledged.lock().unwrap().push(job["payload"].as_u64().unwrap()),
                }
            }
        }
    };
    app.run_with_crashes(&["enqueue", "claim-job", "settle-job"], || {
        run_in_parallel(6, |index| {
            if index < 2 {
                run_producer(index * 5)
            } else {
                run_worker(&mut Rng::with_seed(get_test_seed() + index as u64))
            }
        })
    });

    let dead_jobs =
        extract_jobs(app.backend_client.get("/v1/queues/q/dead?limit=1000").expect_ok());
    let mut finished_payloads = acknowledged.into_inner().unwrap();
    assert!(!dead_jobs.is_empty() && dead_jobs.iter().all(|job| job["attempt"] == 3));
    finished_payloads.extend(dead_jobs.iter().map(|job| job["payload"].as_u64().unwrap()));
    finished_payloads.sort();
    assert_eq!(finished_payloads, Vec::from_iter(0..JOB_COUNT as u64));
}
