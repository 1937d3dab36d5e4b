//! Routes, and how a handler is called with its extractors.

use futures_util::future::LocalBoxFuture;

use super::idempotency::run_recorded;
use super::input::reject_unexpected_input;
use super::response_record::is_recorded;
use super::{
    AccessPolicy, FromRequest, IntoResponse, Request, Response, RouteDescription, RouteSchemas,
};
use crate::error::Code;
use crate::quota::{StorageCost, may_have_stored};
use crate::rate_limit::{RateLimit, create_write_limit};
use crate::session::{SessionRateLimit, pending_writes};
use crate::{Result, Store};

type ResponseFuture<'a> = LocalBoxFuture<'a, Result<Response>>;

pub struct Route {
    /// API Gateway's route key, such as `POST /v1/views`.
    pub(crate) key: &'static str,
    summary: &'static str,
    get_access_policy: fn() -> AccessPolicy,
    add_schemas: fn(&mut RouteSchemas),
    errors: &'static [Code],
    /// Whether the handler claims the `Idempotency-Key` itself.
    claims_idempotency_key: bool,
    records_response: bool,
    /// The rate limit, and whether all sessions of a user share it.
    rate_limit: Option<(RateLimit, bool)>,
    may_write: bool,
    /// `None` if the route adds no data, so that the quota does not reject it.
    storage_cost: Option<StorageCost>,
    /// Whether its scripts write even if the store is full.
    uses_memory_reserve: bool,
    handler: Box<dyn Fn(&mut Request) -> ResponseFuture>,
}

/// Serves `key`, a method and a path as in `template.yaml`, with `handler`. The `summary` also
/// determines the OpenAPI `operationId`.
///
/// A user may call a writing route `UserWritesPerMinute` times, unless it sets another limit.
pub fn route<Args, H: Handler<Args>>(
    key: &'static str,
    summary: &'static str,
    handler: H,
) -> Route {
    let handler: Box<dyn Fn(&mut Request) -> ResponseFuture> =
        Box::new(move |request| handler.call(request));
    // Release binaries do not contain the schemas.
    let add_schemas = if cfg!(debug_assertions) { H::add_schemas } else { |_: &mut _| () };
    let method = key.split(' ').next().unwrap_or_default();
    let is_write = matches!(method, "POST" | "PUT" | "PATCH" | "DELETE");
    let may_add_data = !matches!(method, "GET" | "HEAD" | "DELETE");
    Route {
        key,
        summary,
        add_schemas,
        errors: &[],
        get_access_policy: H::Caller::get_access_policy,
        claims_idempotency_key: H::IDEMPOTENT,
        records_response: is_write && !H::IDEMPOTENT,
        rate_limit: is_write.then(|| (build_default_rate_limit(key), true)),
        may_write: is_write,
        storage_cost: may_add_data.then_some(StorageCost::DEFAULT),
        uses_memory_reserve: !may_add_data,
        handler,
    }
}

fn build_default_rate_limit(route_key: &str) -> RateLimit {
    // Routes are built once, so the leak is bounded.
    create_write_limit(route_key.replace(['/', '{', '}'], "").replace(' ', "-").leak())
}

impl Route {
    /// Sets a rate limit for each session. The session lookup checks it, at no extra round trip.
    pub fn with_session_rate_limit(self, rate_limit: RateLimit) -> Self {
        Self { rate_limit: Some((rate_limit, false)), ..self }
    }

    /// Sets a rate limit that all sessions of a user share.
    pub fn with_user_rate_limit(self, rate_limit: RateLimit) -> Self {
        Self { rate_limit: Some((rate_limit, true)), ..self }
    }

    /// Removes the default rate limit from a `POST` that stores nothing.
    pub fn without_writes(self) -> Self {
        Self {
            rate_limit: None,
            may_write: false,
            records_response: false,
            ..self.without_growth()
        }
    }

    /// Sets what a request is charged to its session's quota.
    pub fn with_storage_cost(self, cost: StorageCost) -> Self {
        Self { storage_cost: Some(cost), ..self }
    }

    /// For a write that only removes or replaces data. Like a `DELETE`, it works past the quota and in
    /// a full store.
    pub fn without_growth(self) -> Self {
        Self { storage_cost: None, uses_memory_reserve: true, ..self }
    }

    /// For a route that takes or returns a secret, which is never stored, or that renews a lease.
    pub fn without_idempotency_key(self) -> Self {
        Self { records_response: false, ..self }
    }

    fn accepts_idempotency_key(&self) -> bool {
        self.claims_idempotency_key || self.records_response
    }

    /// For a `GET` that can store data of its caller. An erasure waits for it, and a full store rejects
    /// its writes.
    pub fn with_user_data_writes(self) -> Self {
        Self { may_write: true, uses_memory_reserve: false, ..self }
    }

    /// Declares the route's error codes, besides those that every route has.
    pub fn with_error_codes(self, errors: &'static [Code]) -> Self {
        Self { errors, ..self }
    }

