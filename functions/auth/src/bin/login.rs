//! Starts a session for a login and a password.

use std::process::ExitCode;

use auth::passwords::{self, Password};
use auth::sessions::{self, NewSession, SessionGrant};
use auth::{Login, known_addresses};
use futures_util::future::try_join;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{Everyone, SignInCaller};
use shared::error::Code;
use shared::http::{ClientInfo, Json, WithCookie};
use shared::types::ClientIp;
use shared::{Result, Store, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct LogInRequest {
    login: Login,
    password: Password,
    client_ip: Option<ClientIp>,
}

async fn log_in(
    caller: SignInCaller<Everyone>,
    Json(body): Json<LogInRequest>,
    client: ClientInfo,
    store: Store,
) -> Result<WithCookie<Json<SessionGrant>>> {
    let client_ip = client.resolve_ip_address(body.client_ip)?;
    let (user, precondition) =
        passwords::verify_credentials(&store, &body.login, &body.password, client_ip).await?;
    let session = NewSession { precondition, ..NewSession::new(&store, user, client) };
    let store = &store.with_new_operation_id();
    let add_address = known_addresses::add_for_login(store, &body.login, client_ip);
    let ((), grant) = try_join(add_address, sessions::sign_in(store, caller, session)).await?;
    Ok(grant.ok_or_else(passwords::build_credentials_error)?.into_response(Json))
}

fn main() -> ExitCode {
    serve_routes([route("POST /v1/login", "Log in", log_in)
        .without_idempotency_key()
        .with_error_codes(&[Code::InvalidCredentials])])
}
