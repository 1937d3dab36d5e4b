//! Lists the most recently viewed items, of all users or of one.

use std::process::ExitCode;

use analytics::lists::{self, RecentViews};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{ALLOW_GUESTS, Lists, Owner, Public};
use shared::http::{Json, Query};
use shared::keys::MAX_RECENT_ITEMS;
use shared::types::PageLimit;
use shared::{Result, Store, route, serve_routes};

const DEFAULT_LIMIT: u32 = 20;
const DEFAULT_USER_LIMIT: u32 = 10;

#[derive(Deserialize, JsonSchema)]
struct ListRecentViewsQuery {
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: PageLimit<MAX_RECENT_ITEMS>,
}

async fn list_recent_views(
    _: Public<Lists>,
    Query(query): Query<ListRecentViewsQuery>,
    store: Store,
) -> Result<Json<RecentViews>> {
    lists::get_recent_views(&store, query.limit.unwrap_or(DEFAULT_LIMIT)).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct ListUserRecentViewsQuery {
    #[schemars(extend("default" = DEFAULT_USER_LIMIT))]
    limit: PageLimit<MAX_RECENT_ITEMS>,
}

async fn list_user_recent_views(
    Owner(user): Owner<ALLOW_GUESTS>,
    Query(query): Query<ListUserRecentViewsQuery>,
    store: Store,
) -> Result<Json<RecentViews>> {
    lists::get_user_recent_views(&store, &user, query.limit.unwrap_or(DEFAULT_USER_LIMIT))
        .await
        .map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/views/recent", "List recent views", list_recent_views),
        route(
            "GET /v1/users/{user}/views/recent",
            "List a user's recent views",
            list_user_recent_views,
        ),
    ])
}
