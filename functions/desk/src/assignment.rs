//! Assigning tickets to agents, renewing their leases, and closing them.

use std::time::Duration;

use shared::error::Code;
use shared::types::{Seconds, User};
use shared::{Result, Store, script};

use crate::desk::{Desk, DeskInclude, DeskReply, ReplyStatus};
use crate::ticket::{Ticket, TicketRow};

pub type LeaseDuration = Seconds<43_200>;

script! {
    struct AssignTicket<'a> {
        desk: DeskInclude<'a>,
        agent: &'a str,
        capacity: u32,
        lease_ms: Duration,
    }
    deduplicated "assign-ticket.lua" -> Option<DeskReply<Vec<TicketRow>>>
}

script! {
    struct RenewOrCloseTicket<'a> {
        desk: DeskInclude<'a>,
        ticket_id: &'a str,
        agent: &'a str,
        is_closing: bool,
        lease_ms: Option<Duration>,
    }
    idempotent "renew-or-close-ticket.lua" -> Option<DeskReply<TicketRow>>
}

impl Desk {
    /// Assigns the oldest waiting ticket to `agent`. Returns `None` if no ticket is waiting.
    pub async fn assign_next_ticket(
        &self,
        store: &Store,
        agent: &User,
        capacity: u32,
        lease: Duration,
    ) -> Result<Option<Ticket>> {
        let build_script = || AssignTicket {
            desk: self.to_include(store),
            agent: agent.as_str(),
            capacity,
            lease_ms: lease,
        };
        let reply = store.run_script_until_done(build_script).await?;
        if reply.status == ReplyStatus::AtCapacity {
            return Err(Code::AtCapacity.with_detail(format!(
                "Agent `{}` has reached the `capacity` ({capacity}) at desk `{}`. Close a ticket \
                 first.",
                agent.as_str(),
                self.0.as_str(),
            )));
        }
        match reply.into_value()?.pop() {
            Some(row) => self.sync_pending_ticket(store, row).await.map(Some),
            None => Ok(None),
        }
    }

    /// Renews the lease for `lease`, or else for its previous duration.
    pub async fn renew_lease(
        &self,
        store: &Store,
        ticket_id: &str,
        agent: &User,
        lease: Option<Duration>,
    ) -> Result<Ticket> {
        let row = self.renew_or_close_ticket(store, ticket_id, agent, false, lease).await?;
        let ticket = Ticket::from_row(self, row)?;
        self.sync_ticket(store, &ticket).await.map(|()| ticket)
    }

    pub async fn close_ticket(
        &self,
        store: &Store,
        ticket_id: &str,
        agent: &User,
    ) -> Result<Ticket> {
        let row = self.renew_or_close_ticket(store, ticket_id, agent, true, None).await?;
        self.sync_pending_ticket(store, row).await
    }

    async fn renew_or_close_ticket(
        &self,
        store: &Store,
        ticket_id: &str,
        agent: &User,
        is_closing: bool,
        lease: Option<Duration>,
    ) -> Result<TicketRow> {
        let build_script = || RenewOrCloseTicket {
            desk: self.to_include(store),
            ticket_id,
            agent: agent.as_str(),
            is_closing,
            lease_ms: lease,
        };
        store.run_script_until_done(build_script).await?.into_ticket_result(self, ticket_id)
    }
}
