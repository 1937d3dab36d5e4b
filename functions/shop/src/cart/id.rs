//! A cart's id, and its keys in the store.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::feed::FeedEntity;
use shared::includes::FeedInclude;
use shared::keys::{self, Bucket, Key, UserId};
use shared::store::Command;
use shared::types::{Time, User};
use shared::{Result, Store, script_include};

use super::contents::{Cart, CartFields, CartState, MAX_LINES, MAX_QUANTITY};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct CartId {
    pub user: User,
}

script_include! {
    pub(super) struct CartInclude {
        feed: FeedInclude,
        cart_key: Key,
        merge_key: Key,
        ttl_ms: Duration,
        max_lines: usize,
        max_quantity: u32,
    }
    "cart.lua"
}

impl CartId {
    pub async fn load_cart(&self, store: &Store) -> Result<Cart> {
        Cart::from_fields(store.run_command(Command::new("HGETALL", self.build_cart_key())).await?)
    }

    pub(super) fn build_cart_key(&self) -> Key {
        keys::cart(self.get_bucket(), UserId::from_user(&self.user))
    }

    /// Returns the key that holds the cart's lines while they are merged into another cart.
    pub(super) fn build_merge_key(&self) -> Key {
        keys::cart_parcel(self.get_bucket(), UserId::from_user(&self.user))
    }

    pub(super) fn to_cart_include(&self, store: &Store) -> CartInclude {
        CartInclude {
            feed: self.to_feed_include(store),
            cart_key: self.build_cart_key(),
            merge_key: self.build_merge_key(),
            // The cart outlives its feed entry, so that the feed never reports expiry as deletion.
            ttl_ms: store.settings().cart_days.max(keys::FEED_TTL + keys::RETRY_RECORD_TTL),
            max_lines: MAX_LINES,
            max_quantity: MAX_QUANTITY,
        }
    }
}

impl FeedEntity for CartId {
    const KIND: &'static str = "carts";
    const READ_COMMAND: &'static str = "HGETALL";
    type StoredState = CartFields;
    type State = CartState;

    fn get_bucket(&self) -> Bucket {
        Bucket::from_name(self.user.as_str())
    }

    fn get_location(&self) -> (Key, Option<String>) {
        (self.build_cart_key(), None)
    }

    fn parse_state(stored: CartFields, _: Time) -> Result<Option<CartState>> {
        Ok(Some(Cart::from_fields(stored)?.state).filter(|state| !state.items.is_empty()))
    }
}
