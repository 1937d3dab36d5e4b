//! Records, lists and deletes a user's recent searches.

use std::process::ExitCode;

use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{ALLOW_GUESTS, Owner};
use shared::http::{Json, Query};
use shared::rate_limit::create_write_limit;
use shared::types::PageLimit;
use shared::{Result, Store, route, serve_routes};
use shop::searches::{self, MAX_SEARCHES, SearchHistory, SearchPhrase};

type HistoryOwner = Owner<ALLOW_GUESTS>;

#[derive(Deserialize, JsonSchema)]
struct RecordSearchRequest {
    query: SearchPhrase,
}

async fn record_search(
    Owner(user): HistoryOwner,
    Json(body): Json<RecordSearchRequest>,
    store: Store,
) -> Result<Json<SearchHistory>> {
    searches::record_search(&store, &user, &body.query).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct ListSearchesQuery {
    #[serde(default)]
    prefix: String,
    #[schemars(extend("default" = MAX_SEARCHES))]
    limit: PageLimit,
}

async fn list_searches(
    Owner(user): HistoryOwner,
    Query(filter): Query<ListSearchesQuery>,
    store: Store,
) -> Result<Json<SearchHistory>> {
    let history = searches::list_searches(&store, &user).await?;
    Ok(Json(history.filter_by_prefix(&filter.prefix, filter.limit.unwrap_or(MAX_SEARCHES))))
}

#[derive(Deserialize, JsonSchema)]
struct DeleteSearchesQuery {
    /// The search to delete. Without it, all searches are deleted.
    query: Option<SearchPhrase>,
}

async fn delete_searches(
    Owner(user): HistoryOwner,
    Query(DeleteSearchesQuery { query }): Query<DeleteSearchesQuery>,
    store: Store,
) -> Result<Json<SearchHistory>> {
    match query {
        Some(phrase) => searches::delete_search(&store, &user, &phrase).await.map(Json),
        None => searches::clear_searches(&store, &user).await.map(Json),
    }
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/users/{user}/searches", "Record a search", record_search)
            .with_user_rate_limit(create_write_limit("searches")),
        route("GET /v1/users/{user}/searches", "List searches", list_searches),
        route("DELETE /v1/users/{user}/searches", "Delete searches", delete_searches)
            .with_user_rate_limit(create_write_limit("searches")),
    ])
}
