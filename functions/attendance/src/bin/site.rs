//! Manages the sites where employees check in.

use std::process::ExitCode;

use attendance::sites::{self, ListSitesResponse, PutSiteRequest, Site};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::Backend;
use shared::error::Code;
use shared::http::{IdempotentStore, Json, NoContent, Patch, PathName, Query};
use shared::types::{Batch, LexCursor, PageLimit};
use shared::{Result, Store, route, serve_routes};

const DEFAULT_LIMIT: u32 = 100;

async fn put_site(
    _: Backend,
    PathName(name): PathName,
    Json(request): Json<PutSiteRequest>,
    store: Store,
) -> Result<Json<Site>> {
    let site = request.into_site(&name)?;
    sites::put_sites(&store, std::slice::from_ref(&site)).await.map(|()| Json(site))
}

async fn update_site(
    _: Backend,
    PathName(name): PathName,
    patch: Patch<PutSiteRequest>,
    store: Store,
) -> Result<Json<Site>> {
    sites::update_site(&store, &name, &patch).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct PutSitesRequest {
    sites: Batch<Site>,
}

async fn put_sites(
    _: Backend,
    Json(request): Json<PutSitesRequest>,
    store: IdempotentStore,
) -> Result<NoContent> {
    sites::put_sites(&store.claim_key().await?, &request.sites.0).await.map(|()| NoContent)
}

async fn get_site(_: Backend, PathName(name): PathName, store: Store) -> Result<Json<Site>> {
    sites::get_site(&store, &name).await.map(Json)
}

async fn delete_site(_: Backend, PathName(name): PathName, store: Store) -> Result<NoContent> {
    sites::delete_site(&store, &name).await.map(|()| NoContent)
}

#[derive(Deserialize, JsonSchema)]
struct ListSitesQuery {
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: PageLimit,
    cursor: Option<LexCursor>,
}

async fn list_sites(
    _: Backend,
    Query(query): Query<ListSitesQuery>,
    store: Store,
) -> Result<Json<ListSitesResponse>> {
    sites::list_sites(&store, query.limit.unwrap_or(DEFAULT_LIMIT), query.cursor).await.map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("PUT /v1/sites/{site}", "Put a site", put_site),
        route("PATCH /v1/sites/{site}", "Update a site", update_site)
            .with_error_codes(&[Code::NotFound]),
        route("GET /v1/sites/{site}", "Get a site", get_site).with_error_codes(&[Code::NotFound]),
        route("DELETE /v1/sites/{site}", "Delete a site", delete_site),
        route("GET /v1/sites", "List sites", list_sites),
        route("POST /v1/sites", "Put sites", put_sites),
    ])
}
