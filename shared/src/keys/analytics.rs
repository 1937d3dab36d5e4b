//! The keys of the `analytics` crate.

use super::Retention::{Capped, Ttl, Until, UntilDeleted};
use super::{
    Bucket, IDEMPOTENT_RESULT_TTL, Key, UserId, UserPartition, UserReference, define_keys,
};
use crate::Digest;

/// The maximum length of a list of recently viewed items.
pub const MAX_RECENT_ITEMS: u32 = 100;

define_keys! {
    pub enum AnalyticsKey;

    /// Marks an event whose `id` 0.1.0 has claimed as counted in the list that has the same hash tag.
    Counted: counted(sibling: &Key, event: Digest) = "counted/{event}", string, Ttl(IDEMPOTENT_RESULT_TTL),
        UserReference::None;

    /// Items, scored by their negated count of one type of event in one window. The empty member
    /// is present while the counts are not exact.
    Top: top(bucket: Bucket, kind: &'static str, window: &'static str) = "top/{kind}/{window}", zset,
        Capped("a share of `TopListSize`"),
        UserReference::Unindexed;

    /// The counts that a rolling window has yet to subtract. The member is `<tick>:<item>` and the
    /// score is tick × 10⁹ + count, where the tick is the time at which the count leaves the
    /// window.
    TopSlices: top_slices(bucket: Bucket, kind: &'static str, window: &'static str) =
        "slices/{kind}/{window}", zset, Capped("one entry for each item and slice of its window"),
        UserReference::Unindexed;

    /// Items, scored by the negated time of their last view.
    RecentViews: recent_views(bucket: Bucket) = "recent", zset, Capped("100 items"),
        UserReference::None;

    /// The items that views by users and guests do not add to the site-wide lists.
    BlockedItems: blocked_items(bucket: Bucket) = "blocked-items", hash, UntilDeleted,
        UserReference::None;

    /// Like `top`, for all of one user's views.
    UserTopViews: user_top_views(user: UserId) = "user-top/{user}", zset,
        Until("`UserListDays` after the last view, or a guest's session ends"),
        UserReference::Owner;

    /// Exists if a user of this partition has lost a whole top list to low memory, so that new lists
    /// are not known to be exact.
    ListsEvicted: lists_evicted(partition: UserPartition) = "lists-evicted", string,
        Until("`UserListDays` after the last loss"),
        UserReference::None;

    /// Like `recent`, for one user.
    UserRecentViews: user_recent_views(user: UserId) = "user-recent/{user}", zset,
        Until("`UserListDays` after the last view, or a guest's session ends"),
        UserReference::Owner;

    /// The events of changes that have yet to be counted, as `<operation> <type> <item>`, scored by
    /// time.
    PendingEvents: pending_events(bucket: Bucket) = "pending-events", zset, Capped("the changes that are unfinished"),
        UserReference::None;
}
