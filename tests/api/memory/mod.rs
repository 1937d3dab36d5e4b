//! The bounds on the store's memory.

mod floods;
mod full_store;
mod guest_history;
mod quota;
mod retry_records;
mod site_wide_views;

use redis::{InfoDict, cmd};
use testbed::{StoreOptions, StoreServer};

use crate::support::*;

const MB: u64 = 1_000_000;

/// Starts an app on a store of its own, whose shards share `max_bytes`. 0 is no limit.
fn start_limited_app(max_bytes: u64) -> (StoreServer, App) {
    let store = start_dedicated_store(StoreOptions::default());
    set_max_memory(&store, max_bytes / store.connect_to_nodes().count() as u64);
    // Unlike a serverless store, one with a limit permits these.
    store
        .query_all_nodes::<()>(cmd("ACL").arg(("SETUSER", "default", "+memory", "+object")))
        .unwrap();
    // The slow log would retain the arguments of large requests.
    store.query_all_nodes::<()>(cmd("CONFIG").arg(("SET", "slowlog-max-len", 0))).unwrap();
    let app = App::builder_with_store(&store).start();
    testbed::wait_until("the first cleanup", || app.server.read_log("cleanup").pop());
    (store, app)
}

pub fn set_max_memory(store: &StoreServer, bytes_per_node: u64) {
    store.query_all_nodes::<()>(cmd("CONFIG").arg(("SET", "maxmemory", bytes_per_node))).unwrap();
}

fn get_usage(app: &App) -> Value {
    app.backend_client.get("/v1/usage").expect_ok()
}

/// Sums the memory of the keys that are retained for more than `min_ttl_seconds`.
fn measure_retained_bytes(store: &StoreServer, min_ttl_seconds: i64) -> u64 {
    /// `MEMORY USAGE` leaves out a key's slots in the main and the expiry table.
    const TABLE_BYTES: u64 = 56;
    let measure_node = |mut node: redis::Connection| {
        let keys: Vec<String> = cmd("KEYS").arg("*").query(&mut node).unwrap();
        let mut pipeline = redis::pipe();
        for key in &keys {
            pipeline.cmd("TTL").arg(key).cmd("MEMORY").arg(("USAGE", key, "SAMPLES", 0));
        }
        let rows: Vec<(i64, Option<u64>)> =
            if keys.is_empty() { Vec::new() } else { pipeline.query(&mut node).unwrap() };
        let retained = rows.into_iter().filter(|&(ttl, _)| ttl == -1 || ttl > min_ttl_seconds);
        retained.map(|(_, bytes)| bytes.unwrap_or(0) + TABLE_BYTES).sum::<u64>()
    };
    store.connect_to_nodes().map(measure_node).sum()
}

pub fn read_used_bytes(node: &mut redis::Connection) -> u64 {
    cmd("INFO").arg("memory").query::<InfoDict>(node).unwrap().get("used_memory").unwrap()
}

/// Builds a request body of 4 cache entries of 250 kB each.
pub fn build_cache_batch(index: usize) -> Value {
    let build_entry = |part| json!({ "key": { "key": format!("{index}-{part}") }, "value": "x".repeat(250_000), "ttl": 3600 });
    json!({ "entries": Vec::from_iter((0..4).map(build_entry)) })
}
