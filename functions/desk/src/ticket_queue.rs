//! Opening, reading, listing and cancelling tickets.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::error::Code;
use shared::keys::UserId;
use shared::rate_limit::RateLimit;
use shared::store::to_json;
use shared::types::{MAX_PAGE_BYTES, PageQuery, Text, User, truncate_to_page};
use shared::{Result, Store, script, script_reply};

use crate::desk::{Desk, DeskInclude, DeskReply, ReplyStatus};
use crate::ticket::{Ticket, TicketRow, TicketStatus};

/// A larger batch would block the store for too long.
const MAX_LIST_BATCH_SIZE: u32 = 250;

/// Limits the tickets with which a user creates a desk.
const NEW_DESKS_PER_USER: RateLimit =
    RateLimit { name: "new-desks", limit: |_| 5, window: Duration::from_hours(24) };

#[derive(Serialize, JsonSchema)]
pub struct ListTicketsResponse {
    tickets: Vec<Ticket>,
    /// The `cursor` of the next page, or null on the last page.
    next: Option<String>,
}

script! {
    struct OpenTicket<'a> { desk: DeskInclude<'a>, user: &'a str, subject_json: String, may_create_desk: bool }
    deduplicated "open-ticket.lua" -> Option<DeskReply<OpenTicketReply>>
}

script_reply! {
    struct OpenTicketReply { is_new: bool, row: TicketRow }
}

script! {
    struct GetOrCancelTicket<'a> {
        desk: DeskInclude<'a>,
        ticket_id: &'a str,
        required_owner: Option<&'a str>,
        is_cancelling: bool,
    }
    idempotent "get-or-cancel-ticket.lua" -> Option<DeskReply<TicketRow>>
}

script! {
    struct ListTickets<'a> {
        desk: DeskInclude<'a>,
        agent: Option<&'a str>,
        after_id: String,
        max_count: u32,
        max_bytes: usize,
        statuses: Vec<TicketStatus>,
    }
    idempotent "list-tickets.lua" -> Option<DeskReply<ListTicketsReply>>
}

script_reply! {
    struct ListTicketsReply { has_more: bool, rows: Vec<TicketRow> }
}

impl Desk {
    /// Opens a ticket, or sends `subject` to the room of the user's open ticket. Returns whether
    /// the ticket is new, and the ticket.
    pub async fn open_ticket(
        &self,
        store: &Store,
        user: &User,
        subject: &Text,
        is_backend: bool,
    ) -> Result<(bool, Ticket)> {
        let (mut step_store, mut step_number, mut may_create_desk) = (store.clone(), 0, is_backend);
        loop {
            let build_script = || OpenTicket {
                desk: self.to_include(store),
                user: user.as_str(),
                subject_json: to_json(subject),
                may_create_desk,
            };
            let reply = step_store.run_script_until_done(build_script).await?;
            if reply.status == ReplyStatus::NotFound {
                let permit =
                    NEW_DESKS_PER_USER.acquire_permit(store, UserId::from_user(user).digest());
                permit.await.map_err(|error| {
                    error.with_reason(
                        "The desk does not exist, and a user can create only 5 in 24 hours.",
                    )
                })?;
                may_create_desk = true;
                continue;
            }
            let OpenTicketReply { is_new, row } = reply.into_value()?;
            // The reply that is recorded for a retry has no subject.
            let ticket = if row.subject_json.is_empty() {
                self.get_ticket(store, &row.id.to_string(), None).await?
            } else {
                self.sync_pending_ticket(store, row).await?
            };
            match ticket.send_subject(store, subject).await {
                // The ticket has ended concurrently, so `subject` needs a new ticket.
                Err(error)
                    if error.has_code(Code::RoomClosed)
                        && self.get_ticket(store, &ticket.id, None).await?.status.has_ended() =>
                {
                    step_number += 1;
                    step_store = store.with_step_index(step_number);
                }
                result => return result.map(|()| (is_new, ticket)),
            }
        }
    }

    /// Fails if `required_owner` is set and does not own the ticket.
    pub async fn get_ticket(
        &self,
        store: &Store,
        ticket_id: &str,
        required_owner: Option<&User>,
    ) -> Result<Ticket> {
        self.get_or_cancel_ticket(store, ticket_id, required_owner, false).await
    }

    /// Fails if `required_owner` is set and does not own the ticket.
    pub async fn cancel_ticket(
        &self,
        store: &Store,
        ticket_id: &str,
        required_owner: Option<&User>,
    ) -> Result<Ticket> {
        self.get_or_cancel_ticket(store, ticket_id, required_owner, true).await
    }

    async fn get_or_cancel_ticket(
        &self,
        store: &Store,
        ticket_id: &str,
        required_owner: Option<&User>,
        is_cancelling: bool,
    ) -> Result<Ticket> {
        let build_script = || GetOrCancelTicket {
            desk: self.to_include(store),
            ticket_id,
            required_owner: required_owner.map(User::as_str),
            is_cancelling,
        };
        let reply = store.run_script_until_done(build_script).await?;
        self.sync_pending_ticket(store, reply.into_ticket_result(self, ticket_id)?).await
    }

    pub async fn list_tickets(
        &self,
        store: &Store,
        status: Option<TicketStatus>,
        agent: Option<&User>,
        page: PageQuery,
    ) -> Result<ListTicketsResponse> {
        let (mut tickets, mut after_id) = (Vec::new(), page.get_lower_bound());
        let mut remaining_bytes = MAX_PAGE_BYTES;
        loop {
            let max_count = (page.get_limit() - tickets.len() as u32).min(MAX_LIST_BATCH_SIZE);
            let build_script = || ListTickets {
                desk: self.to_include(store),
                agent: agent.map(User::as_str),
                after_id: format!("{after_id:016}"),
                max_count,
                max_bytes: remaining_bytes,
                statuses: status.map_or_else(|| TicketStatus::ALL.into(), |status| vec![status]),
            };
            let ListTicketsReply { has_more, rows } =
                store.run_script_until_done(build_script).await?.into_value()?;
            let is_partial_batch = rows.len() < max_count as usize;
            for row in rows {
                after_id = row.id;
                remaining_bytes -= row.subject_json.len();
                tickets.push(self.sync_pending_ticket(store, row).await?);
            }
            if !has_more || is_partial_batch || tickets.len() == page.get_limit() as usize {
                let has_more = truncate_to_page(&mut tickets) || has_more;
                let next = tickets.last().filter(|_| has_more).map(|ticket| ticket.id.clone());
                return Ok(ListTicketsResponse { tickets, next });
            }
        }
    }
}
