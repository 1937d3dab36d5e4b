//! Campaigns, and the coupons that users claim from them.
//!
//! A user's wallet is partitioned by the buckets of its campaigns. So one script atomically
//! decrements the stock and stores the coupon.

mod campaign;
mod claim;
mod coupon;
mod redeem;

pub use campaign::{
    Campaign, CampaignTerms, delete_campaign, get_campaign, patch_campaign, put_campaign,
};
pub use claim::claim_coupon;
pub use coupon::{Coupon, CouponId, ListCouponsResponse, list_coupons};
pub use redeem::{CouponAction, apply_coupon_action};
