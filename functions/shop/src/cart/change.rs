//! Changes one line of a cart, or replaces all lines.

use analytics::EventType;
use analytics::pending::{self, OutboxInclude};
use shared::error::Code;
use shared::feed::FeedEntity;
use shared::types::{BoundedJson, Item};
use shared::{Result, Store, script, script_enum, script_reply};

use super::contents::{Cart, CartFields, CartLine, LineRow, MAX_LINES, MAX_QUANTITY};
use super::id::{CartId, CartInclude};

pub enum QuantityChange {
    Increment(u32),
    Set(u32),
}

pub struct LineChange {
    pub item: Item,
    pub quantity: QuantityChange,
    /// `None` keeps the line's details.
    pub details: Option<BoundedJson>,
}

script! {
    struct ChangeCartLine<'a> {
        cart: CartInclude,
        expected_version: Option<u64>,
        item: &'a str,
        is_increment: bool,
        quantity: u32,
        details: Option<&'a str>,
        outbox: OutboxInclude,
    }
    deduplicated "change-cart-line.lua" -> ChangeReply
}

script! {
    struct ReplaceCart<'a> { cart: CartInclude, expected_version: Option<u64>, lines: Vec<LineRow<'a>> }
    deduplicated "replace-cart.lua" -> ChangeReply
}

script_enum! {
    enum ChangeStatus {
        Increased = "rose",
        Decreased = "fell",
        AppliedWithoutEvent = "same",
        VersionConflict = "conflict",
        CartFull = "full",
    }
}

script_reply! {
    struct ChangeReply { status: ChangeStatus, fields: Option<CartFields> }
}

/// Applies `change`. A changed quantity is recorded as one `cart_add` or `cart_remove` event.
pub async fn change_line(
    store: &Store,
    id: &CartId,
    change: LineChange,
    expected_version: Option<u64>,
) -> Result<Cart> {
    let (is_increment, quantity) = match change.quantity {
        QuantityChange::Increment(quantity) => (true, quantity),
        QuantityChange::Set(quantity) => (false, quantity),
    };
    let script = ChangeCartLine {
        cart: id.to_cart_include(store),
        expected_version,
        item: change.item.as_str(),
        is_increment,
        quantity,
        details: change.details.as_ref().map(BoundedJson::as_str),
        outbox: OutboxInclude::new(store, id.get_bucket()),
    };
    let reply = store.run_script(script).await?;
    let event_type = match reply.status {
        ChangeStatus::Increased => Some(EventType::CartAdd),
        ChangeStatus::Decreased => Some(EventType::CartRemove),
        _ => None,
    };
    let cart = load_cart_from_reply(store, id, reply).await?;
    if let Some(event_type) = event_type {
        pending::flush_event(store, id.get_bucket(), event_type, change.item).await;
    }
    Ok(cart)
}

/// Replaces the cart's lines with `lines`, whose items must be distinct. Fails with `cart_full` if
/// they need capacity that a pending merge has reserved.
pub async fn replace_lines(
    store: &Store,
    id: &CartId,
    lines: &[CartLine],
    expected_version: Option<u64>,
) -> Result<Cart> {
    let lines = lines.iter().map(CartLine::to_row).collect();
    let script = ReplaceCart { cart: id.to_cart_include(store), expected_version, lines };
    load_cart_from_reply(store, id, store.run_script(script).await?).await
}

/// Converts `reply` to the cart or an error. The reply to a retry has no cart, so it is loaded.
async fn load_cart_from_reply(store: &Store, id: &CartId, reply: ChangeReply) -> Result<Cart> {
    match (reply.status, reply.fields) {
        (ChangeStatus::VersionConflict, _) => Err(Code::VersionConflict
            .with_detail("`version` is not the cart's current version. Read the cart again.")),
        (ChangeStatus::CartFull, _) => Err(Code::CartFull.with_detail(format!(
            "A cart holds at most {MAX_LINES} distinct items and {MAX_QUANTITY} units of each, \
             including those of its pending merge."
        ))),
        (_, Some(fields)) => Cart::from_fields(fields),
        (_, None) => id.load_cart(store).await,
    }
}
