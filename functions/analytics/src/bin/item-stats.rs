//! Returns one item's count of each event type, and removes an item from the site-wide lists.

use std::process::ExitCode;

use analytics::lists::{self, ItemStats};
use analytics::moderation;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::http::{Json, NoContent, Query};
use shared::types::Item;
use shared::{Result, Store, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct GetItemStatsQuery {
    item: Item,
}

async fn get_item_stats(
    _: Backend,
    Query(query): Query<GetItemStatsQuery>,
    store: Store,
) -> Result<Json<ItemStats>> {
    lists::get_item_stats(&store, query.item).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct RemoveItemQuery {
    item: Item,
    /// Whether later views by users and guests are ignored. If omitted, that does not change.
    block: Option<bool>,
}

async fn remove_item(
    _: Backend,
    Query(query): Query<RemoveItemQuery>,
    store: Store,
) -> Result<NoContent> {
    moderation::remove_item(&store, &query.item, query.block).await.map(|()| NoContent)
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/items/stats", "Get item stats", get_item_stats),
        route("DELETE /v1/items", "Remove an item", remove_item),
    ])
}
