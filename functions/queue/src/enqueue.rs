//! Adding jobs.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::error::Code;
use shared::includes::BatchInclude;
use shared::types::{BoundedU32, Item};
use shared::{Digest, Result, Store, script, script_reply, script_row};

use crate::queue::{JobDelay, Payload, Queue, QueueInclude};

const DEFAULT_DELAY: Duration = Duration::ZERO;
const DEFAULT_MAX_ATTEMPTS: u32 = 5;

script! {
    struct EnqueueJobs<'a> {
        queue: QueueInclude,
        max_depth: u32,
        new_jobs: Vec<NewJobRow<'a>>,
        batch: BatchInclude,
    }
    deduplicated "enqueue-jobs.lua" -> Option<EnqueueReply>
}

script_row! {
    struct NewJobRow<'a> { options: String, payload: &'a str }
}

script_reply! {
    struct EnqueueReply { is_accepted: bool, ids: Vec<String> }
}

#[derive(Deserialize, JsonSchema)]
pub struct NewJob {
    payload: Payload,
    dedupe: Option<Item>,
    #[schemars(extend("default" = DEFAULT_DELAY.as_secs()))]
    delay: Option<JobDelay>,
    #[schemars(extend("default" = DEFAULT_MAX_ATTEMPTS))]
    max_attempts: Option<BoundedU32<1, 1000>>,
}

#[derive(Serialize, JsonSchema)]
pub struct EnqueuedJob {
    /// For a duplicate, the id of the job that holds its `dedupe` key.
    id: String,
    duplicate: bool,
}

impl Queue {
    /// Adds all `jobs` that are not duplicates, or none if they would exceed `QueueDepth`.
    pub async fn enqueue_jobs(&self, store: &Store, jobs: &[NewJob]) -> Result<Vec<EnqueuedJob>> {
        let max_depth = store.settings().queue_depth;
        let build_script = || EnqueueJobs {
            queue: self.to_include(store),
            max_depth,
            new_jobs: jobs.iter().map(NewJob::to_row).collect(),
            batch: BatchInclude {},
        };
        let EnqueueReply { is_accepted, ids } = store.run_script_until_done(build_script).await?;
        if !is_accepted {
            return Err(Code::QueueFull.with_detail(format!(
                "The queue would exceed {max_depth} jobs, including dead jobs, so none was added. \
                 Wait for workers to drain it, delete the dead jobs, or raise QueueDepth."
            )));
        }
        let parse_id =
            |id: String| EnqueuedJob { duplicate: id.starts_with('='), id: id.replace('=', "") };
        Ok(ids.into_iter().map(parse_id).collect())
    }
}

impl NewJob {
    pub fn new(payload: Payload) -> Self {
        Self { payload, dedupe: None, delay: None, max_attempts: None }
    }

    /// The options share one argument, since a full batch would otherwise exceed a script's limit.
    fn to_row(&self) -> NewJobRow<'_> {
        let delay_us = self.delay.map_or(DEFAULT_DELAY, |delay| delay.0).as_micros();
        let max_attempts = self.max_attempts.map_or(DEFAULT_MAX_ATTEMPTS, |count| count.0);
        let digest =
            self.dedupe.as_ref().map(|key| Digest::from_parts(&[&key.as_str()]).to_string());
        let options = format!("{delay_us} {max_attempts} {}", digest.unwrap_or_default());
        NewJobRow { options, payload: self.payload.as_str() }
    }
}
