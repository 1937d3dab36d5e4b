//! Event types, and the fields that each type requires.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::Digest;
use shared::quota::StorageCost;
use shared::types::{ClientTimestamp, Item, User};

/// An event for a new item adds it to three top lists and two sets of slices.
pub const EVENT_STORAGE_COST: StorageCost =
    StorageCost { fixed_bytes: 480, input_copies: 0, item_copies: 5 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventType {
    View,
    CartAdd,
    CartRemove,
    Wishlist,
    Purchase,
    CacheHit,
    CacheMiss,
    Login,
    Logout,
}

use EventType::*;

impl EventType {
    /// The types whose subject is an `item`.
    pub const ITEM_TYPES: [Self; 5] = [View, CartAdd, CartRemove, Wishlist, Purchase];
    /// The types whose subject is a `url`.
    pub const URL_TYPES: [Self; 2] = [CacheHit, CacheMiss];

    /// Returns the types that have top lists.
    pub fn iter_ranked() -> impl Iterator<Item = Self> {
        Self::ITEM_TYPES.into_iter().chain(Self::URL_TYPES)
    }

    pub fn iter_all() -> impl Iterator<Item = Self> {
        Self::iter_ranked().chain([Login, Logout])
    }

    pub fn as_str(self) -> &'static str {
        match self {
            View => "view",
            CartAdd => "cart_add",
            CartRemove => "cart_remove",
            Wishlist => "wishlist",
            Purchase => "purchase",
            CacheHit => "cache_hit",
            CacheMiss => "cache_miss",
            Login => "login",
            Logout => "logout",
        }
    }

    /// Returns the name of the field that holds the subject of an event of this type.
    pub fn get_subject_field(self) -> &'static str {
        match self {
            View | CartAdd | CartRemove | Wishlist | Purchase => "item",
            CacheHit | CacheMiss => "url",
            Login | Logout => "user",
        }
    }
}

/// An event as a client sends it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EventInput {
    #[serde(rename = "type")]
    pub kind: EventType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Item>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Item>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<User>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<ClientTimestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Item>,
}

/// A validated event: it has the fields that its type requires.
pub struct Event {
    pub(crate) kind: EventType,
    /// The item or the URL. Logins and logouts have neither.
    pub(crate) item: Option<Item>,
    pub(crate) user: Option<User>,
    pub(crate) at: Option<ClientTimestamp>,
    pub(crate) id: Option<Item>,
    /// Whether `user` has sent this view with their own token.
    pub(crate) is_own_view: bool,
}

impl Event {
    pub fn from_view(item: Item, user: Option<User>) -> Self {
        Self { kind: View, item: Some(item), user, at: None, id: None, is_own_view: false }
    }

    /// Creates a view that `user` has sent. The site-wide lists count it at most once in
    /// `ViewDedupeSeconds`, and not at all if the item is blocked.
    pub fn from_own_view(item: Item, user: User) -> Self {
        Self { is_own_view: true, ..Self::from_view(item, Some(user)) }
    }

    /// Creates an anonymous event whose subject, `item`, is an item or a URL.
    pub fn from_subject(kind: EventType, item: Item) -> Self {
        Self { kind, ..Self::from_view(item, None) }
    }

    /// Validates `input`. The error is the name of the invalid field and the reason.
    pub fn new(input: EventInput) -> Result<Self, (&'static str, String)> {
        let EventInput { kind, item, url, user, at, id } = input;
        let (type_name, subject) = (kind.as_str(), kind.get_subject_field());
        for (field, is_present) in [("item", item.is_some()), ("url", url.is_some())] {
            if is_present && field != subject {
                return Err((
                    field,
                    format!("is not allowed in a {type_name} event, which takes `{subject}`"),
                ));
            }
        }
        let item = item.or(url);
        if item.is_none() && (subject != "user" || user.is_none()) {
            return Err((subject, format!("is required for a {type_name} event")));
        }
        Ok(Self { kind, item, user, at, id, is_own_view: false })
    }

    /// Returns the digests of the `id` and of the content, or `None` without an `id`. The content
    /// excludes `at`, since a client may set a new timestamp on each retry.
    pub fn compute_digests(&self) -> Option<(Digest, Digest)> {
        let id = Digest::from_parts(&[&"event", &self.id.as_ref()?.as_str()]);
        let item = self.item.as_ref().map_or("", Item::as_str);
        let user = self.user.as_ref().map_or("", User::as_str);
        Some((id, Digest::from_parts(&[&self.kind.as_str(), &item, &user])))
    }
}
