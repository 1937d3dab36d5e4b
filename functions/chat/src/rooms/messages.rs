//! Sending and listing messages.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::{self, Key, channels};
use shared::quota::StorageCost;
use shared::rate_limit::RateLimit;
use shared::store::{from_json, to_json};
use shared::types::{Item, MAX_PAGE_BYTES, Text, Time, User, truncate_to_page};
use shared::{Digest, Error, Result, Store, script, script_reply};

use super::room::{Room, RoomInclude, RoomReply};
use crate::frames::ServerFrame;
use crate::push::deliver_frame;

/// Shared by the messages that are sent over HTTP and over sockets.
pub const MESSAGE_RATE_LIMIT: RateLimit = RateLimit {
    name: "messages",
    limit: |settings| settings.messages_per_minute,
    window: Duration::from_mins(1),
};

/// The message, and the key that deduplicates it.
pub const MESSAGE_STORAGE_COST: StorageCost =
    StorageCost { fixed_bytes: 380, input_copies: 1, item_copies: 0 };

/// The messages that directly follow or precede a `seq`.
#[derive(Clone, Copy)]
pub enum MessageRange {
    After(u64),
    Before(u64),
}

#[derive(Serialize, JsonSchema)]
pub struct ListMessagesResponse {
    messages: Vec<RoomMessage>,
    /// Whether some of the requested messages are no longer retained.
    #[serde(rename = "gap")]
    has_gap: bool,
    /// The `seq` of the room's last message.
    #[serde(rename = "seq")]
    last_seq: u64,
    /// The `after` or `before` of the next page in the same direction, or null on the last page.
    next: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct RoomMessage {
    seq: u64,
    /// The sender, or null if the sender has been erased.
    #[serde(rename = "from")]
    sender: Option<String>,
    /// Null if the sender has been erased.
    text: Option<String>,
    #[serde(rename = "at")]
    sent_at: Time,
}

script! {
    struct SendMessage<'a> {
        room: RoomInclude<'a>,
        dedupe_key: Key,
        dedupe_ttl_ms: Duration,
        text_json: String,
        text_digest: Digest,
        request_id: Digest,
        max_messages: u32,
    }
    idempotent "send-message.lua" -> RoomReply<SentMessage>
}

script_reply! {
    struct SentMessage { seq: u64, sent_at: Time, recipients: Vec<User> }
}

script! {
    struct ListMessages<'a> {
        room: RoomInclude<'a>,
        is_ascending: bool,
        start_seq: u64,
        max_count: u32,
        max_bytes: usize,
    }
    idempotent "list-messages.lua" -> RoomReply<MessagePage>
}

script_reply! {
    struct MessagePage { first_seq: u64, last_seq: u64, rows: Vec<MessageRow> }
}

script_reply! {
    /// `record` is `<sent_us> <sender> <text as JSON>`.
    pub(crate) struct MessageRow { seq: u64, record: String }
}

script! {
    struct MarkMessagesRead<'a> { room: RoomInclude<'a>, seq: u64 }
    idempotent "mark-messages-read.lua" -> RoomReply<bool>
}

impl Room {
    /// Stores a message, pushes it to the members, and returns its `seq`.
    pub async fn send_message(
        &self,
        store: &Store,
        caller: Option<&User>,
        sender: &User,
        text: &Text,
        client_id: Option<&Item>,
    ) -> Result<u64> {
        let message_id = client_id.map(|id| Digest::from_parts(&[&sender.as_str(), &id.as_str()]));
        let (dedupe_key, dedupe_ttl_ms) = match message_id {
            Some(message_id) => (keys::message_id(self.id, message_id), keys::IDEMPOTENCY_TTL),
            None => (store.build_record_key(&keys::room(self.id)), store.result_ttl()),
        };
        let script = SendMessage {
            room: self.to_include(store, Some(sender)),
            dedupe_key,
            dedupe_ttl_ms,
            text_json: to_json(text),
            text_digest: Digest::from_parts(&[&text.as_str()]),
            request_id: store.request_id(),
            max_messages: store.settings().room_messages,
        };
        let SentMessage { seq, sent_at, recipients } =
            store.run_script(script).await?.into_result(self, caller)?;
        if !recipients.is_empty() {
            let room = &self.name;
            let frame = ServerFrame::Message { room, seq, sender, text: Some(text), sent_at };
            deliver_frame(store, channels::build_room_channel(room), &recipients, frame).await;
        }
        Ok(seq)
    }

    pub async fn list_messages(
        &self,
        store: &Store,
        caller: Option<&User>,
        range: MessageRange,
        limit: u32,
    ) -> Result<ListMessagesResponse> {
        let (MessageRange::After(start_seq) | MessageRange::Before(start_seq)) = range;
        let is_ascending = matches!(range, MessageRange::After(_));
        let script = ListMessages {
            room: self.to_include(store, caller),
            is_ascending,
            start_seq,
            max_count: limit,
            max_bytes: MAX_PAGE_BYTES,
        };
        let MessagePage { first_seq, last_seq, rows } =
            store.run_script(script).await?.into_result(self, caller)?;
        let mut messages = rows.iter().map(RoomMessage::from_row).collect::<Result<Vec<_>>>()?;
        truncate_to_page(&mut messages);
        let end_seq = messages.last().map(|message| message.seq);
        let (next, has_gap) = if is_ascending {
            // A `start_seq` above `last_seq` means that the store has lost messages.
            let has_gap = !(first_seq - 1..=last_seq).contains(&start_seq);
            (end_seq.filter(|&seq| seq < last_seq), has_gap)
        } else {
            messages.reverse();
            let next = end_seq.filter(|&seq| seq > first_seq);
            (next, next.is_none() && first_seq > 1 && start_seq > 1)
        };
        Ok(ListMessagesResponse { messages, has_gap, last_seq, next })
    }

    /// Returns whether `seq` exists. If so, repeating the call later changes nothing.
    pub async fn mark_read(
        &self,
        store: &Store,
        caller: Option<&User>,
        user: &User,
        seq: u64,
    ) -> Result<bool> {
        let script = MarkMessagesRead { room: self.to_include(store, Some(user)), seq };
        store.run_script(script).await?.into_result(self, caller)
    }
}

impl RoomMessage {
    pub(crate) fn from_row(row: &MessageRow) -> Result<Self> {
        let [sent_us, sender, text_json] = Vec::from_iter(row.record.splitn(3, ' '))[..] else {
            return Err(Error::internal("a stored message has fewer than 3 fields"));
        };
        Ok(Self {
            seq: row.seq,
            sender: (!sender.is_empty()).then(|| sender.into()),
            text: from_json(text_json)?,
            sent_at: Time::from_micros(from_json(sent_us)?),
        })
    }
}
