//! Records a view of an item.

use std::process::ExitCode;
use std::time::Duration;

use analytics::{EVENT_STORAGE_COST, Event};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{ALLOW_GUESTS, UserOrBackend};
use shared::http::{IdempotentStore, Json, NoContent};
use shared::quota::StorageCost;
use shared::rate_limit::RateLimit;
use shared::types::{Item, Name};
use shared::{Result, route, serve_routes};

const VIEW_RATE_LIMIT: RateLimit = RateLimit {
    name: "views",
    limit: |settings| settings.views_per_minute,
    window: Duration::from_mins(1),
};

/// Besides the site-wide top lists, a view adds to the user's top list and to the recent lists.
const VIEW_STORAGE_COST: StorageCost = StorageCost {
    fixed_bytes: EVENT_STORAGE_COST.fixed_bytes + 96,
    item_copies: EVENT_STORAGE_COST.item_copies + 2,
    ..EVENT_STORAGE_COST
};

#[derive(Deserialize, JsonSchema)]
struct RecordViewRequest {
    item: Item,
    user: Option<Name>,
}

async fn record_view(
    caller: UserOrBackend<ALLOW_GUESTS>,
    Json(body): Json<RecordViewRequest>,
    store: IdempotentStore,
) -> Result<NoContent> {
    let event = match caller.get_acting_user(body.user.as_ref())? {
        Some(user) if caller.session().is_some() => Event::from_own_view(body.item, user),
        user => Event::from_view(body.item, user),
    };
    analytics::record_events(&store.claim_key().await?, &[event]).await?;
    Ok(NoContent)
}

fn main() -> ExitCode {
    serve_routes([route("POST /v1/views", "Record a view", record_view)
        .with_session_rate_limit(VIEW_RATE_LIMIT)
        .with_storage_cost(VIEW_STORAGE_COST)])
}
