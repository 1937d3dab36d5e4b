//! Queue throughput compared with a Redis list, and claim latency at ten times the queue depth.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use redis::{Connection, cmd};
use serde_json::{Value, json};
use testbed::{FaultInjector, FaultProxy, StoreOptions, StoreServer};

use crate::measure::{compute_median, read_used_memory_bytes};
use crate::program::{Program, RunningProgram};
use crate::report::{Goals, format_duration, format_size, print_heading, print_row};
use crate::traffic::Request;

const BATCH_SIZE: usize = 100;
const ROUTES: [&str; 3] = [
    "POST /v1/queues/{queue}/jobs",
    "POST /v1/queues/{queue}/claim",
    "POST /v1/queues/{queue}/ack",
];

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    measure_throughput(goals).await?;
    measure_claim_latency(goals).await
}

fn build_payload(index: usize) -> Value {
    let media = format!("uploads/2026/{index:012}.jpg");
    json!({ "media": media, "owner": index % 977, "sizes": [320, 1280] })
}

struct QueueFunctions([RunningProgram; 3]);

impl QueueFunctions {
    async fn start(store_url: &str) -> Result<Self> {
        let start_function = async |route| {
            let program = Program::from_route(route, store_url)?;
            program.with_variable("KINDLING_QUEUE_DEPTH", 2_000_000).start().await
        };
        Ok(Self([
            start_function(ROUTES[0]).await?,
            start_function(ROUTES[1]).await?,
            start_function(ROUTES[2]).await?,
        ]))
    }

    async fn invoke_route(&mut self, route: usize, body: Value) -> Result<(Duration, Value)> {
        self.0[route]
            .invoke_http(
                Request::with_body(ROUTES[route], body).with_path_parameter("q").to_event(),
            )
            .await
    }

    async fn enqueue_jobs(&mut self, count: usize) -> Result<Duration> {
        let jobs = (0..count).map(|index| json!({ "payload": build_payload(index) }));
        Ok(self.invoke_route(0, json!({ "jobs": Value::from_iter(jobs) })).await?.0)
    }

    /// Returns the latencies of enqueueing, claiming and acknowledging `count` jobs.
    async fn measure_cycle(&mut self, count: usize) -> Result<[Duration; 3]> {
        let enqueue_time = self.enqueue_jobs(count).await?;
        let (claim_time, claimed) = self.invoke_route(1, json!({ "max": count })).await?;
        let receipts =
            claimed["jobs"].as_array().context("no jobs")?.iter().map(|job| &job["receipt"]);
        let (ack_time, acked) =
            self.invoke_route(2, json!({ "receipts": Vec::from_iter(receipts) })).await?;
        ensure!(
            acked["settled"].as_array().map(Vec::len) == Some(count),
            "fewer than {count} jobs were acknowledged"
        );
        Ok([enqueue_time, claim_time, ack_time])
    }
}

/// Times `jobs` through a Redis list, with one round trip per job and step.
fn measure_sequential_list(store: &mut Connection, jobs: &[String]) -> Result<Duration> {
    let started = Instant::now();
    for job in jobs {
        cmd("LPUSH").arg("ready").arg(job).exec(store)?;
    }
    for _ in jobs {
        let job: String = cmd("LMOVE").arg(&["ready", "taken", "RIGHT", "LEFT"]).query(store)?;
        cmd("LREM").arg("taken").arg(1).arg(job).exec(store)?;
    }
    Ok(started.elapsed())
}

/// Times `jobs` through a Redis list, with one pipeline per step.
fn measure_pipelined_list(store: &mut Connection, jobs: &[String]) -> Result<Duration> {
    let started = Instant::now();
    cmd("LPUSH").arg("ready").arg(jobs).exec(store)?;
    let (mut moves, mut removals) = (redis::pipe(), redis::pipe());
    for _ in jobs {
        moves.cmd("LMOVE").arg(&["ready", "taken", "RIGHT", "LEFT"]);
    }
    for job in moves.query::<Vec<String>>(store)? {
        removals.cmd("LREM").arg("taken").arg(-1).arg(job);
    }
    removals.exec(store)?;
    Ok(started.elapsed())
}

async fn measure_throughput(goals: &mut Goals) -> Result<()> {
    let store = StoreServer::start(StoreOptions::default())?;
    let proxy = FaultProxy::start(
        store.port(),
        Arc::new(FaultInjector::with_delay(Duration::from_millis(1))),
    )?;
    let jobs = Vec::from_iter((0..BATCH_SIZE).map(|index| build_payload(index).to_string()));
    print_heading(
        "Jobs per second, enqueued, claimed and acknowledged in batches of 100",
        &["Store connection", "Kindling", "Sequential list", "Pipelined list"],
    );
    for (location, port, round_count) in
        [("Loopback", store.port(), 301), ("1 ms round trip", proxy.port, 15)]
    {
        let url = format!("redis://127.0.0.1:{port}");
        let mut functions = QueueFunctions::start(&url).await?;
        let mut client = redis::Client::open(url)?.get_connection()?;
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..round_count {
            times[0].push(functions.measure_cycle(BATCH_SIZE).await?.iter().sum());
            times[1].push(measure_sequential_list(&mut client, &jobs)?);
            times[2].push(measure_pipelined_list(&mut client, &jobs)?);
        }
        let rates = times.map(|times| BATCH_SIZE as f64 / compute_median(times).as_secs_f64());
        print_row(location, rates.map(|rate| format!("{rate:.0}")));
        goals.record_minimum(
            &format!("Jobs per second, {location}: Kindling ÷ sequential list"),
            rates[0] / rates[1],
            2.0,
        );
    }
    Ok(())
}

async fn measure_claim_latency(goals: &mut Goals) -> Result<()> {
    let mut queues = Vec::new();
    for batch_count in [100, 1000] {
        let store = StoreServer::start(StoreOptions::default())?;
        let mut functions = QueueFunctions::start(&store.url()).await?;
        for _ in 0..batch_count {
            functions.enqueue_jobs(1000).await?;
        }
        queues.push((store, functions));
    }
    print_heading("Claiming", &["", "100,000 waiting", "1,000,000 waiting"]);
    for count in [1, BATCH_SIZE] {
        let mut times = [const { Vec::new() }; 2];
        for _ in 0..500 {
            for ((_, functions), times) in queues.iter_mut().zip(&mut times) {
                times.push(functions.measure_cycle(count).await?[1]);
            }
        }
        let [small, large] = times.map(compute_median);
        print_row(&format!("`max` {count}"), [small, large].map(format_duration));
        let label = format!("Claiming {count}: 1,000,000 ÷ 100,000 waiting");
        goals.record_maximum(&label, large.div_duration_f64(small), 1.5);
    }
    print_row(
        "Store memory",
        [
            format_size(read_used_memory_bytes(&queues[0].0)?),
            format_size(read_used_memory_bytes(&queues[1].0)?),
        ],
    );
    Ok(())
}
