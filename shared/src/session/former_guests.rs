//! The guests that a user has been. Exporting and erasing the user covers them.

use std::time::Duration;

use crate::ExpiringSet;
use crate::keys::{self, UserId};
use crate::types::User;
use crate::{Result, Store};

pub const MAX_FORMER_GUESTS: u32 = 1000;

/// Returns how long data of a guest who signs in now can exist.
pub fn get_ttl(store: &Store) -> Duration {
    let settings = store.settings();
    settings.session_ttl + settings.user_list_days.max(settings.cart_days)
}

pub async fn add_guest(store: &Store, user: UserId, guest: &User) -> Result<()> {
    build_set(user).add_member(store, guest.as_str(), get_ttl(store)).await
}

pub async fn list_guests(store: &Store, user: UserId) -> Result<Vec<User>> {
    build_set(user).list_members(store).await
}

fn build_set(user: UserId) -> ExpiringSet {
    ExpiringSet { key: keys::former_guests(user), max_size: Some(MAX_FORMER_GUESTS) }
}
