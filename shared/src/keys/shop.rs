//! The keys of the `shop` crate.

use super::Retention::{Capped, Until, UntilDeleted};
use super::{Bucket, Key, UserId, UserReference, define_keys};
use crate::Digest;

define_keys! {
    pub enum ShopKey;

    /// A cart: its `version`, the number of lines ever `added`, and `<order> <quantity> <details>`
    /// for each `/<item>`.
    Cart: cart(bucket: Bucket, user: UserId) = "cart/{user}", hash, Until("`CartDays` after its last change"),
        UserReference::Owner;

    /// A pending merge: a guest's cart, and the user that it is merged into (`to`).
    CartParcel: cart_parcel(bucket: Bucket, guest: UserId) = "cart-parcel/{guest}", hash,
        Until("it is merged, or `CartDays` have passed"),
        UserReference::None;

    /// The guests with a pending merge, scored by its start time.
    CartParcels: cart_parcels(bucket: Bucket) = "cart-parcels", zset, Capped("the merges that are unfinished"),
        UserReference::None;

    /// Marks a merge as applied: `1`, then the quantity of each line that exceeded the cart's
    /// limits.
    CartReceipt: cart_receipt(bucket: Bucket, merge: Digest) = "cart-receipt/{merge}", string,
        Until("`CartDays` have passed"),
        UserReference::None;

    /// A user's searches, newest first: `<digest of the case-folded text> <time> <text>`.
    Searches: searches(user: UserId) = "searches/{user}", list, Until("`UserListDays` after the last search, or a guest's session ends"),
        UserReference::Owner;

    /// A counter's value.
    Counter: counter(bucket: Bucket, counter: Digest) = "counter/{counter}", string, UntilDeleted,
        UserReference::None;

    /// This bucket's items that a user has reacted to, scored by version.
    Reactions: reactions(bucket: Bucket, kind: &'static str, user: UserId) = "reactions/{kind}/{user}", zset,
        UntilDeleted,
        UserReference::Owner;

    /// The number of users who have reacted to each item, by the item's digest.
    ReactionCounts: reaction_counts(bucket: Bucket, kind: &'static str) = "reaction-counts/{kind}", hash, UntilDeleted,
        UserReference::None;

    /// A thread's comments by id, as JSON.
    Comments: comments(bucket: Bucket, thread: Digest) = "comments/{thread}", hash, UntilDeleted,
        UserReference::None;

    /// A thread's comment ids, scored by id.
    CommentIds: comment_ids(bucket: Bucket, thread: Digest) = "comment-ids/{thread}", zset, UntilDeleted,
        UserReference::None;

    /// Each comment in this bucket's threads, as `<user> <id> <thread>`.
    CommentAuthors: comment_authors(bucket: Bucket) = "comment-authors", zset, UntilDeleted,
        UserReference::NamePrefix;

    /// A `link` as JSON, and its remaining `uses`. The tag is the digest of its token.
    Link: link(id: Digest) = "link", hash, Until("its `ttl` has passed"),
        UserReference::None;

    /// A share code's data. The tag is the digest of the code.
    ShareCode: share_code(id: Digest) = "share-code", string, Until("its `ttl` has passed"),
        UserReference::None;

    /// The digests of the share codes that a user has created, scored by expiry.
    UserShareCodes: user_share_codes(user: UserId) = "user-share-codes/{user}", zset, Until("the last one expires"),
        UserReference::Owner;

    /// A campaign: its `name`, its `terms` as JSON and as separate fields, and the `claimed` count.
    Campaign: campaign(bucket: Bucket, campaign: Digest) = "campaign/{campaign}", hash, UntilDeleted,
        UserReference::None;

    /// The number of coupons that each user has claimed from a campaign.
    CampaignClaims: campaign_claims(bucket: Bucket, campaign: Digest) = "campaign-claims/{campaign}", hash, UntilDeleted,
        UserReference::IdField;

    /// A user's coupons from this bucket's campaigns, by id. Each has six lines: deletion time,
    /// expiry time, hold, order, campaign and data.
    Wallet: wallet(bucket: Bucket, user: UserId) = "wallet/{user}", hash, Until("its last coupon's retention ends"),
        UserReference::Owner;
}
