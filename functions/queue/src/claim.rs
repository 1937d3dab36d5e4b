//! Leasing jobs to a worker.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::includes::BatchInclude;
use shared::keys::{self, Key};
use shared::store::{SLOW_POLL_INTERVAL, from_json};
use shared::types::MAX_PAGE_BYTES;
use shared::{Digest, Result, Store, script, script_reply};

use crate::queue::{Payload, Queue, QueueInclude};

script! {
    struct ClaimJobs {
        queue: QueueInclude,
        retry_record_key: Key,
        retry_record_ttl_ms: Duration,
        claim_id: Digest,
        max_jobs: u32,
        lease_ms: Duration,
        max_bytes: usize,
        batch: BatchInclude,
    }
    idempotent "claim-jobs.lua" -> Option<Vec<ClaimedJobRow>>
}

script_reply! {
    struct ClaimedJobRow { id: String, attempt: u32, payload_json: String }
}

#[derive(Serialize, JsonSchema)]
pub struct ClaimedJob {
    id: String,
    // `<id>.<claim_id>`, where `claim_id` is the id of the request that claimed the job.
    pub receipt: String,
    pub payload: Payload,
    attempt: u32,
}

impl Queue {
    /// Leases up to `max_jobs` of the jobs that have been ready longest. If there is none, it polls
    /// until `wait_timeout` elapses.
    pub async fn claim_jobs(
        &self,
        store: &Store,
        max_jobs: u32,
        lease_duration: Duration,
        wait_timeout: Duration,
    ) -> Result<Vec<ClaimedJob>> {
        let claim_id = store.request_id();
        let retry_record_key = store.build_record_key(&keys::queue_clock(self.id));
        let rows = store.poll_until_some(wait_timeout, SLOW_POLL_INTERVAL, async |store| {
            let build_script = || ClaimJobs {
                queue: self.to_include(store),
                retry_record_key: retry_record_key.clone(),
                retry_record_ttl_ms: keys::RETRY_RECORD_TTL,
                claim_id,
                max_jobs,
                lease_ms: lease_duration,
                max_bytes: MAX_PAGE_BYTES,
                batch: BatchInclude {},
            };
            let rows = store.run_script_until_done(build_script).await?;
            Ok(Some(rows).filter(|rows| !rows.is_empty()))
        });
        let parse_row = |ClaimedJobRow { id, attempt, payload_json }| {
            let receipt = format!("{id}.{claim_id}");
            Ok(ClaimedJob { id, receipt, payload: from_json(&payload_json)?, attempt })
        };
        rows.await?.into_iter().flatten().map(parse_row).collect()
    }
}
