//! Creates share codes, and resolves them in pasted messages.

use std::process::ExitCode;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{ALLOW_GUESTS, CallerSession, UserOrBackend};
use shared::error::Code;
use shared::http::{ClientInfo, Created, Json};
use shared::rate_limit::create_post_limit;
use shared::types::{BoundedJson, ClientIp, Seconds, Text};
use shared::{Result, Store, route, serve_routes};
use shop::share_codes::{self, CreateShareCodeResponse};

const DEFAULT_TTL: Duration = Duration::from_hours(1);

#[derive(Deserialize, JsonSchema)]
struct CreateShareCodeRequest {
    data: BoundedJson,
    #[schemars(extend("default" = DEFAULT_TTL.as_secs()))]
    ttl: Option<Seconds<{ 30 * 86_400 }>>,
}

async fn create_share_code(
    caller: UserOrBackend,
    Json(body): Json<CreateShareCodeRequest>,
    store: Store,
) -> Result<Created<CreateShareCodeResponse>> {
    let ttl = body.ttl.map_or(DEFAULT_TTL, |ttl| ttl.0);
    let author = caller.session().map(|session| session.user_id);
    share_codes::create_code(&store, author, &body.data, ttl).await.map(Created)
}

#[derive(Deserialize, JsonSchema)]
struct ResolveShareCodeRequest {
    text: Text,
    client_ip: Option<ClientIp>,
}

#[derive(Serialize, JsonSchema)]
struct ResolveShareCodeResponse {
    data: BoundedJson,
}

async fn resolve_share_code(
    _: UserOrBackend<ALLOW_GUESTS>,
    CallerSession(own_session): CallerSession,
    Json(body): Json<ResolveShareCodeRequest>,
    client: ClientInfo,
    store: Store,
) -> Result<Json<ResolveShareCodeResponse>> {
    // Any client can create a new guest, so guests are rate-limited by IP address.
    let user_digest = own_session
        .filter(|session| !session.identity.guest)
        .map(|session| session.user_id.digest());
    let rate_limit_id =
        user_digest.or(client.resolve_ip_address(body.client_ip)?.map(ClientIp::to_digest));
    Ok(Json(ResolveShareCodeResponse {
        data: share_codes::resolve_code(&store, body.text.as_str(), rate_limit_id).await?,
    }))
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/share-codes", "Create a share code", create_share_code)
            .without_idempotency_key()
            .with_user_rate_limit(create_post_limit("share-codes")),
        route("POST /v1/share-codes/resolve", "Resolve a share code", resolve_share_code)
            .without_growth()
            .without_idempotency_key()
            .with_error_codes(&[Code::Expired]),
    ])
}
