//! Acquires, extends, releases and reads distributed locks.

use std::process::ExitCode;
use std::time::Duration;

use locks::{Lock, LockLease, LockState};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::error::Code;
use shared::http::{Created, IdempotentStore, Json, NoContent, PathName};
use shared::types::{Item, Seconds, WaitTimeout};
use shared::{Result, Store, route, serve_routes};

type LockTtl = Seconds<86_400>;

const DEFAULT_TTL_SECONDS: u64 = 30;
const DEFAULT_WAIT_SECONDS: u64 = 0;

#[derive(Deserialize, JsonSchema)]
struct AcquireLockRequest {
    #[schemars(extend("default" = DEFAULT_TTL_SECONDS))]
    ttl: Option<LockTtl>,
    #[schemars(extend("default" = DEFAULT_WAIT_SECONDS))]
    wait: Option<WaitTimeout>,
    owner: Option<Item>,
}

async fn acquire_lock(
    _: Backend,
    PathName(name): PathName,
    Json(body): Json<AcquireLockRequest>,
    store: Store,
) -> Result<Created<LockLease>> {
    let ttl = body.ttl.map_or(Duration::from_secs(DEFAULT_TTL_SECONDS), |ttl| ttl.0);
    let wait_timeout = body.wait.map_or(Duration::from_secs(DEFAULT_WAIT_SECONDS), |wait| wait.0);
    Lock::from_name(&name)
        .acquire(&store, ttl, wait_timeout, body.owner.as_ref())
        .await
        .map(Created)
}

#[derive(Deserialize, JsonSchema)]
struct LockHolderRequest {
    token: Item,
    /// The new TTL when extending, by default the lock's initial TTL. A release ignores it.
    ttl: Option<LockTtl>,
}

async fn extend_lock(
    _: Backend,
    PathName(name): PathName,
    Json(body): Json<LockHolderRequest>,
    store: Store,
) -> Result<Json<LockLease>> {
    Lock::from_name(&name)
        .extend(&store, body.token.as_str(), body.ttl.map(|ttl| ttl.0))
        .await
        .map(Json)
}

async fn release_lock(
    _: Backend,
    PathName(name): PathName,
    Json(body): Json<LockHolderRequest>,
    store: IdempotentStore,
) -> Result<NoContent> {
    Lock::from_name(&name).release(&store.claim_key().await?, body.token.as_str()).await?;
    Ok(NoContent)
}

async fn get_lock(_: Backend, PathName(name): PathName, store: Store) -> Result<Json<LockState>> {
    Lock::from_name(&name).get_state(&store).await.map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/locks/{name}", "Acquire a lock", acquire_lock)
            .without_idempotency_key()
            .with_error_codes(&[Code::Locked]),
        route("POST /v1/locks/{name}/extend", "Extend a lock", extend_lock)
            .without_growth()
            .without_idempotency_key()
            .with_error_codes(&[Code::LeaseLost]),
        route("POST /v1/locks/{name}/release", "Release a lock", release_lock)
            .without_growth()
            .with_error_codes(&[Code::LeaseLost]),
        route("GET /v1/locks/{name}", "Get a lock", get_lock),
    ])
}
