//! Lists a room's messages, and marks them as read.

use std::process::ExitCode;

use chat::rooms::{ListMessagesResponse, MessageRange, RoomMember};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::error::Code;
use shared::http::{Json, NoContent, Query, ReproducibleIf};
use shared::types::{Name, PageLimit};
use shared::{Error, Result, Store, route, serve_routes};

const DEFAULT_LIMIT: u32 = 100;

#[derive(Deserialize, JsonSchema)]
struct ListMessagesQuery {
    /// Lists the messages that follow this `seq`.
    after: Option<u64>,
    /// Lists the messages that precede this `seq`. Without it and `after`, lists the latest ones.
    before: Option<u64>,
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: PageLimit,
}

async fn list_messages(
    caller: RoomMember,
    Query(query): Query<ListMessagesQuery>,
    store: Store,
) -> Result<Json<ListMessagesResponse>> {
    let range = match (query.after, query.before) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid_field("before", "cannot be combined with `after`"));
        }
        (Some(seq), None) => MessageRange::After(seq),
        (None, seq) => MessageRange::Before(seq.unwrap_or(u64::MAX)),
    };
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
    caller.room.list_messages(&store, caller.user(), range, limit).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct MarkMessagesReadRequest {
    user: Option<Name>,
    /// The `seq` of the last message that the user has read.
    seq: u64,
}

async fn mark_messages_read(
    caller: RoomMember,
    Json(body): Json<MarkMessagesReadRequest>,
    store: Store,
) -> Result<ReproducibleIf<NoContent>> {
    let user = caller.require_acting_user(body.user.as_ref())?;
    Ok(ReproducibleIf(
        caller.room.mark_read(&store, caller.user(), &user, body.seq).await?,
        NoContent,
    ))
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/rooms/{room}/messages", "List messages", list_messages)
            .with_error_codes(&[Code::NotFound]),
        route("POST /v1/rooms/{room}/read", "Mark messages read", mark_messages_read)
            .without_growth()
            .with_error_codes(&[Code::NotFound]),
    ])
}
