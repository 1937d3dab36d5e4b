//! Starting a session, and issuing its token and cookie.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::authorization::SignInCaller;
use shared::error::Code;
use shared::http::{ClientInfo, WithCookie};
use shared::includes::ExpiringSetInclude;
use shared::keys::{self, Key, UserId};
use shared::memory::MemoryInclude;
use shared::quota::{QuotaInclude, QuotaLevel, build_quota_error};
use shared::session::{self, CookieChange, Identity, SessionData, Token, former_guests};
use shared::store::to_json;
use shared::types::{BoundedJson, Role, Time, User};
use shared::{Digest, Error, Result, Store, script, script_enum, script_reply};

use super::end::end_session;
use crate::account_fields::Precondition;
use crate::user_include::UserInclude;

script! {
    struct StartSession<'a> {
        user: UserInclude,
        precondition: Precondition,
        session_id: Digest,
        max_sessions: u32,
        idle_timeout_ms: Duration,
        ttl_ms: Duration,
        is_guest: bool,
        payer: Option<Digest>,
        guest_bytes: usize,
        identity: String,
        roles: Option<String>,
        data: &'a str,
        user_agent: String,
        former_guests_key: Key,
        former_guest: Option<&'a str>,
        former_guest_ttl_ms: Duration,
        max_former_guests: u32,
        expiring_set: ExpiringSetInclude,
        memory: MemoryInclude,
        quota: QuotaInclude,
    }
    deduplicated "start-session.lua" -> StartReply
}

script_reply! {
    struct StartReply { status: StartStatus, expires_at: Option<Time> }
}

script_enum! {
    enum StartStatus { Started = "started", Rejected = "rejected", OverQuota = "over quota" }
}

/// A guest's session without its user agent, and the keys of its empty lists.
const GUEST_BYTES: usize = 1800;

pub struct NewSession {
    pub identity: Identity,
    /// `None` uses the account's roles.
    pub roles: Option<Vec<Role>>,
    pub data: SessionData,
    pub idle_timeout: Duration,
    /// The maximum duration, regardless of activity.
    pub ttl: Duration,
    pub user_agent: String,
    /// The credential that authenticated the user. No session starts if it has changed since.
    pub precondition: Precondition,
    /// For a guest, the digest of the IP address whose quota it is charged to. It must be in the
    /// guest's partition.
    pub payer: Option<Digest>,
}

impl NewSession {
    /// Uses the deployment's default timeouts.
    pub fn new(store: &Store, user: User, client: ClientInfo) -> Self {
        Self {
            identity: Identity {
                user,
                guest: false,
                claims: BoundedJson::default(),
                former_guest: None,
            },
            roles: None,
            data: SessionData::default(),
            idle_timeout: store.settings().session_idle,
            ttl: store.settings().session_ttl,
            user_agent: client.user_agent,
            precondition: Precondition::default(),
            payer: None,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SessionGrant {
    user: User,
    token: String,
    expires_at: Time,
    #[serde(skip)]
    cookie: Option<CookieChange>,
}

impl SessionGrant {
    /// Returns the response that `build_response` creates, with the grant's cookie.
    pub fn into_response<R>(mut self, build_response: impl FnOnce(Self) -> R) -> WithCookie<R> {
        let cookie = self.cookie.take();
        WithCookie(build_response(self), cookie)
    }
}

/// Returns `None` if the account is disabled or `session.precondition` is not met.
pub async fn start_session(store: &Store, session: NewSession) -> Result<Option<SessionGrant>> {
    let identity = session.identity;
    let user_id = UserId::from_user(&identity.user);
    let token = Token::generate(user_id);
    let script = StartSession {
        user: UserInclude::new(store, user_id),
        precondition: session.precondition,
        session_id: token.session_id(),
        max_sessions: store.settings().sessions_per_user,
        idle_timeout_ms: session.idle_timeout,
        ttl_ms: session.ttl,
        is_guest: identity.guest,
        payer: session.payer,
        guest_bytes: GUEST_BYTES + session.user_agent.len(),
        identity: to_json(&identity),
        roles: session.roles.as_ref().map(to_json),
        data: session.data.as_str(),
        user_agent: session.user_agent,
        former_guests_key: keys::former_guests(user_id),
        former_guest: identity.former_guest.as_ref().map(User::as_str),
        former_guest_ttl_ms: former_guests::get_ttl(store),
        max_former_guests: former_guests::MAX_FORMER_GUESTS,
        expiring_set: ExpiringSetInclude {},
        memory: MemoryInclude::new(store, &user_id),
        quota: QuotaInclude::new(store, user_id.partition(), QuotaLevel::WithinQuota),
    };
    let StartReply { status, expires_at } = store.run_script(script).await?;
    if status == StartStatus::OverQuota {
        return Err(build_quota_error(store));
    }
    let Some(expires_at) = expires_at else { return Ok(None) };
    Ok(Some(SessionGrant {
        user: identity.user,
        token: token.to_secret_string(),
        expires_at,
        cookie: None,
    }))
}

/// Like [`start_session`], for a client that may already have a session and that gets a cookie.
pub async fn sign_in<G>(
    store: &Store,
    caller: SignInCaller<G>,
    mut session: NewSession,
) -> Result<Option<SessionGrant>> {
    let existing_sessions = session::find_sessions(store, &caller.session_tokens).await?;
    let current = existing_sessions.first().filter(|_| !session::is_ambiguous(&existing_sessions));
    let guest_session = current.filter(|current| current.identity.guest);
    session.identity.former_guest = guest_session.map(|guest| guest.identity.user.clone());

    // A new guest session must not replace the session cookie that a browser already has.
    let keeps_cookie =
        session.identity.guest && current.is_some_and(|current| current.is_from_cookie);
    let sets_cookie = !(caller.is_backend || keeps_cookie);
    // The client could not log out of a session whose cookie is replaced. A guest session remains,
    // since its token is needed to merge its cart.
    for existing in &existing_sessions {
        if sets_cookie && existing.is_from_cookie && !existing.identity.guest {
            end_session(&store.with_new_operation_id(), existing.user_id, existing.id).await?;
        }
    }

    let ttl = session.ttl;
    let grant = start_session(store, session).await?;
    Ok(grant.map(|grant| SessionGrant {
        cookie: sets_cookie.then(|| CookieChange::Set { token: grant.token.clone(), ttl }),
        ..grant
    }))
}

pub fn build_disabled_error() -> Error {
    Code::Forbidden.with_detail("The account is disabled.")
}
