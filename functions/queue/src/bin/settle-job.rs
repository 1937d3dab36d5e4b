//! Acks or nacks claimed jobs, or extends their leases.

use std::process::ExitCode;

use queue::{DEFAULT_LEASE, JobDelay, LeaseDuration, Queue, SettleJobsResponse, Settlement};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::http::{IdempotentStore, Json, PathName, Reproducible};
use shared::types::{Batch, Item};
use shared::{Result, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct AckJobsRequest {
    receipts: Batch<Item>,
}

async fn ack_jobs(
    _: Backend,
    path: PathName,
    Json(request): Json<AckJobsRequest>,
    store: IdempotentStore,
) -> Result<Reproducible<Json<SettleJobsResponse>>> {
    settle_jobs(path, Settlement::Ack, request.receipts, store).await
}

#[derive(Deserialize, JsonSchema)]
struct NackJobsRequest {
    receipts: Batch<Item>,
    delay: Option<JobDelay>,
}

async fn nack_jobs(
    _: Backend,
    path: PathName,
    Json(request): Json<NackJobsRequest>,
    store: IdempotentStore,
) -> Result<Reproducible<Json<SettleJobsResponse>>> {
    settle_jobs(path, Settlement::Nack(request.delay.map(|delay| delay.0)), request.receipts, store)
        .await
}

#[derive(Deserialize, JsonSchema)]
struct ExtendJobLeasesRequest {
    receipts: Batch<Item>,
    #[schemars(extend("default" = DEFAULT_LEASE.as_secs()))]
    lease: Option<LeaseDuration>,
}

async fn extend_job_leases(
    _: Backend,
    path: PathName,
    Json(request): Json<ExtendJobLeasesRequest>,
    store: IdempotentStore,
) -> Result<Reproducible<Json<SettleJobsResponse>>> {
    let lease = request.lease.map_or(DEFAULT_LEASE, |lease| lease.0);
    settle_jobs(path, Settlement::Extend(lease), request.receipts, store).await
}

async fn settle_jobs(
    PathName(queue_name): PathName,
    settlement: Settlement,
    receipts: Batch<Item>,
    store: IdempotentStore,
) -> Result<Reproducible<Json<SettleJobsResponse>>> {
    Queue::from_name(&queue_name)
        .settle_jobs(&store.claim_key().await?, settlement, receipts.0)
        .await
        .map(Json)
        .map(Reproducible)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/queues/{queue}/ack", "Ack jobs", ack_jobs).without_growth(),
        route("POST /v1/queues/{queue}/nack", "Nack jobs", nack_jobs).without_growth(),
        route("POST /v1/queues/{queue}/extend", "Extend job leases", extend_job_leases)
            .without_growth(),
    ])
}
