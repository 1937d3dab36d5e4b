//! Session tokens, and looking up the session of one.

mod cookie;
pub mod former_guests;
pub mod pending_writes;
mod token;

use std::time::Duration;

pub use cookie::{CookieChange, SESSION_COOKIE};
use futures_util::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use token::Token;

use crate::includes::{ExpiringSetInclude, PresenceInclude, RateLimitInclude, SessionsInclude};
use crate::keys::{self, Key, UserId};
use crate::quota::{QuotaCharge, QuotaInclude, QuotaLevel, build_quota_error};
use crate::rate_limit::RateLimit;
use crate::store::from_json;
use crate::types::{BoundedJson, Role, Time, User};
use crate::{Digest, Error, Result, Store, script, script_reply, script_row};

pub type SessionData = BoundedJson<16>;

pub struct Session {
    pub id: Digest,
    pub user_id: UserId,
    pub identity: Identity,
    pub roles: Vec<Role>,
    /// When the session expires if it is not used again.
    pub expires_at: Time,
    /// Loaded only if the extractor asks for it.
    pub data: Option<SessionData>,
    /// Whether the token came in the cookie.
    pub is_from_cookie: bool,
    /// The user's other live sessions whose cookies came with the same request.
    pub duplicate_ids: Vec<Digest>,
    pub quota: QuotaCharge,
}

/// The part of a session that never changes.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub user: User,
    pub guest: bool,
    pub claims: BoundedJson,
    /// The guest that this user was before signing in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_guest: Option<User>,
}

#[derive(Default, PartialEq)]
pub(crate) enum SessionLoad {
    #[default]
    Identity,
    Data,
}

/// The rate limit that a session lookup applies.
#[derive(Clone, Copy)]
pub(crate) struct SessionRateLimit {
    pub limit: RateLimit,
    /// Whether all sessions of the user share the limit.
    pub is_per_user: bool,
    pub attempt_id: Digest,
}

/// What a request does with its session.
#[derive(Default)]
pub(crate) struct Usage {
    pub load: SessionLoad,
    pub rate_limit: Option<SessionRateLimit>,
    /// Registers the request in [`pending_writes`].
    pub may_write: bool,
    /// An estimate of what the request stores. With one, the lookup fails if the quota is used up.
    pub estimated_bytes: Option<usize>,
    /// Whether it has an `Idempotency-Key`. Past the quota, only the key can tell a retry from a new write.
    pub may_be_retry: bool,
}

script! {
    struct AuthenticateSession {
        sessions_key: Key,
        pending_writes_key: Key,
        history_keys: Vec<Key>,
        now_us: Time,
        user_id: UserId,
        session_id: Digest,
        loads_data: bool,
        write_id: Option<Digest>,
        write_ttl_ms: Duration,
        charge_bytes: Option<usize>,
        limits: Vec<LimitRow>,
        sessions: SessionsInclude,
        presence: PresenceInclude,
        rate_limit: RateLimitInclude,
        expiring_set: ExpiringSetInclude,
        quota: QuotaInclude,
    }
    idempotent "authenticate-session.lua" -> Option<SessionReply>
}

script_row! {
    struct LimitRow { log_key: Key, attempt_id: Digest, limit: u32, window_ms: Duration }
}

script_reply! {
    struct SessionReply {
        wait_us: u64,
        expires_at: Time,
        payer: Option<Digest>,
        used_bytes: i64,
        identity: String,
        roles: String,
        data: Option<String>,
    }
}

/// Returns the token's session if it is live, and counts the request as a use of it.
pub async fn find_session(store: &Store, token: &Token) -> Result<Option<Session>> {
    authenticate_token(store, token, Usage::default()).await
}

/// Like [`find_session`], for all the tokens of one request. Returns the live sessions.
pub async fn find_sessions(store: &Store, tokens: &[Token]) -> Result<Vec<Session>> {
    let sessions = try_join_all(tokens.iter().map(|token| find_session(store, token))).await?;
    Ok(sessions.into_iter().flatten().collect())
}

/// Whether `sessions` belong to several users, so that none of them identifies the caller.
pub fn is_ambiguous(sessions: &[Session]) -> bool {
    sessions.array_windows().any(|[first, second]| first.user_id != second.user_id)
}

/// Like [`find_session`], for a session that was authenticated earlier. It acquires a permit of the user's
/// `limit`, and charges `estimated_bytes` to the quota.
pub async fn resume_session(
    store: &Store,
    user_id: UserId,
    id: Digest,
    limit: RateLimit,
    estimated_bytes: Option<usize>,
) -> Result<Option<Session>> {
    let rate_limit = SessionRateLimit { limit, is_per_user: true, attempt_id: store.request_id() };
    look_up_session(
        store,
        user_id,
        id,
        Usage { rate_limit: Some(rate_limit), estimated_bytes, ..Usage::default() },
    )
    .await
}

pub(crate) async fn authenticate_token(
    store: &Store,
    token: &Token,
    usage: Usage,
) -> Result<Option<Session>> {
    let session = look_up_session(store, token.user_id(), token.session_id(), usage).await?;
    Ok(session.map(|session| Session { is_from_cookie: token.is_from_cookie, ..session }))
}

async fn look_up_session(
    store: &Store,
    user_id: UserId,
    id: Digest,
    Usage { load, rate_limit, may_write, estimated_bytes, may_be_retry }: Usage,
) -> Result<Option<Session>> {
    let limit_row = rate_limit.map(|SessionRateLimit { limit, is_per_user, attempt_id }| {
        let owner = if is_per_user { user_id.digest() } else { id };
        LimitRow {
            log_key: keys::session_budget(user_id, owner, limit.name),
            attempt_id,
            limit: (limit.limit)(store.settings()),
            window_ms: limit.window,
        }
    });
    let quota_limit = match estimated_bytes.is_none() || may_be_retry {
        true => QuotaLevel::WithinOverdraft,
        false => QuotaLevel::WithinQuota,
    };
    let script = AuthenticateSession {
        sessions_key: keys::sessions(user_id),
        pending_writes_key: keys::pending_writes(user_id),
        history_keys: keys::build_history_keys(user_id),
        now_us: store.now(),
        user_id,
        session_id: id,
        loads_data: load == SessionLoad::Data,
        write_id: may_write.then(|| store.request_id()),
        write_ttl_ms: keys::PENDING_WRITE_TTL,
        charge_bytes: estimated_bytes.or(may_write.then_some(0)),
        limits: Vec::from_iter(limit_row),
        sessions: SessionsInclude {},
        presence: PresenceInclude::new(user_id.partition()),
        rate_limit: RateLimitInclude {},
        expiring_set: ExpiringSetInclude {},
        quota: QuotaInclude::new(store, user_id.partition(), quota_limit),
    };
    let Some(reply) = store.run_script(script).await? else { return Ok(None) };
    Error::check_retry_after(reply.wait_us)?;
    let level = QuotaLevel::from_used_bytes(store, reply.used_bytes);
    if level > quota_limit && estimated_bytes.is_some() {
        return Err(build_quota_error(store));
    }
    let payer = reply.payer.map(|payer| (user_id.partition(), payer));
    Ok(Some(Session {
        quota: QuotaCharge::new(payer, estimated_bytes.unwrap_or(0), level),
        id,
        user_id,
        identity: from_json(&reply.identity)?,
        roles: from_json(&reply.roles)?,
        expires_at: reply.expires_at,
        data: reply.data.as_deref().map(from_json).transpose()?,
        is_from_cookie: false,
        duplicate_ids: Vec::new(),
    }))
}
