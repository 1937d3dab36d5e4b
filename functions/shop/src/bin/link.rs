//! Creates, checks, uses and revokes expiring links.

use std::process::ExitCode;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::error::Code;
use shared::http::{Created, IdempotentStore, Json};
use shared::types::{BoundedJson, BoundedU32, Item, Seconds};
use shared::{Result, Store, route, serve_routes};
use shop::links::{self, CreateLinkResponse, Link, LinkAction};

const DEFAULT_TTL: Duration = Duration::from_mins(30);

#[derive(Deserialize, JsonSchema)]
struct CreateLinkRequest {
    url: Item,
    #[schemars(extend("default" = DEFAULT_TTL.as_secs()))]
    ttl: Option<Seconds<{ 366 * 86_400 }>>,
    uses: Option<BoundedU32<1, 1_000_000_000>>,
    data: Option<BoundedJson>,
}

async fn create_link(
    _: Backend,
    Json(body): Json<CreateLinkRequest>,
    store: Store,
) -> Result<Created<CreateLinkResponse>> {
    let ttl = body.ttl.map_or(DEFAULT_TTL, |ttl| ttl.0);
    links::create_link(&store, body.url, body.data, ttl, body.uses.map(|uses| uses.0))
        .await
        .map(Created)
}

#[derive(Deserialize, JsonSchema)]
struct LinkTokenRequest {
    /// Any string is accepted, since it comes from a URL that a visitor can edit.
    token: String,
}

async fn check_link(
    _: Backend,
    Json(body): Json<LinkTokenRequest>,
    store: Store,
) -> Result<Json<Link>> {
    links::apply_link_action(&store, &body.token, LinkAction::Check).await.map(Json)
}

async fn use_link(
    _: Backend,
    Json(body): Json<LinkTokenRequest>,
    store: IdempotentStore,
) -> Result<Json<Link>> {
    links::apply_link_action(&store.claim_key().await?, &body.token, LinkAction::Use)
        .await
        .map(Json)
}

async fn revoke_link(
    _: Backend,
    Json(body): Json<LinkTokenRequest>,
    store: IdempotentStore,
) -> Result<Json<Link>> {
    links::apply_link_action(&store.claim_key().await?, &body.token, LinkAction::Revoke)
        .await
        .map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/links", "Create a link", create_link).without_idempotency_key(),
        route("POST /v1/links/check", "Check a link", check_link)
            .without_growth()
            .without_idempotency_key()
            .with_error_codes(&[Code::Expired]),
        route("POST /v1/links/use", "Use a link", use_link).with_error_codes(&[Code::Expired]),
        route("POST /v1/links/revoke", "Revoke a link", revoke_link)
            .without_growth()
            .with_error_codes(&[Code::Expired]),
    ])
}
