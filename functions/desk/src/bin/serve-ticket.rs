//! Assigns the next ticket to an agent, renews its lease, and closes it.

use std::process::ExitCode;
use std::time::Duration;

use desk::{AgentRole, Desk, LeaseDuration, Ticket};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{UserOrBackend, WithRole};
use shared::error::Code;
use shared::http::{Json, Path, PathName};
use shared::rate_limit::create_write_limit;
use shared::types::{BoundedU32, Name};
use shared::{Result, Store, route, serve_routes};

const DEFAULT_CAPACITY: u32 = 1;
const DEFAULT_LEASE: Duration = Duration::from_secs(120);

type Agent = WithRole<UserOrBackend, AgentRole>;

#[derive(Deserialize, JsonSchema)]
struct AssignNextTicketRequest {
    /// The agent.
    user: Option<Name>,
    /// The maximum number of tickets that are assigned to the agent at once.
    #[schemars(extend("default" = DEFAULT_CAPACITY))]
    capacity: Option<BoundedU32<1, 1000>>,
    /// The seconds until the ticket is requeued, unless the lease is renewed.
    #[schemars(extend("default" = DEFAULT_LEASE.as_secs()))]
    lease: Option<LeaseDuration>,
}

async fn assign_next_ticket(
    WithRole(caller, _): Agent,
    PathName(desk_name): PathName,
    Json(body): Json<AssignNextTicketRequest>,
    store: Store,
) -> Result<Option<Json<Ticket>>> {
    let agent = caller.require_acting_user(body.user.as_ref())?;
    let capacity = body.capacity.map_or(DEFAULT_CAPACITY, |capacity| capacity.0);
    let lease = body.lease.map_or(DEFAULT_LEASE, |lease| lease.0);
    Ok(Desk(desk_name).assign_next_ticket(&store, &agent, capacity, lease).await?.map(Json))
}

#[derive(Deserialize, JsonSchema)]
struct TicketPath {
    desk: Name,
    id: Name,
}

#[derive(Deserialize, JsonSchema)]
struct RenewTicketLeaseRequest {
    /// The agent.
    user: Option<Name>,
    /// In seconds. Defaults to the duration of the previous lease.
    lease: Option<LeaseDuration>,
}

async fn renew_ticket_lease(
    WithRole(caller, _): Agent,
    Path(path): Path<TicketPath>,
    Json(body): Json<RenewTicketLeaseRequest>,
    store: Store,
) -> Result<Json<Ticket>> {
    let (agent, lease) =
        (caller.require_acting_user(body.user.as_ref())?, body.lease.map(|lease| lease.0));
    Desk(path.desk).renew_lease(&store, path.id.as_str(), &agent, lease).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct CloseTicketRequest {
    /// The agent.
    user: Option<Name>,
}

async fn close_ticket(
    WithRole(caller, _): Agent,
    Path(path): Path<TicketPath>,
    Json(body): Json<CloseTicketRequest>,
    store: Store,
) -> Result<Json<Ticket>> {
    let agent = caller.require_acting_user(body.user.as_ref())?;
    Desk(path.desk).close_ticket(&store, path.id.as_str(), &agent).await.map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/desks/{desk}/next", "Assign the next ticket", assign_next_ticket)
            .without_growth()
            .with_error_codes(&[Code::AtCapacity])
            .with_user_rate_limit(create_write_limit("desk")),
        route(
            "POST /v1/desks/{desk}/tickets/{id}/heartbeat",
            "Renew a ticket lease",
            renew_ticket_lease,
        )
        .without_growth()
        .without_idempotency_key()
        .with_error_codes(&[Code::NotFound, Code::LeaseLost]),
        route("POST /v1/desks/{desk}/tickets/{id}/close", "Close a ticket", close_ticket)
            .without_growth()
            .with_error_codes(&[Code::NotFound, Code::LeaseLost]),
    ])
}
