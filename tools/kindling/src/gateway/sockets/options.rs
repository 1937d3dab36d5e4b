//! Command-line options for WebSocket limits and fault injection.

use std::time::Duration;

#[derive(Clone, Copy, clap::Args)]
#[group(id = "sockets")]
#[command(next_help_heading = "WebSocket limits and fault injection")]
pub struct Options {
    /// The idle timeout of a WebSocket connection
    #[arg(long = "socket-idle", value_name = "SECONDS", default_value = "600")]
    #[arg(value_parser = parse_seconds)]
    pub(super) idle_timeout: Duration,
    /// The maximum duration of a WebSocket connection
    #[arg(long = "socket-lifetime", value_name = "SECONDS", default_value = "7200")]
    #[arg(value_parser = parse_seconds)]
    pub(super) max_connection_duration: Duration,
    /// Never invoke $disconnect
    #[arg(long)]
    pub(super) lose_disconnects: bool,
    /// Add this latency to each push
    #[arg(long, value_name = "SECONDS", default_value = "0")]
    #[arg(value_parser = parse_seconds)]
    pub(super) push_delay: Duration,
    /// Respond with 429 to the first COUNT pushes
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    pub(super) throttle_pushes: u64,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("must be a number of seconds from 0 to 86400")
}
