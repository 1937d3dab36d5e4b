//! Restricts the local HTTP servers to loopback clients and same-origin pages.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::uri::Authority;
use tokio::net::TcpListener;

use crate::response::HttpError;

pub fn is_loopback_host(host: &str) -> bool {
    matches!(host, "127.0.0.1" | "localhost" | "[::1]")
}

pub async fn bind_port(port: u16) -> Result<TcpListener> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    listener.with_context(|| format!("cannot listen on port {port}; choose another with --port"))
}

/// Middleware that rejects cross-origin requests (by `Origin`) and DNS rebinding (by `Host`).
pub async fn require_local_origin(request: Request) -> Result<Request, HttpError> {
    let get_header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or(""));
    let host = get_header("host").unwrap_or("");
    let is_loopback =
        host.parse::<Authority>().is_ok_and(|authority| is_loopback_host(authority.host()));
    let is_same_origin =
        get_header("origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
    if is_loopback && is_same_origin {
        Ok(request)
    } else {
        let message = "Local routes require a loopback Host and a matching Origin";
        Err(HttpError(StatusCode::FORBIDDEN, message))
    }
}
