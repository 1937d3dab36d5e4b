//! Adds jobs to a queue.

use std::process::ExitCode;

use queue::{EnqueuedJob, NewJob, Queue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::Backend;
use shared::error::Code;
use shared::http::{Created, IdempotentStore, Json, PathName, Reproducible};
use shared::types::Batch;
use shared::{Result, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct EnqueueJobsRequest {
    jobs: Batch<NewJob>,
}

#[derive(Serialize, JsonSchema)]
struct EnqueueJobsResponse {
    jobs: Vec<EnqueuedJob>,
}

async fn enqueue_jobs(
    _: Backend,
    PathName(queue_name): PathName,
    Json(request): Json<EnqueueJobsRequest>,
    store: IdempotentStore,
) -> Result<Reproducible<Created<EnqueueJobsResponse>>> {
    let jobs = Queue::from_name(&queue_name)
        .enqueue_jobs(&store.claim_key().await?, &request.jobs.0)
        .await?;
    Ok(Reproducible(Created(EnqueueJobsResponse { jobs })))
}

fn main() -> ExitCode {
    serve_routes([route("POST /v1/queues/{queue}/jobs", "Enqueue jobs", enqueue_jobs)
        .with_error_codes(&[Code::QueueFull])])
}
