//! Merges a guest's cart into a user's cart, which is in a different slot.
//!
//! The guest's lines first become a pending merge that names the target cart. The target applies
//! each pending merge once. Only then is the pending merge deleted, which returns the excess lines
//! to the guest's cart. A retry or cleanup finishes any pending merge that it finds.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;
use shared::feed::FeedEntity;
use shared::keys::{self, Bucket, Key};
use shared::store::{Command, from_json, to_json};
use shared::types::{
    BoundedU32, Item, MAX_PAGE_BYTES, Time, User, get_json_size, truncate_to_size,
};
use shared::{Digest, Result, Store, process_backlog, script, script_reply};

use super::contents::{Cart, CartFields, CartLine, LineRow, Quantity};
use super::id::{CartId, CartInclude};

/// The age at which the request that started a merge has certainly ended.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);

script! {
    struct AdvanceMerge<'a> {
        cart: CartInclude,
        merge_index_key: Key,
        started_key: Key,
        started_ttl_ms: Duration,
        applied_version: Option<String>,
        excess_lines: Vec<LineRow<'a>>,
        target_id: Option<String>,
    }
    idempotent "advance-merge.lua" -> CartFields
}

script! {
    struct ApplyMerge<'a> { cart: CartInclude, receipt_key: Key, lines: Vec<LineRow<'a>> }
    idempotent "apply-merge.lua" -> ApplyMergeReply
}

script_reply! {
    struct ApplyMergeReply { excess_quantities: Vec<u32>, fields: CartFields }
}

#[derive(Serialize, JsonSchema)]
pub struct MergeCartResponse {
    #[serde(flatten)]
    cart: Cart,
    /// The lines and quantities that did not fit, and remain in the guest's cart.
    unmerged: Vec<UnmergedLine>,
}

#[derive(Serialize, JsonSchema)]
struct UnmergedLine {
    item: Item,
    quantity: Quantity<1>,
}

/// The carts after all of a guest's pending merges have finished.
struct MergeOutcome {
    guest_cart: Cart,
    /// The target of the last pending merge.
    last_target: Option<(CartId, Cart)>,
}

/// Moves the lines of `guest`, if there is one, into `target`, up to that cart's limits.
pub async fn merge_carts(
    store: &Store,
    guest: Option<&CartId>,
    target: &CartId,
) -> Result<MergeCartResponse> {
    let Some(guest) = guest else {
        return Ok(MergeCartResponse {
            cart: target.load_cart(store).await?,
            unmerged: Vec::new(),
        });
    };
    let MergeOutcome { guest_cart, last_target } = run_merges(store, guest, Some(target)).await?;
    let cart = match last_target {
        Some((id, cart)) if id.user == target.user => cart,
        _ => target.load_cart(store).await?,
    };
    let lines = guest_cart.state.items.into_iter();
    let mut unmerged =
        lines.map(|CartLine { item, quantity, .. }| UnmergedLine { item, quantity }).collect();
    truncate_to_size(&mut unmerged, MAX_PAGE_BYTES - get_json_size(&cart));
    Ok(MergeCartResponse { cart, unmerged })
}

/// Finishes the pending merges of failed requests, until `deadline`. Returns their number.
pub async fn finish_abandoned_merges(store: &Store, deadline: Instant) -> Result<u64> {
    let guests = list_merging_guests(store, store.now() - ABANDONED_AFTER).await?;
    process_backlog(guests, deadline, async |guest| run_merges(store, &guest, None).await.map(drop))
        .await
}

/// Finishes the pending merges whose source or target is the cart of `user`.
pub(crate) async fn finish_user_merges(store: &Store, user: &User) -> Result<()> {
    let guests = list_merging_guests(store, store.now()).await?;
    let reads = guests.iter().map(|guest| Command::new("HGET", guest.build_merge_key()).arg("to"));
    let target_ids: Vec<Option<String>> = store.run_commands(reads).await?;
    let user_cart_id = Some(to_json(&CartId { user: user.clone() }));
    for (guest, target_id) in guests.iter().zip(target_ids) {
        if guest.user == *user || target_id == user_cart_id {
            run_merges(store, guest, None).await?;
        }
    }
    Ok(())
}

/// Lists the guests whose pending merge started at or before `cutoff`.
async fn list_merging_guests(store: &Store, cutoff: Time) -> Result<Vec<CartId>> {
    let reads = Bucket::iter_all()
        .map(|bucket| Command::list_members_until(keys::cart_parcels(bucket), cutoff));
    let guest_ids: Vec<Vec<String>> = store.run_commands(reads).await?;
    guest_ids.iter().flatten().map(|guest_id| from_json(guest_id)).collect()
}

/// Finishes any pending merge of `guest`, and then merges its cart into `target` if that is set.
async fn run_merges(
    store: &Store,
    guest: &CartId,
    target: Option<&CartId>,
) -> Result<MergeOutcome> {
    let (mut applied_version, mut excess_lines, mut last_target) = (None, Vec::new(), None);
    loop {
        let script = AdvanceMerge {
            cart: guest.to_cart_include(store),
            merge_index_key: keys::cart_parcels(guest.get_bucket()),
            started_key: store.build_record_key(&guest.build_cart_key()),
            started_ttl_ms: store.result_ttl(),
            applied_version,
            excess_lines: excess_lines.iter().map(CartLine::to_row).collect(),
            target_id: target.map(to_json),
        };
        let fields = store.run_script(script).await?;
        let get_field =
            |name| fields.iter().find(|(field, _)| field == name).map(|(_, value)| value.clone());
        let Some((version, target_id)) = get_field("version").zip(get_field("to")) else {
            return Ok(MergeOutcome { guest_cart: Cart::from_fields(fields)?, last_target });
        };
        let target_id: CartId = from_json(&target_id)?;
        let lines = Cart::from_fields(fields)?.state.items;
        let target_cart;
        (target_cart, excess_lines) = apply_merge(store, &target_id, &version, lines).await?;
        (applied_version, last_target) = (Some(version), Some((target_id, target_cart)));
    }
}

/// Adds the `lines` of the pending merge `version` to `target`. Returns that cart and the excess.
async fn apply_merge(
    store: &Store,
    target: &CartId,
    version: &str,
    lines: Vec<CartLine>,
) -> Result<(Cart, Vec<CartLine>)> {
    let script = ApplyMerge {
        cart: target.to_cart_include(store),
        receipt_key: keys::cart_receipt(target.get_bucket(), Digest::from_parts(&[&version])),
        lines: lines.iter().map(CartLine::to_row).collect(),
    };
    let reply = store.run_script(script).await?;
    let excess_lines = lines
        .into_iter()
        .zip(reply.excess_quantities)
        .filter(|&(_, quantity)| quantity > 0)
        .map(|(line, quantity)| CartLine { quantity: BoundedU32(quantity), ..line });
    Ok((Cart::from_fields(reply.fields)?, excess_lines.collect()))
}
