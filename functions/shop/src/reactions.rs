//! Likes, favorites and wishlists.
//!
//! A user's reactions are partitioned by the buckets of their items. So one script atomically
//! updates a reaction, its item's count and the feed.

use analytics::EventType;
use analytics::pending::{self, OutboxInclude};
use futures_util::future::try_join;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::feed::FeedEntity;
use shared::includes::FeedInclude;
use shared::keys::{self, Bucket, Key, UserId};
use shared::store::Command;
use shared::types::{Item, PageQuery, Time, User};
use shared::{Digest, Result, Store, script, script_reply};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReactionKind {
    Like,
    Favorite,
    Wishlist,
}

impl ReactionKind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Like => "like",
            Self::Favorite => "favorite",
            Self::Wishlist => "wishlist",
        }
    }

    /// Returns the hash key and the field that hold the count of `item`.
    fn locate_count(self, item: &Item) -> (Key, Digest) {
        let item_digest = Digest::from_parts(&[&item.as_str()]);
        (keys::reaction_counts(Bucket::from_digest(item_digest), self.as_str()), item_digest)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReactionId {
    pub kind: ReactionKind,
    pub item: Item,
    pub user: User,
}

#[derive(Serialize, JsonSchema)]
pub struct ReactionState {
    at: Time,
}

#[derive(Serialize, JsonSchema)]
pub struct ReactionSummary {
    item: Item,
    /// The number of users who have this reaction to the item.
    count: u64,
    /// Whether this user is one of them.
    mine: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ReactionPage {
    pub(crate) items: Vec<UserReaction>,
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct UserReaction {
    pub(crate) item: String,
    at: Time,
}

script! {
    struct SetReaction<'a> {
        feed: FeedInclude,
        reactions_key: Key,
        counts_key: Key,
        count_field: Digest,
        item: &'a str,
        is_present: bool,
        is_wishlist_event: bool,
        outbox: OutboxInclude,
    }
    deduplicated "set-reaction.lua" -> SetReactionReply
}

script_reply! {
    struct SetReactionReply { has_changed: bool, count: u64 }
}

impl ReactionId {
    /// Adds or removes the reaction. A new wishlist entry is recorded as a `wishlist` event.
    pub async fn set_present(self, store: &Store, is_present: bool) -> Result<ReactionSummary> {
        let (counts_key, count_field) = self.kind.locate_count(&self.item);
        let is_wishlist_event = is_present && self.kind == ReactionKind::Wishlist;
        let script = SetReaction {
            feed: self.to_feed_include(store),
            reactions_key: self.build_key(),
            counts_key,
            count_field,
            item: self.item.as_str(),
            is_present,
            is_wishlist_event,
            outbox: OutboxInclude::new(store, self.get_bucket()),
        };
        let reply = store.run_script(script).await?;
        if reply.has_changed && is_wishlist_event {
            pending::flush_event(store, self.get_bucket(), EventType::Wishlist, self.item.clone())
                .await;
        }
        Ok(ReactionSummary { item: self.item, count: reply.count, mine: is_present })
    }

    pub async fn get_summary(self, store: &Store) -> Result<ReactionSummary> {
        let version_read = Command::new("ZSCORE", self.build_key()).arg(self.item.as_str());
        let (version, counts) = try_join(
            store.run_command::<Option<f64>>(version_read),
            count_reactions(store, self.kind, std::slice::from_ref(&self.item)),
        )
        .await?;
        Ok(ReactionSummary { item: self.item, count: counts[0], mine: version.is_some() })
    }

    fn build_key(&self) -> Key {
        keys::reactions(self.get_bucket(), self.kind.as_str(), UserId::from_user(&self.user))
    }
}

/// Returns the number of reactions to each of `items`, in order.
pub async fn count_reactions(
    store: &Store,
    kind: ReactionKind,
    items: &[Item],
) -> Result<Vec<u64>> {
    let locations = items.iter().map(|item| kind.locate_count(item));
    let counts = store
        .run_commands(locations.map(|(key, field)| Command::new("HGET", key).arg(field)))
        .await?;
    Ok(counts.into_iter().map(Option::unwrap_or_default).collect())
}

/// Returns a page of the user's reactions, newest first.
pub async fn list_reactions(
    store: &Store,
    kind: ReactionKind,
    user: &User,
    page: PageQuery,
) -> Result<ReactionPage> {
    let build_read = |bucket| {
        Command::new(
            "ZREVRANGEBYSCORE",
            keys::reactions(bucket, kind.as_str(), UserId::from_user(user)),
        )
        .arg(page.get_upper_bound() - 1)
        .arg("0")
        .arg("WITHSCORES")
        .arg("LIMIT")
        .arg("0")
        .arg(page.get_limit() + 1)
    };
    let ranges: Vec<Vec<(String, f64)>> =
        store.run_commands(Bucket::iter_all().map(build_read)).await?;
    let rows = ranges.into_iter().flatten().map(|(item, version)| {
        (version as i64, UserReaction { item, at: Time::from_micros(version as i64) })
    });
    let (items, next) = page.paginate_descending(rows);
    Ok(ReactionPage { items, next })
}

impl FeedEntity for ReactionId {
    const KIND: &'static str = "reactions";
    const READ_COMMAND: &'static str = "ZSCORE";
    type StoredState = Option<f64>;
    type State = ReactionState;

    fn get_bucket(&self) -> Bucket {
        Bucket::from_name(self.item.as_str())
    }

    fn get_location(&self) -> (Key, Option<String>) {
        (self.build_key(), Some(self.item.as_str().into()))
    }

    fn parse_state(stored: Option<f64>, _: Time) -> Result<Option<ReactionState>> {
        Ok(stored.map(|version| ReactionState { at: Time::from_micros(version as i64) }))
    }
}
