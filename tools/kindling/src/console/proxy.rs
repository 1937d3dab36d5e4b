//! Proxies `/v1` to a remote stack, replacing this process's console token with the service key.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use percent_encoding::percent_decode_str;
use shared::Digest;
use ureq::Agent;

use super::pages::add_security_headers;
use crate::api_client::build_agent;
use crate::response::HttpError;

// Neither allowlist has cookies, because browsers share those of 127.0.0.1 across all ports.
const FORWARDED_REQUEST_HEADERS: &[&str] =
    &["authorization", "content-type", "idempotency-key", "idempotency-ttl", "user-agent"];
const FORWARDED_RESPONSE_HEADERS: &[&str] = &["content-type", "idempotent-replayed", "retry-after"];

pub struct Proxy {
    agent: Agent,
    base_url: String,
    service_authorization: HeaderValue,
    /// Comparing digests keeps the comparison time independent of the token.
    console_authorization_digest: Digest,
}

impl Proxy {
    pub fn new(base_url: &str, service_key: &str, token: &str) -> Result<Self> {
        let service_authorization = format!("Bearer {service_key}").try_into();
        Ok(Self {
            agent: build_agent(),
            base_url: base_url.into(),
            service_authorization: service_authorization
                .context("the service key is not a valid HTTP header value")?,
            console_authorization_digest: Digest::from_parts(&[&format!("Bearer {token}")]),
        })
    }

    pub fn into_router(self) -> Router {
        Router::new().route("/v1/{*route}", any(proxy_request)).with_state(Arc::new(self))
    }

    fn send_upstream(&self, head: &Parts, body: &[u8]) -> Result<Response> {
        let target = head.uri.path_and_query().context("the request URI has no path")?;
        let mut request = Request::builder()
            .method(&head.method)
            .uri(format!("{}{target}", self.base_url))
            .body(())?;
        *request.headers_mut() = filter_headers(FORWARDED_REQUEST_HEADERS, &head.headers);
        if let Some(credential) = request.headers_mut().get_mut(AUTHORIZATION)
            && Digest::from_parts(&[credential]) == self.console_authorization_digest
        {
            *credential = self.service_authorization.clone();
        }
        let response = match body {
            [] => self.agent.run(request),
            body => self.agent.run(request.map(|()| body)),
        };
        let (head, mut body) = response?.into_parts();
        let body = Body::from(body.read_to_vec()?);
        Ok((head.status, filter_headers(FORWARDED_RESPONSE_HEADERS, &head.headers), body)
            .into_response())
    }
}

fn filter_headers(allowlist: &[&str], headers: &HeaderMap) -> HeaderMap {
    let allowed = headers.iter().filter(|(name, _)| allowlist.contains(&name.as_str()));
    allowed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

async fn proxy_request(
    State(proxy): State<Arc<Proxy>>,
    head: Parts,
    body: Bytes,
) -> Result<Response, HttpError> {
    let build_bad_gateway_error = |message| HttpError(StatusCode::BAD_GATEWAY, message);
    // Reject path traversal: another API may share the domain, and must not receive the key.
    let path = percent_decode_str(head.uri.path()).decode_utf8_lossy();
    if path.split(['/', '\\']).any(|segment| segment == "..") {
        return Err(HttpError(StatusCode::BAD_REQUEST, "The path must not contain a `..` segment"));
    }
    let response = tokio::task::spawn_blocking(move || proxy.send_upstream(&head, &body)).await;
    let response = response.map_err(Into::into).flatten().map_err(|error| {
        eprintln!("The upstream request failed: {error:#}");
        build_bad_gateway_error(
            "The upstream request failed. See the output of kindling console for the cause.",
        )
    })?;
    if response.status().is_redirection() {
        return Err(build_bad_gateway_error(
            "The stack responded with a redirect, which the proxy does not follow.",
        ));
    }
    // An upstream response must not execute as a page in the console's origin.
    Ok(add_security_headers(response, HeaderValue::from_static("default-src 'none'; sandbox"))
        .await)
}
