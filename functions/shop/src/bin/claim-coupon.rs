//! Manages campaigns, claims coupons from them, and lists a user's coupons.

use std::process::ExitCode;

use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{Backend, CallerSession, Owner};
use shared::error::Code;
use shared::http::{Created, IdempotentStore, Json, NoContent, Patch, PathName, Query};
use shared::rate_limit::create_write_limit;
use shared::types::{Name, PageQuery};
use shared::{Result, Store, route, serve_routes};
use shop::coupons::{self, Campaign, CampaignTerms, Coupon, ListCouponsResponse};

async fn configure_campaign(
    _: Backend,
    PathName(name): PathName,
    Json(terms): Json<CampaignTerms>,
    store: Store,
) -> Result<Json<Campaign>> {
    coupons::put_campaign(&store, &name, terms).await.map(Json)
}

async fn update_campaign(
    _: Backend,
    PathName(name): PathName,
    patch: Patch<CampaignTerms>,
    store: Store,
) -> Result<Json<Campaign>> {
    coupons::patch_campaign(&store, &name, &patch).await.map(Json)
}

async fn delete_campaign(
    _: Backend,
    PathName(name): PathName,
    store: IdempotentStore,
) -> Result<NoContent> {
    coupons::delete_campaign(&store.claim_key().await?, &name).await.map(|()| NoContent)
}

async fn get_campaign(
    _: Backend,
    PathName(name): PathName,
    store: Store,
) -> Result<Json<Campaign>> {
    coupons::get_campaign(&store, &name).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct ClaimCouponRequest {
    campaign: Name,
}

async fn claim_coupon(
    Owner(user): Owner,
    CallerSession(own_session): CallerSession,
    Json(body): Json<ClaimCouponRequest>,
    store: IdempotentStore,
) -> Result<Created<Coupon>> {
    coupons::claim_coupon(&store.claim_key().await?, &body.campaign, user, own_session.is_none())
        .await
        .map(Created)
}

async fn list_coupons(
    Owner(user): Owner,
    Query(page): Query<PageQuery>,
    store: Store,
) -> Result<Json<ListCouponsResponse>> {
    coupons::list_coupons(&store, &user, page).await.map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("PUT /v1/coupons/{campaign}", "Configure a campaign", configure_campaign),
        route("PATCH /v1/coupons/{campaign}", "Update a campaign", update_campaign)
            .with_error_codes(&[Code::NotFound]),
        route("DELETE /v1/coupons/{campaign}", "Delete a campaign", delete_campaign),
        route("GET /v1/coupons/{campaign}", "Get a campaign", get_campaign)
            .with_error_codes(&[Code::NotFound]),
        route("POST /v1/users/{user}/coupons", "Claim a coupon", claim_coupon)
            .with_error_codes(&[
                Code::NotFound,
                Code::SoldOut,
                Code::AlreadyClaimed,
                Code::NotStarted,
                Code::Expired,
            ])
            .with_user_rate_limit(create_write_limit("coupons")),
        route("GET /v1/users/{user}/coupons", "List coupons", list_coupons),
    ])
}
