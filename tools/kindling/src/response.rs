//! Responses that the gateway and the console proxy generate themselves.

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// A status and a message, serialized in API Gateway's error format.
pub struct HttpError(pub StatusCode, pub &'static str);

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let Self(status, message) = self;
        build_json_response(status, json!({ "message": message }).to_string())
    }
}

pub fn build_json_response(status: StatusCode, json: impl Into<Body>) -> Response {
    (status, [("content-type", "application/json")], json.into()).into_response()
}
