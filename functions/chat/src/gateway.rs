//! The client of API Gateway's management API, which sends to and closes WebSocket connections.

use std::time::Duration;

use aws::RetryPolicy;
use aws_sdk_apigatewaymanagement::Client;
use aws_sdk_apigatewaymanagement::config::Builder;
use aws_sdk_apigatewaymanagement::config::http::HttpResponse;
use aws_sdk_apigatewaymanagement::error::{DisplayErrorContext, SdkError};
use aws_sdk_apigatewaymanagement::primitives::Blob;
use futures_util::FutureExt;
use shared::{Error, Store};
use tokio::sync::OnceCell;

/// The number of requests that a caller may have in flight.
pub const MAX_CONCURRENT_REQUESTS: usize = 200;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Succeeded,
    /// HTTP 410: the connection has closed, or its `$connect` has not returned yet.
    Gone,
    TimedOut,
    Failed,
}

#[derive(Clone, Copy)]
pub struct Gateway(&'static Client);

impl Gateway {
    pub async fn get_or_init(store: &Store) -> Self {
        static CLIENT: OnceCell<Client> = OnceCell::const_new();
        let client = CLIENT.get_or_init(async || {
            let config =
                Builder::from(&aws::load_config(REQUEST_TIMEOUT, RetryPolicy::Idempotent).await);
            let endpoint = store.settings().socket_url.replacen("ws", "http", 1);
            Client::from_conf(config.endpoint_url(endpoint).build())
        });
        Self(client.await)
    }

    pub async fn post_frame(self, connection_id: &str, frame: &str) -> Outcome {
        let request = self.0.post_to_connection().connection_id(connection_id);
        await_outcome(request.data(Blob::new(frame)).send()).await
    }

    pub async fn probe_connection(self, connection_id: &str) -> Outcome {
        await_outcome(self.0.get_connection().connection_id(connection_id).send()).await
    }

    /// Returns whether the connection is closed afterwards.
    pub async fn close_connection(self, connection_id: &str) -> bool {
        let response = self.0.delete_connection().connection_id(connection_id).send();
        matches!(await_outcome(response).await, Outcome::Succeeded | Outcome::Gone)
    }
}

/// Boxes `response`, since the SDK's futures are too large and too deeply nested to inline.
fn await_outcome<T, E: std::error::Error + 'static>(
    response: impl Future<Output = Result<T, SdkError<E, HttpResponse>>>,
) -> impl Future<Output = Outcome> {
    Box::pin(response).map(|result| result.map_or_else(classify_error, |_| Outcome::Succeeded))
}

/// Logs `error` if its outcome is `Failed`.
fn classify_error<E: std::error::Error + 'static>(error: SdkError<E, HttpResponse>) -> Outcome {
    let cause = match error.raw_response().map(|response| response.status().as_u16()) {
        Some(410) => return Outcome::Gone,
        Some(status) => format!("API Gateway returned status {status}"),
        None if matches!(error, SdkError::TimeoutError(_)) => return Outcome::TimedOut,
        None => DisplayErrorContext(&error).to_string(),
    };
    Error::internal(cause).log_warning("a request to API Gateway's management API failed");
    Outcome::Failed
}
