//! Runs every minute, to free memory, to complete the work of failed requests, and to advance
//! sliding windows so that reads need not. Responses are correct whether or not it has run.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use analytics::{pending, presence, windows};
use operations::eviction::evict_disposable_data;
use shared::runtime::serve_job;
use shared::{Error, Result, Store, feed};

/// How long each task may take. The next run continues where it stopped.
const TASK_TIME_LIMIT: Duration = Duration::from_secs(4);
const EVICTION_TIME_LIMIT: Duration = Duration::from_secs(20);

/// The number of items that each task processed, by task name.
type CleanupReport = BTreeMap<&'static str, u64>;

async fn trim_feeds(store: &Store) -> Result<u64> {
    let trim_feed = async |kind| {
        feed::trim_expired_changes(store, kind, Instant::now() + TASK_TIME_LIMIT / 2).await
    };
    let mut trimmed_count = 0;
    for kind in operations::feeds::FEED_KINDS {
        trimmed_count += trim_feed(kind).await?;
    }
    Ok(trimmed_count)
}

async fn run_cleanup(store: Store) -> Result<CleanupReport> {
    let (store, get_deadline) = (&store.with_memory_reserve(), || Instant::now() + TASK_TIME_LIMIT);
    // Sockets and pushes may remain from before chat was disabled, with no API to reach them.
    let has_chat = !store.settings().socket_url.is_empty();
    // Expired data is removed first, so that less has to be evicted.
    let results = [
        ("slices_aged", windows::expire_slices(store, get_deadline() + TASK_TIME_LIMIT * 2).await),
        ("presence_pruned", presence::prune_expired_entries(store, get_deadline()).await),
        ("changes_forgotten", trim_feeds(store).await),
        ("data_evicted", evict_disposable_data(store, Instant::now() + EVICTION_TIME_LIMIT).await),
        ("events_finished", pending::flush_abandoned_events(store, get_deadline()).await),
        (
            "merges_finished",
            shop::cart::merge::finish_abandoned_merges(store, get_deadline()).await,
        ),
        ("tickets_finished", desk::process_stale_outbox_entries(store, get_deadline()).await),
        (
            "sockets_pruned",
            if has_chat {
                chat::sockets::prune_stale_sockets(store, get_deadline()).await
            } else {
                Ok(0)
            },
        ),
        (
            "fan_outs_resumed",
            if has_chat { chat::fan_out::resume_jobs(store).await } else { Ok(0) },
        ),
    ];
    let (mut report, mut failures) = (CleanupReport::new(), Vec::new());
    for (task, result) in results {
        match result {
            Ok(count) => drop(report.insert(task, count)),
            Err(error) => failures.push((task, error)),
        }
    }
    Error::combine_task_failures(failures).map_or(Ok(report), Err)
}

fn main() -> ExitCode {
    serve_job(run_cleanup)
}
