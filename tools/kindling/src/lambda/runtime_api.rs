//! The Lambda Runtime API, for one instance. The function may open any number of connections.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use serde_json::json;
use shared::types::Time;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::AbortHandle;

/// Lambda's size limit for an event or a response.
pub const MAX_PAYLOAD_BYTES: usize = 6 << 20;

/// The response payload or the error payload that the function posted.
type InvocationResult = Result<Bytes, Bytes>;

pub struct RuntimeApi {
    pub address: SocketAddr,
    invocation_sender: mpsc::UnboundedSender<Invocation>,
    server: AbortHandle,
}

struct Invocation {
    event: Bytes,
    deadline: Time,
    result_sender: oneshot::Sender<InvocationResult>,
}

struct ServerState {
    function_arn: String,
    queued_invocations: Mutex<mpsc::UnboundedReceiver<Invocation>>,
    /// The request id and the result channel of the invocation in progress.
    current_invocation: Mutex<Option<(String, oneshot::Sender<InvocationResult>)>>,
}

impl RuntimeApi {
    pub async fn start_server(function_name: &str) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let (invocation_sender, receiver) = mpsc::unbounded_channel();
        let state = ServerState {
            function_arn: format!("arn:aws:lambda:us-east-1:000000000000:function:{function_name}"),
            queued_invocations: Mutex::new(receiver),
            current_invocation: Mutex::default(),
        };
        let router = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(get_next_invocation))
            .route("/2018-06-01/runtime/invocation/{id}/{result_type}", post(complete_invocation))
            .layer(DefaultBodyLimit::max(MAX_PAYLOAD_BYTES))
            .with_state(Arc::new(state));
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let server = tokio::spawn(axum::serve(listener, router).into_future()).abort_handle();
        Ok(Self { address, invocation_sender, server })
    }

    /// Never returns unless the function responds: `timeout` only sets the deadline header.
    pub async fn send_event(&self, event: Bytes, timeout: Duration) -> InvocationResult {
        let (result_sender, result_receiver) = oneshot::channel();
        let _ = self.invocation_sender.send(Invocation {
            event,
            deadline: Time::now() + timeout,
            result_sender,
        });
        match result_receiver.await {
            Ok(result) => result,
            Err(_) => std::future::pending().await,
        }
    }
}

impl Drop for RuntimeApi {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn get_next_invocation(
    State(state): State<Arc<ServerState>>,
) -> Result<impl IntoResponse, StatusCode> {
    let invocation = state.queued_invocations.lock().await.recv().await.ok_or(StatusCode::GONE)?;
    let id = generate_request_id();
    *state.current_invocation.lock().await = Some((id.clone(), invocation.result_sender));
    let headers = [
        ("content-type", "application/json".into()),
        ("lambda-runtime-aws-request-id", id),
        ("lambda-runtime-deadline-ms", (invocation.deadline.as_micros() / 1000).to_string()),
        ("lambda-runtime-invoked-function-arn", state.function_arn.clone()),
    ];
    Ok((headers, invocation.event))
}

async fn complete_invocation(
    State(state): State<Arc<ServerState>>,
    Path((id, result_type)): Path<(String, String)>,
    body: Result<Bytes, BytesRejection>,
) -> StatusCode {
    let (result, status) = match (result_type.as_str(), body) {
        ("response", Ok(body)) => (Ok(body), StatusCode::ACCEPTED),
        ("error", Ok(body)) => (Err(body), StatusCode::ACCEPTED),
        (_, Err(rejection)) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            let error = json!({
                "errorType": "Function.ResponseSizeTooLarge",
                "errorMessage": format!("The response payload exceeds {MAX_PAYLOAD_BYTES} bytes."),
            });
            (Err(error.to_string().into()), rejection.status())
        }
        _ => return StatusCode::NOT_FOUND,
    };
    match state.current_invocation.lock().await.take_if(|(running_id, _)| *running_id == id) {
        Some((_, result_sender)) => {
            result_sender.send(result).map_or(StatusCode::GONE, |()| status)
        }
        None => StatusCode::BAD_REQUEST,
    }
}

/// Generates a random id in the UUID format of AWS request ids.
pub fn generate_request_id() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
