//! Stores a message, and pushes it to the room's members.

use std::process::ExitCode;

use chat::rooms::{MESSAGE_RATE_LIMIT, MESSAGE_STORAGE_COST, RoomMember};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::error::Code;
use shared::http::{Created, IdempotentStore, Json};
use shared::types::{Item, Name, Text};
use shared::{Result, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct SendMessageRequest {
    /// The sender.
    user: Option<Name>,
    text: Text,
    /// Deduplicates retries of this message.
    client_id: Option<Item>,
}

#[derive(Serialize, JsonSchema)]
struct SendMessageResponse {
    seq: u64,
}

async fn send_message(
    caller: RoomMember,
    Json(body): Json<SendMessageRequest>,
    store: IdempotentStore,
) -> Result<Created<SendMessageResponse>> {
    let (sender, store) =
        (caller.require_acting_user(body.user.as_ref())?, store.claim_key().await?);
    let client_id = body.client_id.as_ref();
    let seq =
        caller.room.send_message(&store, caller.user(), &sender, &body.text, client_id).await?;
    Ok(Created(SendMessageResponse { seq }))
}

fn main() -> ExitCode {
    serve_routes([route("POST /v1/rooms/{room}/messages", "Send a message", send_message)
        .with_storage_cost(MESSAGE_STORAGE_COST)
        .with_error_codes(&[Code::NotFound, Code::RoomClosed])
        .with_user_rate_limit(MESSAGE_RATE_LIMIT)])
}
