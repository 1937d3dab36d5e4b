//! Stored values and fill leases.

pub(crate) mod erased_owners;
mod include;
mod invalidate;
pub(crate) mod lease;
pub(crate) mod owner_index;
pub(crate) mod snapshot;
mod write;

pub use invalidate::{invalidate_cache, invalidate_entries};
pub use owner_index::prune_owner_indexes;
pub use write::{EntryWrite, write_entries, write_leased_entry};
