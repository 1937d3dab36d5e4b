//! Naming guests, and evicting them when memory is low.

use shared::includes::SessionsInclude;
use shared::keys::{self, Key, UserId, UserPartition};
use shared::types::{Time, User};
use shared::{Digest, Result, Store, script};

use crate::accounts::generate_user;

/// Returns a new name in the partition of `payer`, so that the script that authenticates the guest can
/// also charge that quota.
pub fn generate_guest(payer: Option<Digest>) -> User {
    let partition = payer.map(UserPartition::from_digest);
    loop {
        let guest = generate_user(User::GUEST_PREFIX);
        if partition.is_none_or(|partition| UserId::from_user(&guest).partition() == partition) {
            return guest;
        }
    }
}

script! {
    struct GetGuestLastUsedAt { sessions_key: Key, sessions: SessionsInclude }
    idempotent "get-guest-last-used-at.lua" -> Option<Time>
}

script! {
    struct EvictGuest { sessions_key: Key, pending_writes_key: Key, history_keys: Vec<Key>, last_used_us: Time, sessions: SessionsInclude }
    idempotent "evict-guest.lua" -> u64
}

/// Returns when each of `users` was last active, or `None` for one who is not a guest.
pub async fn list_last_used_times(store: &Store, users: &[UserId]) -> Result<Vec<Option<Time>>> {
    let build_script = |&user| GetGuestLastUsedAt {
        sessions_key: keys::sessions(user),
        sessions: SessionsInclude {},
    };
    store.run_scripts(users.iter().map(build_script)).await
}

/// Deletes the session and the history of each guest who has not been active since the given time.
/// Returns their number.
pub async fn evict_guests(
    store: &Store,
    guests: impl IntoIterator<Item = (UserId, Time)>,
) -> Result<u64> {
    let scripts = guests.into_iter().map(|(guest, last_used_us)| EvictGuest {
        sessions_key: keys::sessions(guest),
        pending_writes_key: keys::pending_writes(guest),
        history_keys: keys::build_history_keys(guest),
        last_used_us,
        sessions: SessionsInclude {},
    });
    Ok(store.run_scripts(scripts).await?.into_iter().sum())
}
