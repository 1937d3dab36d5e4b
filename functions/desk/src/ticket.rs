//! The ticket resource.

use chat::rooms::Room;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::store::from_json;
use shared::types::{Item, Name, Text, Time, User};
use shared::{Digest, Result, Store, script_enum, script_reply};

use crate::desk::Desk;

script_enum! {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    pub enum TicketStatus {
        Waiting = "waiting",
        Assigned = "assigned",
        Closed = "closed",
        Cancelled = "cancelled",
    }
}

impl TicketStatus {
    pub(crate) const ALL: [Self; 4] =
        [Self::Waiting, Self::Assigned, Self::Closed, Self::Cancelled];

    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Closed | Self::Cancelled)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Ticket {
    pub(crate) id: String,
    pub(crate) user: User,
    subject: Text,
    pub(crate) status: TicketStatus,
    /// The position of a waiting ticket in the queue, starting at 1.
    position: Option<u64>,
    /// In seconds. Null unless the ticket is waiting and the desk has assigned a ticket before.
    #[serde(rename = "estimated_wait")]
    estimated_wait_seconds: Option<u64>,
    pub(crate) agent: Option<User>,
    pub(crate) room: Option<Name>,
    opened_at: Time,
    #[serde(rename = "lease_ends_at")]
    pub(crate) lease_expires_at: Option<Time>,
    #[serde(skip)]
    pub(crate) revision: u64,
    #[serde(skip)]
    pub(crate) assignment_count: u32,
    #[serde(skip)]
    pub(crate) has_outbox_entry: bool,
}

script_reply! {
    /// The result of `desk.build_row`.
    pub(crate) struct TicketRow {
        pub id: i64,
        user: User,
        pub subject_json: String,
        status: TicketStatus,
        agent: Option<User>,
        status_expires_at: Time,
        revision: u64,
        assignment_count: u32,
        position: Option<u64>,
        seconds_per_ticket: Option<f64>,
        room_state: RoomSyncState,
    }
}

script_enum! {
    enum RoomSyncState { Absent = "0", Pending = "1", Synced = "2" }
}

impl Ticket {
    pub(crate) fn from_row(desk: &Desk, row: TicketRow) -> Result<Self> {
        let id = row.id.to_string();
        let has_room = row.room_state != RoomSyncState::Absent || row.assignment_count > 0;
        let estimated_wait_seconds = row
            .position
            .zip(row.seconds_per_ticket)
            .map(|(position, seconds)| (position as f64 * seconds).ceil() as u64);
        Ok(Self {
            room: has_room.then(|| Room::from_ticket(&desk.0, &id).name),
            id,
            user: row.user,
            subject: from_json(&row.subject_json)?,
            status: row.status,
            position: row.position,
            estimated_wait_seconds,
            agent: row.agent,
            opened_at: Time::from_micros(row.id),
            lease_expires_at: (row.status == TicketStatus::Assigned)
                .then_some(row.status_expires_at),
            revision: row.revision,
            assignment_count: row.assignment_count,
            has_outbox_entry: row.room_state == RoomSyncState::Pending,
        })
    }

    /// Sends `subject` to the room as a message of the user, unless it is the ticket's own subject.
    pub(crate) async fn send_subject(&self, store: &Store, subject: &Text) -> Result<()> {
        let Some(room_name) = self.room.clone().filter(|_| *subject != self.subject) else {
            return Ok(());
        };
        // Derived from the text, so that a retry without an Idempotency-Key adds no second message.
        let client_id = Item::new(Digest::from_parts(&[&subject.as_str()]).to_string()).ok();
        let (room, user) = (Room::from_name(room_name), &self.user);
        room.send_message(store, Some(user), user, subject, client_id.as_ref()).await.map(drop)
    }
}
