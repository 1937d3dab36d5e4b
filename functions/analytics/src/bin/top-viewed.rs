//! Lists the most viewed items, of all users or of one.

use std::process::ExitCode;

use analytics::EventType;
use analytics::lists::{self, TopList};
use analytics::windows::TopListWindow;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{ALLOW_GUESTS, Lists, Owner, Public};
use shared::http::{Json, Query};
use shared::types::PageLimit;
use shared::{Result, Store, route, serve_routes};

const DEFAULT_LIMIT: u32 = 20;
const DEFAULT_USER_LIMIT: u32 = 10;

#[derive(Deserialize, JsonSchema)]
struct ListTopViewsQuery {
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: PageLimit,
    #[serde(default)]
    window: TopListWindow,
}

async fn list_top_views(
    _: Public<Lists>,
    Query(query): Query<ListTopViewsQuery>,
    store: Store,
) -> Result<Json<TopList>> {
    lists::get_top_list(&store, EventType::View, query.window, query.limit.unwrap_or(DEFAULT_LIMIT))
        .await
        .map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct ListUserTopViewsQuery {
    #[schemars(extend("default" = DEFAULT_USER_LIMIT))]
    limit: PageLimit,
}

async fn list_user_top_views(
    Owner(user): Owner<ALLOW_GUESTS>,
    Query(query): Query<ListUserTopViewsQuery>,
    store: Store,
) -> Result<Json<TopList>> {
    lists::get_user_top_views(&store, &user, query.limit.unwrap_or(DEFAULT_USER_LIMIT))
        .await
        .map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/views/top", "List top views", list_top_views),
        route("GET /v1/users/{user}/views/top", "List a user's top views", list_user_top_views),
    ])
}
