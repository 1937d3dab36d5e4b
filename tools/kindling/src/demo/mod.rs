//! `kindling demo`: sends generated traffic to the resources that the console shows by default.

mod api;
mod geo;
mod operations;
mod round;
mod sample;
mod shop;

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use api::Api;
use round::Round;

use crate::api_client::{RouteNotFound, parse_base_url};

#[derive(clap::Args)]
pub struct Options {
    /// The API's base URL
    #[arg(env = "KINDLING_URL", default_value = "http://127.0.0.1:3000")]
    url: String,
    /// The service key
    #[arg(long, value_name = "KEY", env = "KINDLING_SERVICE_KEY", hide_env_values = true)]
    service_key: String,
    /// Stop after N seconds; 0 sends only the first round [default: run until stopped]
    #[arg(long, value_name = "N")]
    seconds: Option<u64>,
}

type Scenario = fn(&Round) -> Result<()>;

const SCENARIOS: [(&str, Scenario); 9] = [
    ("sessions", shop::create_sessions),
    ("views", shop::record_events),
    ("carts", shop::fill_carts),
    ("cache", shop::read_cached_pages),
    ("queue", operations::process_mail_jobs),
    ("desk", operations::process_tickets),
    ("leaderboard", operations::submit_scores),
    ("drivers", geo::move_drivers),
    ("sites", geo::create_sites),
];

pub fn run_command(options: Options) -> Result<()> {
    let url = &parse_base_url(&options.url)?;
    let api = Api::new(url, &options.service_key);
    let sample = serde_json::from_str(include_str!("../../console/sample.json"))?;
    println!("Sending generated traffic to {url}, under names that start with demo-.");
    println!("Watch it in the console. Ctrl-C stops it.");

    let (start_time, mut scenarios) = (Instant::now(), Vec::from(SCENARIOS));
    for index in 0.. {
        let next_round_time = Instant::now() + Duration::from_secs(1);
        let round = Round { api: &api, sample: &sample, index };
        for (name, run_scenario) in std::mem::take(&mut scenarios) {
            match run_scenario(&round) {
                Ok(()) => {}
                Err(error) if error.is::<RouteNotFound>() => {
                    println!("Skipping {name}: {error}");
                    continue;
                }
                // In the first round the URL or the key is wrong. A later error may be transient.
                Err(error) if round.is_first() => return Err(error),
                Err(error) => eprintln!("{name}: {error:#}"),
            }
            scenarios.push((name, run_scenario));
        }
        anyhow::ensure!(!scenarios.is_empty(), "{url} has none of the routes that the demo calls");
        if options.seconds.is_some_and(|limit| (next_round_time - start_time).as_secs() > limit) {
            break;
        }
        sleep(next_round_time.saturating_duration_since(Instant::now()));
    }
    println!("Sent {} requests.", api.request_count());
    Ok(())
}
