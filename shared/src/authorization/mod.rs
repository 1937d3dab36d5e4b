//! Authorization. The first argument of every handler is one of these extractors, which rejects
//! other callers before the request is validated.

mod anonymous;
mod authentication;
mod optional;
mod role;
mod users;

pub use anonymous::{
    Comments, Everyone, Guests, Lists, Otp, Public, PublicOrUser, Register, RouteGroup,
    SignInCaller,
};
use authentication::authenticate_caller;
pub use optional::{OptionalAuth, PathUser};
pub use role::{RequiredRole, WithRole};
pub use users::{ALLOW_GUESTS, BackendForUser, CallerSession, Owner, SignedIn, UserOrBackend};

use crate::Result;
pub use crate::http::{AccessPolicy, Authorize};
use crate::http::{Principal, Request};
use crate::session::SessionLoad;

/// Any client. Credentials are ignored.
pub struct NoAuth;

impl Authorize for NoAuth {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_anyone()
    }

    async fn authorize_request(_: &mut Request) -> Result<Self> {
        Ok(Self)
    }
}

/// The application's backend, authenticated by the service key.
pub struct Backend;

impl Authorize for Backend {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_backend()
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        // A session is always rejected here, so it uses no rate limit or quota.
        (request.rate_limit, request.storage_cost) = (None, None);
        match authenticate_caller(request, SessionLoad::Identity).await? {
            Principal::Backend => Ok(Self),
            other => Err(other.reject_non_backend("")),
        }
    }
}
