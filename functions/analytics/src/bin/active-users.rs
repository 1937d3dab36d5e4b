//! Counts the users who have recently logged in or used a session.

use std::process::ExitCode;
use std::time::Duration;

use analytics::presence::{self, ActivityKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::Backend;
use shared::http::{Json, Query};
use shared::keys::PRESENCE_TTL;
use shared::types::Seconds;
use shared::{Result, Store, route, serve_routes};

const DEFAULT_WITHIN: Duration = Duration::from_hours(1);

#[derive(Deserialize, JsonSchema)]
struct CountActiveUsersQuery {
    #[schemars(extend("default" = DEFAULT_WITHIN.as_secs()))]
    within: Option<Seconds<{ PRESENCE_TTL.as_secs() }>>,
    #[serde(default)]
    by: ActivityKind,
}

#[derive(Serialize, JsonSchema)]
struct CountActiveUsersResponse {
    count: u64,
}

async fn count_active_users(
    _: Backend,
    Query(query): Query<CountActiveUsersQuery>,
    store: Store,
) -> Result<Json<CountActiveUsersResponse>> {
    let within = query.within.map_or(DEFAULT_WITHIN, |within| within.0);
    Ok(Json(CountActiveUsersResponse {
        count: presence::count_active_users(&store, query.by, within).await?,
    }))
}

fn main() -> ExitCode {
    serve_routes([route("GET /v1/active-users", "Count active users", count_active_users)])
}
