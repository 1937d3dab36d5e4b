//! Adds, removes, lists and counts likes, favorites and wishlists.

use std::process::ExitCode;

use analytics::EVENT_STORAGE_COST;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{Lists, Owner, Public};
use shared::http::{IdempotentStore, Json, Path, Query};
use shared::quota::StorageCost;
use shared::rate_limit::create_write_limit;
use shared::types::{Cursor, Item, MAX_BATCH_SIZE, PageLimit, PageQuery};
use shared::{Error, Result, Store, route, serve_routes};
use shop::reactions::{self, ReactionId, ReactionKind, ReactionPage, ReactionSummary};

/// The reaction, its escaped id in the change feed, and a `wishlist` event.
const REACTION_STORAGE_COST: StorageCost = StorageCost {
    fixed_bytes: 800 + EVENT_STORAGE_COST.fixed_bytes,
    input_copies: 0,
    item_copies: 3 + EVENT_STORAGE_COST.item_copies,
};

#[derive(Deserialize, JsonSchema)]
struct ReactionKindPath {
    kind: ReactionKind,
}

#[derive(Deserialize, JsonSchema)]
struct ReactionQuery {
    item: Item,
}

async fn add_reaction(
    Owner(user): Owner,
    Path(ReactionKindPath { kind }): Path<ReactionKindPath>,
    Query(ReactionQuery { item }): Query<ReactionQuery>,
    store: IdempotentStore,
) -> Result<Json<ReactionSummary>> {
    ReactionId { kind, item, user }.set_present(&store.claim_key().await?, true).await.map(Json)
}

async fn remove_reaction(
    Owner(user): Owner,
    Path(ReactionKindPath { kind }): Path<ReactionKindPath>,
    Query(ReactionQuery { item }): Query<ReactionQuery>,
    store: IdempotentStore,
) -> Result<Json<ReactionSummary>> {
    ReactionId { kind, item, user }.set_present(&store.claim_key().await?, false).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct GetUserReactionsQuery {
    item: Option<Item>,
    limit: PageLimit,
    cursor: Option<Cursor>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum GetUserReactionsResponse {
    Summary(ReactionSummary),
    Page(ReactionPage),
}

async fn get_user_reactions(
    Owner(user): Owner,
    Path(ReactionKindPath { kind }): Path<ReactionKindPath>,
    Query(query): Query<GetUserReactionsQuery>,
    store: Store,
) -> Result<Json<GetUserReactionsResponse>> {
    let page = PageQuery { limit: query.limit, cursor: query.cursor };
    Ok(Json(match query.item {
        Some(item) => GetUserReactionsResponse::Summary(
            ReactionId { kind, item, user }.get_summary(&store).await?,
        ),
        None => GetUserReactionsResponse::Page(
            reactions::list_reactions(&store, kind, &user, page).await?,
        ),
    }))
}

#[derive(Serialize, JsonSchema)]
struct CountReactionsResponse {
    items: Vec<ReactionCount>,
}

#[derive(Serialize, JsonSchema)]
struct ReactionCount {
    item: Item,
    count: u64,
}

/// Name-value pairs, since `item` repeats and a struct rejects duplicate fields.
#[derive(Deserialize)]
#[serde(transparent)]
struct CountReactionsQuery(Vec<(String, String)>);

shared::schema!(CountReactionsQuery = {
    "type": "object",
    "required": ["item"],
    "properties": { "item": { "type": "array", "items": { "type": "string" }, "minItems": 1, "maxItems": MAX_BATCH_SIZE } }
});

async fn count_reactions(
    _: Public<Lists>,
    Path(ReactionKindPath { kind }): Path<ReactionKindPath>,
    Query(CountReactionsQuery(query)): Query<CountReactionsQuery>,
    store: Store,
) -> Result<Json<CountReactionsResponse>> {
    let items = query.into_iter().map(|(name, value)| match &*name {
        "item" => Item::new(value).map_err(|reason| Error::invalid_field("item", reason)),
        _ => Err(Error::unknown_field(&name)),
    });
    let items = items.collect::<Result<Vec<_>>>()?;
    if !(1..=MAX_BATCH_SIZE as usize).contains(&items.len()) {
        return Err(Error::invalid_field(
            "item",
            format_args!("must occur 1 to {MAX_BATCH_SIZE} times"),
        ));
    }
    let counts = reactions::count_reactions(&store, kind, &items).await?;
    let items = items.into_iter().zip(counts).map(|(item, count)| ReactionCount { item, count });
    Ok(Json(CountReactionsResponse { items: items.collect() }))
}

fn main() -> ExitCode {
    let write_limit = create_write_limit("reactions");
    serve_routes([
        route("PUT /v1/users/{user}/reactions/{kind}", "Add a reaction", add_reaction)
            .with_storage_cost(REACTION_STORAGE_COST)
            .with_user_rate_limit(write_limit),
        route("DELETE /v1/users/{user}/reactions/{kind}", "Remove a reaction", remove_reaction)
            .with_user_rate_limit(write_limit),
        route(
            "GET /v1/users/{user}/reactions/{kind}",
            "Get a user's reactions",
            get_user_reactions,
        ),
        route("GET /v1/reactions/{kind}", "Count reactions", count_reactions),
    ])
}
