//! Optional authentication, for a resource whose own settings decide who may read it.

use std::rc::Rc;

use super::{AccessPolicy, Authorize, Principal, authenticate_caller};
use crate::http::{FromRequest, Request};
use crate::session::{Session, SessionLoad};
use crate::types::{ClientIp, Name, User};
use crate::{Digest, Error, Result};

/// Accepts every caller, so the handler has to authorize the request.
pub enum OptionalAuth {
    Backend,
    User(Rc<Session>),
    /// A guest, or a client without a valid credential.
    Anonymous {
        address: ClientIp,
        guest: Option<Rc<Session>>,
    },
}

impl OptionalAuth {
    pub fn user(&self) -> Option<&User> {
        match self {
            Self::User(session) => Some(&session.identity.user),
            Self::Backend | Self::Anonymous { .. } => None,
        }
    }

    /// Returns the session of a user or a guest.
    pub fn session(&self) -> Option<&Session> {
        match self {
            Self::User(session) => Some(session),
            Self::Anonymous { guest, .. } => guest.as_deref(),
            Self::Backend => None,
        }
    }

    /// Returns the id whose rate limits apply, or `None` for the backend.
    pub fn get_rate_limit_owner(&self) -> Option<Digest> {
        match self {
            Self::Backend => None,
            Self::User(session) => Some(session.user_id.digest()),
            Self::Anonymous { address, .. } => Some(address.to_digest()),
        }
    }

    /// Replaces a validation error of the resource name with 401 or 403, except for the backend.
    /// Such a resource has no settings that could authorize anyone else.
    pub fn mask_validation_error<T>(&self, name: Result<T>) -> Result<T> {
        name.map_err(|error| match self {
            Self::Backend => error,
            _ => self.build_auth_error("The name in the path is not one that may be read."),
        })
    }

    /// Resolves `name` from `field` to a user. A signed-in user may send `me`.
    pub fn resolve_user(&self, name: &Name, field: &str) -> Result<User> {
        User::resolve_name(name, self.user(), field)
    }

    /// Returns 401 for a client without a credential, and 403 otherwise.
    pub fn build_auth_error(&self, advice: &str) -> Error {
        match self {
            Self::Anonymous { guest: None, .. } => Principal::Anonymous.build_auth_error(advice),
            _ => Principal::Backend.build_auth_error(advice),
        }
    }
}

impl Authorize for OptionalAuth {
    fn get_access_policy() -> AccessPolicy {
        let policy = AccessPolicy::for_backend_or_session("backend, or by `readers`");
        AccessPolicy { accepts_anonymous: true, ..policy }
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let (principal, address) =
            (authenticate_caller(request, SessionLoad::Identity).await?, request.get_ip_address());
        Ok(match principal {
            Principal::Backend => Self::Backend,
            Principal::User(session) if !session.identity.guest => Self::User(session),
            Principal::User(session) => Self::Anonymous { address, guest: Some(session) },
            Principal::Anonymous => Self::Anonymous { address, guest: None },
        })
    }
}

/// The path's `{user}`, on a route where a caller may name any user.
pub struct PathUser(pub Name);

impl FromRequest for PathUser {
    fn from_request(request: &mut Request) -> Result<Self> {
        request.parse_path_name("user").map(Self)
    }
}
