//! Notifications, announcements and unread counts. An inbox is in the same bucket as a copy of the
//! announcements, so one script can read both.

pub mod announcements;
mod includes;
mod notifications;

pub use notifications::{
    InboxId, InboxState, ListNotificationsResponse, ReadSelection, derive_entry_id, get_default_tab,
};
