//! The distribution of load over shards.

use anyhow::Result;
use redis::{InfoDict, cmd};
use serde_json::json;
use testbed::{StoreOptions, StoreServer};

use crate::local_server::LocalServer;
use crate::report::Goals;
use crate::traffic::{Request, TrafficGenerator};

pub fn run_section(goals: &mut Goals) -> Result<()> {
    goals.record_maximum(
        "Share of commands on the busiest of three shards",
        measure_max_shard_share()?,
        0.5,
    );
    Ok(())
}

/// Returns the busiest shard's fraction of all commands, under a skewed mix of shop requests.
fn measure_max_shard_share() -> Result<f64> {
    let store = StoreServer::start(StoreOptions { cluster: true, ..StoreOptions::default() })?;
    let (server, mut traffic) =
        (LocalServer::start_with_options(&store, &["--cluster"])?, TrafficGenerator::new());
    store.query_all_nodes::<()>(cmd("CONFIG").arg("RESETSTAT"))?;
    for index in 0..10_000 {
        let (item, user) = traffic.next_item_and_user();
        server.send_request(&match index % 10 {
            0 => Request::new("GET /v1/views/top"),
            1 => Request::with_body("POST /v1/sessions", json!({ "user": user })),
            2 => Request::with_body(
                "PUT /v1/users/{user}/cart/items",
                json!({ "item": index % 100, "quantity": 1 + index % 7 }),
            )
            .with_path_parameter(user),
            3 => Request::new("PUT /v1/users/{user}/reactions/{kind}")
                .with_path_parameter(user)
                .with_path_parameter("like")
                .with_query(format!("item={item}")),
            _ => traffic.next_view(),
        })?;
    }
    let stats: Vec<InfoDict> = store.query_all_nodes(cmd("INFO").arg("stats"))?;
    let command_counts =
        Vec::from_iter(stats.iter().filter_map(|info| info.get::<f64>("total_commands_processed")));
    Ok(command_counts.iter().copied().fold(0.0, f64::max) / command_counts.iter().sum::<f64>())
}
