//! Reads, changes, restores and merges carts.

use std::collections::HashSet;
use std::process::ExitCode;

use analytics::EVENT_STORAGE_COST;
use futures_util::future::try_join;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{ALLOW_GUESTS, BackendForUser, CallerSession, Owner};
use shared::error::Code;
use shared::http::{IdempotentStore, Json, Query};
use shared::keys::UserId;
use shared::quota::StorageCost;
use shared::rate_limit::create_write_limit;
use shared::session::{self, Token, former_guests};
use shared::types::{Batch, BoundedJson, ExpectedVersion, Item, ReadOnly, User, nullable};
use shared::{Error, Result, Store, route, serve_routes};
use shop::cart::merge::MergeCartResponse;
use shop::cart::{
    self, Cart, CartId, CartLine, LineChange, MAX_LINES, Quantity, QuantityChange, merge,
};

const DEFAULT_QUANTITY: u32 = 1;

/// A line, and the events of adding and of later removing its item.
const LINE_STORAGE_COST: StorageCost = StorageCost {
    fixed_bytes: 800 + 2 * EVENT_STORAGE_COST.fixed_bytes,
    input_copies: 1,
    item_copies: 2 * EVENT_STORAGE_COST.item_copies,
};

type CartOwner = Owner<ALLOW_GUESTS>;

