//! Read latency on top lists of 100,000 and 1,000,000 items.

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::{StoreOptions, StoreServer};

use crate::measure::read_used_memory_bytes;
use crate::program::{InvocationCost, Program, RunningProgram};
use crate::report::{Goals, format_duration, format_size, print_heading, print_row};
use crate::traffic::{Request, build_event_batch};

const ROUTE: &str = "GET /v1/views/top";

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    let mut lists =
        [start_populated_store(100_000).await?, start_populated_store(1_000_000).await?];
    print_heading("Reading the top 20", &["Window", "100,000 items", "1,000,000 items"]);
    for query in ["window=all", "window=day", "window=hour"] {
        let events = vec![Request::new(ROUTE).with_query(query).to_event(); 300];
        let mut costs = [const { Vec::new() }; 2];
        for _ in 0..11 {
            for ((store, reader), costs) in lists.iter_mut().zip(&mut costs) {
                ensure!(
                    reader.invoke_http(events[0].clone()).await?.1["exact"] == true,
                    "the top list for {query} is not exact"
                );
                costs.push(reader.measure_cost(&events, store.process_id()).await?);
            }
        }
        let [small, large] = costs.map(|costs| InvocationCost::from_medians(&costs).latency);
        print_row(&format!("`{query}`"), [small, large].map(format_duration));
        goals.record_maximum(
            &format!("Top 20, `{query}`: 1,000,000 ÷ 100,000 items"),
            large.div_duration_f64(small),
            1.5,
        );
    }
    print_row(
        "Store memory",
        [
            format_size(read_used_memory_bytes(&lists[0].0)?),
            format_size(read_used_memory_bytes(&lists[1].0)?),
        ],
    );
    Ok(())
}

/// Starts a store with `item_count` items in every window, and a function that reads them.
async fn start_populated_store(item_count: u32) -> Result<(StoreServer, RunningProgram)> {
    let store = StoreServer::start(StoreOptions::default())?;
    let mut writer = Program::from_route("POST /v1/events", &store.url())?.start().await?;
    let distinct = (0..item_count / 1000).map(|index| index * 1000..(index + 1) * 1000);
    let popular = (1..100).map(|index| 0..index * 10);
    for ranks in distinct.chain(popular) {
        let views = ranks.map(|rank| json!({ "type": "view", "item": format!("product-{rank}") }));
        writer.invoke_http(build_event_batch(views).to_event()).await?;
    }
    let reader = Program::from_route(ROUTE, &store.url())?.start().await?;
    Ok((store, reader))
}
