//! Unauthenticated clients, on the route groups that `PublicRoutes` opens.

use std::marker::PhantomData;

use super::authentication::{check_origin, is_backend, list_cookie_tokens, list_tokens};
use super::{AccessPolicy, Authorize, Principal, authenticate_caller};
use crate::config::PublicRouteGroup;
use crate::http::Request;
use crate::session::{SessionLoad, Token};
use crate::{Error, Result};

pub trait RouteGroup {
    /// The `PublicRoutes` value that opens the group, or `None` if it is always open.
    const OPENED_BY: Option<PublicRouteGroup>;
}

macro_rules! groups {
    ($($(#[$doc:meta])+ $group:ident = $opened_by:expr;)+) => {$(
        $(#[$doc])+
        pub struct $group;

        impl RouteGroup for $group {
            const OPENED_BY: Option<PublicRouteGroup> = $opened_by;
        }
    )+};
}

groups! {
    /// Reading comments.
    Comments = Some(PublicRouteGroup::Comments);
    /// Logging in, which is always open, since it requires an existing account.
    Everyone = None;
    /// Creating a guest session.
    Guests = Some(PublicRouteGroup::Guests);
    /// Reading the site-wide lists.
    Lists = Some(PublicRouteGroup::Lists);
    /// Sending and checking one-time codes.
    Otp = Some(PublicRouteGroup::Otp);
    /// Registering an account.
    Register = Some(PublicRouteGroup::Register);
}

/// The backend, and any client if the route group `G` is open.
pub struct Public<G>(PhantomData<G>);

impl<G: RouteGroup> Authorize for Public<G> {
    fn get_access_policy() -> AccessPolicy {
        match G::OPENED_BY {
            Some(_) => AccessPolicy { accepts_service_key: true, ..AccessPolicy::for_anyone() }
                .with_label("backend, or anyone if opened"),
            None => AccessPolicy::for_anyone(),
        }
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let open_groups = &request.store.settings().public_routes;
        if is_backend(request) {
            request.principal = Principal::Backend;
        } else if let Some(closed_group) =
            G::OPENED_BY.filter(|routes| !open_groups.contains(routes))
        {
            (request.rate_limit, request.storage_cost) = (None, None);
            return Err(authenticate_caller(request, SessionLoad::Identity)
                .await?
                .reject_non_backend(&format!(
                    ", or open the route to anyone by adding `{}` to the PublicRoutes parameter",
                    closed_group.name()
                )));
        }
        Ok(Self(PhantomData))
    }
}

/// Like [`Public`], but also accepts signed-in users while the group is closed.
pub struct PublicOrUser<G>(PhantomData<G>);

impl<G: RouteGroup> Authorize for PublicOrUser<G> {
    fn get_access_policy() -> AccessPolicy {
        let policy = Public::<G>::get_access_policy();
        AccessPolicy { accepts_session: true, label: format!("user, {}", policy.label), ..policy }
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        match (Public::<G>::authorize_request(request).await, &request.principal) {
            (Err(_), Principal::User(session)) if !session.identity.guest => Ok(Self(PhantomData)),
            (outcome, _) => outcome.map(|_| Self(PhantomData)),
        }
    }
}

/// Like [`Public`], for a sign-in route: a page must also be on an allowed origin.
pub struct SignInCaller<G> {
    /// Whether the backend calls on behalf of a client.
    pub is_backend: bool,
    /// The unverified session tokens of the request. The backend forwards a client's cookies.
    pub session_tokens: Vec<Token>,
    group: PhantomData<G>,
}

impl<G> SignInCaller<G> {
    /// Returns `value`, or an error that names `field` if a client other than the backend has set
    /// it.
    pub fn check_backend_field<T>(
        &self,
        field: &'static str,
        value: Option<T>,
    ) -> Result<Option<T>> {
        if value.is_some() && !self.is_backend {
            Err(Error::backend_only(field))
        } else {
            Ok(value)
        }
    }
}

impl<G: RouteGroup> Authorize for SignInCaller<G> {
    fn get_access_policy() -> AccessPolicy {
        Public::<G>::get_access_policy()
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        Public::<G>::authorize_request(request).await?;
        let is_from_backend = matches!(request.principal, Principal::Backend);
        if !is_from_backend {
            check_origin(request)?;
        }
        let session_tokens =
            if is_from_backend { list_cookie_tokens(request) } else { list_tokens(request) };
        Ok(Self { is_backend: is_from_backend, session_tokens, group: PhantomData })
    }
}
