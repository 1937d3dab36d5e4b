//! A WebSocket client.

use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, HandshakeError, Message, WebSocket};

pub struct WebSocketClient(pub WebSocket<TcpStream>);

impl WebSocketClient {
    /// Connects to `url`. The error is the HTTP status of a rejected handshake.
    pub fn connect(url: &str) -> Result<Self, u16> {
        let stream = TcpStream::connect(url.split(['/', '?']).nth(2).expect("url has no host"))
            .expect("failed to connect");
        // The timeout only ends a hung run.
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .expect("failed to set the read timeout");
        stream.set_nodelay(true).expect("failed to set TCP_NODELAY");
        let config = WebSocketConfig::default().read_buffer_size(4096);
        match tungstenite::client::client_with_config(url, stream, Some(config)) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(Error::Http(response))) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    pub fn send_frame(&mut self, frame: impl ToString) {
        self.0.send(Message::text(frame.to_string())).expect("failed to send the frame");
    }

    /// Returns the next text frame as JSON, or the close code as the error.
    pub fn receive_frame(&mut self) -> Result<Value, u16> {
        match self.0.read() {
            Ok(Message::Text(text)) => Ok(serde_json::from_str(&text).expect("frame is not JSON")),
            Ok(Message::Close(frame)) => Err(frame.map_or(1005, |frame| frame.code.into())),
            Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => {
                panic!("timed out waiting for a frame")
            }
            Ok(_) => self.receive_frame(),
            Err(_) => Err(1006),
        }
    }
}
