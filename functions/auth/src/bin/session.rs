//! Returns the caller's session, updates its data, and lists a user's sessions.

use std::process::ExitCode;

use auth::sessions::{self, SessionDataPatch, SessionSummary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{ALLOW_GUESTS, CallerSession, Owner, SignedIn};
use shared::http::Json;
use shared::keys::UserId;
use shared::session::{Identity, Session, SessionData};
use shared::types::{Role, Time};
use shared::{Result, Store, route, serve_routes};

type SignedInWithData = SignedIn<ALLOW_GUESTS, true>;

#[derive(Serialize, JsonSchema)]
struct CurrentSession {
    #[serde(flatten)]
    identity: Identity,
    roles: Vec<Role>,
    data: Option<SessionData>,
    expires_at: Time,
}

fn build_response(session: &Session, data: Option<SessionData>) -> Json<CurrentSession> {
    let (identity, roles) = (session.identity.clone(), session.roles.clone());
    Json(CurrentSession { identity, roles, data, expires_at: session.expires_at })
}

async fn get_session(SignedIn(session): SignedInWithData) -> Result<Json<CurrentSession>> {
    Ok(build_response(&session, session.data.clone()))
}

#[derive(Deserialize, JsonSchema)]
struct UpdateSessionRequest {
    data: SessionDataPatch,
}

async fn update_session(
    SignedIn(session): SignedInWithData,
    Json(body): Json<UpdateSessionRequest>,
    store: Store,
) -> Result<Json<CurrentSession>> {
    Ok(build_response(&session, Some(sessions::patch_data(&store, &session, body.data).await?)))
}

#[derive(Serialize, JsonSchema)]
struct ListSessionsResponse {
    sessions: Vec<SessionSummary>,
}

async fn list_sessions(
    Owner(user): Owner<ALLOW_GUESTS>,
    CallerSession(own_session): CallerSession,
    store: Store,
) -> Result<Json<ListSessionsResponse>> {
    let sessions =
        sessions::list_sessions(&store, UserId::from_user(&user), own_session.as_deref()).await?;
    Ok(Json(ListSessionsResponse { sessions }))
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/session", "Get the session", get_session),
        route("PATCH /v1/session", "Update the session", update_session),
        route("GET /v1/users/{user}/sessions", "List sessions", list_sessions),
    ])
}
