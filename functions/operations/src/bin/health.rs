//! Reports whether the store accepts writes, and its memory usage.

use std::process::ExitCode;

use operations::usage::{StoreUsage, load_usage};
use schemars::JsonSchema;
use serde::Serialize;
use shared::authorization::{Backend, NoAuth};
use shared::http::{HeadersOnly, IgnoredInput, Json};
use shared::memory::MemoryState;
use shared::{Error, Result, Store, route, serve_routes};

#[derive(Serialize, JsonSchema)]
struct CheckHealthResponse {
    status: HealthStatus,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum HealthStatus {
    Ok,
    Degraded,
}

/// Uptime monitors add query parameters to bypass caches.
async fn check_health(
    _: NoAuth,
    _: IgnoredInput,
    store: Store,
) -> Result<Json<CheckHealthResponse>> {
    let status = match load_usage(&store).await?.state {
        MemoryState::Ok => HealthStatus::Ok,
        MemoryState::Shedding => HealthStatus::Degraded,
        MemoryState::Full => return Err(Error::store_full("a shard is at its memory limit")),
    };
    Ok(Json(CheckHealthResponse { status }))
}

async fn get_usage(_: Backend, store: Store) -> Result<Json<StoreUsage>> {
    load_usage(&store).await.map(Json)
}

async fn check_health_without_body(
    caller: NoAuth,
    input: IgnoredInput,
    store: Store,
) -> Result<HeadersOnly<Json<CheckHealthResponse>>> {
    check_health(caller, input, store).await.map(HeadersOnly)
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/health", "Check health", check_health),
        route("HEAD /v1/health", "Probe health", check_health_without_body),
        route("GET /v1/usage", "Get memory usage", get_usage),
    ])
}
