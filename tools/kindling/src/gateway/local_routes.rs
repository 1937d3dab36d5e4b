//! The `/_local` routes. They are unauthenticated, so cross-origin requests are rejected.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::middleware::map_request;
use axum::response::Response;
use axum::routing::post;
use serde_json::json;

use super::sns;
use crate::lambda::{InvocationError, Lambda, MAX_PAYLOAD_BYTES};
use crate::loopback::require_local_origin;
use crate::response::{HttpError, build_json_response};

type Lambdas = Arc<[Arc<Lambda>]>;

pub fn build_router<S>(lambdas: Vec<Arc<Lambda>>) -> Router<S> {
    Router::new()
        .route("/invoke/{function}", post(invoke_function))
        .route("/lambda/2015-03-31/functions/{function}/invocations", post(invoke_function_async))
        .merge(sns::build_router())
        .layer(DefaultBodyLimit::max(MAX_PAYLOAD_BYTES))
        .layer(map_request(require_local_origin))
        .with_state(Lambdas::from(lambdas))
}

/// Invokes a function with the request body as its event, and responds with its result.
async fn invoke_function(
    State(lambdas): State<Lambdas>,
    Path(name): Path<String>,
    body: Bytes,
) -> Result<Response, HttpError> {
    let lambda = find_lambda(&lambdas, &name)?;
    let event = get_event_or_default(body);
    if serde_json::from_slice::<serde::de::IgnoredAny>(&event).is_err() {
        return Err(HttpError(StatusCode::BAD_REQUEST, "The event must be JSON"));
    }
    Ok(match lambda.invoke(event).await {
        Ok(payload) => build_json_response(StatusCode::OK, payload),
        Err(InvocationError::FunctionError(payload)) => {
            build_json_response(StatusCode::BAD_GATEWAY, payload)
        }
        Err(error) => {
            let payload = json!({ "errorMessage": format!("{name} {error}") });
            build_json_response(StatusCode::BAD_GATEWAY, payload.to_string())
        }
    })
}

/// Emulates Lambda's `Invoke` action, for asynchronous invocations only.
async fn invoke_function_async(
    State(lambdas): State<Lambdas>,
    Path(name): Path<String>,
    body: Bytes,
) -> Result<StatusCode, HttpError> {
    tokio::spawn(find_lambda(&lambdas, &name)?.invoke(get_event_or_default(body)));
    Ok(StatusCode::ACCEPTED)
}

fn get_event_or_default(body: Bytes) -> Bytes {
    if body.is_empty() { "{}".into() } else { body }
}

/// Finds a function by its binary name or its logical id.
fn find_lambda(lambdas: &[Arc<Lambda>], name: &str) -> Result<Arc<Lambda>, HttpError> {
    lambdas
        .iter()
        .find(|lambda| lambda.function.name == name || lambda.function.logical_id == name)
        .cloned()
        .ok_or(HttpError(StatusCode::NOT_FOUND, "The template has no such function"))
}
