//! Measures the latency, CPU time and memory of single requests.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use analytics::Event;
use anyhow::Result;
use redis::{Connection, cmd};
use serde_json::Value;
use shared::Store;
use shared::config::Settings;
use shared::types::{Item, Time};
use testbed::{StoreOptions, StoreServer};

use crate::local_server::LocalServer;
use crate::measure::{read_cpu_time, read_peak_rss_bytes};
use crate::program::{Program, RunningProgram};
use crate::traffic::Request;

#[derive(Clone, Default)]
pub struct Sample {
    pub latency: Duration,
    pub function_cpu: Duration,
    pub store_cpu: Duration,
    /// The duration of the slowest script or command. Zero if none took 100 µs.
    pub max_script_time: Duration,
    pub round_trips: u64,
    pub peak_memory_bytes: u64,
    pub response: Value,
}

pub struct Profiler {
    pub server: LocalServer,
    programs: HashMap<String, Program>,
    running: HashMap<String, RunningProgram>,
    admin: Connection,
    store: StoreServer,
}

impl Profiler {
    pub fn start() -> Result<Self> {
        let store = StoreServer::start(StoreOptions::default())?;
        let mut admin = store.connect_to_nodes().next().expect("the store has no node");
        cmd("CONFIG")
            .arg(("SET", "slowlog-log-slower-than", 100, "slowlog-max-len", 10_000))
            .exec(&mut admin)?;
        Ok(Self {
            server: LocalServer::start(&store)?,
            programs: HashMap::new(),
            running: HashMap::new(),
            admin,
            store,
        })
    }

    fn get_program(&mut self, route: &str) -> Result<&Program> {
        if !self.programs.contains_key(route) {
            self.programs.insert(route.into(), self.server.create_program(route)?);
        }
        Ok(&self.programs[route])
    }

    pub fn get_function_name(&mut self, route: &str) -> Result<String> {
        Ok(self.get_program(route)?.function.name.clone())
    }

    /// Whether the function `name` links neither an AWS client nor phone number metadata.
    pub fn is_lightweight(&self, name: &str) -> bool {
        let has_aws_client = |program: &Program| {
            program.function.name == name
                && program.function.environment.contains_key("KINDLING_FAN_OUT_FUNCTION")
        };
        !["register", "send-otp", "verify-otp"].contains(&name)
            && !self.programs.values().any(has_aws_client)
    }

    pub fn measure_end_to_end(&self, request: &Request) -> Result<Sample> {
        let (latency, body) = self.server.send_request(request)?;
        Ok(Sample {
            latency,
            response: serde_json::from_str(&body).unwrap_or_default(),
            ..Sample::default()
        })
    }

    pub async fn measure_cold(&mut self, request: &Request) -> Result<Sample> {
        if request.is_local() {
            return self.measure_end_to_end(request);
        }
        let (program, event) = (self.get_program(&request.route)?, request.to_event());
        // Lets the kernel finish tearing down the previous process.
        tokio::time::sleep(Duration::from_millis(5)).await;
        let started = Instant::now();
        let mut running = program.start().await?;
        let response = running.invoke_http(event).await?.1;
        Ok(Sample { latency: started.elapsed(), response, ..Sample::default() })
    }

    pub async fn measure_warm(&mut self, request: &Request) -> Result<Sample> {
        if request.is_local() {
            return self.measure_end_to_end(request);
        }
        let name = self.get_function_name(&request.route)?;
        let mut function = match self.running.remove(&name) {
            Some(running) => running,
            None => self.get_program(&request.route)?.start().await?,
        };
        let event = request.to_event();
        let sample = self
            .measure_invocation(&mut function, async |function| function.invoke_http(event).await)
            .await;
        self.running.insert(name, function);
        sample
    }

    /// Measures one cleanup run over 100,000 views that have expired from the rolling windows.
    pub async fn measure_cleanup(&mut self) -> Result<Sample> {
        let program = self.get_program("cleanup")?.clone();
        let get_variable = |name: &str, default: &str| {
            program.function.environment.get(name).map_or(default, |value| value).to_owned()
        };
        let store = Store::new(
            Settings::read(|name, default| get_variable(name, default))
                .map_err(anyhow::Error::msg)?,
        );
        for batch in 0..100 {
            let build_view = |index| {
                Item::new(format!("old-{batch}-{index}")).map(|item| Event::from_view(item, None))
            };
            let views: Vec<_> =
                (0..1000).map(build_view).collect::<Result<_, _>>().map_err(anyhow::Error::msg)?;
            let recorded = analytics::record_events(
                &store.begin_request(Time::now() - Duration::from_hours(30)),
                &views,
            )
            .await;
            recorded.map_err(|error| anyhow::anyhow!("{error:?}"))?;
        }
        self.measure_invocation(&mut program.start().await?, async |function| {
            function.invoke("{}".into()).await
        })
        .await
    }

    async fn measure_invocation(
        &mut self,
        function: &mut RunningProgram,
        invoke_function: impl AsyncFnOnce(&mut RunningProgram) -> Result<(Duration, Value)>,
    ) -> Result<Sample> {
        cmd("SLOWLOG").arg("RESET").exec(&mut self.admin)?;
        let (function_pid, store_pid) = (function.get_pid()?, self.store.process_id());
        let cpu_before = (read_cpu_time(function_pid)?, read_cpu_time(store_pid)?);
        let (latency, response) = invoke_function(function).await?;
        // The kernel updates a thread's CPU time when the thread sleeps.
        tokio::time::sleep(Duration::from_millis(1)).await;
        let (function_cpu, store_cpu) =
            (read_cpu_time(function_pid)? - cpu_before.0, read_cpu_time(store_pid)? - cpu_before.1);
        let slow_log: Vec<Vec<redis::Value>> =
            cmd("SLOWLOG").arg(("GET", -1)).query(&mut self.admin)?;
        let micros =
            slow_log.iter().filter_map(|entry| redis::from_redis_value_ref::<u64>(&entry[2]).ok());
        let max_script_time = Duration::from_micros(micros.max().unwrap_or(0));
        Ok(Sample {
            latency,
            function_cpu,
            store_cpu,
            max_script_time,
            round_trips: function.read_round_trips()?,
            peak_memory_bytes: read_peak_rss_bytes(function_pid)?,
            response,
        })
    }
}
