//! Records a batch of events for the backend.

use std::process::ExitCode;

use analytics::{Event, EventInput, RecordEventsResponse};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::http::{IdempotentStore, Json, Reproducible};
use shared::types::Batch;
use shared::{Error, Result, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct RecordEventsRequest {
    events: Batch<EventInput>,
}

async fn record_events(
    _: Backend,
    Json(body): Json<RecordEventsRequest>,
    store: IdempotentStore,
) -> Result<Reproducible<Json<RecordEventsResponse>>> {
    let events = body.events.0.into_iter().enumerate().map(|(index, input)| {
        Event::new(input).map_err(|(field, reason)| {
            Error::invalid_field(format!("events[{index}].{field}"), reason)
        })
    });
    let events: Vec<Event> = events.collect::<Result<_>>()?;
    analytics::record_events(&store.claim_key().await?, &events).await.map(Json).map(Reproducible)
}

fn main() -> ExitCode {
    serve_routes([route("POST /v1/events", "Record events", record_events)])
}
