//! The Lua include that account and session scripts share.

use shared::includes::{PresenceInclude, SessionsInclude};
use shared::keys::{self, Key, UserId};
use shared::types::Time;
use shared::{Store, script_include};

script_include! {
    /// One user's account, sessions and presence.
    pub(crate) struct UserInclude {
        sessions_key: Key,
        account_key: Key,
        history_keys: Vec<Key>,
        now_us: Time,
        user_id: UserId,
        sessions: SessionsInclude,
        presence: PresenceInclude,
    }
    "user.lua"
}

impl UserInclude {
    pub fn new(store: &Store, user_id: UserId) -> Self {
        Self {
            sessions_key: keys::sessions(user_id),
            account_key: keys::account(user_id),
            history_keys: keys::build_history_keys(user_id),
            now_us: store.now(),
            user_id,
            sessions: SessionsInclude {},
            presence: PresenceInclude::new(user_id.partition()),
        }
    }
}
