//! Creates a session for a user whom the application has authenticated itself, or for a guest.

use std::process::ExitCode;
use std::time::Duration;

use auth::guests::generate_guest;
use auth::sessions::{self, NewSession, SessionGrant, build_disabled_error};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{Backend, Guests, SignInCaller};
use shared::error::Code;
use shared::http::{ClientInfo, Created, Json, WithCookie};
use shared::rate_limit::{RateLimit, release_permits};
use shared::session::SessionData;
use shared::types::{Batch, BoundedJson, ClientIp, Role, Seconds, User};
use shared::{Error, Result, Store, route, serve_routes};

const GUESTS_PER_IP: RateLimit = RateLimit {
    name: "guests",
    limit: |settings| settings.guests_per_address,
    window: Duration::from_hours(1),
};

#[derive(Deserialize, JsonSchema)]
struct CreateSessionRequest {
    user: User,
    roles: Option<Batch<Role>>,
    #[serde(default)]
    claims: BoundedJson,
    #[serde(default)]
    data: SessionData,
    idle: Option<Seconds>,
    ttl: Option<Seconds>,
}

async fn create_session(
    _: Backend,
    Json(body): Json<CreateSessionRequest>,
    client: ClientInfo,
    store: Store,
) -> Result<Created<SessionGrant>> {
    let mut session = NewSession::new(&store, body.user, client);
    let max_ttl = session.ttl;
    session.idle_timeout =
        validate_duration("idle", body.idle, max_ttl)?.unwrap_or(session.idle_timeout);
    session.ttl = validate_duration("ttl", body.ttl, max_ttl)?.unwrap_or(max_ttl);
    session.roles = body.roles.map(|roles| roles.0);
    (session.identity.claims, session.data) = (body.claims, body.data);
    sessions::start_session(&store, session).await?.map(Created).ok_or_else(build_disabled_error)
}

fn validate_duration(
    field: &str,
    seconds: Option<Seconds>,
    max_ttl: Duration,
) -> Result<Option<Duration>> {
    match seconds.map(|seconds| seconds.0) {
        Some(duration) if duration > max_ttl => Err(Error::invalid_field(
            field,
            format_args!("must be at most {} seconds, the SessionTtl parameter", max_ttl.as_secs()),
        )),
        duration => Ok(duration),
    }
}

#[derive(Deserialize, JsonSchema)]
struct CreateGuestRequest {
    client_ip: Option<ClientIp>,
}

async fn create_guest(
    caller: SignInCaller<Guests>,
    Json(body): Json<CreateGuestRequest>,
    client: ClientInfo,
    store: Store,
) -> Result<WithCookie<Created<SessionGrant>>> {
    let address = client.resolve_ip_address(body.client_ip)?;
    let permit = GUESTS_PER_IP.acquire_permit_for_ip(&store, address).await?;
    let payer = address.map(ClientIp::to_digest);
    let mut session = NewSession::new(&store, generate_guest(payer), client);
    (session.identity.guest, session.idle_timeout) = (true, store.settings().guest_session_idle);
    session.payer = payer;
    let grant = sessions::sign_in(&store, caller, session).await;
    // The logs of rejected attempts would fill the store instead.
    if grant.as_ref().is_err_and(Error::is_store_full) {
        release_permits(&store, [permit]).await?;
    }
    Ok(grant?.ok_or_else(build_disabled_error)?.into_response(Created))
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/sessions", "Create a session", create_session).without_idempotency_key(),
        route("POST /v1/guests", "Create a guest", create_guest)
            .without_idempotency_key()
            .with_error_codes(&[Code::QuotaExceeded]),
    ])
}
