//! Benchmarks Kindling's functions against baseline implementations, behind the same Runtime API.
//!
//! `make bench` builds and runs it, on Linux. Arguments select sections by name.

mod batches;
mod caches;
mod csv_import;
mod desks;
mod drivers;
mod eviction;
mod flash_sale;
mod footprint;
mod leaderboards;
mod local_server;
mod measure;
mod program;
mod push;
mod queues;
mod record_view;
mod report;
mod routes;
mod shards;
mod sign_in;
mod top_lists;
mod traffic;

use anyhow::Result;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let selected_sections = Vec::from_iter(std::env::args().skip(1));
    let is_selected = |section: &str| {
        selected_sections.is_empty() || selected_sections.iter().any(|name| name == section)
    };
    let mut goals = report::Goals::default();
    if is_selected("record-view") {
        record_view::run_section(&mut goals).await?;
    }
    if is_selected("batches") {
        batches::run_section(&mut goals).await?;
    }
    if is_selected("top-lists") {
        top_lists::run_section(&mut goals).await?;
    }
    if is_selected("sign-in") {
        sign_in::run_section(&mut goals).await?;
    }
    if is_selected("caches") {
        caches::run_section(&mut goals)?;
    }
    if is_selected("queues") {
        queues::run_section(&mut goals).await?;
    }
    if is_selected("flash-sale") {
        flash_sale::run_section(&mut goals)?;
    }
    if is_selected("leaderboards") {
        leaderboards::run_section(&mut goals).await?;
    }
    if is_selected("drivers") {
        drivers::run_section(&mut goals).await?;
    }
    if is_selected("live") {
        push::run_section(&mut goals)?;
    }
    if is_selected("desks") {
        desks::run_section(&mut goals).await?;
    }
    if is_selected("routes") {
        routes::run_section(&mut goals).await?;
    }
    if is_selected("footprint") {
        footprint::run_section()?;
    }
    if is_selected("eviction") {
        eviction::run_section()?;
    }
    if is_selected("shards") {
        shards::run_section(&mut goals)?;
    }
    if is_selected("importing") {
        csv_import::run_section()?;
    }
    goals.print_table();
    Ok(())
}
