//! The HTTP client for subcommands that call a running API.

use std::cell::Cell;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{Request, StatusCode, Uri};

use crate::loopback::is_loopback_host;

/// Longer than API Gateway's 30 s integration timeout.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);

/// Validates that the service key can be sent to `url` safely, and strips a trailing `/v1`.
pub fn parse_base_url(url: &str) -> Result<String> {
    let uri: Uri = url.parse().unwrap_or_default();
    let is_loopback = uri.host().is_some_and(is_loopback_host);
    ensure!(
        uri.scheme_str() == Some("https") || (uri.scheme_str() == Some("http") && is_loopback),
        "the URL must start with https://, or with http:// for a loopback host"
    );
    ensure!(
        !url.contains(['?', '#', '@']),
        "the URL must not contain a query string, a fragment or credentials"
    );
    Ok(url.trim_end_matches('/').trim_end_matches("/v1").into())
}

/// Builds an agent that does not follow redirects, which could leak the service key.
pub fn build_agent() -> Agent {
    let config = Agent::config_builder().http_status_as_error(false).max_redirects(0);
    config.timeout_global(Some(REQUEST_TIMEOUT)).build().new_agent()
}

pub struct ApiClient {
    agent: Agent,
    base_url: String,
    request_count: Cell<u64>,
}

pub struct ApiRequest<'a> {
    pub method: &'a str,
    /// Relative to `/v1/`.
    pub path: &'a str,
    pub bearer_token: &'a str,
    pub user_agent: &'a str,
    /// `Value::Null` sends no body.
    pub body: Value,
}

/// The gateway has no such route, usually because its use case is disabled.
#[derive(Debug)]
pub struct RouteNotFound(String);

impl fmt::Display for RouteNotFound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the gateway has no route for {}", self.0)
    }
}

impl std::error::Error for RouteNotFound {}

impl ApiClient {
    pub fn new(base_url: &str) -> Self {
        Self { agent: build_agent(), base_url: base_url.into(), request_count: 0.into() }
    }

    pub fn request_count(&self) -> u64 {
        self.request_count.get()
    }

    /// Returns the response's JSON body, or an error unless `is_expected` accepts the response.
    pub fn send_request(
        &self,
        request: ApiRequest,
        is_expected: impl Fn(StatusCode, &Value) -> bool,
    ) -> Result<Value> {
        let ApiRequest { method, path, bearer_token, user_agent, body } = request;
        self.request_count.update(|count| count + 1);
        let builder = Request::builder()
            .method(method)
            .uri(format!("{}/v1/{path}", self.base_url))
            .header("authorization", format!("Bearer {bearer_token}"))
            .header("user-agent", user_agent);
        let response = match body {
            Value::Null => self.agent.run(builder.body(())?),
            body => self.agent.run(builder.body(body.to_string())?),
        };
        let (head, mut body) =
            response.with_context(|| format!("no response from {}", self.base_url))?.into_parts();
        let body: Value = serde_json::from_str(&body.read_to_string()?).unwrap_or_default();
        if body == json!({ "message": "Not Found" }) {
            bail!(RouteNotFound(format!("{method} /v1/{path}")));
        }
        let detail = body["detail"].as_str().or(body["message"].as_str()).unwrap_or_default();
        ensure!(
            is_expected(head.status, &body),
            "{method} /v1/{path} returned {}. {detail}",
            head.status
        );
        Ok(body)
    }
}
