//! The keys of the `desk` crate.

use std::time::Duration;

use super::Retention::{Capped, Ttl};
use super::{Bucket, Key, UserReference, define_keys};
use crate::Digest;

/// A desk's TTL after its last change. It exceeds the retention of any of its tickets.
pub const DESK_TTL: Duration = Duration::from_hours(9 * 24);

define_keys! {
    pub enum DeskKey;

    /// A desk's `name`, its last ticket `id`, its `pace` and the number of `samples` in it, the
    /// time at which it last `served` a ticket, and each `/<user>`'s open ticket.
    Desk: desk(bucket: Bucket, desk: Digest) = "desk/{desk}", hash, Ttl(DESK_TTL),
        UserReference::Unindexed;

    /// Each `<id>`'s state in MessagePack, and its subject under `/<id>`.
    Tickets: tickets(bucket: Bucket, desk: Digest) = "tickets/{desk}", hash, Ttl(DESK_TTL),
        UserReference::None;

    /// Each ticket as `<status>//<id>`, and with an agent also as `<status>/<agent>/<id>`.
    TicketIndex: ticket_index(bucket: Bucket, desk: Digest) = "ticket-index/{desk}", zset, Ttl(DESK_TTL),
        UserReference::None;

    /// Tickets, scored by the expiry of their current status.
    TicketsDue: tickets_due(bucket: Bucket, desk: Digest) = "tickets-due/{desk}", zset, Ttl(DESK_TTL),
        UserReference::None;

    /// The outbox of tickets whose rooms have yet to be updated, as `<desk>/<id>`, scored by
    /// enqueue time.
    DeskWork: desk_work(bucket: Bucket) = "desk-work", zset, Capped("the changes that are unfinished"),
        UserReference::None;
}
