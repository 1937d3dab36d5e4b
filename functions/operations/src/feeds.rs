//! Dispatches a change feed's kind to the use case that owns it.

use attendance::shifts::ShiftId;
use chat::inbox::InboxId;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use shared::feed::{self, ChangePage, FeedCursor, FeedEntity};
use shared::{Error, Result, Store};
use shop::cart::CartId;
use shop::comments::CommentId;
use shop::counters::CounterId;
use shop::coupons::CouponId;
use shop::reactions::ReactionId;

#[derive(Serialize, JsonSchema)]
pub struct ListChangesResponse {
    /// Each has an entity's id and `version`, and its latest state or `deleted: true`.
    #[schemars(with = "Vec<Change>")]
    changes: Vec<Box<RawValue>>,
    cursor: FeedCursor,
    gap: bool,
}

macro_rules! define_feeds {
    ($($change:ident: $entity:ty,)+) => {
        /// The kinds of change that have a feed.
        pub const FEED_KINDS: &[&str] = &[$(<$entity>::KIND),+];

        pub async fn list_changes(store: &Store, kind: &str, cursor: Option<FeedCursor>, limit: u32) -> Result<ListChangesResponse> {
            let ChangePage { changes, cursor, gap } = match kind {
                $(<$entity>::KIND => feed::read_changes::<$entity>(store, cursor, limit).await?,)+
                _ => return Err(Error::invalid_field("kind", format_args!("must be one of {}", FEED_KINDS.join(", ")))),
            };
            Ok(ListChangesResponse { changes, cursor, gap })
        }

        /// The schema of an entry of any feed.
        #[derive(JsonSchema)]
        #[schemars(untagged)]
        pub enum Change {
            $($change(Box<$change>)),+
        }

        $(
            #[derive(JsonSchema)]
            pub struct $change {
                #[schemars(flatten)]
                pub id: $entity,
                #[schemars(flatten)]
                pub state: Option<<$entity as FeedEntity>::State>,
                /// True if the entity has been deleted. It then has no state.
                #[schemars(skip_serializing_if = "Option::is_none")]
                pub deleted: Option<bool>,
                pub version: i64,
            }
        )+
    };
}

define_feeds! {
    ShiftChange: ShiftId,
    CartChange: CartId,
    CommentChange: CommentId,
    CounterChange: CounterId,
    CouponChange: CouponId,
    ReactionChange: ReactionId,
    InboxChange: InboxId,
}
