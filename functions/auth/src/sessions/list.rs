//! Listing a user's sessions.

use schemars::JsonSchema;
use serde::Serialize;
use shared::includes::SessionsInclude;
use shared::keys::{self, Key, UserId};
use shared::session::Session;
use shared::types::Time;
use shared::{Result, Store, script, script_reply};

script! {
    struct ListSessions { sessions_key: Key, now_us: Time, sessions: SessionsInclude }
    idempotent "list-sessions.lua" -> Vec<SessionRow>
}

script_reply! {
    struct SessionRow {
        id: String,
        created_at: Time,
        last_seen_at: Time,
        expires_at: Time,
        user_agent: String,
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SessionSummary {
    pub(crate) id: String,
    created_at: Time,
    last_seen_at: Time,
    expires_at: Time,
    user_agent: Option<String>,
    /// Whether this session authenticated the request.
    current: bool,
}

/// Returns a user's live sessions, newest first.
pub async fn list_sessions(
    store: &Store,
    user_id: UserId,
    current_session: Option<&Session>,
) -> Result<Vec<SessionSummary>> {
    let current_id = current_session.map(|session| session.id.to_string());
    let script = ListSessions {
        sessions_key: keys::sessions(user_id),
        now_us: store.now(),
        sessions: SessionsInclude {},
    };
    let summaries = store.run_script(script).await?.into_iter().map(|row| SessionSummary {
        current: current_id.as_ref() == Some(&row.id),
        id: row.id,
        created_at: row.created_at,
        last_seen_at: row.last_seen_at,
        expires_at: row.expires_at,
        user_agent: Some(row.user_agent).filter(|user_agent| !user_agent.is_empty()),
    });
    Ok(summaries.rev().collect())
}
