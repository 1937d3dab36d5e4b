use std::process::ExitCode;

use clap::Parser;
use kindling::{console, demo, import, smoke, up};

/// Kindling, a real-time backend on Redis or Valkey
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Serve the API locally, using the function binaries in this executable's directory
    Up(up::Options),
    /// Import a CSV or JSON Lines file into a running API
    #[command(subcommand)]
    Import(import::Subcommand),
    /// Smoke-test each use case of a running stack, using temporary resource names
    Smoke(smoke::Options),
    /// Serve the console locally for a remote stack
    Console(console::Options),
    /// Send generated traffic to a running stack, to populate the console
    Demo(demo::Options),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Up(options) => up::run_command(options),
        Command::Import(subcommand) => import::run_command(subcommand),
        Command::Smoke(options) => smoke::run_command(options),
        Command::Console(options) => console::run_command(options),
        Command::Demo(options) => demo::run_command(options),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
