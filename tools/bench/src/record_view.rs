//! `record-view` compared with the baselines, in round-robin order so that noise affects all
//! equally.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use testbed::{FaultInjector, FaultProxy, StoreOptions, StoreServer};

use crate::measure::{compute_median, measure_zipped_bytes, read_peak_rss_bytes};
use crate::program::{InvocationCost, Program, RunningProgram, measure_cold_starts};
use crate::report::{Goals, format_duration, format_size, print_heading, print_row};
use crate::traffic::TrafficGenerator;

const ROUND_COUNT: usize = 15;

const COLUMNS: [&str; 6] =
    ["", "Kindling", "Conventional Rust", "Node", "Node, raw socket", "Floor"];
const KINDLING: usize = 0;
const CONVENTIONAL_RUST: usize = 1;
const NODE: usize = 2;
const RAW_SOCKET_NODE: usize = 3;
const FLOOR: usize = 4;

fn create_programs(store_url: &str) -> Result<Vec<Program>> {
    let kindling = Program::from_route("POST /v1/views", store_url)?;
    Ok([kindling.clone()].into_iter().chain(kindling.create_baselines()?).collect())
}

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    let store = StoreServer::start(StoreOptions::default())?;
    let programs = create_programs(&store.url())?;
    let mut traffic = TrafficGenerator::new();
    let cold_start_times = measure_cold_starts(&programs, |_| Ok(traffic.next_view())).await?;

    let tls_store = StoreServer::start(StoreOptions { tls: true, ..StoreOptions::default() })?;
    let certificate = tls_store.certificate_path().display().to_string();
    let tls_programs = create_programs(&tls_store.url())?.into_iter().take(FLOOR).map(|program| {
        let program = program.with_variable("SSL_CERT_FILE", &certificate);
        program.with_variable("NODE_EXTRA_CA_CERTS", &certificate)
    });
    let tls_cold_start_times =
        measure_cold_starts(&Vec::from_iter(tls_programs), |_| Ok(traffic.next_view())).await?;

    let (warm_costs, running) = measure_warm_calls(&programs, &store, 2000, || Ok(())).await?;
    let function_cpu = Vec::from_iter(warm_costs.iter().map(|cost| cost.function_cpu));
    let memory = running
        .iter()
        .map(|program| read_peak_rss_bytes(program.get_pid()?))
        .collect::<Result<Vec<_>>>()?;
    let zipped_sizes = [
        measure_zipped_bytes(&programs[KINDLING].binary)?,
        measure_zipped_bytes(&programs[CONVENTIONAL_RUST].binary)?,
    ];
    let (delayed_latencies, ping_latency) = measure_with_network_delay(&store).await?;

    print_heading("Recording a view", &COLUMNS);
    let print_padded_row = |label: &str, cells: &mut dyn Iterator<Item = String>| {
        print_row(label, cells.chain(std::iter::repeat("–".into())).take(COLUMNS.len() - 1));
    };
    let print_times = |label: &str, times: &[Duration]| {
        print_padded_row(label, &mut times.iter().copied().map(format_duration))
    };
    print_times("Cold start to first response", &cold_start_times);
    print_times("Cold start over TLS", &tls_cold_start_times);
    print_padded_row(
        "Warm request",
        &mut warm_costs.iter().map(|cost| format_duration(cost.latency)),
    );
    print_times(
        &format!("Warm request, with a {} PING to the store", format_duration(ping_latency)),
        &delayed_latencies,
    );
    print_times("Function CPU per request", &function_cpu);
    print_padded_row(
        "Store CPU per request",
        &mut warm_costs.iter().map(|cost| format_duration(cost.store_cpu)),
    );
    print_padded_row("Peak memory", &mut memory.iter().copied().map(format_size));
    print_padded_row("Zipped size", &mut zipped_sizes.into_iter().map(format_size));

    for (label, times, baseline, goal) in [
        ("Cold start", &cold_start_times, CONVENTIONAL_RUST, 2.0),
        ("Cold start over TLS", &tls_cold_start_times, CONVENTIONAL_RUST, 5.0),
        ("Cold start", &cold_start_times, NODE, 40.0),
        ("Cold start", &cold_start_times, RAW_SOCKET_NODE, 40.0),
        ("Function CPU", &function_cpu, CONVENTIONAL_RUST, 3.0),
        ("Function CPU", &function_cpu, NODE, 2.0),
        ("Function CPU", &function_cpu, RAW_SOCKET_NODE, 2.0),
        ("With a 1 ms round trip", &delayed_latencies, CONVENTIONAL_RUST, 6.0),
    ] {
        let speedup = times[baseline].div_duration_f64(times[KINDLING]);
        goals.record_minimum(
            &format!("{label}: {} ÷ Kindling", COLUMNS[baseline + 1]),
            speedup,
            goal,
        );
    }
    let get_size_ratio = |sizes: &[u64]| sizes[KINDLING] as f64 / sizes[CONVENTIONAL_RUST] as f64;
    goals.record_maximum(
        "With a 1 ms round trip: Kindling ÷ PING",
        delayed_latencies[KINDLING].div_duration_f64(ping_latency),
        1.25,
    );
    goals.record_maximum("Memory: Kindling ÷ Conventional Rust", get_size_ratio(&memory), 0.5);
    goals.record_maximum(
        "Zipped size: Kindling ÷ Conventional Rust",
        get_size_ratio(&zipped_sizes),
        0.5,
    );
    goals.record_maximum("Zipped size, MB", zipped_sizes[KINDLING] as f64 / 1e6, 3.5);
    Ok(())
}

/// Returns each program's latency and that of a raw PING, with 1 ms added to each store round trip.
async fn measure_with_network_delay(store: &StoreServer) -> Result<(Vec<Duration>, Duration)> {
    let proxy = FaultProxy::start(
        store.port(),
        Arc::new(FaultInjector::with_delay(Duration::from_millis(1))),
    )?;
    let url = format!("redis://127.0.0.1:{}", proxy.port);
    let (mut connection, mut pings) = (redis::Client::open(&*url)?.get_connection()?, Vec::new());
    let measure_pings = || {
        for _ in 0..100 {
            let started = Instant::now();
            redis::cmd("PING").exec(&mut connection)?;
            pings.push(started.elapsed());
        }
        Ok(())
    };
    let (costs, _) = measure_warm_calls(&create_programs(&url)?, store, 100, measure_pings).await?;
    Ok((costs.iter().map(|cost| cost.latency).collect(), compute_median(pings)))
}

/// Returns each program's median cost over rounds of `call_count` calls, after a warm-up round.
async fn measure_warm_calls(
    programs: &[Program],
    store: &StoreServer,
    call_count: usize,
    mut after_each_round: impl FnMut() -> Result<()>,
) -> Result<(Vec<InvocationCost>, Vec<RunningProgram>)> {
    let mut running = Vec::new();
    for program in programs {
        running.push(program.start().await?);
    }
    let (mut traffic, mut costs) = (TrafficGenerator::new(), vec![Vec::new(); programs.len()]);
    for _ in 0..=ROUND_COUNT {
        let events = Vec::from_iter((0..call_count).map(|_| traffic.next_view().to_event()));
        for (program, costs) in running.iter_mut().zip(&mut costs) {
            costs.push(program.measure_cost(&events, store.process_id()).await?);
        }
        after_each_round()?;
    }
    Ok((costs.iter().map(|costs| InvocationCost::from_medians(&costs[1..])).collect(), running))
}
