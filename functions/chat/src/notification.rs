//! Notifications and unread counts, as they appear in frames and responses.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use shared::types::{BoundedJson, Name, Time};

pub type NotificationData = BoundedJson<16>;
pub type CountsByTab = BTreeMap<String, u32>;

#[derive(Serialize, JsonSchema)]
pub struct Notification {
    pub(crate) id: Name,
    pub(crate) tab: Name,
    pub(crate) data: NotificationData,
    #[serde(rename = "at")]
    pub(crate) created_at: Time,
}

/// The unread counts of an inbox.
#[derive(Serialize, JsonSchema)]
pub struct UnreadCounts {
    /// The total of all tabs.
    #[serde(rename = "unread")]
    pub total: u32,
    /// The count of each tab. Null in a frame that would otherwise be too large.
    pub tabs: Option<CountsByTab>,
    /// Increases with each change. If counts arrive out of order, keep the highest version.
    pub version: i64,
}

impl UnreadCounts {
    pub(crate) fn without_tabs(&self) -> Self {
        Self { tabs: None, ..*self }
    }
}
