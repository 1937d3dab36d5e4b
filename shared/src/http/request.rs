//! A request, with the state that its extractors share.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use http::header::SET_COOKIE;
use lambda_http::RequestExt;
use lambda_http::request::RequestContext;

use super::Response;
use super::event::{InvalidBase64, RawQuery};
use super::response::to_header_value;
use super::response_record::ClaimState;
use crate::error::Code;
use crate::http::Principal;
use crate::keys::UserId;
use crate::quota::StorageCost;
use crate::session::{CookieChange, SESSION_COOKIE, SessionRateLimit};
use crate::{Error, Result, Store};

/// The maximum size of a body.
pub const MAX_BODY_BYTES: usize = 1 << 20;

pub struct Request {
    http: lambda_http::Request,
    pub(crate) store: Store,
    /// The rate limit that applies to a session on this route.
    pub(crate) rate_limit: Option<SessionRateLimit>,
    /// Whether the route can store data of its caller.
    pub(crate) may_write: bool,
    /// What the route charges to a session's quota.
    pub(crate) storage_cost: Option<StorageCost>,
    /// Whether it has an `Idempotency-Key` that the route accepts.
    pub(crate) has_idempotency_key: bool,
    /// The user among whose pending writes the request may be registered.
    pub(crate) writing_user: Option<UserId>,
    /// `Anonymous` until the caller is authenticated.
    pub(crate) principal: Principal,
    /// Applies to any response, even an error.
    pub(crate) cookie_change: Option<CookieChange>,
    /// Whether the response is recorded under an `Idempotency-Key` without the handler's help.
    pub(super) records_response: bool,
    pub(super) is_query_read: bool,
    pub(super) is_body_read: bool,
    pub(super) claim_state: Rc<RefCell<ClaimState>>,
}

impl Request {
    pub(crate) fn new(http: lambda_http::Request, store: Store) -> Self {
        Self {
            http,
            store,
            rate_limit: None,
            may_write: false,
            storage_cost: None,
            has_idempotency_key: false,
            writing_user: None,
            principal: Principal::Anonymous,
            cookie_change: None,
            records_response: false,
            is_query_read: false,
            is_body_read: false,
            claim_state: Rc::default(),
        }
    }

    /// What API Gateway reports about the route and the connection.
    pub fn context(&self) -> Option<&RequestContext> {
        self.http.request_context_ref()
    }

    pub(crate) fn route_key(&self) -> &str {
        let route_key = match self.context() {
            Some(RequestContext::ApiGatewayV2(context)) => context.route_key.as_deref(),
            Some(RequestContext::WebSocket(context)) => context.route_key.as_deref(),
            _ => None,
        };
        route_key.unwrap_or_default()
    }

    pub(crate) fn get_header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.http.headers().get(name)?.as_bytes()).ok().map(str::trim)
    }

    pub(crate) fn list_cookies(&self, name: &str) -> impl Iterator<Item = &str> {
        let cookies = self.get_header("cookie").unwrap_or_default().split(';');
        cookies.filter_map(move |cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
    }

    /// Adds the `Set-Cookie` headers that the handler or the authentication has asked for.
    pub(crate) fn add_cookie_headers(&mut self, mut response: Response) -> Response {
        let change = response.extensions_mut().remove::<CookieChange>();
        if let Some(change) = change.or(self.cookie_change.take()) {
            let sender_host = self.list_cookies(SESSION_COOKIE).next().and(self.get_header("host"));
            for cookie in change.to_headers(&self.store.settings().cookie_domain, sender_host) {
                response.headers_mut().append(SET_COOKIE, to_header_value(cookie));
            }
        }
        response
    }

    pub(super) fn get_source_ip(&self) -> &str {
        let Some(RequestContext::ApiGatewayV2(context)) = self.context() else { return "" };
        context.http.source_ip.as_deref().unwrap_or_default()
    }

    pub(crate) fn get_path_parameter(&self, name: &str) -> Option<&str> {
        self.http.path_parameters_ref()?.first(name)
    }

    /// The path's parameters, which the gateway has decoded, in order of name.
    pub(crate) fn iter_path_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let parameters = self.http.path_parameters_ref().into_iter().flat_map(|map| map.iter());
        BTreeMap::from_iter(parameters).into_iter()
    }

    /// The query as it was sent.
    pub fn query(&self) -> &str {
        self.http.extensions().get::<RawQuery>().map_or("", |query| &query.0)
    }

    pub(crate) fn estimate_stored_bytes(&self) -> Option<usize> {
        let path_bytes: usize = self.iter_path_parameters().map(|(_, value)| value.len()).sum();
        Some(
            self.storage_cost?
                .estimate_bytes(self.http.body().len() + self.query().len() + path_bytes),
        )
    }

    /// Returns the body, and records that the route takes one.
    pub fn read_body(&mut self) -> Result<&str> {
        self.is_body_read = true;
        self.decode_body()
    }

    /// The body without a byte-order mark, whatever its content type.
    pub(super) fn decode_body(&self) -> Result<&str> {
        let is_decoded = self.http.extensions().get::<InvalidBase64>().is_none();
        let Some(body) = str::from_utf8(self.http.body()).ok().filter(|_| is_decoded) else {
            return Err(match self.get_header("content-encoding") {
                Some(_) => Error::invalid_field(
                    "Content-Encoding",
                    "is not supported: send the body uncompressed",
                ),
                None => Code::Invalid.with_detail("The body must be JSON in UTF-8."),
            });
        };
        if body.len() > MAX_BODY_BYTES {
            return Err(
                Code::TooLarge.with_detail("The body is over 1 MiB. Send it in smaller parts.")
            );
        }
        Ok(body.strip_prefix('\u{feff}').unwrap_or(body))
    }
}
