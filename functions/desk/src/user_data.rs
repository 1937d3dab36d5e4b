//! Exporting and erasing a user's data.

use serde::Serialize;
use shared::keys::{DeskKey, Key};
use shared::store::Command;
use shared::types::Name;
use shared::user_data::{NoSection, Step, StepResult, UserData};
use shared::{Result, script, script_reply};

use crate::desk::{Desk, DeskInclude, DeskReply};
use crate::ticket::{Ticket, TicketRow};

pub struct DeskUserData;

impl UserData for DeskUserData {
    type KeyKind = DeskKey;
    type Section = NoSection;

    async fn export_key(kind: DeskKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        if kind == DeskKey::Desk {
            export_tickets(key, step).await
        } else {
            Ok(StepResult::default())
        }
    }

    async fn erase_key(kind: DeskKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            DeskKey::Desk => erase_tickets(key, step).await,
            // Erased through the desk's own key.
            DeskKey::Tickets | DeskKey::TicketIndex | DeskKey::TicketsDue => {
                Ok(StepResult::default())
            }
            // No user data.
            DeskKey::DeskWork => Ok(StepResult::default()),
        }
    }
}

script! {
    struct ExportOrEraseTickets<'a> {
        desk: DeskInclude<'a>,
        user: &'a str,
        cursor: Option<&'a str>,
        is_erasing: bool,
    }
    idempotent "export-or-erase-tickets.lua" -> Option<DeskReply<TicketBatch>>
}

script_reply! {
    struct TicketBatch { rows: Vec<TicketRow>, next_cursor: Option<String> }
}

#[derive(Serialize)]
struct ExportedTicket<'a> {
    desk: &'a Name,
    #[serde(flatten)]
    ticket: Ticket,
}

async fn export_tickets(desk_key: &Key, step: Step<'_>) -> Result<StepResult> {
    let Some(desk) = load_desk(desk_key, step).await? else { return Ok(StepResult::default()) };
    let TicketBatch { rows, next_cursor } = scan_tickets(&desk, step, false).await?;
    let tickets = rows
        .into_iter()
        .map(|row| Ok(ExportedTicket { desk: &desk.0, ticket: Ticket::from_row(&desk, row)? }));
    StepResult::from_page("tickets", (tickets.collect::<Result<Vec<_>>>()?, next_cursor))
}

/// Deletes the user's tickets in one batch, and removes the user as the agent of the others.
async fn erase_tickets(desk_key: &Key, step: Step<'_>) -> Result<StepResult> {
    let Some(desk) = load_desk(desk_key, step).await? else { return Ok(StepResult::default()) };
    // Cancelling closes a ticket's room, which is impossible once the ticket is deleted.
    for row in scan_tickets(&desk, step, false).await?.rows {
        if let Err(error) =
            desk.cancel_ticket(&step.store.with_new_operation_id(), &row.id.to_string(), None).await
            && !error.is_client_error()
        {
            return Err(error);
        }
    }
    Ok(StepResult::from_cursor(scan_tickets(&desk, step, true).await?.next_cursor))
}

async fn load_desk(desk_key: &Key, step: Step<'_>) -> Result<Option<Desk>> {
    let get_name = Command::new("HGET", desk_key.clone()).arg("name");
    Ok(step.store.run_command::<Option<Name>>(get_name).await?.map(Desk))
}

async fn scan_tickets(desk: &Desk, step: Step<'_>, is_erasing: bool) -> Result<TicketBatch> {
    let build_script = || ExportOrEraseTickets {
        desk: desk.to_include(step.store),
        user: step.user.as_str(),
        cursor: Some(step.cursor),
        is_erasing,
    };
    step.store.run_script_until_done(build_script).await?.into_value()
}
