//! Emulates API Gateway's HTTP API: routes each request to its function.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::body::to_bytes;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::StatusCode;
use axum::response::Response;

use super::event::build_http_event;
use super::proxy_response::ProxyResponse;
use crate::lambda::{Lambda, MAX_PAYLOAD_BYTES};
use crate::response::HttpError;

/// API Gateway's limit on a request body.
const MAX_BODY_BYTES: usize = 10 << 20;

const NOT_FOUND: HttpError = HttpError(StatusCode::NOT_FOUND, "Not Found");
const TOO_LARGE: HttpError = HttpError(StatusCode::PAYLOAD_TOO_LARGE, "Request Entity Too Large");
const INTERNAL_ERROR: HttpError =
    HttpError(StatusCode::INTERNAL_SERVER_ERROR, "Internal Server Error");

/// Maps `<method> <path>` to the route key and its function.
pub type RouteTable = matchit::Router<(String, Arc<Lambda>)>;

pub fn build_route_table(lambdas: &[Arc<Lambda>]) -> Result<RouteTable> {
    let mut route_table = RouteTable::new();
    for lambda in lambdas {
        for route_key in &lambda.function.routes {
            route_table
                .insert(route_key, (route_key.clone(), lambda.clone()))
                .with_context(|| format!("invalid route {route_key}"))?;
        }
    }
    Ok(route_table)
}

pub async fn forward_request(
    State(route_table): State<Arc<RouteTable>>,
    ConnectInfo(client_address): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Response, HttpError> {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| TOO_LARGE)?;
    let method_and_path = format!("{} {}", head.method, head.uri.path());
    let route = route_table.at(&method_and_path).map_err(|_| NOT_FOUND)?;
    let (route_key, lambda) = route.value;
    let event = build_http_event(route_key, route.params.iter(), &head, &body, client_address.ip());
    if event.len() > MAX_PAYLOAD_BYTES {
        return Err(TOO_LARGE);
    }
    let payload = lambda.clone().invoke(event.into()).await.map_err(|_| INTERNAL_ERROR)?;
    ProxyResponse::from_payload(&payload).and_then(ProxyResponse::into_http).ok_or(INTERNAL_ERROR)
}