    fn iter_error_codes(&self) -> impl Iterator<Item = Code> {
        let conflict = self.accepts_idempotency_key().then_some(Code::IdempotencyConflict);
        let has_quota = self.storage_cost.is_some() && (self.get_access_policy)().accepts_session;
        let quota_exceeded = has_quota.then_some(Code::QuotaExceeded);
        Code::COMMON.iter().chain(self.errors).copied().chain(conflict).chain(quota_exceeded)
    }

    pub(crate) fn to_description(&self) -> RouteDescription {
        let mut schemas = RouteSchemas::default();
        (self.add_schemas)(&mut schemas);
        let errors = self.iter_error_codes().map(Code::to_status_and_name);
        RouteDescription {
            route: self.key.into(),
            summary: self.summary.into(),
            access: (self.get_access_policy)(),
            accepts_idempotency_key: self.accepts_idempotency_key(),
            errors: errors.map(|(status, code)| (status, code.into())).collect(),
            schemas,
        }
    }

    pub(crate) async fn handle_request(&self, request: &mut Request) -> Result<Response> {
        request.rate_limit = self.rate_limit.map(|(rate_limit, is_per_user)| {
            // A retry uses no permit, but only on a route where it cannot repeat the work.
            let retry_id = request.get_retry_id().filter(|_| self.claims_idempotency_key);
            SessionRateLimit {
                limit: rate_limit,
                is_per_user,
                attempt_id: retry_id.unwrap_or(request.store.request_id()),
            }
        });
        request.has_idempotency_key =
            self.accepts_idempotency_key() && request.get_retry_id().is_some();
        request.records_response = self.records_response;
        (request.may_write, request.storage_cost) = (self.may_write, self.storage_cost);
        if self.uses_memory_reserve {
            request.store = request.store.with_memory_reserve();
        }
        let outcome = (self.handler)(request).await;
        let outcome = request.claim_state.take().finish_request(&request.store, outcome).await;
        if let Some(session) = request.principal.session() {
            let is_new_data = may_have_stored(&outcome) && !outcome.as_ref().is_ok_and(is_recorded);
            session.quota.settle_charge(&request.store, is_new_data);
        }
        if let Some(user) = request.writing_user {
            pending_writes::finish_request(&request.store, user, outcome.as_ref().err());
        }
        outcome.inspect_err(|error| {
            debug_assert!(
                self.iter_error_codes().any(|code| error.has_code(code)),
                "{} does not declare the error code {}",
                self.key,
                error.code
            );
        })
    }
}

/// The first argument of a handler, which rejects callers who may not use the route.
pub trait Authorize: Sized {
    fn get_access_policy() -> AccessPolicy;

    fn authorize_request(request: &mut Request) -> impl Future<Output = Result<Self>>;

    /// Checks a permission that the handler's own script would check, such as room membership. It
    /// runs instead of the handler when the input is invalid, so that only authorized callers get a
    /// 400.
    fn check_deferred_access(&self, _: &Store) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }
}

/// An async function whose first argument implements [`Authorize`] and whose others implement
/// [`FromRequest`].
pub trait Handler<Args>: Copy + 'static {
    type Caller: Authorize;
    const IDEMPOTENT: bool;

    fn call(self, request: &mut Request) -> ResponseFuture<'_>;

    fn add_schemas(route: &mut RouteSchemas);
}

macro_rules! impl_handler {
    ($($arg:ident: $type:ident),*) => {
        impl<F, C: Authorize, $($type: FromRequest,)* R: IntoResponse> Handler<(C, $($type,)*)> for F
        where
            F: AsyncFn(C, $($type),*) -> Result<R> + Copy + 'static,
        {
            type Caller = C;
            const IDEMPOTENT: bool = false $(|| $type::IDEMPOTENT)*;

            fn add_schemas(route: &mut RouteSchemas) {
                $($type::add_schemas(route);)*
                R::add_schemas(route);
            }

            fn call(self, request: &mut Request) -> ResponseFuture<'_> {
                Box::pin(async move {
                    // Authorization comes first, so that unauthorized clients learn nothing from a
                    // 400.
                    let caller = C::authorize_request(request).await?;
                    let extract_arguments = |request: &mut Request| {
                        let args = ($($type::from_request(request)?,)*);
                        reject_unexpected_input(request).map(|()| args)
                    };
                    match extract_arguments(request) {
                        Ok(($($arg,)*)) => {
                            let handler = async { self(caller, $($arg),*).await.map(R::into_response) };
                            run_recorded(request, Box::pin(handler) as ResponseFuture).await
                        }
                        Err(validation_error) => caller.check_deferred_access(&request.store).await.and(Err(validation_error)),
                    }
                })
            }
        }
    };
}
impl_handler!();
impl_handler!(a: A);
impl_handler!(a: A, b: B);
impl_handler!(a: A, b: B, d: D);
impl_handler!(a: A, b: B, d: D, e: E);
