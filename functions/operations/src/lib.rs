//! Operations that span all use cases.
//!
//! - [`eviction`]: frees memory by evicting disposable data
//! - [`usage`]: the store's memory usage
//! - [`feeds`]: the change feeds, by kind
//! - [`user_data`]: export and erasure of a user's data

pub mod eviction;
pub mod feeds;
pub mod usage;
pub mod user_data;