async fn get_cart(Owner(user): CartOwner, store: Store) -> Result<Json<Cart>> {
    CartId { user }.load_cart(&store).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct AddCartItemRequest {
    item: Item,
    #[schemars(extend("default" = DEFAULT_QUANTITY))]
    quantity: Option<Quantity<1>>,
    #[serde(default, deserialize_with = "nullable")]
    details: Option<BoundedJson>,
    version: ExpectedVersion,
}

async fn add_cart_item(
    Owner(user): CartOwner,
    Json(body): Json<AddCartItemRequest>,
    store: IdempotentStore,
) -> Result<Json<Cart>> {
    let AddCartItemRequest { item, quantity, details, version } = body;
    let quantity =
        QuantityChange::Increment(quantity.map_or(DEFAULT_QUANTITY, |quantity| quantity.0));
    apply_line_change(user, LineChange { item, quantity, details }, version, store).await
}

#[derive(Deserialize, JsonSchema)]
struct SetCartLineRequest {
    item: Item,
    quantity: Quantity<0>,
    #[serde(default, deserialize_with = "nullable")]
    details: Option<BoundedJson>,
    version: ExpectedVersion,
}

async fn set_cart_line(
    Owner(user): CartOwner,
    Json(body): Json<SetCartLineRequest>,
    store: IdempotentStore,
) -> Result<Json<Cart>> {
    let SetCartLineRequest { item, quantity, details, version } = body;
    let change = LineChange { item, quantity: QuantityChange::Set(quantity.0), details };
    apply_line_change(user, change, version, store).await
}

#[derive(Deserialize, JsonSchema)]
struct DeleteCartLineQuery {
    item: Item,
    version: ExpectedVersion,
}

async fn delete_cart_line(
    Owner(user): CartOwner,
    Query(query): Query<DeleteCartLineQuery>,
    store: IdempotentStore,
) -> Result<Json<Cart>> {
    let change = LineChange { item: query.item, quantity: QuantityChange::Set(0), details: None };
    apply_line_change(user, change, query.version, store).await
}

async fn apply_line_change(
    user: User,
    change: LineChange,
    version: ExpectedVersion,
    store: IdempotentStore,
) -> Result<Json<Cart>> {
    cart::change_line(&store.claim_key().await?, &CartId { user }, change, version.0)
        .await
        .map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct ClearCartQuery {
    version: ExpectedVersion,
}

async fn clear_cart(
    Owner(user): CartOwner,
    Query(query): Query<ClearCartQuery>,
    store: IdempotentStore,
) -> Result<Json<Cart>> {
    cart::replace_lines(&store.claim_key().await?, &CartId { user }, &[], query.version.0)
        .await
        .map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct RestoreCartRequest {
    items: Batch<CartLine, MAX_LINES>,
    version: ExpectedVersion,
    #[serde(default, rename = "lines")]
    _lines: ReadOnly,
    #[serde(default, rename = "units")]
    _units: ReadOnly,
}

async fn restore_cart(
    BackendForUser(user): BackendForUser,
    Json(body): Json<RestoreCartRequest>,
    store: IdempotentStore,
) -> Result<Json<Cart>> {
    let (lines, mut seen_items) = (&body.items.0, HashSet::new());
    if let Some(index) = lines.iter().position(|line| !seen_items.insert(&line.item)) {
        return Err(Error::invalid_field(
            format!("items[{index}].item"),
            "duplicates an earlier item",
        ));
    }
    cart::replace_lines(&store.claim_key().await?, &CartId { user }, lines, body.version.0)
        .await
        .map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct MergeCartRequest {
    guest_token: Option<String>,
}

async fn merge_guest_cart(
    Owner(user): CartOwner,
    CallerSession(own_session): CallerSession,
    Json(body): Json<MergeCartRequest>,
    store: IdempotentStore,
) -> Result<Json<MergeCartResponse>> {
    let has_token = body.guest_token.is_some();
    let guest = match (body.guest_token, own_session) {
        (Some(token), _) => match authenticate_guest(store.as_unclaimed_store(), &token).await {
            Ok(guest) => Some(guest),
            // The guest's session may have ended since an earlier attempt succeeded.
            Err(error) => return Err(store.replay_or_fail(error).await),
        },
        (None, Some(session)) => session.identity.former_guest.clone(),
        (None, None) => return Err(Error::invalid_field("guest_token", "is required")),
    };
    let guest = guest.filter(|guest| *guest != user).map(|user| CartId { user });
    let (store, user_id, cart) =
        (store.claim_key().await?, UserId::from_user(&user), CartId { user });
    let former_guest_write = async {
        match guest.as_ref().filter(|_| has_token) {
            Some(guest) => former_guests::add_guest(&store, user_id, &guest.user).await,
            None => Ok(()),
        }
    };
    Ok(Json(
        try_join(former_guest_write, merge::merge_carts(&store, guest.as_ref(), &cart)).await?.1,
    ))
}

async fn authenticate_guest(store: &Store, token: &str) -> Result<User> {
    let build_error =
        || Error::invalid_field("guest_token", "must be the token of an active guest session");
    let session =
        session::find_session(store, &Token::parse(token, false).ok_or_else(build_error)?).await?;
    session
        .filter(|session| session.identity.guest)
        .map(|session| session.identity.user)
        .ok_or_else(build_error)
}

fn main() -> ExitCode {
    let write_limit = create_write_limit("cart");
    serve_routes([
        route("GET /v1/users/{user}/cart", "Get a cart", get_cart),
        route("PUT /v1/users/{user}/cart", "Restore a cart", restore_cart)
            .with_error_codes(&[Code::VersionConflict, Code::CartFull]),
        route("DELETE /v1/users/{user}/cart", "Clear a cart", clear_cart)
            .with_error_codes(&[Code::VersionConflict])
            .with_user_rate_limit(write_limit),
        route("POST /v1/users/{user}/cart/items", "Add a cart item", add_cart_item)
            .with_storage_cost(LINE_STORAGE_COST)
            .with_error_codes(&[Code::VersionConflict, Code::CartFull])
            .with_user_rate_limit(write_limit),
        route("PUT /v1/users/{user}/cart/items", "Set a cart line", set_cart_line)
            .with_storage_cost(LINE_STORAGE_COST)
            .with_error_codes(&[Code::VersionConflict, Code::CartFull])
            .with_user_rate_limit(write_limit),
        route("DELETE /v1/users/{user}/cart/items", "Delete a cart line", delete_cart_line)
            .with_error_codes(&[Code::VersionConflict])
            .with_user_rate_limit(write_limit),
        route("POST /v1/users/{user}/cart/merge", "Merge a guest cart", merge_guest_cart)
            .with_user_rate_limit(write_limit),
    ])
}
