//! Holds, redeems and releases coupons for orders.

use std::process::ExitCode;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::BackendForUser;
use shared::error::Code;
use shared::http::{IdempotentStore, Json, PathName};
use shared::types::{Item, Seconds};
use shared::{Result, route, serve_routes};
use shop::coupons::{Coupon, CouponAction, CouponId, apply_coupon_action};

const DEFAULT_HOLD_TTL: Duration = Duration::from_mins(15);

#[derive(Deserialize, JsonSchema)]
struct CouponActionRequest {
    order: Item,
    /// The duration of a hold. Redeeming and releasing ignore it.
    #[schemars(extend("default" = DEFAULT_HOLD_TTL.as_secs()))]
    ttl: Option<Seconds<{ 30 * 86_400 }>>,
}

async fn hold_coupon(
    user: BackendForUser,
    id: PathName,
    Json(body): Json<CouponActionRequest>,
    store: IdempotentStore,
) -> Result<Json<Coupon>> {
    let ttl = body.ttl.map_or(DEFAULT_HOLD_TTL, |ttl| ttl.0);
    handle_action(user, id, body, CouponAction::Hold(ttl), store).await
}

async fn redeem_coupon(
    user: BackendForUser,
    id: PathName,
    Json(body): Json<CouponActionRequest>,
    store: IdempotentStore,
) -> Result<Json<Coupon>> {
    handle_action(user, id, body, CouponAction::Redeem, store).await
}

async fn release_coupon(
    user: BackendForUser,
    id: PathName,
    Json(body): Json<CouponActionRequest>,
    store: IdempotentStore,
) -> Result<Json<Coupon>> {
    handle_action(user, id, body, CouponAction::Release, store).await
}

async fn handle_action(
    BackendForUser(user): BackendForUser,
    PathName(id): PathName,
    body: CouponActionRequest,
    action: CouponAction,
    store: IdempotentStore,
) -> Result<Json<Coupon>> {
    apply_coupon_action(
        &store.claim_key().await?,
        CouponId::new(id.as_str(), user),
        &body.order,
        action,
    )
    .await
    .map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/users/{user}/coupons/{id}/hold", "Hold a coupon", hold_coupon)
            .with_error_codes(&[Code::NotFound, Code::CouponTaken, Code::Expired]),
        route("POST /v1/users/{user}/coupons/{id}/redeem", "Redeem a coupon", redeem_coupon)
            .without_growth()
            .with_error_codes(&[Code::NotFound, Code::CouponTaken, Code::Expired]),
        route("POST /v1/users/{user}/coupons/{id}/release", "Release a coupon", release_coupon)
            .without_growth()
            .with_error_codes(&[Code::NotFound, Code::CouponTaken]),
    ])
}
