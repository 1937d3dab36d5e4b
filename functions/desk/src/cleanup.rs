//! Processing the outbox entries of failed requests.

use std::time::{Duration, Instant};

use shared::error::Code;
use shared::keys::{self, Bucket};
use shared::store::Command;
use shared::types::Name;
use shared::{Error, Result, Store, process_backlog};

use crate::desk::Desk;

/// At this age, the request that added an entry has ended.
const MIN_ENTRY_AGE: Duration = Duration::from_secs(30);

/// Processes entries older than `MIN_ENTRY_AGE` until `deadline`, and returns their number.
pub async fn process_stale_outbox_entries(store: &Store, deadline: Instant) -> Result<u64> {
    let commands = Bucket::iter_all().map(|bucket| {
        Command::list_members_until(keys::desk_work(bucket), store.now() - MIN_ENTRY_AGE)
    });
    let entries = store.run_commands::<Vec<String>>(commands).await?.concat();
    let process_entry = async |entry: String| {
        let (desk_name, ticket_id) = entry.split_once('/').unwrap_or_default();
        let desk = Desk(Name::new(desk_name).map_err(Error::internal)?);
        // Reading a ticket processes its outbox entry.
        match desk.get_ticket(store, ticket_id, None).await {
            Err(error) if error.has_code(Code::NotFound) => {
                desk.delete_outbox_entry(store, ticket_id, 0).await
            }
            result => result.map(drop),
        }
    };
    process_backlog(entries, deadline, process_entry).await
}
