//! The types that a handler returns.

use http::header::{
    CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderValue, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;

use super::RouteSchemas;
use crate::Error;
use crate::session::CookieChange;
use crate::types::MAX_RESPONSE_BYTES;

pub type Response = lambda_http::Response<String>;

/// The extension of a [`Reproducible`] response.
#[derive(Clone)]
pub(super) struct IsReproducible;

/// Returns a 200 response.
pub fn build_response(content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body);
    let headers = [
        (CONTENT_TYPE, content_type),
        // Responses are live and often private, and users' text in them must not be sniffed as HTML.
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub(super) fn with_status(mut response: Response, status: u16) -> Response {
    *response.status_mut() = StatusCode::from_u16(status).expect("a status has three digits");
    response
}

pub(super) fn to_header_value(text: String) -> HeaderValue {
    HeaderValue::try_from(text).expect("header values and settings have no control characters")
}

fn build_json_response(status: u16, content_type: &'static str, body: &impl Serialize) -> Response {
    let body = serde_json::to_string(body).expect("response maps have string keys");
    debug_assert!(body.len() <= MAX_RESPONSE_BYTES, "a body has {} bytes", body.len());
    with_status(build_response(content_type, body), status)
}

pub(crate) fn build_problem_response(error: &Error) -> Response {
    let mut response = build_json_response(error.status, "application/problem+json", error);
    if let Some(seconds) = error.retry_after {
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    if error.status == 401 {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

/// A JSON request body, whose unknown fields are rejected, or the body of a 200 response.
pub struct Json<T>(pub T);

/// 201, with a JSON body.
pub struct Created<T>(pub T);

/// 201 if the flag is set, and otherwise 200, with a JSON body.
pub struct CreatedIf<T>(pub bool, pub T);

/// 202, with a JSON body.
pub struct Accepted<T>(pub T);

/// 200, with a body that is serialized already.
pub struct RawJson(pub String);

/// One of two response types.
pub enum Either<A, B> {
    Left(A),
    Right(B),
}

/// 204.
pub struct NoContent;

/// The status and headers of `R`, for a `HEAD` request.
pub struct HeadersOnly<R>(pub R);

/// A response that a retry reproduces without a further effect, from the stored data or the replies of
/// deduplicated scripts. It is not recorded under an `Idempotency-Key`.
pub struct Reproducible<R>(pub R);

/// [`Reproducible`] if the flag is set.
pub struct ReproducibleIf<R>(pub bool, pub R);

/// A response with an optional change to the session cookie.
pub struct WithCookie<R>(pub R, pub Option<CookieChange>);

pub trait IntoResponse {
    fn into_response(self) -> Response;

    fn add_schemas(route: &mut RouteSchemas);
}

macro_rules! impl_json_responses {
    ($($response:ident = $status:literal),+) => {$(
        impl<T: Serialize + JsonSchema> IntoResponse for $response<T> {
            fn into_response(self) -> Response {
                build_json_response($status, "application/json", &self.0)
            }

            fn add_schemas(route: &mut RouteSchemas) {
                route.add_json_response::<T>($status);
            }
        }
    )+};
}
impl_json_responses!(Json = 200, Created = 201, Accepted = 202);

impl<A: IntoResponse, B: IntoResponse> IntoResponse for Either<A, B> {
    fn into_response(self) -> Response {
        match self {
            Self::Left(response) => response.into_response(),
            Self::Right(response) => response.into_response(),
        }
    }

    fn add_schemas(route: &mut RouteSchemas) {
        A::add_schemas(route);
        B::add_schemas(route);
    }
}

impl<T: Serialize + JsonSchema> IntoResponse for CreatedIf<T> {
    fn into_response(self) -> Response {
        if self.0 { Created(self.1).into_response() } else { Json(self.1).into_response() }
    }

    fn add_schemas(route: &mut RouteSchemas) {
        Either::<Json<T>, Created<T>>::add_schemas(route);
    }
}

impl IntoResponse for RawJson {
    fn into_response(self) -> Response {
        build_response("application/json", self.0)
    }

    fn add_schemas(route: &mut RouteSchemas) {
        route.add_json_response::<serde_json::Value>(200);
    }
}

/// `None` is 204.
impl<R: IntoResponse> IntoResponse for Option<R> {
    fn into_response(self) -> Response {
        self.map_or_else(|| NoContent.into_response(), R::into_response)
    }

    fn add_schemas(route: &mut RouteSchemas) {
        Either::<R, NoContent>::add_schemas(route);
    }
}

impl IntoResponse for NoContent {
    fn into_response(self) -> Response {
        with_status(Response::default(), 204)
    }

    fn add_schemas(route: &mut RouteSchemas) {
        route.add_empty_response(204);
    }
}

impl<R: IntoResponse> IntoResponse for HeadersOnly<R> {
    fn into_response(self) -> Response {
        self.0.into_response().map(|_| String::new())
    }

    fn add_schemas(route: &mut RouteSchemas) {
        R::add_schemas(route);
        route.responses.iter_mut().for_each(|response| response.content = None);
    }
}

impl<R: IntoResponse> IntoResponse for Reproducible<R> {
    fn into_response(self) -> Response {
        let mut response = self.0.into_response();
        response.extensions_mut().insert(IsReproducible);
        response
    }

    fn add_schemas(route: &mut RouteSchemas) {
        R::add_schemas(route);
    }
}

impl<R: IntoResponse> IntoResponse for ReproducibleIf<R> {
    fn into_response(self) -> Response {
        if self.0 { Reproducible(self.1).into_response() } else { self.1.into_response() }
    }

    fn add_schemas(route: &mut RouteSchemas) {
        R::add_schemas(route);
    }
}

impl<R: IntoResponse> IntoResponse for WithCookie<R> {
    fn into_response(self) -> Response {
        let mut response = self.0.into_response();
        if let Some(change) = self.1 {
            response.extensions_mut().insert(change);
        }
        response
    }

    fn add_schemas(route: &mut RouteSchemas) {
        R::add_schemas(route);
    }
}
