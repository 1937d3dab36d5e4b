//! Medians, and CPU and memory statistics of processes.

use std::io::Write;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::DeflateEncoder;
use testbed::StoreServer;

pub fn compute_median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Returns the user and kernel CPU time of all threads of process `pid`.
pub fn read_cpu_time(pid: u32) -> Result<Duration> {
    let read_thread_time = |thread: io::Result<fs::DirEntry>| {
        let stats = fs::read_to_string(thread?.path().join("schedstat"))?;
        Ok(Duration::from_nanos(stats.split(' ').next().unwrap_or_default().parse()?))
    };
    fs::read_dir(format!("/proc/{pid}/task"))?.map(read_thread_time).sum()
}

/// Returns the peak resident set size of process `pid`, in bytes.
pub fn read_peak_rss_bytes(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
}

pub fn measure_zipped_bytes(file: &Path) -> Result<u64> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&fs::read(file)?)?;
    Ok(encoder.finish()?.len() as u64)
}

pub fn read_used_memory_bytes(store: &StoreServer) -> Result<u64> {
    let info: Vec<redis::InfoDict> = store.query_all_nodes(redis::cmd("INFO").arg("memory"))?;
    Ok(info.iter().filter_map(|node| node.get::<u64>("used_memory")).sum())
}
