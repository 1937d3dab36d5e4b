//! Increments, reads and deletes counters.

use std::process::ExitCode;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::Backend;
use shared::http::{IdempotentStore, Json, NoContent, PathName, Query};
use shared::types::Item;
use shared::{Result, Store, route, serve_routes};
use shop::counters::CounterId;

const DEFAULT_INCREMENT: i64 = 1;

#[derive(Deserialize, JsonSchema)]
struct IncrementCounterRequest {
    key: Item,
    #[schemars(extend("default" = DEFAULT_INCREMENT))]
    by: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
struct CounterQuery {
    key: Item,
}

#[derive(Serialize, JsonSchema)]
struct CounterValue {
    key: Item,
    value: i64,
}

async fn increment_counter(
    _: Backend,
    PathName(name): PathName,
    Json(body): Json<IncrementCounterRequest>,
    store: IdempotentStore,
) -> Result<Json<CounterValue>> {
    let counter = CounterId { name, key: body.key };
    let value = counter
        .increment_value(&store.claim_key().await?, body.by.unwrap_or(DEFAULT_INCREMENT))
        .await?;
    Ok(Json(CounterValue { key: counter.key, value }))
}

async fn get_counter(
    _: Backend,
    PathName(name): PathName,
    Query(CounterQuery { key }): Query<CounterQuery>,
    store: Store,
) -> Result<Json<CounterValue>> {
    let counter = CounterId { name, key };
    Ok(Json(CounterValue { value: counter.get_value(&store).await?, key: counter.key }))
}

async fn delete_counter(
    _: Backend,
    PathName(name): PathName,
    Query(CounterQuery { key }): Query<CounterQuery>,
    store: IdempotentStore,
) -> Result<NoContent> {
    CounterId { name, key }.delete_value(&store.claim_key().await?).await.map(|()| NoContent)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/counters/{name}", "Increment a counter", increment_counter),
        route("GET /v1/counters/{name}", "Get a counter", get_counter),
        route("DELETE /v1/counters/{name}", "Delete a counter", delete_counter),
    ])
}
