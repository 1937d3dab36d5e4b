//! Listing, redriving and deleting dead jobs.

use schemars::JsonSchema;
use serde::Serialize;
use shared::includes::BatchInclude;
use shared::store::from_json;
use shared::types::{MAX_PAGE_BYTES, Name, Time};
use shared::{Result, Store, script, script_reply};

use crate::queue::{Payload, Queue, QueueInclude};

/// Bounds how long one script blocks the store.
const MAX_JOBS_PER_SCRIPT: usize = 250;

script! {
    struct ListDeadJobs {
        queue: QueueInclude,
        after_id: i64,
        max_jobs: u32,
        max_bytes: usize,
        batch: BatchInclude,
    }
    idempotent "list-dead-jobs.lua" -> Option<ListReply>
}

script_reply! {
    struct ListReply { rows: Vec<DeadJobRow>, has_more: bool }
}

script_reply! {
    struct DeadJobRow { id: String, attempt: u32, died_at: Time, payload_json: String }
}

script! {
    struct ClearDeadJobs<'a> {
        queue: QueueInclude,
        is_redrive: bool,
        after_id: i64,
        max_jobs: usize,
        job_ids: Vec<&'a str>,
    }
    deduplicated "clear-dead-jobs.lua" -> Option<ClearReply>
}

script_reply! {
    struct ClearReply { job_count: usize, last_id: i64 }
}

#[derive(Serialize, JsonSchema)]
pub struct ListDeadJobsResponse {
    jobs: Vec<DeadJob>,
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct DeadJob {
    id: String,
    payload: Payload,
    attempt: u32,
    died_at: Time,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DeadJobAction {
    Redrive,
    Delete,
}

impl Queue {
    /// Returns the dead jobs whose ids follow `after_id`, in enqueue order.
    pub async fn list_dead_jobs(
        &self,
        store: &Store,
        after_id: i64,
        max_jobs: u32,
    ) -> Result<ListDeadJobsResponse> {
        let build_script = || ListDeadJobs {
            queue: self.to_include(store),
            after_id,
            max_jobs,
            max_bytes: MAX_PAGE_BYTES,
            batch: BatchInclude {},
        };
        let ListReply { rows, has_more } = store.run_script_until_done(build_script).await?;
        let next = rows.last().filter(|_| has_more).map(|row| row.id.clone());
        let jobs = rows.into_iter().map(|DeadJobRow { id, attempt, died_at, payload_json }| {
            Ok(DeadJob { id, payload: from_json(&payload_json)?, attempt, died_at })
        });
        Ok(ListDeadJobsResponse { jobs: jobs.collect::<Result<_>>()?, next })
    }

    /// Applies `action` to the dead jobs in `job_ids`, or to all if it is `None`. Returns their
    /// number.
    pub async fn clear_dead_jobs(
        &self,
        store: &Store,
        action: DeadJobAction,
        job_ids: Option<&[Name]>,
    ) -> Result<usize> {
        let (mut cleared_count, mut after_id) = (0, 0);
        let mut id_batches = job_ids.map(|ids| ids.chunks(MAX_JOBS_PER_SCRIPT));
        for step_index in 0.. {
            let Some(ids) = id_batches.as_mut().map_or(Some(&[][..]), Iterator::next) else {
                break;
            };
            let store = store.with_step_index(step_index);
            let build_script = || ClearDeadJobs {
                queue: self.to_include(&store),
                is_redrive: action == DeadJobAction::Redrive,
                after_id,
                max_jobs: MAX_JOBS_PER_SCRIPT,
                job_ids: ids.iter().map(Name::as_str).collect(),
            };
            let ClearReply { job_count, last_id } =
                store.run_script_until_done(build_script).await?;
            (cleared_count, after_id) = (cleared_count + job_count, last_id);
            if job_ids.is_none() && job_count < MAX_JOBS_PER_SCRIPT {
                break;
            }
        }
        Ok(cleared_count)
    }
}
