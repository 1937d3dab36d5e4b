//! Reading a room's state and members.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::UserId;
use shared::types::{Name, Time, User};
use shared::{Result, Store, script, script_reply};

use super::room::{Room, RoomInclude, RoomKind, RoomReply};
use crate::sockets;

script! {
    pub(super) struct GetRoom<'a> { room: RoomInclude<'a>, loads_members: bool }
    idempotent "get-room.lua" -> RoomReply<RoomRow>
}

script_reply! {
    pub(super) struct RoomRow {
        kind: RoomKind,
        display_name: Option<String>,
        owner: Option<User>,
        is_closed: bool,
        last_seq: u64,
        last_sent_at: Option<Time>,
        retained_count: u64,
        joined_seq: Option<u64>,
        read_seq: Option<u64>,
        members: Vec<User>,
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct RoomSummary {
    room: Name,
    kind: RoomKind,
    /// The display name of a group room.
    name: Option<String>,
    owner: Option<User>,
    #[serde(rename = "closed")]
    is_closed: bool,
    /// The `seq` of the last message.
    #[serde(rename = "seq")]
    last_seq: u64,
    /// When the last message was sent.
    #[serde(rename = "last_at")]
    last_sent_at: Option<Time>,
    #[serde(flatten)]
    read_state: Option<RoomReadState>,
}

/// The read state of one member.
#[derive(Serialize, JsonSchema)]
struct RoomReadState {
    /// The room's `seq` when the member joined.
    #[serde(rename = "joined")]
    joined_seq: u64,
    /// The last `seq` that the member has read.
    #[serde(rename = "read")]
    read_seq: u64,
    /// The number of retained messages after `read`.
    #[serde(rename = "unread")]
    unread_count: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct GetRoomResponse {
    #[serde(flatten)]
    summary: RoomSummary,
    members: Vec<RoomMemberPresence>,
}

#[derive(Serialize, JsonSchema)]
struct RoomMemberPresence {
    user: User,
    /// Whether the user has an open socket.
    #[serde(rename = "online")]
    is_online: bool,
}

impl RoomSummary {
    pub(super) fn from_row(room: Name, row: RoomRow) -> Self {
        let RoomRow { kind, display_name, owner, is_closed, last_seq, last_sent_at, .. } = row;
        let read_state = row.joined_seq.zip(row.read_seq).map(|(joined_seq, read_seq)| {
            let unread_count = row.retained_count.min(last_seq - read_seq);
            RoomReadState { joined_seq, read_seq, unread_count }
        });
        Self {
            room,
            kind,
            name: display_name,
            owner,
            is_closed,
            last_seq,
            last_sent_at,
            read_state,
        }
    }
}

impl Room {
    pub async fn get_details(
        &self,
        store: &Store,
        caller: Option<&User>,
    ) -> Result<GetRoomResponse> {
        let script = GetRoom { room: self.to_include(store, caller), loads_members: true };
        let mut row = store.run_script(script).await?.into_result(self, caller)?;
        let mut members = std::mem::take(&mut row.members);
        members.sort_unstable_by(|left, right| left.as_str().cmp(right.as_str()));
        let connections =
            sockets::list_active_connections(store, members.iter().map(UserId::from_user)).await?;
        let online_ids: HashSet<_> =
            connections.iter().map(|connection| connection.user_id).collect();
        let members = members.into_iter().map(|user| RoomMemberPresence {
            is_online: online_ids.contains(&UserId::from_user(&user)),
            user,
        });
        let summary = RoomSummary::from_row(self.name.clone(), row);
        Ok(GetRoomResponse { summary, members: members.collect() })
    }

    pub(super) async fn check_membership(&self, store: &Store, user: &User) -> Result<()> {
        let script = GetRoom { room: self.to_include(store, Some(user)), loads_members: false };
        store.run_script(script).await?.into_result(self, Some(user)).map(drop)
    }
}
