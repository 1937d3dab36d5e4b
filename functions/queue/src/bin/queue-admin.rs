//! Counts a queue's jobs, and lists, redrives and deletes its dead jobs.

use std::process::ExitCode;

use queue::{DeadJobAction, ListDeadJobsResponse, Queue, QueueCounts};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::Backend;
use shared::http::{IdempotentStore, Json, PathName, Query};
use shared::types::{Batch, Name, PageQuery, nullable};
use shared::{Result, Store, route, serve_routes};

async fn count_jobs(
    _: Backend,
    PathName(queue_name): PathName,
    store: Store,
) -> Result<Json<QueueCounts>> {
    Queue::from_name(&queue_name).count_jobs(&store).await.map(Json)
}

async fn list_dead_jobs(
    _: Backend,
    PathName(queue_name): PathName,
    Query(page): Query<PageQuery>,
    store: Store,
) -> Result<Json<ListDeadJobsResponse>> {
    Queue::from_name(&queue_name)
        .list_dead_jobs(&store, page.get_lower_bound(), page.get_limit())
        .await
        .map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct RedriveDeadJobsRequest {
    /// Omit it to redrive all dead jobs. Null is rejected, so that an unset variable cannot do so.
    #[serde(default, deserialize_with = "nullable")]
    #[schemars(with = "Batch<Name>")]
    ids: Option<Batch<Name>>,
}

#[derive(Serialize, JsonSchema)]
struct RedriveDeadJobsResponse {
    moved: usize,
}

async fn redrive_dead_jobs(
    _: Backend,
    PathName(queue_name): PathName,
    Json(request): Json<RedriveDeadJobsRequest>,
    store: IdempotentStore,
) -> Result<Json<RedriveDeadJobsResponse>> {
    let (store, job_ids) = (store.claim_key().await?, request.ids.map(|ids| ids.0));
    let moved = Queue::from_name(&queue_name)
        .clear_dead_jobs(&store, DeadJobAction::Redrive, job_ids.as_deref())
        .await?;
    Ok(Json(RedriveDeadJobsResponse { moved }))
}

#[derive(Deserialize, JsonSchema)]
struct DeleteDeadJobsQuery {
    id: Option<Name>,
}

#[derive(Serialize, JsonSchema)]
struct DeleteDeadJobsResponse {
    removed: usize,
}

async fn delete_dead_jobs(
    _: Backend,
    PathName(queue_name): PathName,
    Query(query): Query<DeleteDeadJobsQuery>,
    store: IdempotentStore,
) -> Result<Json<DeleteDeadJobsResponse>> {
    let (store, job_ids) = (store.claim_key().await?, query.id.as_ref().map(std::slice::from_ref));
    Ok(Json(DeleteDeadJobsResponse {
        removed: Queue::from_name(&queue_name)
            .clear_dead_jobs(&store, DeadJobAction::Delete, job_ids)
            .await?,
    }))
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/queues/{queue}", "Count jobs", count_jobs),
        route("GET /v1/queues/{queue}/dead", "List dead jobs", list_dead_jobs),
        route("DELETE /v1/queues/{queue}/dead", "Delete dead jobs", delete_dead_jobs),
        route("POST /v1/queues/{queue}/redrive", "Redrive dead jobs", redrive_dead_jobs),
    ])
}
