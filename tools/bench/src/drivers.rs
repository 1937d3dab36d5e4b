//! Finding the 20 nearest of 50,000 drivers, compared with one raw `GEOSEARCH`.

use std::time::Instant;

use anyhow::{Context, Result};
use fastrand::Rng;
use serde_json::json;
use shared::types::Time;
use testbed::{StoreOptions, StoreServer};

use crate::measure::{compute_median, read_cpu_time};
use crate::program::Program;
use crate::report::{Goals, format_duration, print_heading, print_row};
use crate::traffic::Request;

const DRIVER_COUNT: usize = 50_000;
const SEARCH_COUNT: u32 = 300;
const NEAREST_ROUTE: &str = "GET /v1/fleets/{fleet}/nearest";
const UPDATE_ROUTE: &str = "POST /v1/fleets/{fleet}/drivers";

/// Returns the points that drivers cluster around: the `lat,lng` lines of the file
/// `KINDLING_BENCH_POINTS`, or synthetic points whose density falls with distance from a center.
fn load_hotspots(rng: &mut Rng) -> Result<Vec<(f64, f64)>> {
    let Some(file) = std::env::var_os("KINDLING_BENCH_POINTS") else {
        let mut sample_offset = || (rng.f64() * 2.0 - 1.0).powi(3) * 0.1;
        return Ok((0..5000)
            .map(|_| (40.75 + sample_offset(), -73.98 + sample_offset()))
            .collect());
    };
    let parse_point = |line: &str| {
        line.split_once(',').and_then(|(lat, lng)| lat.parse().ok().zip(lng.parse().ok()))
    };
    Ok(std::fs::read_to_string(file)?.lines().filter_map(parse_point).collect())
}

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    let (store, rng) = (StoreServer::start(StoreOptions::default())?, &mut Rng::with_seed(1));
    let hotspots = load_hotspots(rng)?;
    let mut sample_location = || {
        let (lat, lng) = hotspots[rng.usize(..hotspots.len())];
        (lat + (rng.f64() - 0.5) * 0.002, lng + (rng.f64() - 0.5) * 0.002)
    };
    let drivers = Vec::from_iter((0..DRIVER_COUNT).map(|_| sample_location()));
    let mut connection = store.connect_to_nodes().next().context("no store")?;
    let members =
        Vec::from_iter(drivers.iter().enumerate().map(|(index, (lat, lng))| (lng, lat, index)));
    redis::cmd("GEOADD").arg("bare").arg(members).exec(&mut connection)?;
    let mut writer = Program::from_route(UPDATE_ROUTE, &store.url())?.start().await?;
    let mut finder = Program::from_route(NEAREST_ROUTE, &store.url())?.start().await?;

    print_heading("Finding the 20 nearest", &["Drivers", "Kindling", "Store CPU", "`GEOSEARCH`"]);
    // The label, the stale and the busy drivers per ten, and the minimum speedup.
    let scenarios = [
        ("All available", 0, 0, 10.0),
        ("90% stale", 9, 0, 1.0),
        ("90% busy", 0, 9, 1.0),
        ("All stale", 10, 0, 1.0),
    ];
    for (fleet, (name, stale, busy, goal)) in scenarios.into_iter().enumerate() {
        for batch in Vec::from_iter(drivers.iter().enumerate()).chunks(1000) {
            let build_update = |&(index, &(lat, lng)): &(usize, &(f64, f64))| {
                let at =
                    (index % 10 < stale).then(|| Time::now() - std::time::Duration::from_mins(5));
                let available = index % 10 >= busy;
                json!({ "user": index, "lat": lat, "lng": lng, "at": at, "available": available })
            };
            let body = json!({ "drivers": Vec::from_iter(batch.iter().map(build_update)) });
            writer
                .invoke_http(
                    Request::with_body(UPDATE_ROUTE, body).with_path_parameter(fleet).to_event(),
                )
                .await?;
        }
        let (mut function_times, mut baseline_times, mut store_cpu) =
            (Vec::new(), Vec::new(), std::time::Duration::ZERO);
        for _ in 0..SEARCH_COUNT {
            let ((lat, lng), before) = (sample_location(), read_cpu_time(store.process_id())?);
            let request = Request::new(NEAREST_ROUTE)
                .with_path_parameter(fleet)
                .with_query(format!("lat={lat}&lng={lng}"));
            function_times.push(finder.invoke_http(request.to_event()).await?.0);
            store_cpu += read_cpu_time(store.process_id())? - before;
            let started = Instant::now();
            let search = ("bare", "FROMLONLAT", lng, lat, "BYRADIUS", 5, "km", "ASC", "COUNT", 20);
            redis::cmd("GEOSEARCH").arg(search).exec(&mut connection)?;
            baseline_times.push(started.elapsed());
        }
        let (latency, baseline_latency) =
            (compute_median(function_times), compute_median(baseline_times));
        print_row(name, [latency, store_cpu / SEARCH_COUNT, baseline_latency].map(format_duration));
        goals.record_minimum(
            &format!("{name}: `GEOSEARCH` ÷ `find-driver`"),
            baseline_latency.div_duration_f64(latency),
            goal,
        );
    }
    Ok(())
}
