//! The lifecycle of a socket: ticket, connect, frames and disconnect.

use std::time::Duration;

use futures_util::future::{join, join_all, try_join};
use shared::error::Code;
use shared::keys::{self, Key, SOCKET_TICKET_TTL, SOCKET_TTL, UserId};
use shared::rate_limit::RateLimit;
use shared::session::{self, Session};
use shared::store::Command;
use shared::{Digest, Error, Result, Store, generate_token, script, script_reply};

use super::registry::{SocketsInclude, unregister_connections};
use crate::frames::ServerFrame;
use crate::gateway::Gateway;

script! {
    struct SetSocketOwner { owner_key: Key, user_id: UserId, session_id: Digest, ttl_ms: Duration }
    idempotent "set-socket-owner.lua" -> ()
}

script! {
    struct TakeSocketOwner { owner_key: Key }
    deduplicated "take-socket-owner.lua" -> Option<SocketOwner>
}

script_reply! {
    struct SocketOwner { user_id: UserId, session_id: Digest }
}

script! {
    struct RegisterSocket<'a> {
        sockets: SocketsInclude,
        sockets_key: Key,
        sessions_key: Key,
        user_id: UserId,
        connection_id: &'a str,
        session_id: Digest,
        max_count: u32,
    }
    deduplicated "register-socket.lua" -> Option<Vec<String>>
}

script! {
    struct RecordSocketActivity<'a> {
        sockets: SocketsInclude,
        sockets_key: Key,
        connection_id: &'a str,
    }
    idempotent "record-socket-activity.lua" -> bool
}

fn build_ticket_key(ticket: &str) -> Key {
    keys::socket_ticket(Digest::from_parts(&[&ticket]))
}

fn build_socket_key(connection_id: &str) -> Key {
    keys::socket(Digest::from_parts(&[&connection_id]))
}

/// Returns a WebSocket URL with a single-use ticket. A browser cannot add a header to a WebSocket
/// request, and a session token in the URL would appear in access logs.
pub async fn create_ticket_url(store: &Store, session: &Session) -> Result<String> {
    let socket_url = &store.settings().socket_url;
    if socket_url.is_empty() {
        return Err(Error::internal("KINDLING_SOCKET_URL is not set"));
    }
    let ticket = generate_token("kwt_");
    let script = SetSocketOwner {
        owner_key: build_ticket_key(&ticket),
        user_id: session.user_id,
        session_id: session.id,
        ttl_ms: SOCKET_TICKET_TTL,
    };
    store.run_script(script).await?;
    Ok(format!("{socket_url}?ticket={ticket}"))
}

/// Redeems `ticket`, and closes the user's oldest sockets beyond `sockets_per_user`.
pub async fn register_socket(
    store: &Store,
    connection_id: &str,
    ticket: Option<&str>,
) -> Result<()> {
    let build_ticket_error = || {
        Code::Unauthenticated.with_detail(
            "The `ticket` is missing, used or expired. Get one from /v1/socket-tickets.",
        )
    };
    let owner_key = build_ticket_key(ticket.ok_or_else(build_ticket_error)?);
    let SocketOwner { user_id, session_id } =
        store.run_script(TakeSocketOwner { owner_key }).await?.ok_or_else(build_ticket_error)?;

    let owner_key = build_socket_key(connection_id);
    let set_owner = SetSocketOwner { owner_key, user_id, session_id, ttl_ms: SOCKET_TTL };
    let register = RegisterSocket {
        sockets: SocketsInclude::new(store, user_id.partition()),
        sockets_key: keys::sockets(user_id),
        sessions_key: keys::sessions(user_id),
        user_id,
        connection_id,
        session_id,
        max_count: store.settings().sockets_per_user,
    };
    let ((), evicted_ids) =
        try_join(store.run_script(set_owner), store.run_script(register)).await?;
    let close_connection =
        async |id: &String| Gateway::get_or_init(store).await.close_connection(id).await;
    join_all(evicted_ids.ok_or_else(build_ticket_error)?.iter().map(close_connection)).await;
    Ok(())
}

pub async fn unregister_socket(store: &Store, connection_id: &str) -> Result<()> {
    let owner_key = build_socket_key(connection_id);
    let owner = store.run_script(TakeSocketOwner { owner_key }).await?;
    let entry = owner.map(|owner| (owner.user_id, Some(connection_id)));
    unregister_connections(store, entry).await.map(drop)
}

/// Unregisters all sockets of a user. They get no more pushes, and are closed at their next frame.
pub async fn unregister_user(store: &Store, user_id: UserId) -> Result<()> {
    let connection_ids: Vec<String> =
        store.run_command(Command::new("HKEYS", keys::sockets(user_id))).await?;
    let deletions = connection_ids.iter().map(|id| Command::new("UNLINK", build_socket_key(id)));
    store.run_commands::<()>(deletions).await?;
    // `None` covers a user who is listed as connected but has no socket.
    let ids = connection_ids.iter().map(|id| Some(id.as_str())).chain([None]);
    unregister_connections(store, ids.map(|id| (user_id, id))).await.map(drop)
}

/// Returns the session of the socket that sent a frame, and counts the frame as a use of it. If the
/// session has ended or the socket is unregistered, it sends an error frame and closes the socket.
pub async fn authenticate_frame(
    store: &Store,
    connection_id: &str,
    rate_limit: RateLimit,
    estimated_bytes: Option<usize>,
) -> Result<Option<Session>> {
    let get_owner =
        Command::new("HMGET", build_socket_key(connection_id)).arg("user").arg("session");
    if let (Some(user_id), Some(session_id)) =
        store.run_command::<(Option<UserId>, _)>(get_owner).await?
    {
        let record_activity = RecordSocketActivity {
            sockets: SocketsInclude::new(store, user_id.partition()),
            sockets_key: keys::sockets(user_id),
            connection_id,
        };
        let (session, is_registered) = join(
            session::resume_session(store, user_id, session_id, rate_limit, estimated_bytes),
            store.run_script(record_activity),
        )
        .await;
        if let (Some(session), true) = (session?, is_registered?) {
            return Ok(Some(session));
        }
    }
    let error = &Code::Unauthenticated
        .with_detail("This socket is no longer authenticated. Reconnect with a new ticket.");
    let frame = ServerFrame::Error { client_id: None, error }.to_json();
    let gateway = Gateway::get_or_init(store).await;
    gateway.post_frame(connection_id, &frame).await;
    gateway.close_connection(connection_id).await;
    Ok(None)
}
