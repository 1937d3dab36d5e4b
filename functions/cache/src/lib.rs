//! Read-through and cache-aside caches.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `key` | The identifiers of caches and entries |
//! | [`config`] | A cache's config, and key validation |
//! | [`entries`] | Stored values and fill leases |
//! | [`read`] | Serving a read, with one origin fetch for concurrent misses |
//! | [`origin`] | Building and fetching an origin's URL |
//! | [`user_data`] | Erasing a user |

pub mod config;
pub mod entries;
mod key;
pub mod origin;
pub mod read;
pub mod user_data;

pub use key::{EntryKey, KeyParts, KeyQuery};

/// A cached JSON value of at most 256 KiB.
pub type CacheValue = shared::types::BoundedJson<256>;
