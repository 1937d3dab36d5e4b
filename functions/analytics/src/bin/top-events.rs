//! Lists the items or URLs with the most events of one type.

use std::process::ExitCode;

use analytics::EventType;
use analytics::lists::{self, TopList};
use analytics::windows::TopListWindow;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::http::{Json, Path, Query};
use shared::types::PageLimit;
use shared::{Error, Result, Store, route, serve_routes};

const DEFAULT_ITEM_LIMIT: u32 = 20;
const DEFAULT_URL_LIMIT: u32 = 100;

#[derive(Deserialize, JsonSchema)]
struct EventTypePath {
    #[serde(rename = "type")]
    kind: EventType,
}

#[derive(Deserialize, JsonSchema)]
struct ListTopEventsQuery {
    /// The default is 100 for `cache_hit` and `cache_miss`, and 20 for other types.
    limit: PageLimit,
    #[serde(default)]
    window: TopListWindow,
}

async fn list_top_events(
    _: Backend,
    Path(EventTypePath { kind }): Path<EventTypePath>,
    Query(query): Query<ListTopEventsQuery>,
    store: Store,
) -> Result<Json<TopList>> {
    if !EventType::iter_ranked().any(|ranked_type| ranked_type == kind) {
        return Err(Error::invalid_field(
            "type",
            format!("is `{}`, which has no top list: see GET /v1/active-users", kind.as_str()),
        ));
    }
    let limit = query.limit.unwrap_or(if EventType::URL_TYPES.contains(&kind) {
        DEFAULT_URL_LIMIT
    } else {
        DEFAULT_ITEM_LIMIT
    });
    lists::get_top_list(&store, kind, query.window, limit).await.map(Json)
}

fn main() -> ExitCode {
    serve_routes([route("GET /v1/events/{type}/top", "List top events", list_top_events)])
}
