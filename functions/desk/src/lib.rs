//! The help desk: a queue of tickets, which agents claim under a lease.
//!
//! A desk is in one slot, and `lua/includes/desk.lua` has the transitions between ticket statuses.
//! A module imports only those below it.
//!
//! | Module | Purpose |
//! |---|---|
//! | [`user_data`] | Export and erasure |
//! | `access` | The extractors that authorize requests |
//! | `cleanup` | Processing the outbox entries of failed requests |
//! | `assignment` | Assigning, renewing and closing tickets |
//! | `ticket_queue` | Opening, reading, listing and cancelling tickets |
//! | `outbox` | Updating a ticket's room and its user's inbox, which are in other slots |
//! | `ticket` | The ticket resource |
//! | `desk` | What all scripts on a desk share |

mod access;
mod assignment;
mod cleanup;
mod desk;
mod outbox;
mod ticket;
mod ticket_queue;
pub mod user_data;

pub use access::{AgentRole, TicketAccess};
pub use assignment::LeaseDuration;
pub use cleanup::process_stale_outbox_entries;
pub use desk::Desk;
pub use ticket::{Ticket, TicketStatus};
pub use ticket_queue::ListTicketsResponse;
