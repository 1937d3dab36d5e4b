//! Leases jobs to a worker.

use std::process::ExitCode;
use std::time::Duration;

use queue::{ClaimedJob, DEFAULT_LEASE, LeaseDuration, Queue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::Backend;
use shared::http::{Json, PathName};
use shared::types::{PageLimit, WaitTimeout};
use shared::{Result, Store, route, serve_routes};

const DEFAULT_MAX_JOBS: u32 = 1;
const DEFAULT_WAIT: Duration = Duration::ZERO;

#[derive(Deserialize, JsonSchema)]
struct ClaimJobsRequest {
    #[schemars(extend("default" = DEFAULT_MAX_JOBS))]
    max: PageLimit,
    #[schemars(extend("default" = DEFAULT_LEASE.as_secs()))]
    lease: Option<LeaseDuration>,
    #[schemars(extend("default" = DEFAULT_WAIT.as_secs()))]
    wait: Option<WaitTimeout>,
}

#[derive(Serialize, JsonSchema)]
struct ClaimJobsResponse {
    jobs: Vec<ClaimedJob>,
}

async fn claim_jobs(
    _: Backend,
    PathName(queue_name): PathName,
    Json(request): Json<ClaimJobsRequest>,
    store: Store,
) -> Result<Json<ClaimJobsResponse>> {
    let lease = request.lease.map_or(DEFAULT_LEASE, |lease| lease.0);
    let wait = request.wait.map_or(DEFAULT_WAIT, |wait| wait.0);
    let max_jobs = request.max.unwrap_or(DEFAULT_MAX_JOBS);
    let jobs = Queue::from_name(&queue_name).claim_jobs(&store, max_jobs, lease, wait).await?;
    Ok(Json(ClaimJobsResponse { jobs }))
}

fn main() -> ExitCode {
    serve_routes([route("POST /v1/queues/{queue}/claim", "Claim jobs", claim_jobs)
        .without_growth()
        .without_idempotency_key()])
}
