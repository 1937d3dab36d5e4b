//! Views, events, top lists and active users.
//!
//! - `event`: event types and validation.
//! - `record`: counts events. Other use cases call it for their own events.
//! - [`pending`]: the outbox for events that must be atomic with another use case's change.
//! - [`lists`]: reads top lists, recent lists and item counts.
//! - [`windows`]: the rolling windows of top lists.
//! - [`moderation`]: removes and blocks items.
//! - [`eviction`]: trims top lists when memory is low.
//! - [`presence`]: active users.
//! - [`user_data`]: export and erasure.

mod event;
pub mod eviction;
pub mod lists;
pub mod moderation;
pub mod pending;
pub mod presence;
mod record;
pub mod user_data;
pub mod windows;

pub use event::{EVENT_STORAGE_COST, Event, EventInput, EventType};
pub use record::{RecordEventsResponse, record_events};
