//! Checks and resets rate limits for the backend.

use std::process::ExitCode;

use rate_limits::{CheckRateLimitResponse, Rate};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::http::{IdempotentStore, Json, NoContent, PathName, Query, Reproducible};
use shared::types::{BoundedU32, Item, Seconds};
use shared::{Error, Result, Store, route, serve_routes};

const MAX_UNITS: u32 = 1_000_000_000;
const MAX_WINDOW_SECONDS: u64 = 366 * 86_400;
const DEFAULT_COST: u32 = 1;

#[derive(Deserialize, JsonSchema)]
struct CheckRateLimitRequest {
    key: Item,
    limit: BoundedU32<1, MAX_UNITS>,
    window: Seconds<MAX_WINDOW_SECONDS>,
    #[schemars(extend("default" = DEFAULT_COST))]
    cost: Option<BoundedU32<0, MAX_UNITS>>,
}

async fn check_rate_limit(
    _: Backend,
    PathName(name): PathName,
    Json(body): Json<CheckRateLimitRequest>,
    store: IdempotentStore,
) -> Result<Reproducible<Json<CheckRateLimitResponse>>> {
    let rate = Rate { limit: body.limit.0, window: body.window.0 };
    let cost = body.cost.map_or(DEFAULT_COST, |cost| cost.0);
    if cost > rate.limit {
        let problem =
            format!("must be at most `limit` ({}), or it can never be allowed", rate.limit);
        return Err(Error::invalid_field("cost", problem));
    }
    rate_limits::check_rate_limit(&store.claim_key().await?, &name, &body.key, rate, cost)
        .await
        .map(Json)
        .map(Reproducible)
}

#[derive(Deserialize, JsonSchema)]
struct ResetRateLimitQuery {
    key: Item,
}

async fn reset_rate_limit(
    _: Backend,
    PathName(name): PathName,
    Query(ResetRateLimitQuery { key }): Query<ResetRateLimitQuery>,
    store: Store,
) -> Result<NoContent> {
    rate_limits::reset_rate_limit(&store, &name, &key).await?;
    Ok(NoContent)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/limits/{name}", "Check a rate limit", check_rate_limit),
        route("DELETE /v1/limits/{name}", "Reset a rate limit", reset_rate_limit),
    ])
}
