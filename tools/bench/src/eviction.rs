//! How fast `cleanup` evicts disposable data.

use anyhow::{Context, Result};
use redis::cmd;
use serde_json::json;
use testbed::{StoreOptions, StoreServer};

use crate::local_server::LocalServer;
use crate::measure::read_used_memory_bytes;
use crate::report::{format_duration, format_size, print_heading, print_row};
use crate::traffic::{Request, build_event_batch};

const BATCH_SIZE: u64 = 500;

fn build_entries(batch: u64) -> Request {
    let entries = (0..BATCH_SIZE).map(
        |index| json!({ "key": { "key": batch * BATCH_SIZE + index }, "value": "x".repeat(1000) }),
    );
    Request::with_body(
        "POST /v1/caches/{cache}/entries",
        json!({ "entries": Vec::from_iter(entries) }),
    )
    .with_path_parameter("c")
}

fn build_views(batch: u64) -> Request {
    build_event_batch(
        (0..BATCH_SIZE)
            .map(|index| json!({ "type": "view", "item": format!("product-{batch}-{index}") })),
    )
}

pub fn run_section() -> Result<()> {
    print_heading("Eviction, from 75% of the limit", &["Data", "Used", "Freed", "Evicted", "Time"]);
    for (label, build_batch) in [
        ("Cache entries of 1,000 bytes", build_entries as fn(_) -> _),
        ("Top list items", build_views),
    ] {
        for target_bytes in [40_000_000, 400_000_000] {
            let store = StoreServer::start(StoreOptions::default())?;
            let server = LocalServer::start(&store)?;
            // Unlike a serverless store, one with a limit permits these.
            store.query_all_nodes::<()>(
                cmd("ACL").arg(("SETUSER", "default", "+memory", "+object")),
            )?;
            let (mut batch, mut used_bytes) = (0, 0);
            while used_bytes < target_bytes {
                server.send_request(&build_batch(batch))?;
                (batch, used_bytes) = (batch + 1, read_used_memory_bytes(&store)?);
            }
            store.query_all_nodes::<()>(cmd("CONFIG").arg((
                "SET",
                "maxmemory",
                used_bytes * 100 / 75,
            )))?;
            let (elapsed, report) = server
                .send_request(&Request::with_body("POST /_local/invoke/cleanup", json!({})))?;
            let report: serde_json::Value = serde_json::from_str(&report)?;
            let evicted_count =
                report["data_evicted"].as_u64().context("cleanup reported no eviction")?;
            let freed_bytes = used_bytes.saturating_sub(read_used_memory_bytes(&store)?);
            print_row(
                label,
                [
                    format_size(used_bytes),
                    format_size(freed_bytes),
                    evicted_count.to_string(),
                    format_duration(elapsed),
                ],
            );
        }
    }
    Ok(())
}
