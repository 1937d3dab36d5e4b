//! Measures every route, with its small example request and with input at the documented limits.

mod limit_cases;
mod profiler;
mod seed_data;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use profiler::{Profiler, Sample};
use testbed::route_examples::{self, ExampleRun, ExampleStep};

use crate::measure::compute_median;
use crate::report::{Goals, format_duration, format_size, print_heading, print_row};
use crate::traffic::Request;

const ROUND_COUNT: u32 = 21;
const COLD_ROUND_COUNT: u32 = 9;

/// The samples of one request in each measurement mode.
#[derive(Default)]
struct Timings {
    function: String,
    warm: Vec<Sample>,
    cold: Vec<Duration>,
    end_to_end: Vec<Duration>,
    scaled_10x: Vec<Duration>,
}

impl Timings {
    fn get_median(&self, get_metric: fn(&Sample) -> Duration) -> Duration {
        compute_median(self.warm.iter().map(get_metric).collect())
    }
}

pub async fn run_section(goals: &mut Goals) -> Result<()> {
    let mut rows = measure_examples(goals).await?;
    let get_script_time = |timing: &Timings| timing.get_median(|sample| sample.max_script_time);
    let mut single_script_times =
        Vec::from_iter(rows.iter().map(|(_, timing)| get_script_time(timing)));
    let mut batch_script_times = Vec::new();

    let mut profiler = Profiler::start()?;
    for &(label, is_batch, prepare_request) in limit_cases::CASES {
        let mut timing = Timings::default();
        for index in 0..11 {
            let request = prepare_request(&profiler.server, 2 * index)?;
            timing.warm.push(profiler.measure_warm(&request).await?);
            let request = prepare_request(&profiler.server, 2 * index + 1)?;
            timing.end_to_end.push(profiler.measure_end_to_end(&request)?.latency);
        }
        let script_times =
            if is_batch { &mut batch_script_times } else { &mut single_script_times };
        script_times.push(get_script_time(&timing));
        rows.push((label.into(), timing));
    }
    let cleanup = Timings { warm: vec![profiler.measure_cleanup().await?], ..Timings::default() };
    single_script_times.push(get_script_time(&cleanup));
    rows.push(("`cleanup`, with 100,000 views overdue".into(), cleanup));

    for (label, script_times, goal_ms) in [
        ("Longest script, including `cleanup`, ms", single_script_times, 5.0),
        ("Longest script of a full batch or page, ms", batch_script_times, 15.0),
    ] {
        let max_time = script_times.into_iter().max().unwrap_or_default();
        goals.record_maximum(label, max_time.as_secs_f64() * 1e3, goal_ms);
    }
    print_timings(rows);
    Ok(())
}

/// Measures each route's example request in every mode, and returns the timings with row labels.
async fn measure_examples(goals: &mut Goals) -> Result<Vec<(String, Timings)>> {
    let (mut baseline, mut scaled_10x) = (Profiler::start()?, Profiler::start()?);
    seed_data::populate_store(&baseline.server, 10_000)?;
    seed_data::populate_store(&scaled_10x.server, 100_000)?;
    let steps = route_examples::parse_steps();
    let mut timings = Vec::from_iter(steps.iter().map(|_| Timings::default()));
    for round_index in 0..ROUND_COUNT {
        // The four modes alternate, each with its own resource names.
        let mut runs = [1, 2, 3, 4].map(|mode| ExampleRun::new(round_index * 4 + mode));
        for (step, timing) in steps.iter().zip(&mut timings) {
            let [warm_run, end_to_end_run, scaled_run, cold_run] = &mut runs;
            let sample = measure_step(step, end_to_end_run, async |request| {
                baseline.measure_end_to_end(request)
            });
            timing.end_to_end.push(sample.await?.latency);
            let sample =
                measure_step(step, warm_run, async |request| baseline.measure_warm(request).await);
            timing.warm.push(sample.await?);
            let sample = measure_step(step, scaled_run, async |request| {
                scaled_10x.measure_warm(request).await
            });
            timing.scaled_10x.push(sample.await?.latency);
            if round_index < COLD_ROUND_COUNT {
                let sample = measure_step(step, cold_run, async |request| {
                    baseline.measure_cold(request).await
                });
                timing.cold.push(sample.await?.latency);
            }
        }
    }
    let mut rows = BTreeMap::new();
    for (step, timing) in steps.iter().zip(timings) {
        let Some(route) = &step.route else { continue };
        let label =
            format!("`{route}`{}", if step.line.starts_with('@') { ", by token" } else { "" });
        let function = baseline.get_function_name(route)?;
        rows.entry(label).or_insert(Timings { function, ..timing });
    }
    record_cold_start_goals(&baseline, &rows, goals);
    Ok(Vec::from_iter(rows))
}

