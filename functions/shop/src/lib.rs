//! A shop's state, other than its catalog.
//!
//! - [`cart`]: carts, and merging a guest's cart into a user's.
//! - [`comments`], [`reactions`]: users' feedback.
//! - [`counters`]: 64-bit counters.
//! - [`coupons`]: campaigns, claims and redemptions.
//! - [`links`], [`share_codes`]: expiring tokens that resolve to data.
//! - [`searches`]: search history.
//! - [`user_data`]: export and erasure.
//!
//! Carts, counters, reactions, comments and coupons have a [change feed](shared::feed): one script
//! atomically changes the entity and records the change.

pub mod cart;
pub mod comments;
pub mod counters;
pub mod coupons;
pub mod links;
pub mod reactions;
pub mod searches;
pub mod share_codes;
pub mod user_data;
