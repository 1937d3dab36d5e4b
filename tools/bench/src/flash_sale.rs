//! 10,000 users claim from a stock of 1,000 coupons, through `kindling up`.

use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testbed::{StoreOptions, StoreServer};

use crate::local_server::LocalServer;
use crate::measure::compute_median;
use crate::report::{Goals, format_duration, print_heading, print_row};
use crate::traffic::Request;

const USER_COUNT: usize = 10_000;
const STOCK: usize = 1000;
const CONCURRENCY: usize = 50;

pub fn run_section(goals: &mut Goals) -> Result<()> {
    let store = StoreServer::start(StoreOptions::default())?;
    let server = LocalServer::start(&store)?;
    let settings = json!({ "stock": STOCK, "claimers": "users" });
    server.send_request(
        &Request::with_body("PUT /v1/coupons/{campaign}", settings).with_path_parameter("sale"),
    )?;
    let claim = Request::with_body("POST /v1/users/{user}/coupons", json!({ "campaign": "sale" }));
    let claims = (0..USER_COUNT)
        .map(|_| server.authenticate_as_new_user(claim.clone().with_path_parameter("me")));
    let claims = claims.collect::<Result<Vec<_>>>()?;

    let started = Instant::now();
    let responses = thread::scope(|scope| {
        let chunks = claims.chunks(USER_COUNT / CONCURRENCY);
        let clients = chunks.map(|chunk| {
            scope.spawn(|| Vec::from_iter(chunk.iter().map(|claim| server.send_unchecked(claim))))
        });
        Vec::from_iter(clients)
            .into_iter()
            .flat_map(|client| client.join().expect("a client thread panicked"))
            .collect::<Result<Vec<_>>>()
    })?;
    let elapsed = started.elapsed();

    let get_latencies = |status| {
        Vec::from_iter(
            responses
                .iter()
                .filter(|(actual, ..)| *actual == status)
                .map(|(_, latency, _)| *latency),
        )
    };
    let (granted, rejected) = (get_latencies(201), get_latencies(409));
    let request = Request::new("GET /v1/coupons/{campaign}").with_path_parameter("sale");
    let campaign = server.fetch_json(&request)?;
    ensure!(
        campaign["claimed"] == STOCK
            && [granted.len(), rejected.len()] == [STOCK, USER_COUNT - STOCK],
        "the claimed count or the numbers of 201 and 409 responses do not match the stock"
    );
    print_heading(
        "A flash sale, 50 users at a time",
        &["Users", "Claimed", "Total time", "Successful claim", "Rejected claim"],
    );
    print_row(
        &USER_COUNT.to_string(),
        [
            granted.len().to_string(),
            format_duration(elapsed),
            format_duration(compute_median(granted)),
            format_duration(compute_median(rejected)),
        ],
    );

    let rejections = server.read_log()?.into_iter().filter(|line| line["code"] == "sold_out");
    let max_round_trips =
        rejections.filter_map(|line| line["round_trips"].as_f64()).reduce(f64::max);
    goals.record_maximum(
        "Round trips of a rejected coupon claim, after authentication",
        max_round_trips.context("the log has no sold_out response")? - 1.0,
        1.0,
    );
    Ok(())
}
