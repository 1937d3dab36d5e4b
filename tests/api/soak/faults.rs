//! Injects faults into the store and the proxies in front of it.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use redis::cmd;
use testbed::{DropMode, FaultInjector, StoreServer, wait_until};

use super::workload::Workload;
use crate::memory::{build_cache_batch, read_used_bytes, set_max_memory};
use crate::support::{get_test_seed, json};

#[derive(Clone, Copy)]
enum Fault {
    DropReplies(DropMode),
    BlackholeConnections,
    FlushScripts,
    MigrateSlot,
    Failover,
    CrashPrimary,
    ExhaustMemory,
    FloodCache,
}

use Fault::*;

/// Injects every fault in a seeded order. Returns the time spans in which a replica may have missed
/// writes that its primary acknowledged.
pub fn inject_faults(
    store: &mut StoreServer,
    injector: &FaultInjector,
    workload: &Workload,
) -> Vec<Range<Instant>> {
    let rounds = std::env::var("KINDLING_SOAK_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let (mut rng, mut crash_spans) = (fastrand::Rng::with_seed(get_test_seed()), Vec::new());
    let mut faults = [
        DropReplies(DropMode::Close),
        DropReplies(DropMode::Blackhole),
        BlackholeConnections,
        FlushScripts,
        MigrateSlot,
        MigrateSlot,
        Failover,
        CrashPrimary,
        ExhaustMemory,
        FloodCache,
    ]
    .repeat(rounds);
    rng.shuffle(&mut faults);
    workload.wait_for_progress();
    for fault in faults {
        let shard = rng.usize(..3);
        match fault {
            DropReplies(drop_mode) => (0..10).for_each(|_| {
                let dropped_before = injector.dropped_reply_count();
                injector.drop_reply_to("EVALSHA", drop_mode);
                wait_until("a dropped reply", || {
                    (injector.dropped_reply_count() > dropped_before).then_some(())
                });
            }),
            BlackholeConnections => {
                injector.blackhole_open_connections();
                // Replication connections are blackholed too, and would take a minute to time out.
                store.query_all_nodes::<()>(cmd("CLIENT").arg(("KILL", "TYPE", "master"))).unwrap();
            }
            FlushScripts => drop(store.query_all_nodes::<()>(cmd("SCRIPT").arg("FLUSH")).unwrap()),
            MigrateSlot => store.migrate_slot(shard).unwrap(),
            Failover => store.trigger_failover(shard),
            CrashPrimary => {
                store.wait_for_replica(shard);
                let start = Instant::now();
                store.wait_for_replica(shard);
                store.crash_primary(shard).unwrap();
                crash_spans.push(start..Instant::now());
            }
            ExhaustMemory => {
                set_max_memory(store, 1);
                sleep(Duration::from_secs(1));
                set_max_memory(store, 0);
            }
            FloodCache => workload.run_flood(|| flood_cache(store, workload)),
        }
        workload.wait_for_progress();
    }
    crash_spans
}

/// Limits each shard, writes three times the free memory to a cache, and lets cleanup evict it.
fn flood_cache(store: &StoreServer, workload: &Workload) {
    const FREE_MB_PER_SHARD: u64 = 16;
    let used_bytes = store.connect_to_primaries().iter_mut().map(read_used_bytes).max().unwrap();
    set_max_memory(store, 2 * used_bytes + FREE_MB_PER_SHARD * 1_000_000);
    sleep(shared::keys::MEMORY_SAMPLE_TTL);
    for index in 0..3 * 3 * FREE_MB_PER_SHARD as usize {
        workload.post("caches/flood/entries", build_cache_batch(index)).expect_ok();
    }
    workload
        .app
        .anonymous_client
        .send_with_retries("POST", "/_local/invoke/cleanup", json!({}))
        .expect_ok();
    assert_ne!(workload.send_request("GET", "usage", json!({})).expect_ok()["state"], "full");
    set_max_memory(store, 0);
}
