//! The frames that the server sends on a socket.

use serde::Serialize;
use shared::Error;
use shared::store::to_json;
use shared::types::{Item, Name, Text, Time, User};

use crate::notification::{Notification, UnreadCounts};

/// API Gateway closes a connection if a frame exceeds 32 KB.
const MAX_FRAME_BYTES: usize = 32_000;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerFrame<'a> {
    Message {
        room: &'a Name,
        seq: u64,
        #[serde(rename = "from")]
        sender: &'a User,
        text: Option<&'a Text>,
        #[serde(rename = "at")]
        sent_at: Time,
    },
    Notification {
        #[serde(flatten)]
        notification: &'a Notification,
        /// Omitted from an announcement that is published for all users.
        #[serde(flatten)]
        counts: Option<&'a UnreadCounts>,
    },
    Unread(&'a UnreadCounts),
    Sent {
        client_id: Option<&'a Item>,
        seq: u64,
    },
    Error {
        client_id: Option<&'a Item>,
        #[serde(flatten)]
        error: &'a Error,
    },
    Pong,
}

impl ServerFrame<'_> {
    /// If the frame exceeds `MAX_FRAME_BYTES`, its `text` or `tabs` is null. The client can fetch
    /// those over HTTP.
    pub fn to_json(&self) -> String {
        let json = to_json(self);
        if json.len() <= MAX_FRAME_BYTES {
            return json;
        }
        match *self {
            Self::Message { room, seq, sender, sent_at, .. } => {
                to_json(&Self::Message { room, seq, sender, text: None, sent_at })
            }
            Self::Notification { notification, counts } => {
                let counts = counts.map(UnreadCounts::without_tabs);
                to_json(&ServerFrame::Notification { notification, counts: counts.as_ref() })
            }
            Self::Unread(counts) => to_json(&ServerFrame::Unread(&counts.without_tabs())),
            Self::Sent { .. } | Self::Error { .. } | Self::Pong => json,
        }
    }
}
