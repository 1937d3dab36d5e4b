//! `kindling smoke`: checks each use case of a running stack.

mod checks;
mod client;
mod socket_checks;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use client::SmokeClient;
use serde_json::Value;

use crate::api_client::{RouteNotFound, parse_base_url};

#[derive(clap::Args)]
pub struct Options {
    /// The API's base URL
    #[arg(env = "KINDLING_URL", value_parser = parse_base_url)]
    url: String,
    /// The service key
    #[arg(long, value_name = "KEY", env = "KINDLING_SERVICE_KEY", hide_env_values = true)]
    service_key: String,
    /// Also send a one-time code to this phone number; on AWS this sends a real SMS
    #[arg(long, value_name = "NUMBER")]
    phone: Option<String>,
}

pub fn run_command(options: Options) -> Result<()> {
    let create_client =
        || SmokeClient::new(&options.url, &options.service_key, options.phone.clone());
    let health = create_client().send_request("GET health", Value::Null, 200);
    health.with_context(|| format!("{} failed the health check", options.url))?;

    println!("{:<13} {:>8} {:>9}  Result", "Use case", "Requests", "Time");
    let mut failure_count = 0;
    for (name, check) in checks::CHECKS {
        let (client, start_time) = (create_client(), Instant::now());
        let result = match check(&client) {
            Ok(()) => "works".into(),
            Err(error) if error.is::<RouteNotFound>() && client.request_count() == 1 => {
                "off".into()
            }
            Err(error) => {
                failure_count += 1;
                format!("FAILS: {error:#}")
            }
        };
        let (request_count, elapsed_ms) =
            (client.request_count(), start_time.elapsed().as_millis());
        println!("{name:<13} {request_count:>8} {elapsed_ms:>6} ms  {result}");
    }
    ensure!(failure_count == 0, "{failure_count} of {} use cases fail", checks::CHECKS.len());
    Ok(())
}
