//! The lifecycle of one WebSocket connection, from handshake to close.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::extract::{RawQuery, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::Response;
use base64::prelude::{BASE64_URL_SAFE, Engine};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::sync::{Notify, mpsc};
use tokio::time::{sleep, timeout};

use super::state::{Connection, MAX_FRAME_BYTES, MAX_MESSAGE_BYTES, SocketApi};
use crate::response::HttpError;

/// Pushes to a client that does not read block once this queue and the kernel's buffers are full.
const MAX_QUEUED_FRAMES: usize = 8;

pub async fn accept_connection(
    State(api): State<Arc<SocketApi>>,
    RawQuery(query): RawQuery,
    upgrade: WebSocketUpgrade,
) -> Result<Response, HttpError> {
    // Like AWS's connection ids, this one ends with `=`, which must be percent-encoded in a path.
    let connection_id = BASE64_URL_SAFE.encode(shared::generate_random_bytes::<11>());
    let query =
        BTreeMap::from_iter(form_urlencoded::parse(query.as_deref().unwrap_or("").as_bytes()));
    let response = api
        .invoke_route("$connect", &connection_id, json!({ "queryStringParameters": query }))
        .await;
    let status = response.and_then(|response| StatusCode::from_u16(response.status_code).ok());
    let status = status.unwrap_or(StatusCode::BAD_GATEWAY);
    if !status.is_success() {
        return Err(HttpError(status, status.canonical_reason().unwrap_or_default()));
    }

    let ((frame_sender, frame_receiver), (close_sender, close_receiver)) =
        (mpsc::channel(MAX_QUEUED_FRAMES), mpsc::unbounded_channel());
    let connection = Arc::new(Connection { frame_sender, close_sender, activity: Notify::new() });
    api.lock_connections().insert(connection_id.clone(), connection.clone());
    let (cleanup_api, cleanup_id) = (api.clone(), connection_id.clone());
    let upgrade = upgrade
        .on_failed_upgrade(move |_| drop(cleanup_api.lock_connections().remove(&cleanup_id)));
    let upgrade = upgrade
        .read_buffer_size(4096)
        .max_frame_size(MAX_FRAME_BYTES)
        .max_message_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(move |socket| {
        ConnectionTask { api, connection_id, connection }.serve_socket(
            socket,
            frame_receiver,
            close_receiver,
        )
    }))
}

struct ConnectionTask {
    api: Arc<SocketApi>,
    connection_id: String,
    connection: Arc<Connection>,
}

impl ConnectionTask {
    async fn serve_socket(
        self,
        socket: WebSocket,
        mut frame_receiver: mpsc::Receiver<String>,
        mut close_receiver: mpsc::UnboundedReceiver<u16>,
    ) {
        let ((mut sink, mut stream), options) = (socket.split(), self.api.options);
        let idle_expiry = async {
            while timeout(options.idle_timeout, self.connection.activity.notified()).await.is_ok() {
            }
        };
        let code = tokio::select! {
            biased;
            code = self.write_frames(&mut sink, &mut frame_receiver) => code,
            code = self.read_frames(&mut stream) => code,
            Some(code) = close_receiver.recv() => code,
            () = idle_expiry => close_code::AWAY,
            () = sleep(options.max_connection_duration) => close_code::AWAY,
        };
        self.api.lock_connections().remove(&self.connection_id);
        drop(frame_receiver);
        let close_handshake = async {
            let _ = sink.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await;
            // Closing with unread data would reset the TCP connection and discard the last frames.
            while stream.next().await.is_some() {}
        };
        let disconnect_invocation = async {
            if !options.lose_disconnects {
                self.api.invoke_route("$disconnect", &self.connection_id, json!({})).await;
            }
        };
        let _ =
            tokio::join!(timeout(Duration::from_secs(1), close_handshake), disconnect_invocation);
    }

    /// Sends queued frames until the connection must close, and returns the close code.
    async fn write_frames(
        &self,
        sink: &mut SplitSink<WebSocket, Message>,
        frame_receiver: &mut mpsc::Receiver<String>,
    ) -> u16 {
        while let Some(frame) = frame_receiver.recv().await {
            if frame.len() > MAX_FRAME_BYTES {
                return close_code::SIZE;
            } else if sink.send(frame.into()).await.is_err() {
                break;
            }
            self.connection.activity.notify_one();
        }
        close_code::NORMAL
    }

    /// Handles incoming frames until the connection must close, and returns the close code.
    async fn read_frames(&self, stream: &mut SplitStream<WebSocket>) -> u16 {
        while let Some(message) = stream.next().await {
            self.connection.activity.notify_one();
            match message {
                Ok(Message::Text(text)) => self.handle_frame(&text).await,
                Ok(Message::Binary(_)) => return close_code::UNSUPPORTED,
                Ok(Message::Ping(_) | Message::Pong(_)) => {}
                Ok(Message::Close(_)) => break,
                // The only error that a conforming client on a working connection can cause.
                Err(_) => return close_code::SIZE,
            }
        }
        close_code::NORMAL
    }

    async fn handle_frame(&self, frame: &str) {
        let response =
            self.api.invoke_route("$default", &self.connection_id, json!({ "body": frame })).await;
        let build_error_frame =
            || json!({ "message": "Internal server error", "connectionId": self.connection_id });
        let reply =
            response.map_or_else(|| build_error_frame().to_string(), |response| response.body);
        if !reply.is_empty() {
            let _ = self.connection.frame_sender.send(reply).await;
        }
    }
}
