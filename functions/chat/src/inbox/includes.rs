//! The Lua includes of the inbox scripts, and the counts that they return.

use std::time::Duration;

use shared::includes::FeedInclude;
use shared::keys::{self, Bucket, Key, UserId};
use shared::store::from_json;
use shared::{Result, Store, script, script_include, script_reply};

use crate::notification::{CountsByTab, UnreadCounts};

pub const FEED_KIND: &str = "unread";

script_include! {
    pub struct AnnouncementsInclude { entries_key: Key, data_key: Key, now_version: i64 }
    "announcements.lua"
}

impl AnnouncementsInclude {
    pub fn new(store: &Store, bucket: Bucket) -> Self {
        Self {
            entries_key: keys::announcements(bucket),
            data_key: keys::announcement_data(bucket),
            now_version: bucket.to_version(store.now()),
        }
    }
}

script_include! {
    pub struct InboxInclude {
        feed: FeedInclude,
        unread_key: Key,
        positions_key: Key,
        items_key: Key,
        read_announcements_key: Key,
        announcements: AnnouncementsInclude,
        ttl_ms: Duration,
    }
    "inbox.lua"
}

impl InboxInclude {
    pub fn new(store: &Store, user_id: UserId, feed: FeedInclude) -> Self {
        let bucket = user_id.bucket();
        Self {
            feed,
            unread_key: keys::unread(bucket, user_id),
            positions_key: keys::inbox(bucket, user_id),
            items_key: keys::inbox_items(bucket, user_id),
            read_announcements_key: keys::announcements_read(bucket, user_id),
            announcements: AnnouncementsInclude::new(store, bucket),
            ttl_ms: store.settings().chat_days,
        }
    }
}

script! {
    pub struct CountUnread { inbox: InboxInclude }
    idempotent "count-unread.lua" -> CountsReply
}

impl CountUnread {
    pub fn new(store: &Store, user_id: UserId) -> Self {
        let feed = FeedInclude::new(store, FEED_KIND, user_id.bucket());
        Self { inbox: InboxInclude::new(store, user_id, feed) }
    }
}

script_reply! {
    /// The result of `inbox.compute_counts`.
    pub struct CountsReply { version: i64, tabs_json: String }
}

impl CountsReply {
    pub fn into_counts(self) -> Result<UnreadCounts> {
        let tabs: CountsByTab = from_json(&self.tabs_json)?;
        Ok(UnreadCounts { total: tabs.values().sum(), tabs: Some(tabs), version: self.version })
    }
}
