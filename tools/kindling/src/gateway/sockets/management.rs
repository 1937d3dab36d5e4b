//! The `@connections` management API, which functions call to push to, get and close a connection.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::extract::ws::close_code;
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::map_request;
use axum::response::{IntoResponse, Response};
use axum::routing::post;

use super::state::{Connection, MAX_MESSAGE_BYTES, SocketApi};
use crate::loopback::require_local_origin;
use crate::response::{HttpError, build_json_response};

pub fn build_router() -> Router<Arc<SocketApi>> {
    Router::new()
        .route(
            "/@connections/{id}",
            post(post_to_connection).get(get_connection).delete(delete_connection),
        )
        .layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES))
        .layer(map_request(require_signature))
        .layer(map_request(require_local_origin))
}

/// Requires a SigV4 header without verifying it, because the local credentials are not secret.
async fn require_signature(request: Request) -> Result<Request, HttpError> {
    let signature = request.headers().get("authorization");
    if signature.is_some_and(|header| header.as_bytes().starts_with(b"AWS4-HMAC-SHA256 ")) {
        Ok(request)
    } else {
        Err(HttpError(StatusCode::FORBIDDEN, "Missing Authentication Token"))
    }
}

/// An AWS error response: its status and its `x-amzn-errortype`.
struct AwsException(StatusCode, &'static str);

const GONE: AwsException = AwsException(StatusCode::GONE, "GoneException");

impl IntoResponse for AwsException {
    fn into_response(self) -> Response {
        ([("x-amzn-errortype", self.1)], build_json_response(self.0, r#"{"message":null}"#))
            .into_response()
    }
}

fn find_connection(api: &SocketApi, id: &str) -> Result<Arc<Connection>, AwsException> {
    api.lock_connections().get(id).cloned().ok_or(GONE)
}

async fn post_to_connection(
    State(api): State<Arc<SocketApi>>,
    Path(id): Path<String>,
    frame: String,
) -> Result<(), AwsException> {
    if api.push_count.fetch_add(1, Relaxed) < api.options.throttle_pushes {
        return Err(AwsException(StatusCode::TOO_MANY_REQUESTS, "LimitExceededException"));
    }
    if !api.options.push_delay.is_zero() {
        tokio::time::sleep(api.options.push_delay).await;
    }
    find_connection(&api, &id)?.frame_sender.send(frame).await.or(Err(GONE))
}

async fn get_connection(
    State(api): State<Arc<SocketApi>>,
    Path(id): Path<String>,
) -> Result<Response, AwsException> {
    find_connection(&api, &id).map(|_| build_json_response(StatusCode::OK, "{}"))
}

async fn delete_connection(
    State(api): State<Arc<SocketApi>>,
    Path(id): Path<String>,
) -> Result<StatusCode, AwsException> {
    find_connection(&api, &id)?.close_sender.send(close_code::NORMAL).or(Err(GONE))?;
    Ok(StatusCode::NO_CONTENT)
}
