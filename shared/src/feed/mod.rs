//! The change feed, which keeps an application's own database in sync.
//!
//! Each tracked entity is in a bucket, and the script that changes it records the change in that
//! bucket's feed. The feed holds only ids, so a reader gets each entity's latest state.

mod cursor;
mod read;

use std::time::Instant;

pub use cursor::FeedCursor;
pub use read::{ChangePage, read_changes};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::includes::FeedInclude;
use crate::keys::{Bucket, Key};
use crate::store::{FromRedisValue, to_json};
use crate::types::{Time, User};
use crate::{Result, Store, script};

script! {
    struct EraseUserChanges<'a> { log_key: Key, user: &'a str, cursor: &'a str }
    idempotent "erase-user-changes.lua" -> Option<String>
}

script! {
    struct TrimFeed { feed: FeedInclude }
    idempotent "trim-feed.lua" -> u64
}

/// The id of an entity whose changes are in a feed. Its fields are included in each change.
pub trait FeedEntity: Serialize + DeserializeOwned {
    /// The feed's name.
    const KIND: &'static str;
    /// The command that reads the state at [`get_location`](Self::get_location).
    const READ_COMMAND: &'static str;
    /// The reply of that command.
    type StoredState: FromRedisValue;
    type State: Serialize;

    fn get_bucket(&self) -> Bucket;

    /// Returns the entity's key, and its field or member in that key if it has one.
    fn get_location(&self) -> (Key, Option<String>);

    /// Returns `None` if the entity has been deleted.
    fn parse_state(stored: Self::StoredState, now: Time) -> Result<Option<Self::State>>;

    /// Returns the include with which a script records a change of this entity.
    fn to_feed_include(&self, store: &Store) -> FeedInclude {
        let entity_id = Some(to_json(self));
        FeedInclude { entity_id, ..FeedInclude::new(store, Self::KIND, self.get_bucket()) }
    }
}

/// Removes expired changes until `deadline`, and returns their number.
pub async fn trim_expired_changes(
    store: &Store,
    kind: &'static str,
    deadline: Instant,
) -> Result<u64> {
    let build_script = |bucket| TrimFeed { feed: FeedInclude::new(store, kind, bucket) };
    store.drain_scripts(deadline, || Bucket::iter_all().map(build_script)).await
}

/// Removes the changes of `user` from one batch of the feed at `log_key`. Returns the next cursor,
/// or `None` after the last batch.
pub async fn erase_user_changes(
    store: &Store,
    log_key: Key,
    user: &User,
    cursor: &str,
) -> Result<Option<String>> {
    store.run_script(EraseUserChanges { log_key, user: user.as_str(), cursor }).await
}
