//! The identity of a desk, and what all scripts on a desk share.

use std::time::Duration;

use shared::error::Code;
use shared::keys::{self, Bucket, DESK_TTL, Key};
use shared::types::{Name, Time};
use shared::{Digest, Error, Result, Store, script_enum, script_include, script_reply};

/// A ticket that waits for this long is cancelled.
const MAX_WAIT: Duration = Duration::from_hours(24);
const ENDED_TICKET_RETENTION: Duration = Duration::from_hours(7 * 24);

pub struct Desk(pub Name);

script_include! {
    pub(crate) struct DeskInclude<'a> {
        desk_key: Key,
        tickets_key: Key,
        index_key: Key,
        due_key: Key,
        outbox_key: Key,
        now_us: Time,
        ttl_ms: Duration,
        desk_name: &'a str,
        max_wait_ms: Duration,
        retention_ms: Duration,
    }
    "desk.lua"
}

script_enum! {
    pub(crate) enum ReplyStatus {
        Ok = "ok",
        NotFound = "missing",
        NotOwner = "not owner",
        AtCapacity = "at capacity",
        LeaseLost = "lost",
    }
}

script_reply! {
    /// `value` is present if `status` is `Ok`.
    pub(crate) struct DeskReply<T> { pub status: ReplyStatus, value: Option<T> }
}

impl Desk {
    pub(crate) fn to_include(&self, store: &Store) -> DeskInclude<'_> {
        let id = Digest::from_parts(&[&"desk", &self.0.as_str()]);
        let bucket = Bucket::from_digest(id);
        DeskInclude {
            desk_key: keys::desk(bucket, id),
            tickets_key: keys::tickets(bucket, id),
            index_key: keys::ticket_index(bucket, id),
            due_key: keys::tickets_due(bucket, id),
            outbox_key: keys::desk_work(bucket),
            now_us: store.now(),
            ttl_ms: DESK_TTL,
            desk_name: self.0.as_str(),
            max_wait_ms: MAX_WAIT,
            retention_ms: ENDED_TICKET_RETENTION,
        }
    }
}

impl<T> DeskReply<T> {
    /// Treats any status other than `Ok` as an internal error.
    pub fn into_value(self) -> Result<T> {
        self.value.ok_or_else(|| {
            Error::internal(format!("a desk script returned {:?} without a value", self.status))
        })
    }

    /// Converts the reply of a script on the ticket `ticket_id`.
    pub fn into_ticket_result(self, desk: &Desk, ticket_id: &str) -> Result<T> {
        match self.status {
            ReplyStatus::NotFound => Err(Code::NotFound
                .with_detail(format!("Desk `{}` has no ticket `{ticket_id}`.", desk.0.as_str()))),
            ReplyStatus::NotOwner => Err(build_not_owner_error()),
            ReplyStatus::LeaseLost => Err(Code::LeaseLost.with_detail(format!(
                "Ticket `{ticket_id}` is not currently assigned to this agent. Get the ticket to \
                 see its `status`."
            ))),
            ReplyStatus::Ok | ReplyStatus::AtCapacity => self.into_value(),
        }
    }
}

/// The error has no details, so that it is the same for a ticket that does not exist.
pub(crate) fn build_not_owner_error() -> Error {
    Code::Forbidden
        .with_detail("Only the ticket's owner, the desk's agents and the backend may do this.")
}
