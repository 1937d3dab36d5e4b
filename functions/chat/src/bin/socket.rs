//! Registers sockets, and handles their frames.

use std::process::ExitCode;

use chat::frames::ServerFrame;
use chat::rooms::{MESSAGE_RATE_LIMIT, MESSAGE_STORAGE_COST, Room};
use chat::socket_event::{RawFrame, SocketCaller};
use chat::sockets;
use serde::Deserialize;
use shared::http::{IgnoredInput, Json, RawJson};
use shared::quota::may_have_stored;
use shared::rate_limit::create_write_limit;
use shared::types::{Item, Name, Text};
use shared::{Error, Result, Store, route, serve_routes};

/// `SocketCaller` reads the query, so `IgnoredInput` keeps `ticket` from being rejected as unknown.
async fn connect_socket(caller: SocketCaller, _: IgnoredInput, store: Store) -> Result<Json<()>> {
    let ticket = caller.ticket.as_deref();
    sockets::register_socket(&store, &caller.connection_id, ticket).await.map(Json)
}

async fn disconnect_socket(caller: SocketCaller, store: Store) -> Result<Json<()>> {
    sockets::unregister_socket(&store, &caller.connection_id).await.map(Json)
}

#[derive(Deserialize)]
struct ClientFrame {
    action: Action,
    room: Option<Name>,
    text: Option<Text>,
    client_id: Option<Item>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    Send,
    Ping,
}

/// Parsed separately, so that the error for an invalid frame can include its `client_id`.
#[derive(Deserialize)]
struct FrameId {
    client_id: Option<Item>,
}

/// The response body is the frame that the client receives, so an error also has status 200.
async fn handle_frame(
    caller: SocketCaller,
    frame: RawFrame,
    store: Store,
) -> Result<Option<RawJson>> {
    let client_id = frame.parse_partial::<FrameId>().and_then(|frame| frame.client_id);
    let result = run_action(&store, &caller.connection_id, &frame).await;
    let response = result.unwrap_or_else(|error| {
        let response =
            ServerFrame::Error { client_id: client_id.as_ref(), error: &error }.to_json();
        if !error.is_client_error() {
            error.log_warning("a client frame got an error response");
        }
        Some(response)
    });
    Ok(response.map(RawJson))
}

/// Returns the response frame, or `None` if authentication has failed and closed the socket.
async fn run_action(
    store: &Store,
    connection_id: &str,
    raw_frame: &RawFrame,
) -> Result<Option<String>> {
    let (frame, frame_bytes) = (raw_frame.parse::<ClientFrame>(), raw_frame.byte_count());
    let is_message = frame.as_ref().is_ok_and(|frame| frame.action == Action::Send);
    let rate_limit = if is_message { MESSAGE_RATE_LIMIT } else { create_write_limit("frames") };
    let estimated_bytes = is_message.then(|| MESSAGE_STORAGE_COST.estimate_bytes(frame_bytes));
    let Some(session) = sockets::authenticate_frame(
        &store.with_memory_reserve(),
        connection_id,
        rate_limit,
        estimated_bytes,
    )
    .await?
    else {
        return Ok(None);
    };
    let ClientFrame { action: Action::Send, room, text, client_id } = frame? else {
        return Ok(Some(ServerFrame::Pong.to_json()));
    };
    let client_id = client_id.as_ref();
    let outcome = async {
        let room = room.ok_or_else(|| Error::invalid_field("room", "is required"))?;
        let text = text.ok_or_else(|| Error::invalid_field("text", "is required"))?;
        let user = &session.identity.user;
        Room::from_name(room).send_message(store, Some(user), user, &text, client_id).await
    };
    let outcome = outcome.await;
    session.quota.settle_charge(store, may_have_stored(&outcome));
    Ok(Some(ServerFrame::Sent { client_id, seq: outcome? }.to_json()))
}

fn main() -> ExitCode {
    serve_routes([
        route("$connect", "Connect a socket", connect_socket).without_growth(),
        route("$disconnect", "Disconnect a socket", disconnect_socket).without_growth(),
        route("$default", "Handle a frame", handle_frame),
    ])
}
