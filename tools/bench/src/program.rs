//! Starts a program as Lambda would, and measures its invocations.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use kindling::LocalEnvironment;
use kindling::lambda::Instance;
use kindling::template::{BUILT_IN_TEMPLATE, Function, Template};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::measure::{compute_median, read_cpu_time};
use crate::traffic::{Request, SERVICE_KEY};

#[derive(Clone)]
pub struct Program {
    pub binary: PathBuf,
    arguments: Vec<&'static str>,
    pub function: Function,
}

/// Returns the path of `name`, relative to the directory of the benchmark's executable.
pub fn get_binary_path(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

impl Program {
    /// Returns the function whose route or name is `route`, with the template's defaults.
    pub fn from_route(route: &str, store_url: &str) -> Result<Self> {
        Self::from_route_with_emulator(route, store_url, "http://127.0.0.1:9", &[])
    }

    /// Like [`Self::from_route`], with template `parameters` and with the `kindling up` at
    /// `address` as the AWS emulator.
    pub fn from_route_with_emulator(
        route: &str,
        store_url: &str,
        address: &str,
        parameters: &[(String, String)],
    ) -> Result<Self> {
        let (store_url, service_key) = (store_url.into(), SERVICE_KEY.into());
        let local = LocalEnvironment {
            store_url,
            cluster: false,
            service_key,
            gateway_url: address.into(),
            sns_port: None,
        };
        let mut functions =
            Template::parse(BUILT_IN_TEMPLATE)?.resolve_functions(parameters)?.into_iter();
        let function = functions.find(|function| {
            function.name == route || function.routes.iter().any(|key| key == route)
        });
        let function = local
            .configure_function(function.with_context(|| format!("no function serves {route}"))?);
        Ok(Self { binary: get_binary_path(&function.name)?, arguments: Vec::new(), function })
    }

    /// Returns the baselines, each with this function's environment: conventional Rust, Node on
    /// `node:http`, Node on a raw socket, and `floor`.
    pub fn create_baselines(&self) -> Result<[Self; 4]> {
        let create_native =
            |name| anyhow::Ok(Self { binary: get_binary_path(name)?, ..self.clone() });
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/baselines/node/index.js");
        let create_node = |transport| {
            let (binary, arguments) = (which::which("node")?, vec![script, transport]);
            let node = Self { binary, arguments, ..self.clone() };
            anyhow::Ok(node.with_variable("NODE_PATH", "/usr/share/nodejs"))
        };
        Ok([
            create_native("../baselines/release/usual-rust")?,
            create_node("http")?,
            create_node("socket")?,
            create_native("floor")?,
        ])
    }

    pub fn with_variable(mut self, name: &str, value: impl ToString) -> Self {
        self.function.environment.insert(name.into(), value.to_string());
        self
    }

    pub async fn start(&self) -> Result<RunningProgram> {
        let mut command = Command::new(&self.binary);
        // A real file, so that writing the log line is part of the cost.
        let log = NamedTempFile::new()?;
        command.args(&self.arguments).stdout(log.reopen()?);
        let instance = Instance::start(command, &self.function).await;
        let instance = instance.with_context(|| self.binary.display().to_string())?;
        Ok(RunningProgram { instance, log })
    }
}

/// Returns each program's median time from process start to first response. The programs run in
/// round-robin order.
pub async fn measure_cold_starts(
    programs: &[Program],
    mut build_request: impl FnMut(usize) -> Result<Request>,
) -> Result<Vec<Duration>> {
    let mut times = vec![Vec::new(); programs.len()];
    for _ in 0..41 {
        for (index, program) in programs.iter().enumerate() {
            let event = build_request(index)?.to_event();
            // Lets the kernel finish tearing down the previous process.
            tokio::time::sleep(Duration::from_millis(20)).await;
            let started = Instant::now();
            let mut running = program.start().await?;
            running.invoke_http(event).await?;
            times[index].push(started.elapsed());
        }
    }
    Ok(times.into_iter().map(compute_median).collect())
}

pub struct RunningProgram {
    instance: Instance,
    log: NamedTempFile,
}

/// The latency and CPU time of one invocation.
#[derive(Clone, Copy)]
pub struct InvocationCost {
    pub latency: Duration,
    pub function_cpu: Duration,
    pub store_cpu: Duration,
}

impl InvocationCost {
    pub fn from_medians(costs: &[Self]) -> Self {
        let get_median = |get_metric: fn(&Self) -> Duration| {
            compute_median(costs.iter().map(get_metric).collect())
        };
        Self {
            latency: get_median(|cost| cost.latency),
            function_cpu: get_median(|cost| cost.function_cpu),
            store_cpu: get_median(|cost| cost.store_cpu),
        }
    }
}

impl RunningProgram {
    pub fn get_pid(&self) -> Result<u32> {
        self.instance.process_id().context("the program has exited")
    }

    /// Returns the store round-trip count in the log line of the last request.
    pub fn read_round_trips(&self) -> Result<u64> {
        let log = std::fs::read_to_string(&self.log)?;
        let line: Value = serde_json::from_str(log.lines().next_back().unwrap_or_default())?;
        line["round_trips"].as_u64().context("the last log line has no round_trips field")
    }

    pub async fn invoke(&mut self, event: Bytes) -> Result<(Duration, Value)> {
        let started = Instant::now();
        let response = self.instance.invoke(event).await?;
        Ok((started.elapsed(), serde_json::from_slice(&response)?))
    }

    /// Returns the latency and the response body. Fails unless the status is 2xx.
    pub async fn invoke_http(&mut self, event: Bytes) -> Result<(Duration, Value)> {
        self.invoke_expecting(200..=299, event).await
    }

    pub async fn invoke_expecting(
        &mut self,
        statuses: RangeInclusive<u64>,
        event: Bytes,
    ) -> Result<(Duration, Value)> {
        let (latency, response) = self.invoke(event).await?;
        ensure!(
            statuses.contains(&response["statusCode"].as_u64().unwrap_or(0)),
            "expected a status in {statuses:?}, got {response}"
        );
        Ok((
            latency,
            serde_json::from_str(response["body"].as_str().unwrap_or("")).unwrap_or_default(),
        ))
    }

    /// Invokes the program with each of `events`. Returns the median latency and the mean CPU
    /// times.
    pub async fn measure_cost(
        &mut self,
        events: &[Bytes],
        store_pid: u32,
    ) -> Result<InvocationCost> {
        let (function_before, store_before) =
            (read_cpu_time(self.get_pid()?)?, read_cpu_time(store_pid)?);
        let mut latencies = Vec::new();
        for event in events {
            latencies.push(self.invoke_http(event.clone()).await?.0);
        }
        Ok(InvocationCost {
            latency: compute_median(latencies),
            function_cpu: (read_cpu_time(self.get_pid()?)? - function_before) / events.len() as u32,
            store_cpu: (read_cpu_time(store_pid)? - store_before) / events.len() as u32,
        })
    }
}