async fn measure_step(
    step: &ExampleStep,
    run: &mut ExampleRun,
    measure_request: impl AsyncFnOnce(&Request) -> Result<Sample>,
) -> Result<Sample> {
    let sample = measure_request(&Request::from_step(step, run)).await?;
    run.capture_variables(step, &sample.response);
    Ok(sample)
}

/// Records goals for the time that startup adds to a function's first response, which excludes the
/// request's own work.
fn record_cold_start_goals(
    profiler: &Profiler,
    rows: &BTreeMap<String, Timings>,
    goals: &mut Goals,
) {
    let mut startup_times = BTreeMap::<&str, Vec<Duration>>::new();
    for timing in rows.values() {
        let startup_time = compute_median(timing.cold.clone())
            .saturating_sub(timing.get_median(|sample| sample.latency));
        startup_times.entry(&timing.function).or_default().push(startup_time);
    }
    let startup_times = BTreeMap::from_iter(
        startup_times.into_iter().map(|(name, times)| (name, compute_median(times))),
    );
    let mut lightweight =
        Vec::from_iter(startup_times.iter().filter(|(name, _)| profiler.is_lightweight(name)));
    lightweight.sort_by_key(|(_, startup_time)| **startup_time);
    for (name, startup_time) in lightweight.into_iter().rev().take(2) {
        let label = format!("Startup overhead: `{name}` ÷ `record-view`");
        goals.record_maximum(
            &label,
            startup_time.div_duration_f64(startup_times["record-view"]),
            1.5,
        );
    }
}

fn print_timings(mut rows: Vec<(String, Timings)>) {
    print_heading(
        "Every route, worst first",
        &[
            "Request",
            "Time",
            "Through `kindling up`",
            "Round trips",
            "Function CPU",
            "Store CPU",
            "Longest script",
            "Cold",
            "Memory",
            "With 10× the data",
        ],
    );
    rows.sort_by_key(|(_, timing)| std::cmp::Reverse(timing.get_median(|sample| sample.latency)));
    for (name, timing) in rows {
        let (latency, last_sample) =
            (timing.get_median(|sample| sample.latency), &timing.warm[timing.warm.len() - 1]);
        let get_optional_median =
            |times: &[Duration]| (!times.is_empty()).then(|| compute_median(times.to_vec()));
        let cells = [
            Some(format_duration(latency)),
            get_optional_median(&timing.end_to_end).map(format_duration),
            Some(last_sample.round_trips.to_string()),
            Some(format_duration(timing.get_median(|sample| sample.function_cpu))),
            Some(format_duration(timing.get_median(|sample| sample.store_cpu))),
            Some(timing.get_median(|sample| sample.max_script_time))
                .filter(|duration| !duration.is_zero())
                .map(format_duration),
            get_optional_median(&timing.cold).map(format_duration),
            Some(format_size(last_sample.peak_memory_bytes)),
            get_optional_median(&timing.scaled_10x)
                .map(|scaled_latency| format!("{:.2}×", scaled_latency.div_duration_f64(latency))),
        ];
        print_row(&name, cells.map(|cell| cell.unwrap_or("–".into())));
    }
}
