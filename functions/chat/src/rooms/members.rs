//! Opening and closing rooms, and changing their members.

use shared::types::{Item, Time, User};
use shared::{Error, Result, Store, script, script_enum};

use super::room::{MAX_MEMBERS, Room, RoomInclude, RoomKind, RoomReply};

/// The part of a ticket's state that its room reflects.
pub struct TicketRoomState<'a> {
    /// Increases with each change of the ticket.
    pub revision: u64,
    pub customer: &'a User,
    pub agent: Option<&'a User>,
    /// When `agent` stops being a member, unless a later revision renews the lease.
    pub lease_expires_at: Option<Time>,
    pub has_ended: bool,
}

script! {
    struct OpenRoom<'a> {
        room: RoomInclude<'a>,
        room_name: &'a str,
        kind: RoomKind,
        display_name: Option<&'a str>,
        members: Vec<&'a str>,
    }
    deduplicated "open-room.lua" -> RoomReply<RoomState>
}

script_enum! {
    enum RoomState {
        Open = "open",
        Closed = "closed",
        /// A direct room of which a member has been erased.
        Retired = "retired",
    }
}

script! {
    struct CloseRoom<'a> { room: RoomInclude<'a> }
    deduplicated "close-room.lua" -> RoomReply<()>
}

script! {
    struct AddMember<'a> { room: RoomInclude<'a>, user: &'a str, max_members: usize }
    deduplicated "add-member.lua" -> RoomReply<()>
}

script! {
    struct RemoveMember<'a> { room: RoomInclude<'a>, user: &'a str }
    deduplicated "remove-member.lua" -> RoomReply<()>
}

script! {
    struct SyncTicketRoom<'a> {
        room: RoomInclude<'a>,
        room_name: &'a str,
        revision: u64,
        customer: &'a str,
        agent: Option<&'a str>,
        lease_expiry_us: Option<Time>,
        has_ended: bool,
    }
    idempotent "sync-ticket-room.lua" -> ()
}

impl Room {
    /// Creates or reopens the direct room of `user` and `peer`. Also returns whether it is closed.
    pub async fn open_direct_room(
        store: &Store,
        caller: Option<&User>,
        user: User,
        peer: User,
    ) -> Result<(Self, bool)> {
        if user == peer {
            return Err(Error::invalid_field("with", "must differ from `user`"));
        }
        let members = [user, peer];
        let mut generation = 0;
        loop {
            let room = Self::from_user_pair(members.each_ref().map(User::as_str), generation);
            match room.create_or_reopen(store, caller, RoomKind::Direct, None, &members).await? {
                RoomState::Retired => generation += 1,
                state => return Ok((room, state == RoomState::Closed)),
            }
        }
    }

    /// Creates a room whose owner is the first of `members`.
    pub async fn create_group_room(
        store: &Store,
        display_name: Option<&Item>,
        members: &[User],
    ) -> Result<Self> {
        let room = Self::from_parts("group", &[&store.operation_id()]);
        room.create_or_reopen(store, None, RoomKind::Group, display_name, members)
            .await
            .map(|_| room)
    }

    async fn create_or_reopen(
        &self,
        store: &Store,
        caller: Option<&User>,
        kind: RoomKind,
        display_name: Option<&Item>,
        members: &[User],
    ) -> Result<RoomState> {
        self.add_to_room_lists(store, members).await?;
        let script = OpenRoom {
            room: self.to_include(store, caller),
            room_name: self.name.as_str(),
            kind,
            display_name: display_name.map(Item::as_str),
            members: members.iter().map(User::as_str).collect(),
        };
        store.run_script(script).await?.into_result(self, caller)
    }

    pub async fn close_room(&self, store: &Store, caller: Option<&User>) -> Result<()> {
        let script = CloseRoom { room: self.to_include(store, caller) };
        store.run_script(script).await?.into_result(self, caller)
    }

    pub async fn add_member(
        &self,
        store: &Store,
        caller: Option<&User>,
        user: &User,
    ) -> Result<()> {
        // Checked first, so that a non-member cannot write to the room list of `user`.
        if let Some(caller) = caller {
            self.check_membership(store, caller).await?;
        }
        self.add_to_room_lists(store, [user]).await?;
        let room = self.to_include(store, caller);
        let script = AddMember { room, user: user.as_str(), max_members: MAX_MEMBERS };
        store.run_script(script).await?.into_result(self, caller)
    }

    pub async fn remove_member(
        &self,
        store: &Store,
        caller: Option<&User>,
        user: &User,
    ) -> Result<()> {
        let script = RemoveMember { room: self.to_include(store, caller), user: user.as_str() };
        store.run_script(script).await?.into_result(self, caller)
    }

    /// Creates or updates a ticket's room, unless a later revision has been applied.
    pub async fn sync_with_ticket(&self, store: &Store, state: TicketRoomState<'_>) -> Result<()> {
        let script = SyncTicketRoom {
            room: self.to_include(store, None),
            room_name: self.name.as_str(),
            revision: state.revision,
            customer: state.customer.as_str(),
            agent: state.agent.map(User::as_str),
            lease_expiry_us: state.lease_expires_at,
            has_ended: state.has_ended,
        };
        store.run_script(script).await
    }
}
