//! The worker for pushes that are too many or too slow for the sender's request.
//!
//! An asynchronous invocation of `fan-out` processes the queued jobs. If it never starts or it
//! crashes, the jobs' leases expire and cleanup invokes it again.

use std::time::{Duration, Instant};

use futures_util::future::{join_all, try_join_all};
use queue::{ClaimedJob, DeadJobAction, Queue, Settlement};
use serde::Serialize;
use shared::keys::UserId;
use shared::store::from_json;
use shared::types::{Item, Time};
use shared::{Result, Store};
use tokio::sync::Semaphore;

use crate::gateway::{Gateway, MAX_CONCURRENT_REQUESTS, Outcome};
use crate::inbox::announcements;
use crate::push_jobs::{PushJob, QUEUE_NAMES, enqueue_jobs, invoke_worker};
use crate::sockets::{self, Connection};

const JOB_BATCH_SIZE: u32 = 8;
const JOB_LEASE: Duration = Duration::from_secs(60);
/// The backoff before each retry of a push that API Gateway has rejected.
const RETRY_BACKOFFS: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(3)];
/// After this time an invocation claims no more jobs, so that it ends within its timeout.
const MAX_RUN_TIME: Duration = Duration::from_secs(200);

#[derive(Default, Serialize)]
pub struct FanOutReport {
    #[serde(rename = "jobs")]
    job_count: usize,
    #[serde(rename = "pushes")]
    push_count: usize,
}

/// Deletes dead jobs, and invokes `fan-out` if any job is ready. Returns the number of ready jobs.
pub async fn resume_jobs(store: &Store) -> Result<u64> {
    let mut ready_count = 0;
    for queue in QUEUE_NAMES.map(Queue::from_internal_name) {
        let counts = queue.count_jobs(store).await?;
        if counts.dead > 0 {
            queue.clear_dead_jobs(store, DeadJobAction::Delete, None).await?;
        }
        ready_count += counts.ready;
    }
    if ready_count > 0 {
        invoke_worker(store).await;
    }
    Ok(ready_count)
}

/// Runs jobs until none is ready or `MAX_RUN_TIME` has elapsed.
pub async fn process_jobs(store: Store) -> Result<FanOutReport> {
    let (started_at, mut report) = (Instant::now(), FanOutReport::default());
    let semaphore = Semaphore::new(MAX_CONCURRENT_REQUESTS);
    while started_at.elapsed() < MAX_RUN_TIME {
        let store = store.begin_request(Time::now());
        let Some((queue, jobs)) = claim_jobs(&store).await? else { break };
        let push_counts = try_join_all(
            jobs.iter().map(|job| run_job(store.with_new_operation_id(), job, &semaphore)),
        )
        .await?;
        report.job_count += jobs.len();
        report.push_count += push_counts.iter().sum::<usize>();
        let receipts = jobs.into_iter().filter_map(|job| Item::new(job.receipt).ok());
        queue
            .settle_jobs(&store.with_new_operation_id(), Settlement::Ack, receipts.collect())
            .await?;
    }
    Ok(report)
}

/// Claims a batch from the first queue that has ready jobs.
async fn claim_jobs(store: &Store) -> Result<Option<(Queue, Vec<ClaimedJob>)>> {
    for queue in QUEUE_NAMES.map(Queue::from_internal_name) {
        let jobs = queue.claim_jobs(store, JOB_BATCH_SIZE, JOB_LEASE, Duration::ZERO).await?;
        if !jobs.is_empty() {
            return Ok(Some((queue, jobs)));
        }
    }
    Ok(None)
}

/// Returns the number of delivered frames.
async fn run_job(store: Store, job: &ClaimedJob, semaphore: &Semaphore) -> Result<usize> {
    match from_json(job.payload.as_str())? {
        PushJob::Frame { frame, users, connection_ids, queued_at_us } => {
            let connections =
                sockets::list_active_connections(&store, users.iter().map(UserId::from_user))
                    .await?;
            let recipients = connections.iter().filter(|connection| {
                connection_ids.as_ref().is_none_or(|ids| ids.contains(&connection.id))
                    && queued_at_us
                        .is_none_or(|time_us| connection.opened_at.as_micros() <= time_us)
            });
            post_frames(&store, recipients.map(|connection| (connection, &*frame)), semaphore).await
        }
        PushJob::Announcement { id, partition, cursor } => {
            let (next_cursor, user_ids) =
                sockets::scan_connected_users(&store, partition, &cursor).await?;
            if user_ids.is_empty() && next_cursor.is_none() {
                return Ok(0);
            }
            let Some(frames) =
                announcements::build_frames(&store, &id, partition, &user_ids).await?
            else {
                return Ok(0);
            };
            let connections = sockets::list_active_connections(&store, user_ids).await?;
            let pushes =
                connections.iter().map(|connection| (connection, &*frames[&connection.user_id]));
            let delivered_count = post_frames(&store, pushes, semaphore).await?;
            if let Some(cursor) = next_cursor {
                enqueue_jobs(&store, &[PushJob::Announcement { id, partition, cursor }]).await?;
            }
            Ok(delivered_count)
        }
    }
}

/// Posts each frame to its connection, and returns the number of delivered frames.
async fn post_frames(
    store: &Store,
    pushes: impl Iterator<Item = (&Connection, &str)>,
    semaphore: &Semaphore,
) -> Result<usize> {
    let gateway = Gateway::get_or_init(store).await;
    let results = join_all(pushes.map(async |(connection, frame)| {
        // The permit is held during backoff, which lowers the request rate to a throttled API.
        let _permit = semaphore.acquire().await;
        (connection, post_with_retries(gateway, &connection.id, frame).await)
    }))
    .await;
    let filter_by_outcome = |expected| {
        results.iter().filter(move |(_, outcome)| *outcome == expected).map(|result| result.0)
    };
    sockets::unregister_gone_connections(store, filter_by_outcome(Outcome::Gone)).await?;
    Ok(filter_by_outcome(Outcome::Succeeded).count())
}

/// Closes a connection that times out, so that its client reconnects and reads what it has missed.
async fn post_with_retries(gateway: Gateway, connection_id: &str, frame: &str) -> Outcome {
    let mut outcome = gateway.post_frame(connection_id, frame).await;
    for backoff in RETRY_BACKOFFS {
        if outcome == Outcome::Failed {
            tokio::time::sleep(backoff.mul_f64(0.5 + fastrand::f64())).await;
            outcome = gateway.post_frame(connection_id, frame).await;
        }
    }
    match outcome {
        Outcome::TimedOut if gateway.close_connection(connection_id).await => Outcome::Gone,
        outcome => outcome,
    }
}
