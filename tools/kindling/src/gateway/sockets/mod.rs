//! Emulates API Gateway's WebSocket API, including its limits and failure modes.

mod connection;
mod management;
mod options;
mod state;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
pub use options::Options;
pub use state::STAGE_PATH;
use state::SocketApi;

use crate::lambda::Lambda;

pub fn build_router<S>(lambdas: &[Arc<Lambda>], options: Options) -> Router<S> {
    Router::new()
        .route("/", get(connection::accept_connection))
        .merge(management::build_router())
        .with_state(Arc::new(SocketApi::new(lambdas, options)))
}
