//! The checks of the use cases that push to a WebSocket.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use tungstenite::Message;

use super::client::{SmokeClient, ensure_equal, get_string_field};

/// Long enough for several consecutive cold starts.
const FRAME_TIMEOUT: Duration = Duration::from_secs(20);
/// More members than the sending request pushes to inline, so that `fan-out` is invoked too.
const FAN_OUT_MEMBER_COUNT: u32 = 101;

pub fn check_chat(client: &SmokeClient) -> Result<()> {
    client.get("users/*/rooms")?;
    let token = client.create_session()?;
    let ticket = client.send_with_token(&token, "POST socket-tickets", json!({}), 201)?;
    let frames = spawn_frame_reader(get_string_field(&ticket, "url")?);
    let wait_for_frame = |expected_type: &str| loop {
        let frame = frames
            .recv_timeout(FRAME_TIMEOUT)
            .map_err(|_| anyhow!("timed out waiting for a `{expected_type}` frame"));
        if frame?.context("WebSocket error")?["type"] == expected_type {
            return anyhow::Ok(());
        }
    };
    wait_for_frame("pong")?;

    client.send_request("POST users/*/notifications", json!({ "id": "n", "data": 7 }), 201)?;
    wait_for_frame("notification")?;
    ensure_equal("the unread count", &client.get("users/*/unread")?["total"], 1)?;
    client.send_request("DELETE users/*/notifications/n", Value::Null, 200)?;

    let members =
        Vec::from_iter((0..FAN_OUT_MEMBER_COUNT).map(|index| format!("{}-{index}", client.name)));
    let group = client.send_request(
        "POST rooms",
        json!({ "user": client.name, "members": members }),
        201,
    )?;
    let room = format!("rooms/{}", get_string_field(&group, "room")?);
    client.send_with_token(
        &token,
        &format!("POST {room}/messages"),
        json!({ "text": "Hi" }),
        201,
    )?;
    client.delete(&room)?;
    wait_for_frame("message").context("from fan-out")?;
    ensure_equal("the room's last seq", &client.get(&format!("{room}/messages"))?["seq"], 1)?;
    client.delete("users/*/sessions").map(drop)
}

/// Connects to `url`, sends a ping and forwards received frames. It runs on its own thread, so
/// that the caller can apply a timeout.
fn spawn_frame_reader(url: String) -> mpsc::Receiver<Result<Value>> {
    let (sender, frames) = mpsc::channel();
    thread::spawn(move || {
        let forward_frames = || -> Result<Value> {
            // Fails only if a provider is already installed.
            let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
            let (mut socket, _) = tungstenite::connect(url)?;
            socket.send(json!({ "action": "ping" }).to_string().into())?;
            loop {
                if let Message::Text(frame) = socket.read()? {
                    sender.send(Ok(serde_json::from_str(&frame)?))?;
                }
            }
        };
        sender.send(forward_frames())
    });
    frames
}

pub fn check_help_desk(client: &SmokeClient) -> Result<()> {
    let ticket = client.send_request(
        "POST desks/*/tickets",
        json!({ "user": client.name, "subject": "Hi" }),
        201,
    )?;
    ensure_equal("the ticket's position", &ticket["position"], 1)?;
    let agent = json!({ "user": format!("{}-agent", client.name) });
    client.send_request("POST desks/*/next", agent.clone(), 200)?;
    let closed = client.send_request(
        &format!("POST desks/*/tickets/{}/close", get_string_field(&ticket, "id")?),
        agent,
        200,
    )?;
    ensure_equal("the ticket's status", &closed["status"], "closed")
}
