//! The throughput of `kindling import`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use testbed::{StoreOptions, StoreServer};

use crate::local_server::LocalServer;
use crate::program::get_binary_path;
use crate::report::{format_duration, print_heading, print_row};
use crate::traffic::{SERVICE_KEY, TrafficGenerator};

pub fn run_section() -> Result<()> {
    let store = StoreServer::start(StoreOptions::default())?;
    let server = LocalServer::start(&store)?;
    print_heading("Importing a CSV file", &["Rows", "Time", "Per row"]);
    for row_count in [1000, 300_000] {
        let elapsed = measure_import(&server, row_count)?;
        print_row(
            &row_count.to_string(),
            [format_duration(elapsed), format_duration(elapsed / row_count)],
        );
    }
    Ok(())
}

fn measure_import(server: &LocalServer, row_count: u32) -> Result<Duration> {
    let (mut traffic, mut csv) = (TrafficGenerator::new(), b"type,item,user,at\n".to_vec());
    let now_ms = shared::types::Time::now().as_micros() / 1000;
    for row_index in 0..row_count {
        let (item, user) = traffic.next_item_and_user();
        writeln!(csv, "view,{item},{user},{}", now_ms - i64::from(row_count - row_index))?;
    }
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&csv)?;
    let mut command = Command::new(get_binary_path("kindling")?);
    command.args(["import", "events", "--url", &server.address, "--service-key", SERVICE_KEY]);
    let started = Instant::now();
    ensure!(
        command.arg(file.path()).stdout(Stdio::null()).status()?.success(),
        "kindling import exited with an error"
    );
    Ok(started.elapsed())
}
