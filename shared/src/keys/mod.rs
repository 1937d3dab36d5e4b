//! Every key in the store: its name, type and retention.
//!
//! A key has the form `<prefix>:v1:{<tag>}:<kind>/<part>/<part>`. The hash tag determines the
//! cluster slot, so one script can change keys with the same tag. No part can contain a slash or a
//! brace, so no id can collide with another key or select a slot.

mod analytics;
mod attendance;
mod auth;
mod cache;
pub mod channels;
mod chat;
mod common;
mod desk;
mod drivers;
mod leaderboards;
mod locks;
mod otp;
mod queue;
mod rate_limits;
mod schema;
mod shop;
mod tags;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use analytics::*;
pub use attendance::*;
pub use auth::*;
pub use cache::*;
pub use chat::*;
pub use common::*;
pub use desk::*;
pub use drivers::*;
pub use leaderboards::*;
pub use locks::*;
pub use otp::*;
pub use queue::*;
pub use rate_limits::*;
pub use schema::{KeyPart, KeySchema, Retention, UserReference};
use schema::{define_key_kinds, define_keys};
use serde::{Deserialize, Serialize};
pub use shop::*;
pub use tags::{Bucket, HashTag, UserId, UserPartition};

use crate::Digest;

/// The version of the stored format, which is part of every key name.
pub const FORMAT_VERSION: &str = "v1";

/// A key's name, starting at its hash tag. The store prepends the deployment's prefix and the
/// format version.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(String);

impl Key {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Wraps a name that `SCAN` returned, without its prefix.
    pub(crate) fn from_scanned_name(name: &str) -> Self {
        Self(name.into())
    }

    fn split_tag_and_name(&self) -> (&str, &str) {
        self.0.trim_start_matches('{').split_once("}:").unwrap_or_default()
    }

    /// Returns the schema that the key was built from, or `None` for a key of a later release.
    pub fn find_schema(&self) -> Option<&'static KeySchema> {
        static SCHEMAS_BY_SHAPE: LazyLock<HashMap<(&str, usize), &KeySchema>> =
            LazyLock::new(|| {
                SCHEMAS.iter().map(|schema| (get_shape(schema.name), schema)).collect()
            });
        let schemas: &HashMap<_, _> = &SCHEMAS_BY_SHAPE;
        schemas.get(&get_shape(self.split_tag_and_name().1)).copied()
    }

    /// Returns the variable parts of its name, in order.
    pub fn iter_parts(&self) -> impl Iterator<Item = &str> {
        self.split_tag_and_name().1.split('/').skip(1)
    }

    pub fn last_part(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Returns the id of the key's entity: its hash tag, or its last part if it is in a bucket.
    pub fn parse_entity_id(&self) -> Option<Digest> {
        Digest::parse(self.split_tag_and_name().0).or_else(|| Digest::parse(self.last_part()))
    }

    /// Whether its tag or one of its parts is `user_id`. An entity with the user's name has the same
    /// digest, so this identifies the owner only together with the schema's [`UserReference`].
    pub fn has_user_id(&self, user_id: &str) -> bool {
        self.split_tag_and_name().0 == user_id || self.iter_parts().any(|part| part == user_id)
    }
}

/// Returns the keys of a user's view and search history.
pub fn build_history_keys(user: UserId) -> Vec<Key> {
    vec![user_top_views(user), user_recent_views(user), searches(user)]
}

/// Returns the first part of a key name and its number of parts, which identify its schema.
fn get_shape(name: &str) -> (&str, usize) {
    (name.split('/').next().unwrap_or_default(), name.matches('/').count())
}

define_key_kinds! {
    Common(CommonKey),
    Analytics(AnalyticsKey),
    Attendance(AttendanceKey),
    Auth(AuthKey),
    Cache(CacheKey),
    Chat(ChatKey),
    Desk(DeskKey),
    Drivers(DriversKey),
    Leaderboards(LeaderboardsKey),
    Locks(LocksKey),
    Otp(OtpKey),
    Queue(QueueKey),
    RateLimits(RateLimitsKey),
    Shop(ShopKey),
}
