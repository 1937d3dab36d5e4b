//! Claims a coupon from a campaign's stock.

use shared::error::Code;
use shared::keys::{Bucket, Key, UserId};
use shared::script::{ParsingError, Value};
use shared::store::FromRedisValue;
use shared::types::{Name, User};
use shared::{Error, Result, Store, script, script_enum};

use super::campaign::{build_campaign_keys, build_not_found_error};
use super::coupon::{Coupon, CouponId, WalletInclude};

script! {
    struct ClaimCoupon<'a> {
        wallet: WalletInclude,
        campaign_key: Key,
        claims_key: Key,
        campaign_name: &'a str,
        user_id: UserId,
        is_backend: bool,
    }
    deduplicated "claim-coupon.lua" -> ClaimReply
}

script_enum! {
    enum ClaimRejection {
        NotFound = "unknown",
        BackendOnly = "closed",
        UserLimitReached = "claimed",
        NotStarted = "early",
        Ended = "late",
        SoldOut = "sold out",
    }
}

enum ClaimReply {
    Claimed { id: String, serialized_coupon: String },
    Rejected(ClaimRejection),
}

impl FromRedisValue for ClaimReply {
    fn from_redis_value(reply: Value) -> std::result::Result<Self, ParsingError> {
        Ok(match <(Value, Option<String>)>::from_redis_value(reply)? {
            (id, Some(serialized_coupon)) => {
                Self::Claimed { id: String::from_redis_value(id)?, serialized_coupon }
            }
            (rejection, None) => Self::Rejected(ClaimRejection::from_redis_value(rejection)?),
        })
    }
}

pub async fn claim_coupon(
    store: &Store,
    campaign: &Name,
    user: User,
    is_backend: bool,
) -> Result<Coupon> {
    let [campaign_key, claims_key] = build_campaign_keys(campaign);
    let coupon_id = CouponId::new_unassigned(Bucket::from_name(campaign.as_str()), user.clone());
    let script = ClaimCoupon {
        wallet: coupon_id.to_wallet_include(store),
        campaign_key,
        claims_key,
        campaign_name: campaign.as_str(),
        user_id: UserId::from_user(&user),
        is_backend,
    };
    match store.run_script(script).await? {
        ClaimReply::Claimed { id, serialized_coupon } => {
            Coupon::from_serialized(id, &serialized_coupon, store.now())
        }
        ClaimReply::Rejected(rejection) => Err(rejection.to_error(campaign, &user)),
    }
}

impl ClaimRejection {
    fn to_error(self, campaign: &Name, user: &User) -> Error {
        let (name, user) = (campaign.as_str(), user.as_str());
        match self {
            Self::NotFound => build_not_found_error(campaign),
            Self::BackendOnly => Code::Forbidden.with_detail(format!(
                "Only the backend may claim from campaign `{name}`, unless its `claimers` is `users`."
            )),
            Self::UserLimitReached => Code::AlreadyClaimed.with_detail(format!(
                "User `{user}` has reached the `per_user` limit of campaign `{name}`."
            )),
            Self::NotStarted => Code::NotStarted.with_detail(format!("Campaign `{name}` has not started.")),
            Self::Ended => Code::Expired.with_detail(format!("Campaign `{name}` has ended.")),
            Self::SoldOut => Code::SoldOut.with_detail(format!("The `stock` of campaign `{name}` is exhausted.")),
        }
    }
}
