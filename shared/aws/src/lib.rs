//! The AWS SDK configuration, with the workspace's own HTTP client.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use shared::http_client;

pub enum RetryPolicy {
    /// Each request is sent once, on a new connection.
    NoRetries,
    /// Requests are idempotent and retried, so they can use a pooled connection that may have died.
    Idempotent,
}

/// `timeout` applies to each operation, including its retries.
pub async fn load_config(timeout: Duration, retry_policy: RetryPolicy) -> SdkConfig {
    let (client, retry_config) = match retry_policy {
        RetryPolicy::NoRetries => (http_client::build_client(), RetryConfig::disabled()),
        RetryPolicy::Idempotent => (
            http_client::build_pooled_client(),
            RetryConfig::standard().with_initial_backoff(Duration::from_millis(50)),
        ),
    };
    let connector = SharedHttpConnector::new(Connector(client));
    aws_config::defaults(BehaviorVersion::latest())
        .http_client(http_client_fn(move |_, _| connector.clone()))
        .retry_config(retry_config)
        .timeout_config(TimeoutConfig::builder().operation_timeout(timeout).build())
        .load()
        .await
}

#[derive(Debug)]
struct Connector(http_client::HttpClient<SdkBody>);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let client = self.0.clone();
        HttpConnectorFuture::new(async move {
            let request =
                request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            let response =
                client.request(request).await.map_err(|error| ConnectorError::io(error.into()))?;
            let response = HttpResponse::try_from(response.map(SdkBody::from_body_1_x));
            response.map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}
