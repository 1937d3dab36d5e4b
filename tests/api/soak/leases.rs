//! Workers for leased resources: jobs, tickets and locks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use testbed::wait_until;

use super::audit::Audit;
use super::workload::Workload;
use crate::support::*;

/// The job ids with which each payload was delivered.
type Deliveries = BTreeMap<u64, BTreeSet<String>>;

fn process_jobs(post: impl Fn(&str, Value) -> TestResponse, deliveries: &mut Deliveries) {
    let claimed = post("queues/q/claim", json!({ "max": 10, "lease": 2 })).expect_ok();
    let jobs = claimed["jobs"].as_array().unwrap();
    for job in jobs {
        deliveries
            .entry(job["payload"].as_u64().unwrap())
            .or_default()
            .insert(job["id"].to_string());
    }
    post("queues/q/ack", json!({ "receipts": pluck_field(jobs, "receipt") })).expect_ok();
}

pub fn run_jobs(workload: &Workload) -> Audit {
    let mut deliveries = Deliveries::new();
    let operations = workload.run_until_stopped(|index| {
        workload
            .post("queues/q/jobs", json!({ "jobs": [{ "payload": index, "max_attempts": 1000 }] }))
            .expect_status(201);
        process_jobs(|path, body| workload.post(path, body), &mut deliveries);
    });
    Box::new(move |app, results| {
        wait_until("the queue to empty", || {
            process_jobs(
                |path, body| app.backend_client.post(&format!("/v1/{path}"), body),
                &mut deliveries,
            );
            let counts = app.backend_client.get("/v1/queues/q").expect_ok();
            ["ready", "leased", "dead"].iter().all(|state| counts[state] == 0).then_some(())
        });
        results.check_invariant("A job is enqueued once and delivered", &operations, |operation| {
            deliveries.get(&(operation.index as u64)).is_some_and(|ids| ids.len() == 1)
        });
    })
}

pub fn run_tickets(workload: &Workload) -> Audit {
    let operations = workload.run_until_stopped(|index| {
        let opened = workload.post("desks/d/tickets", json!({ "user": index, "subject": "Help" }));
        let agent = json!({ "user": format!("agent-{index}") });
        let assignment = workload.post("desks/d/next", agent.clone());
        // A 409 is the retry of a request that did assign a ticket, which then expires or stays
        // assigned.
        if assignment.status == 200 {
            workload.post(
                &format!(
                    "desks/d/tickets/{}/close",
                    assignment.expect_ok()["id"].as_str().unwrap()
                ),
                agent,
            );
        }
        opened.expect_status(opened.status)["id"].clone()
    });
    Box::new(move |app, results| {
        let tickets = read_all_pages(&app.backend_client, "/v1/desks/d/tickets", "tickets", 1000);
        let has_room =
            |room: &str| app.backend_client.get(&format!("/v1/rooms/{room}")).status == 200;
        results.check_invariant(
            "A ticket is stored once, with its room",
            &operations,
            |operation| {
                let user = operation.index.to_string();
                let matches =
                    Vec::from_iter(tickets.iter().filter(|ticket| ticket["user"] == *user));
                let [ticket] = matches[..] else { return false };
                ticket["id"] == operation.result && ticket["room"].as_str().is_none_or(has_room)
            },
        );
    })
}

/// Three clients contend for one lock. Each holder records its fencing token and a time span in
/// which it certainly held the lock.
pub fn run_locks(workload: &Workload) -> Audit {
    const TTL: Duration = Duration::from_secs(2);
    let try_hold_lock = |_| {
        let requested_at = Instant::now();
        let response = workload.post("locks/l", json!({ "ttl": TTL.as_secs(), "wait": 0.2 }));
        let (held_from, lease) =
            (Instant::now(), (response.status == 201).then(|| response.expect_status(201))?);
        std::thread::sleep(Duration::from_millis(20));
        let held_until = Instant::now().min(requested_at + TTL);
        workload.post("locks/l/release", json!({ "token": lease["token"] }));
        (held_from < held_until).then(|| (lease["fence"].as_u64().unwrap(), held_from..held_until))
    };
    let operations = workload.run_until_stopped(|_| {
        let mut holders = Vec::from_iter(run_in_parallel(3, try_hold_lock).into_iter().flatten());
        holders.sort_by_key(|(fence, _)| *fence);
        holders
    });
    Box::new(move |_, results| {
        assert!(operations.iter().any(|operation| operation.result.len() > 1));
        results.check_invariant(
            "A lock has one holder at a time, in fencing token order",
            &operations,
            |operation| {
                operation
                    .result
                    .windows(2)
                    .all(|pair| pair[0].0 < pair[1].0 && pair[0].1.end <= pair[1].1.start)
            },
        );
    })
}
