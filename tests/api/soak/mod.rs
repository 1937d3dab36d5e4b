//! Runs a mixed workload on a replicated cluster under each fault in turn, then audits the data.
//!
//! `KINDLING_SOAK_ROUNDS` sets how often each fault is injected, and `KINDLING_TEST_SEED` the
//! order.

mod audit;
mod faults;
mod leases;
mod workload;
mod writes;

use std::sync::Arc;
use std::thread::scope;

use audit::{Audit, AuditResults};
use shared::keys::{Retention, SCHEMAS};
use testbed::{FaultInjector, StoreOptions, StoreServer};
use workload::Workload;

use crate::support::*;

/// Sends requests until the workload stops, and returns the audit of their effects.
type Worker = fn(&Workload) -> Audit;

const WORKERS: [Worker; 9] = [
    writes::run_counters,
    writes::run_views,
    writes::run_cart_merges,
    writes::run_coupons,
    writes::run_messages,
    writes::run_sessions,
    leases::run_jobs,
    leases::run_tickets,
    leases::run_locks,
];
const CRASHED_FUNCTIONS: [&str; 12] = [
    "count",
    "record-view",
    "cart",
    "claim-coupon",
    "send-message",
    "logout",
    "enqueue",
    "claim-job",
    "settle-job",
    "open-ticket",
    "serve-ticket",
    "lock",
];

#[test]
fn invariants_hold_under_every_fault() {
    let injector = Arc::<FaultInjector>::default();
    let options = StoreOptions {
        cluster: true,
        replicas: true,
        faults: Some(injector.clone()),
        ..StoreOptions::default()
    };
    let mut store = StoreServer::start(options).unwrap();
    let app = App::builder_with_store(&store).start();
    let workload = Workload::new(&app);
    let (crash_spans, audits) = app.run_with_crashes(&CRASHED_FUNCTIONS, || {
        scope(|scope| {
            let workers = WORKERS.map(|worker| {
                let workload = &workload;
                scope.spawn(move || worker(workload))
            });
            let crash_spans =
                workload.stop_after(|| faults::inject_faults(&mut store, &injector, &workload));
            (crash_spans, workers.map(|worker| worker.join().unwrap()))
        })
    });

    let mut results = AuditResults::new(crash_spans);
    audits.into_iter().for_each(|audit| audit(&app, &mut results));
    println!("{results}");
    assert!(injector.dropped_reply_count() > 0);
    assert_expiring_keys_have_ttl(&store, &app.key_prefix);
}

fn assert_expiring_keys_have_ttl(store: &StoreServer, prefix: &str) {
    for mut node in store.connect_to_primaries() {
        let keys: Vec<String> =
            redis::cmd("KEYS").arg(format!("{prefix}:*")).query(&mut node).unwrap();
        assert!(!keys.is_empty(), "a shard has no keys");
        for key in keys {
            let kind = key.split_once("}:").unwrap().1.split('/').next();
            let schema =
                SCHEMAS.iter().find(|schema| schema.name.split('/').next() == kind).unwrap();
            let has_ttl = redis::cmd("PTTL").arg(&key).query::<i64>(&mut node).unwrap() != -1;
            assert!(
                has_ttl || !matches!(schema.retention, Retention::Ttl(_) | Retention::Until(_)),
                "{key}"
            );
        }
    }
}
