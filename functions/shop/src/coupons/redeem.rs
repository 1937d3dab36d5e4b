//! Holds, redeems and releases a coupon for an order.

use std::time::Duration;

use shared::error::Code;
use shared::types::Item;
use shared::{Error, Result, Store, script, script_enum, script_reply};

use super::coupon::{Coupon, CouponId, REDEEMED_HOLD, WalletInclude};

#[derive(Clone, Copy)]
pub enum CouponAction {
    Hold(Duration),
    Redeem,
    Release,
}

script! {
    struct ApplyCouponAction<'a> { wallet: WalletInclude, coupon_id: &'a str, order: &'a str, hold: String }
    deduplicated "apply-coupon-action.lua" -> ActionReply
}

script_enum! {
    enum ActionStatus { Applied = "done", NotFound = "unknown", TakenByOtherOrder = "taken", Expired = "expired" }
}

script_reply! {
    struct ActionReply { status: ActionStatus, serialized_coupon: Option<String> }
}

pub async fn apply_coupon_action(
    store: &Store,
    coupon: CouponId,
    order: &Item,
    action: CouponAction,
) -> Result<Coupon> {
    let hold = match action {
        CouponAction::Hold(ttl) => (store.now() + ttl).as_micros().to_string(),
        CouponAction::Redeem => REDEEMED_HOLD.into(),
        CouponAction::Release => "0".into(),
    };
    let (wallet, id) = (coupon.to_wallet_include(store), coupon.id);
    let script = ApplyCouponAction { wallet, coupon_id: &id, order: order.as_str(), hold };
    let reply = store.run_script(script).await?;
    match reply.status {
        ActionStatus::Applied => {
            let serialized = reply
                .serialized_coupon
                .ok_or_else(|| Error::internal("apply-coupon-action.lua returned no coupon"))?;
            Coupon::from_serialized(id, &serialized, store.now())
        }
        ActionStatus::TakenByOtherOrder => Err(Code::CouponTaken
            .with_detail(format!("Another order holds or has redeemed coupon `{id}`."))),
        ActionStatus::Expired => {
            Err(Code::Expired.with_detail(format!("Coupon `{id}` has expired.")))
        }
        ActionStatus::NotFound => {
            Err(Code::NotFound.with_detail(format!("The user has no coupon `{id}`.")))
        }
    }
}
