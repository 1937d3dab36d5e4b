//! The latency from a cache fill to the responses of the clients that wait for it.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use testbed::{HttpServer, StoreOptions, StoreServer};

use crate::local_server::LocalServer;
use crate::measure::compute_median;
use crate::report::{Goals, format_duration, print_heading, print_row};
use crate::traffic::Request;

const CLIENT_COUNT: usize = 50;

pub fn run_section(goals: &mut Goals) -> Result<()> {
    let store = StoreServer::start(StoreOptions::default())?;
    let (server, filled_at) = (LocalServer::start(&store)?, Arc::new(Mutex::new(Instant::now())));
    let origin_filled_at = filled_at.clone();
    let origin = HttpServer::start(move |_| {
        thread::sleep(Duration::from_millis(500));
        *origin_filled_at.lock().expect("mutex poisoned") = Instant::now();
        (200, json!("x".repeat(4096)).to_string())
    });
    let settings = json!({ "origin": format!("http://127.0.0.1:{}/{{key}}", origin.port) });
    server.send_request(
        &Request::with_body("PUT /v1/caches/{cache}", settings).with_path_parameter("slow"),
    )?;

    let (mut median_lags, mut max_lags) = (Vec::new(), Vec::new());
    for round in 0..21 {
        let request = Request::new("GET /v1/caches/{cache}/entry").with_path_parameter("slow");
        let request = request.with_query(format!("key={round}"));
        let finish_times = thread::scope(|scope| {
            let read_entry = || server.send_request(&request).map(|_| Instant::now());
            let clients = Vec::from_iter((0..CLIENT_COUNT).map(|_| scope.spawn(read_entry)));
            clients
                .into_iter()
                .map(|client| client.join().expect("a client thread panicked"))
                .collect::<Result<Vec<_>>>()
        })?;
        let filled_at = *filled_at.lock().expect("mutex poisoned");
        let lags = Vec::from_iter(finish_times.iter().map(|end| *end - filled_at));
        max_lags.push(*lags.iter().max().context("no client ran")?);
        median_lags.push(compute_median(lags));
    }
    print_heading(
        "From the origin's response to the responses of 50 waiting clients",
        &["Median client", "Last client"],
    );
    let max_lag = compute_median(max_lags);
    print_row(&format_duration(compute_median(median_lags)), [format_duration(max_lag)]);
    goals.record_maximum(
        "Last of 50 waiting clients, ms after the cache fill",
        max_lag.as_secs_f64() * 1e3,
        50.0,
    );
    Ok(())
}
