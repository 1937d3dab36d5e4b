//! The outbox for events that other use cases record with their own changes.
//!
//! An event is counted in a different slot from the change that causes it. So the script that makes
//! the change adds the event to an outbox in its own slot. The request then flushes the event, or
//! cleanup does if the request fails.

use std::time::{Duration, Instant};

use shared::keys::{self, Bucket, Key};
use shared::store::Command;
use shared::types::Item;
use shared::{Digest, Error, Result, Store, process_backlog, script_include};

use crate::event::{Event, EventType};
use crate::record::record_events;

/// The age at which the request that added an event has certainly ended.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
/// How long a counted event is deduplicated, in case its request leaves it in the outbox.
const COUNTED_TTL: Duration = Duration::from_mins(15);

script_include! {
    /// One bucket's outbox, for the script that makes the change.
    pub struct OutboxInclude { outbox_key: Key, operation_id: Option<Digest>, now_us: i64 }
    "outbox.lua"
}

impl OutboxInclude {
    pub fn new(store: &Store, bucket: Bucket) -> Self {
        Self {
            outbox_key: keys::pending_events(bucket),
            operation_id: store.settings().use_analytics.then(|| store.operation_id()),
            now_us: bucket.to_version(store.now()),
        }
    }
}

/// Counts the event that this operation has added to the outbox. A failure leaves it to cleanup.
pub async fn flush_event(store: &Store, bucket: Bucket, kind: EventType, item: Item) {
    let member = format!("{} {} {}", store.operation_id(), kind.as_str(), item.as_str());
    match record_events(&store.with_min_result_ttl(COUNTED_TTL), &[Event::from_subject(kind, item)])
        .await
    {
        Ok(_) => {
            store.send_detached(Command::new("ZREM", keys::pending_events(bucket)).arg(member))
        }
        Err(error) => error.log_warning("failed to flush an event; cleanup will retry it"),
    }
}

/// Counts the outbox events of failed requests, until `deadline`. Returns their number.
pub async fn flush_abandoned_events(store: &Store, deadline: Instant) -> Result<u64> {
    let cutoff = store.now() - ABANDONED_AFTER;
    let reads = Bucket::iter_all()
        .map(|bucket| Command::list_members_until(keys::pending_events(bucket), cutoff));
    let members: Vec<Vec<String>> = store.run_commands(reads).await?;
    let entries = Bucket::iter_all()
        .zip(&members)
        .flat_map(|(bucket, members)| members.iter().map(move |member| (bucket, member.as_str())));
    let flush_entry = async |(bucket, member)| {
        let (operation_id, event) = parse_member(member).ok_or_else(|| {
            Error::internal("an outbox member is not `<operation> <type> <item>`")
        })?;
        record_events(
            &store.clone().resume_operation(operation_id, keys::IDEMPOTENT_RESULT_TTL),
            &[event],
        )
        .await?;
        store.run_command(Command::new("ZREM", keys::pending_events(bucket)).arg(member)).await
    };
    process_backlog(entries, deadline, flush_entry).await
}

fn parse_member(member: &str) -> Option<(Digest, Event)> {
    let (operation_id, event) = member.split_once(' ')?;
    let (type_name, item) = event.split_once(' ')?;
    let kind = EventType::iter_ranked().find(|kind| kind.as_str() == type_name)?;
    Some((Digest::parse(operation_id)?, Event::from_subject(kind, Item::new(item).ok()?)))
}
