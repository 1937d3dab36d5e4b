//! The WebSocket API's limits, routes and open connections.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};

use super::options::Options;
use crate::gateway::proxy_response::ProxyResponse;
use crate::lambda::{Lambda, generate_request_id};

/// The path that clients connect to.
pub const STAGE_PATH: &str = "/live";
pub const MAX_FRAME_BYTES: usize = 32 << 10;
pub const MAX_MESSAGE_BYTES: usize = 128 << 10;

pub struct SocketApi {
    pub options: Options,
    /// Maps a route key to its function and to whether it has a route response.
    routes: HashMap<String, (Arc<Lambda>, bool)>,
    /// By connection id. A connection is added only after its `$connect` has returned.
    connections: Mutex<HashMap<String, Arc<Connection>>>,
    pub push_count: AtomicU64,
}

/// A handle to the task that serves an open connection.
pub struct Connection {
    pub frame_sender: mpsc::Sender<String>,
    /// Sending a close code closes the connection.
    pub close_sender: mpsc::UnboundedSender<u16>,
    /// Notified on each frame in either direction, to reset the idle timeout.
    pub activity: Notify,
}

impl SocketApi {
    pub fn new(lambdas: &[Arc<Lambda>], options: Options) -> Self {
        let routes = lambdas.iter().flat_map(|lambda| {
            let routes = lambda.function.socket_routes.iter();
            routes.map(|route| (route.key.clone(), (lambda.clone(), route.has_route_response)))
        });
        Self {
            options,
            routes: routes.collect(),
            connections: Mutex::default(),
            push_count: 0.into(),
        }
    }

    pub fn lock_connections(&self) -> MutexGuard<'_, HashMap<String, Arc<Connection>>> {
        self.connections.lock().expect("the connections mutex is not poisoned")
    }

    /// Adds the request context to `event` and invokes the function of `route_key`. The response's
    /// body is empty unless the route has a route response. Returns `None` on any failure.
    pub async fn invoke_route(
        &self,
        route_key: &str,
        connection_id: &str,
        mut event: Value,
    ) -> Option<ProxyResponse> {
        let (lambda, has_route_response) = self.routes.get(route_key)?;
        let now_ms = jiff::Timestamp::now().as_millisecond();
        event["isBase64Encoded"] = false.into();
        event["requestContext"] = json!({
            "routeKey": route_key,
            "eventType": route_key.replace("$default", "$message")[1..].to_uppercase(),
            "messageDirection": "IN",
            "stage": STAGE_PATH[1..],
            "connectionId": connection_id,
            "requestId": generate_request_id(),
            "apiId": "local",
            "connectedAt": now_ms,
            "requestTimeEpoch": now_ms,
        });
        let payload = lambda.clone().invoke(event.to_string().into()).await.ok()?;
        let mut response = ProxyResponse::from_payload(&payload)?;
        if !has_route_response {
            response.body.clear();
        }
        Some(response)
    }
}
