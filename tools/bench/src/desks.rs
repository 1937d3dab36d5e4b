//! The latency of reading a ticket's position in queues of 10,000 and 100,000 tickets.

use anyhow::Result;
use serde_json::json;
use testbed::{StoreOptions, StoreServer};

use crate::measure::{compute_median, read_used_memory_bytes};
use crate::program::Program;
use crate::report::{Goals, format_duration, format_size, print_heading, print_row};
use crate::traffic::Request;

const OPEN_TICKET_ROUTE: &str = "POST /v1/desks/{desk}/tickets";

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    let mut desks = Vec::new();
    for ticket_count in [10_000, 100_000] {
        let store = StoreServer::start(StoreOptions::default())?;
        let mut function = Program::from_route(OPEN_TICKET_ROUTE, &store.url())?.start().await?;
        let mut read_requests = Vec::new();
        for user in 0..ticket_count {
            let open_request = Request::with_body(
                OPEN_TICKET_ROUTE,
                json!({ "user": user, "subject": "Where is it?" }),
            );
            let ticket =
                function.invoke_http(open_request.with_path_parameter("d").to_event()).await?.1;
            let read_request =
                Request::new("GET /v1/desks/{desk}/tickets/{id}").with_path_parameter("d");
            read_requests
                .push(read_request.with_path_parameter(ticket["id"].as_str().unwrap_or_default()));
        }
        desks.push((function, read_requests, store));
    }
    let (mut times, mut rng) = ([const { Vec::new() }; 2], fastrand::Rng::with_seed(1));
    for _ in 0..2000 {
        for ((function, read_requests, _), times) in desks.iter_mut().zip(&mut times) {
            times.push(
                function
                    .invoke_http(read_requests[rng.usize(..read_requests.len())].to_event())
                    .await?
                    .0,
            );
        }
    }
    let [small, large] = times.map(compute_median);
    print_heading("Help desk", &["", "10,000 waiting", "100,000 waiting"]);
    print_row("A ticket, with its position", [small, large].map(format_duration));
    print_row(
        "Store memory",
        [
            format_size(read_used_memory_bytes(&desks[0].2)?),
            format_size(read_used_memory_bytes(&desks[1].2)?),
        ],
    );
    goals.record_maximum(
        "A ticket's position: 100,000 ÷ 10,000 waiting",
        large.div_duration_f64(small),
        1.5,
    );
    Ok(())
}
