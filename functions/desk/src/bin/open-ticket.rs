//! Opens, reads, lists and cancels tickets.

use std::process::ExitCode;

use desk::{AgentRole, Desk, ListTicketsResponse, Ticket, TicketAccess, TicketStatus};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{UserOrBackend, WithRole};
use shared::error::Code;
use shared::http::{CreatedIf, IdempotentStore, Json, PathName, Query};
use shared::quota::StorageCost;
use shared::rate_limit::create_post_limit;
use shared::types::{Cursor, Name, PageLimit, PageQuery, Text};
use shared::{Result, Store, route, serve_routes};

/// The ticket and its room, each with a copy of the subject.
const TICKET_STORAGE_COST: StorageCost =
    StorageCost { fixed_bytes: 3000, input_copies: 2, item_copies: 0 };

#[derive(Deserialize, JsonSchema)]
struct OpenTicketRequest {
    user: Option<Name>,
    subject: Text,
}

async fn open_ticket(
    caller: UserOrBackend,
    PathName(desk_name): PathName,
    Json(body): Json<OpenTicketRequest>,
    store: IdempotentStore,
) -> Result<CreatedIf<Ticket>> {
    let (user, store) = (caller.require_acting_user(body.user.as_ref())?, store.claim_key().await?);
    let (is_new, ticket) = Desk(desk_name)
        .open_ticket(&store, &user, &body.subject, caller.session().is_none())
        .await?;
    Ok(CreatedIf(is_new, ticket))
}

async fn get_ticket(access: TicketAccess, store: Store) -> Result<Json<Ticket>> {
    let TicketAccess { desk, ticket_id, required_owner } = access;
    desk.get_ticket(&store, ticket_id.as_str(), required_owner.as_ref()).await.map(Json)
}

async fn cancel_ticket(access: TicketAccess, store: Store) -> Result<Json<Ticket>> {
    let TicketAccess { desk, ticket_id, required_owner } = access;
    desk.cancel_ticket(&store, ticket_id.as_str(), required_owner.as_ref()).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct ListTicketsQuery {
    status: Option<TicketStatus>,
    agent: Option<Name>,
    limit: PageLimit,
    cursor: Option<Cursor>,
}

async fn list_tickets(
    WithRole(caller, _): WithRole<UserOrBackend, AgentRole>,
    PathName(desk_name): PathName,
    Query(query): Query<ListTicketsQuery>,
    store: Store,
) -> Result<Json<ListTicketsResponse>> {
    let agent = query.agent.map(|agent| caller.resolve_user(&agent, "agent")).transpose()?;
    let page = PageQuery { limit: query.limit, cursor: query.cursor };
    Desk(desk_name).list_tickets(&store, query.status, agent.as_ref(), page).await.map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/desks/{desk}/tickets", "Open a ticket", open_ticket)
            .with_storage_cost(TICKET_STORAGE_COST)
            .with_error_codes(&[Code::NotFound, Code::RoomClosed])
            .with_user_rate_limit(create_post_limit("tickets")),
        route("GET /v1/desks/{desk}/tickets", "List tickets", list_tickets),
        route("GET /v1/desks/{desk}/tickets/{id}", "Get a ticket", get_ticket)
            .with_error_codes(&[Code::NotFound]),
        route("DELETE /v1/desks/{desk}/tickets/{id}", "Cancel a ticket", cancel_ticket)
            .with_error_codes(&[Code::NotFound]),
    ])
}
