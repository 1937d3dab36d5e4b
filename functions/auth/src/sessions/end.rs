//! Ending sessions.

use std::fmt::Display;

use shared::keys::UserId;
use shared::{Result, Store, script};

use crate::user_include::UserInclude;

script! {
    struct EndSessions { user: UserInclude, session_id: String, ends_all: bool }
    deduplicated "end-sessions.lua" -> ()
}

pub async fn end_session(store: &Store, user_id: UserId, session_id: impl Display) -> Result<()> {
    let (user, session_id) = (UserInclude::new(store, user_id), session_id.to_string());
    store.run_script(EndSessions { user, session_id, ends_all: false }).await
}

pub async fn end_all_sessions(store: &Store, user_id: UserId) -> Result<()> {
    let user = UserInclude::new(store, user_id);
    store.run_script(EndSessions { user, session_id: String::new(), ends_all: true }).await
}
