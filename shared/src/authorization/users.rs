//! Callers with a session.

use std::rc::Rc;

use super::{AccessPolicy, Authorize, Backend, Principal, authenticate_caller};
use crate::error::Code;
use crate::http::{FromRequest, Request};
use crate::session::{Session, SessionLoad};
use crate::types::{Name, User};
use crate::{Error, Result};

/// The value of `ALLOWS_GUESTS` for a route that guests may call.
pub const ALLOW_GUESTS: bool = true;

async fn authenticate_user(
    allows_guests: bool,
    request: &mut Request,
    load: SessionLoad,
) -> Result<Principal> {
    match authenticate_caller(request, load).await? {
        Principal::User(session) if session.identity.guest && !allows_guests => {
            Err(Code::Forbidden.with_detail("A guest may not use this route. Sign in first."))
        }
        principal => Ok(principal),
    }
}

fn get_user_label(allows_guests: bool) -> &'static str {
    if allows_guests { "user or guest" } else { "user" }
}

/// A user, authenticated by a session token. With `WITH_DATA`, the same lookup loads the session's
/// data.
pub struct SignedIn<const ALLOWS_GUESTS: bool = false, const WITH_DATA: bool = false>(
    pub Rc<Session>,
);

impl<const ALLOWS_GUESTS: bool, const WITH_DATA: bool> Authorize
    for SignedIn<ALLOWS_GUESTS, WITH_DATA>
{
    fn get_access_policy() -> AccessPolicy {
        let policy = AccessPolicy::for_backend_or_session(get_user_label(ALLOWS_GUESTS));
        AccessPolicy { accepts_service_key: false, ..policy }
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let load = if WITH_DATA { SessionLoad::Data } else { SessionLoad::Identity };
        match authenticate_user(ALLOWS_GUESTS, request, load).await? {
            Principal::User(session) => Ok(Self(session)),
            other => {
                Err(other
                    .build_auth_error("Send a session token as `Authorization: Bearer <token>`."))
            }
        }
    }
}

/// A user, who acts only as themselves, or the backend, which acts as any user.
pub struct UserOrBackend<const ALLOWS_GUESTS: bool = false>(Option<Rc<Session>>);

impl<const ALLOWS_GUESTS: bool> UserOrBackend<ALLOWS_GUESTS> {
    /// None for the backend.
    pub fn session(&self) -> Option<&Session> {
        self.0.as_deref()
    }

    /// None for the backend.
    pub fn user(&self) -> Option<&User> {
        self.session().map(|session| &session.identity.user)
    }

    /// Resolves `name` from `field` to any user. A signed-in user may send `me`.
    pub fn resolve_user(&self, name: &Name, field: &str) -> Result<User> {
        User::resolve_name(name, self.user(), field)
    }

    /// Returns the user that the request acts as, given its `user` field. A user may name only
    /// themselves, and the backend may omit the field.
    pub fn get_acting_user(&self, name: Option<&Name>) -> Result<Option<User>> {
        self.resolve_own_or_named(name.map(Name::as_str))
    }

    /// Like `get_acting_user`, but the backend must name a user.
    pub fn require_acting_user(&self, name: Option<&Name>) -> Result<User> {
        self.require_own_or_named(name.map(Name::as_str))
    }

    fn require_path_user(&self, request: &Request) -> Result<User> {
        self.require_own_or_named(request.get_path_parameter("user"))
    }

    fn require_own_or_named(&self, name: Option<&str>) -> Result<User> {
        self.resolve_own_or_named(name)?.ok_or_else(|| Error::invalid_field("user", "is required"))
    }

    fn resolve_own_or_named(&self, name: Option<&str>) -> Result<Option<User>> {
        let Some(session) = &self.0 else {
            return name
                .map(User::new)
                .transpose()
                .map_err(|reason| Error::invalid_field("user", reason));
        };
        let own_name = &session.identity.user;
        if name.is_some_and(|name| name != "me" && name != own_name.as_str()) {
            return Err(Code::Forbidden.with_detail("A user may name only themselves, or `me`."));
        }
        Ok(Some(own_name.clone()))
    }
}

impl<const ALLOWS_GUESTS: bool> Authorize for UserOrBackend<ALLOWS_GUESTS> {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_backend_or_session(format!("{}, backend", get_user_label(ALLOWS_GUESTS)))
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        match authenticate_user(ALLOWS_GUESTS, request, SessionLoad::Identity).await? {
            Principal::User(session) => Ok(Self(Some(session))),
            Principal::Backend => Ok(Self(None)),
            anonymous => Err(anonymous.build_auth_error(
                "Send a session token as `Authorization: Bearer <token>`. Only your own server may \
                 send the service key instead.",
            )),
        }
    }
}

/// The path's `{user}`, if the caller is that user or the backend.
pub struct Owner<const ALLOWS_GUESTS: bool = false>(pub User);

impl<const ALLOWS_GUESTS: bool> Authorize for Owner<ALLOWS_GUESTS> {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_backend_or_session(format!(
            "that {}, backend",
            get_user_label(ALLOWS_GUESTS)
        ))
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        UserOrBackend::<ALLOWS_GUESTS>::authorize_request(request)
            .await?
            .require_path_user(request)
            .map(Self)
    }
}

/// The path's `{user}`, if the caller is the backend.
pub struct BackendForUser(pub User);

impl Authorize for BackendForUser {
    fn get_access_policy() -> AccessPolicy {
        Backend::get_access_policy()
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        Backend::authorize_request(request).await?;
        UserOrBackend::<false>(None).require_path_user(request).map(Self)
    }
}

/// The caller's session, or `None` for the backend. It follows an authorizing argument such as
/// [`Owner`].
pub struct CallerSession(pub Option<Rc<Session>>);

impl FromRequest for CallerSession {
    fn from_request(request: &mut Request) -> Result<Self> {
        Ok(Self(request.principal.session().cloned()))
    }
}
