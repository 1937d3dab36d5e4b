//! The identity of a room, and what all scripts on a room share.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::error::Code;
use shared::keys::{self, Key};
use shared::types::{Name, Time, User};
use shared::{Digest, Error, Result, Store, script_enum, script_include, script_reply};

pub const MAX_MEMBERS: usize = 1000;

pub struct Room {
    pub name: Name,
    pub(crate) id: Digest,
}

script_enum! {
    #[derive(Serialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum RoomKind { Direct = "direct", Group = "group", Ticket = "ticket" }
}

script_include! {
    pub(crate) struct RoomInclude<'a> {
        room_key: Key,
        members_key: Key,
        messages_key: Key,
        now_us: Time,
        message_ttl_ms: Duration,
        actor: Option<&'a str>,
    }
    "room.lua"
}

script_enum! {
    enum ReplyStatus {
        Ok = "ok",
        NotFound = "missing",
        NotMember = "outsider",
        NotOwner = "not owner",
        IsTicketRoom = "ticket",
        IsDirectRoom = "pair",
        Closed = "closed",
        Full = "full",
        ClientIdConflict = "other text",
    }
}

script_reply! {
    /// `value` is present if `status` is `Ok`.
    pub struct RoomReply<T> { status: ReplyStatus, pub value: Option<T> }
}

impl Room {
    pub fn from_name(name: Name) -> Self {
        Self { id: Digest::from_parts(&[&"room", &name.as_str()]), name }
    }

    pub fn from_ticket(desk_name: &Name, ticket_id: &str) -> Self {
        Self::from_parts("ticket", &[&desk_name.as_str(), &ticket_id])
    }

    /// Returns the direct room of two users. The `generation` increases with each erasure of one of
    /// them, so that a new user of an erased name cannot read the old messages.
    pub(crate) fn from_user_pair([first, second]: [&str; 2], generation: u32) -> Self {
        let (low, high) = (first.min(second), first.max(second));
        match generation {
            0 => Self::from_parts("direct", &[&low, &high]),
            _ => Self::from_parts("direct", &[&low, &high, &generation.to_be_bytes()]),
        }
    }

    /// Returns the room whose name is `prefix` and the digest of `parts`.
    pub(super) fn from_parts(prefix: &str, parts: &[&dyn AsRef<[u8]>]) -> Self {
        let name = Name::new(format!("{prefix}-{}", Digest::from_parts(parts)));
        Self::from_name(name.expect("a digest is a valid name"))
    }

    /// `actor` is the user for whom the script runs, or `None` for the backend.
    pub(crate) fn to_include<'a>(&self, store: &Store, actor: Option<&'a User>) -> RoomInclude<'a> {
        RoomInclude {
            room_key: keys::room(self.id),
            members_key: keys::room_members(self.id),
            messages_key: keys::room_messages(self.id),
            now_us: store.now(),
            message_ttl_ms: store.settings().chat_days,
            actor: actor.map(User::as_str),
        }
    }
}

impl<T> RoomReply<T> {
    /// Only the backend, for which `caller` is `None`, can tell whether `room` exists.
    pub fn into_result(self, room: &Room, caller: Option<&User>) -> Result<T> {
        let name = room.name.as_str();
        self.value.ok_or_else(|| match self.status {
            ReplyStatus::NotFound if caller.is_none() => {
                Code::NotFound.with_detail(format!("Room `{name}` does not exist."))
            }
            ReplyStatus::NotFound | ReplyStatus::NotMember => build_not_member_error(),
            ReplyStatus::NotOwner => Code::Forbidden
                .with_detail(format!("Only the owner of room `{name}` or the backend may do this.")),
            ReplyStatus::IsTicketRoom => Code::Forbidden.with_detail(format!(
                "Room `{name}` belongs to a ticket. Cancel or close the ticket instead."
            )),
            ReplyStatus::IsDirectRoom => Error::invalid_field(
                "room",
                "is a direct room, which cannot have a third member: create a group room",
            ),
            ReplyStatus::Closed => Code::RoomClosed
                .with_detail(format!("Room `{name}` is closed. Its messages can still be read.")),
            ReplyStatus::Full => Code::RoomFull.with_detail(format!(
                "Room `{name}` has reached the limit of 1,000 members. Remove one first."
            )),
            ReplyStatus::ClientIdConflict => Code::IdempotencyConflict.with_detail(
                "This `client_id` was used with a different `text`. Use a new one for each message.",
            ),
            ReplyStatus::Ok => Error::internal("a room script returned `ok` without a value"),
        })
    }
}

/// The error has no details, so that it is the same for a room that does not exist.
pub fn build_not_member_error() -> Error {
    Code::Forbidden.with_detail("The user is not a member of this room.")
}
