//! Serves the change feeds, from which an app updates its own database.

use std::process::ExitCode;

use operations::feeds::ListChangesResponse;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::feed::FeedCursor;
use shared::http::{Json, PathName, Query};
use shared::types::PageLimit;
use shared::{Result, Store, route, serve_routes};

const DEFAULT_LIMIT: u32 = 100;

#[derive(Deserialize, JsonSchema)]
struct ListChangesQuery {
    cursor: Option<FeedCursor>,
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: PageLimit,
}

async fn list_changes(
    _: Backend,
    PathName(kind): PathName,
    Query(query): Query<ListChangesQuery>,
    store: Store,
) -> Result<Json<ListChangesResponse>> {
    operations::feeds::list_changes(
        &store,
        kind.as_str(),
        query.cursor,
        query.limit.unwrap_or(DEFAULT_LIMIT),
    )
    .await
    .map(Json)
}

fn main() -> ExitCode {
    serve_routes([route("GET /v1/changes/{kind}", "List changes", list_changes)])
}
