//! Updating a ticket's room and its user's inbox.
//!
//! The script that opens, assigns or ends a ticket adds an outbox entry. The same request, a later
//! read or cleanup processes the entry, which is idempotent.

use chat::inbox::{InboxId, get_default_tab};
use chat::rooms::{Room, TicketRoomState};
use futures_util::future::try_join;
use serde_json::json;
use shared::store::from_json;
use shared::types::Name;
use shared::{Error, Result, Store, script};

use crate::desk::{Desk, DeskInclude};
use crate::ticket::{Ticket, TicketRow};

script! {
    struct DeleteOutboxEntry<'a> { desk: DeskInclude<'a>, ticket_id: &'a str, synced_revision: u64 }
    idempotent "delete-outbox-entry.lua" -> ()
}

impl Desk {
    /// Returns the ticket of `row`, after processing its outbox entry if it has one.
    pub(crate) async fn sync_pending_ticket(
        &self,
        store: &Store,
        row: TicketRow,
    ) -> Result<Ticket> {
        let ticket = Ticket::from_row(self, row)?;
        if ticket.has_outbox_entry {
            self.sync_ticket(&store.with_new_operation_id(), &ticket).await?;
        }
        Ok(ticket)
    }

    /// Updates the ticket's room, and processes its outbox entry if it has one.
    pub(crate) async fn sync_ticket(&self, store: &Store, ticket: &Ticket) -> Result<()> {
        let Some(room) = ticket.room.clone().map(Room::from_name) else { return Ok(()) };
        let (customer, agent) = (&ticket.user, ticket.agent.as_ref());
        let Ticket { revision, lease_expires_at, .. } = *ticket;
        let has_ended = ticket.status.has_ended();
        let state = TicketRoomState { revision, customer, agent, lease_expires_at, has_ended };
        room.sync_with_ticket(store, state).await?;
        if !ticket.has_outbox_entry {
            return Ok(());
        }
        match agent {
            Some(agent) if !has_ended => {
                try_join(
                    room.add_to_room_lists(store, [customer, agent]),
                    self.notify_customer(store, &room, ticket),
                )
                .await?;
            }
            // Otherwise the agent's room list would keep every ticket that was assigned to them.
            Some(agent) if agent != customer => room.remove_from_room_list(store, agent).await?,
            None if !has_ended => room.add_to_room_lists(store, [customer]).await?,
            _ => {}
        }
        self.delete_outbox_entry(store, &ticket.id, revision).await
    }

    async fn notify_customer(&self, store: &Store, room: &Room, ticket: &Ticket) -> Result<()> {
        let id = Name::new(format!("{}-{}", room.name.as_str(), ticket.assignment_count))
            .map_err(Error::internal)?;
        // Omits the agent, since an erasure cannot remove a name from other users' inboxes.
        let data = json!({
            "type": "ticket_assigned",
            "desk": self.0,
            "ticket": ticket.id,
            "room": room.name,
        });
        let inbox = InboxId { user: ticket.user.clone() };
        inbox
            .add_notification(store, id, get_default_tab(), from_json(&data.to_string())?)
            .await
            .map(drop)
    }

    /// Keeps the entry if the ticket has changed since `synced_revision`.
    pub(crate) async fn delete_outbox_entry(
        &self,
        store: &Store,
        ticket_id: &str,
        synced_revision: u64,
    ) -> Result<()> {
        let desk = self.to_include(store);
        store.run_script(DeleteOutboxEntry { desk, ticket_id, synced_revision }).await
    }
}
