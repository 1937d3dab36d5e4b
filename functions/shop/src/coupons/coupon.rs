//! Coupons, and the wallet that stores a user's coupons.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::feed::FeedEntity;
use shared::includes::FeedInclude;
use shared::keys::{self, Bucket, Key, UserId};
use shared::store::{Command, from_json};
use shared::types::{BoundedJson, PageQuery, Time, User};
use shared::{Error, Result, Store, script_include};

/// How long a coupon is still listed after its expiry, its hold or its last change.
const COUPON_RETENTION: Duration = Duration::from_hours(30 * 24);
/// The stored hold of a redeemed coupon.
pub(super) const REDEEMED_HOLD: &str = "redeemed";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CouponId {
    /// The feed version at which the coupon was claimed.
    pub(super) id: String,
    user: User,
    /// Set until the coupon has an `id`, which then encodes the bucket.
    #[serde(skip)]
    bucket: Option<Bucket>,
}

script_include! {
    pub(super) struct WalletInclude { feed: FeedInclude, wallet_key: Key, retention_ms: Duration }
    "wallet.lua"
}

impl CouponId {
    pub fn new(id: &str, user: User) -> Self {
        Self { id: id.into(), user, bucket: None }
    }

    /// For a coupon that is being claimed. The feed replaces `#` with the version of the change.
    pub(super) fn new_unassigned(bucket: Bucket, user: User) -> Self {
        Self { id: "#".into(), user, bucket: Some(bucket) }
    }

    pub(super) fn to_wallet_include(&self, store: &Store) -> WalletInclude {
        WalletInclude {
            feed: self.to_feed_include(store),
            wallet_key: self.build_wallet_key(),
            retention_ms: COUPON_RETENTION,
        }
    }

    fn build_wallet_key(&self) -> Key {
        keys::wallet(self.get_bucket(), UserId::from_user(&self.user))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Coupon {
    id: String,
    #[serde(flatten)]
    state: CouponState,
}

#[derive(Serialize, JsonSchema)]
pub struct CouponState {
    campaign: String,
    status: CouponStatus,
    expires_at: Time,
    /// Set while the coupon is held or redeemed.
    order: Option<String>,
    held_until: Option<Time>,
    data: Option<BoundedJson>,
    #[serde(skip)]
    retained_until: Time,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CouponStatus {
    Available,
    Held,
    Redeemed,
    Expired,
}

impl Coupon {
    pub(super) fn from_serialized(id: String, stored: &str, now: Time) -> Result<Self> {
        Ok(Self { id, state: CouponState::from_serialized(stored, now)? })
    }
}

impl CouponState {
    /// Parses the format that `wallet.lua` describes.
    fn from_serialized(stored: &str, now: Time) -> Result<Self> {
        let [retained_until, expires_at, hold, order, campaign, data] =
            Vec::from_iter(stored.splitn(6, '\n'))[..]
        else {
            return Err(Error::internal("a stored coupon has fewer than 6 lines"));
        };
        let parse_time = |micros| from_json(micros).map(Time::from_micros);
        let (expires_at, held_until) =
            (parse_time(expires_at)?, parse_time(hold).ok().filter(|&end| end > now));
        let status = match held_until {
            Some(_) => CouponStatus::Held,
            None if hold == REDEEMED_HOLD => CouponStatus::Redeemed,
            None if expires_at > now => CouponStatus::Available,
            None => CouponStatus::Expired,
        };
        Ok(Self {
            campaign: campaign.into(),
            status,
            expires_at,
            order: matches!(status, CouponStatus::Held | CouponStatus::Redeemed)
                .then(|| order.into()),
            held_until,
            data: from_json(data)?,
            retained_until: parse_time(retained_until)?,
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ListCouponsResponse {
    coupons: Vec<Coupon>,
    next: Option<String>,
}

/// Returns a page of the user's coupons, newest first.
pub async fn list_coupons(
    store: &Store,
    user: &User,
    page: PageQuery,
) -> Result<ListCouponsResponse> {
    let build_read =
        |bucket| Command::new("HGETALL", keys::wallet(bucket, UserId::from_user(user)));
    let wallets: Vec<Vec<(i64, String)>> =
        store.run_commands(Bucket::iter_all().map(build_read)).await?;
    let parse_entry = |(id, stored): &(i64, String)| {
        Ok((*id, Coupon::from_serialized(id.to_string(), stored, store.now())?))
    };
    let mut coupons = wallets.iter().flatten().map(parse_entry).collect::<Result<Vec<_>>>()?;
    coupons.retain(|(_, coupon)| coupon.state.retained_until > store.now());
    let (coupons, next) = page.paginate_descending(coupons);
    Ok(ListCouponsResponse { coupons, next })
}

impl FeedEntity for CouponId {
    const KIND: &'static str = "coupons";
    const READ_COMMAND: &'static str = "HGET";
    type StoredState = Option<String>;
    type State = CouponState;

    fn get_bucket(&self) -> Bucket {
        self.bucket.unwrap_or_else(|| Bucket::from_version(self.id.parse().unwrap_or(0)))
    }

    fn get_location(&self) -> (Key, Option<String>) {
        (self.build_wallet_key(), Some(self.id.clone()))
    }

    fn parse_state(stored: Option<String>, now: Time) -> Result<Option<CouponState>> {
        stored.map(|stored| CouponState::from_serialized(&stored, now)).transpose()
    }
}
