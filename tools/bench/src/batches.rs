//! The cost per event in a batch, compared with one `record-view` request per event.

use anyhow::Result;
use testbed::{StoreOptions, StoreServer};

use crate::program::{InvocationCost, Program};
use crate::report::{Goals, format_duration, print_heading, print_row};
use crate::traffic::{Request, TrafficGenerator};

const EVENTS_PER_ROUND: usize = 3000;

/// A row label, the number of events per request, and the request generator.
type Scenario = (&'static str, usize, fn(&mut TrafficGenerator) -> Request);

const SCENARIOS: [Scenario; 4] = [
    ("`record-view`", 1, TrafficGenerator::next_view),
    ("Batches of 1,000", 1000, |traffic| traffic.next_batch(1000, false)),
    ("Batches of 1,000, with IDs", 1000, |traffic| traffic.next_batch(1000, true)),
    ("Batches of 10", 10, |traffic| traffic.next_batch(10, false)),
];

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    let (store, mut traffic) =
        (StoreServer::start(StoreOptions::default())?, TrafficGenerator::new());
    let mut functions = Vec::new();
    for (_, _, build_request) in SCENARIOS {
        let function =
            Program::from_route(&build_request(&mut traffic).route, &store.url())?.start().await?;
        functions.push((function, Vec::new()));
    }
    for _ in 0..11 {
        for ((_, batch_size, build_request), (function, costs)) in
            SCENARIOS.iter().zip(&mut functions)
        {
            let events =
                (0..EVENTS_PER_ROUND / batch_size).map(|_| build_request(&mut traffic).to_event());
            costs.push(function.measure_cost(&Vec::from_iter(events), store.process_id()).await?);
        }
    }

    print_heading("Cost per event", &["Sent by", "Time", "Function CPU", "Store CPU"]);
    let mut per_event_costs = Vec::new();
    for ((name, batch_size, _), (_, costs)) in SCENARIOS.iter().zip(&functions) {
        let cost = InvocationCost::from_medians(costs);
        let per_event = [cost.latency, cost.function_cpu, cost.store_cpu]
            .map(|total| total / *batch_size as u32);
        print_row(name, per_event.map(format_duration));
        per_event_costs.push((per_event[0], per_event[1] + per_event[2]));
    }
    let (single, batched) = (per_event_costs[0], per_event_costs[1]);
    goals.record_maximum(
        "Time per event: batched ÷ individual",
        batched.0.div_duration_f64(single.0),
        0.5,
    );
    goals.record_maximum(
        "Function and store CPU per event: batched ÷ individual",
        batched.1.div_duration_f64(single.1),
        0.5,
    );
    Ok(())
}
