//! Issues a single-use URL for opening a socket.

use std::process::ExitCode;

use chat::sockets::create_ticket_url;
use schemars::JsonSchema;
use serde::Serialize;
use shared::authorization::SignedIn;
use shared::http::Created;
use shared::rate_limit::create_write_limit;
use shared::{Result, Store, route, serve_routes};

#[derive(Serialize, JsonSchema)]
struct CreateSocketTicketResponse {
    /// The WebSocket URL, which includes the single-use ticket.
    url: String,
}

async fn create_socket_ticket(
    SignedIn(session): SignedIn,
    store: Store,
) -> Result<Created<CreateSocketTicketResponse>> {
    Ok(Created(CreateSocketTicketResponse { url: create_ticket_url(&store, &session).await? }))
}

fn main() -> ExitCode {
    serve_routes([route("POST /v1/socket-tickets", "Create a socket ticket", create_socket_ticket)
        .without_growth()
        .without_idempotency_key()
        .with_user_rate_limit(create_write_limit("sockets"))])
}
