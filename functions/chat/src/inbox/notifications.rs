//! The operations on one user's inbox.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::error::Code;
use shared::feed::FeedEntity;
use shared::keys::{self, Bucket, Key, UserId, channels};
use shared::store::{from_json, to_json};
use shared::types::{ClientTimestamp, MAX_PAGE_BYTES, Name, PageQuery, Time, User};
use shared::{Digest, Result, Store, script, script_reply};

use super::includes::{CountUnread, CountsReply, FEED_KIND, InboxInclude};
use crate::frames::ServerFrame;
use crate::notification::{CountsByTab, Notification, NotificationData, UnreadCounts};
use crate::push::deliver_frame;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct InboxId {
    pub user: User,
}

/// The counts of a user's unread notifications, excluding announcements.
#[derive(Serialize, JsonSchema)]
pub struct InboxState {
    total: u32,
    tabs: CountsByTab,
}

#[derive(Serialize, JsonSchema)]
pub struct ListNotificationsResponse {
    notifications: Vec<InboxEntry>,
    /// The `cursor` of the next page, or null on the last page.
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct InboxEntry {
    #[serde(flatten)]
    notification: Notification,
    #[serde(rename = "read")]
    is_read: bool,
}

/// The entries to mark as read.
pub enum ReadSelection {
    Ids(Vec<Name>),
    /// An entry and all older ones.
    UpTo {
        id_or_time: Name,
        tab: Option<Name>,
    },
}

/// Returns the tab of a notification or an announcement that is sent without one.
pub fn get_default_tab() -> Name {
    Name::new("general").expect("`general` is a valid name")
}

/// Returns an id that is the same for a retry with the same `Idempotency-Key`.
pub fn derive_entry_id(store: &Store, prefix: &str) -> Name {
    Name::new(format!("{prefix}-{}", store.operation_id())).expect("a digest is a valid name")
}

script! {
    struct AddNotification<'a> {
        inbox: InboxInclude,
        id: &'a str,
        tab: &'a str,
        data: &'a str,
        data_digest: Digest,
        max_count: u32,
        request_id: Digest,
    }
    deduplicated "add-notification.lua" -> AddNotificationReply
}

script_reply! {
    struct AddNotificationReply { insertion: Option<Insertion>, counts: CountsReply }
}

script_reply! {
    struct Insertion { request_id: Digest, created_at: Time }
}

script! {
    struct DeleteNotification<'a> { inbox: InboxInclude, id: &'a str }
    deduplicated "delete-notification.lua" -> UpdateReply
}

script! {
    struct MarkNotificationsRead<'a> {
        inbox: InboxInclude,
        ids: Vec<&'a str>,
        up_to_id: Option<&'a str>,
        up_to_us: Option<i64>,
        tab: Option<&'a str>,
    }
    deduplicated "mark-notifications-read.lua" -> Option<UpdateReply>
}

script_reply! {
    struct UpdateReply { is_changed: bool, counts: CountsReply }
}

script! {
    struct ListNotifications<'a> {
        inbox: InboxInclude,
        tab: Option<&'a str>,
        before_position: i64,
        max_count: u32,
        max_bytes: usize,
    }
    idempotent "list-notifications.lua" -> Vec<EntryRow>
}

script_reply! {
    struct EntryRow { position: i64, id: Name, tab: Name, is_read: bool, data_json: String }
}

impl InboxId {
    /// Adds or replaces the notification `id`, and pushes it if that changed the inbox.
    pub async fn add_notification(
        &self,
        store: &Store,
        id: Name,
        tab: Name,
        data: NotificationData,
    ) -> Result<UnreadCounts> {
        let script = AddNotification {
            inbox: self.to_include(store),
            id: id.as_str(),
            tab: tab.as_str(),
            data: data.as_str(),
            data_digest: Digest::from_json(data.as_str()),
            max_count: store.settings().inbox_size,
            request_id: store.request_id(),
        };
        let reply = store.run_script(script).await?;
        let counts = reply.counts.into_counts()?;
        if let Some(Insertion { request_id, created_at }) = reply.insertion
            && request_id == store.request_id()
        {
            let notification = &Notification { id, tab, data, created_at };
            let frame = ServerFrame::Notification { notification, counts: Some(&counts) };
            self.push_frame(store, frame).await;
        }
        Ok(counts)
    }

    pub async fn delete_notification(&self, store: &Store, id: &Name) -> Result<UnreadCounts> {
        let script = DeleteNotification { inbox: self.to_include(store), id: id.as_str() };
        self.push_unread_counts(store, store.run_script(script).await?).await
    }

    pub async fn mark_read(
        &self,
        store: &Store,
        selection: &ReadSelection,
    ) -> Result<UnreadCounts> {
        let (ids, up_to, tab) = match selection {
            ReadSelection::Ids(ids) => (ids.as_slice(), None, None),
            ReadSelection::UpTo { id_or_time, tab } => (&[][..], Some(id_or_time), tab.as_ref()),
        };
        let script = MarkNotificationsRead {
            inbox: self.to_include(store),
            ids: ids.iter().map(Name::as_str).collect(),
            up_to_id: up_to.map(Name::as_str),
            up_to_us: up_to.and_then(|time| parse_time_as_max_position(time, store.now())),
            tab: tab.map(Name::as_str),
        };
        let reply = store.run_script(script).await?.ok_or_else(|| {
            Code::NotFound.with_detail(
                "`up_to` is neither the id of a notification nor a past time. Send the \
                 notification's `at` instead.",
            )
        })?;
        self.push_unread_counts(store, reply).await
    }

    pub async fn count_unread(&self, store: &Store) -> Result<UnreadCounts> {
        store
            .run_script(CountUnread::new(store, UserId::from_user(&self.user)))
            .await?
            .into_counts()
    }

    pub async fn list_notifications(
        &self,
        store: &Store,
        tab: Option<&Name>,
        page: PageQuery,
    ) -> Result<ListNotificationsResponse> {
        let script = ListNotifications {
            inbox: self.to_include(store),
            tab: tab.map(Name::as_str),
            before_position: page.get_upper_bound(),
            max_count: page.get_limit() + 1,
            max_bytes: MAX_PAGE_BYTES,
        };
        let parse_row = |EntryRow { position, id, tab, is_read, data_json }| {
            let (data, created_at) = (from_json(&data_json)?, Time::from_micros(position));
            let notification = Notification { id, tab, data, created_at };
            Ok((position, InboxEntry { notification, is_read }))
        };
        let entries = store.run_script(script).await?.into_iter().map(parse_row);
        let (notifications, next) = page.paginate_descending(entries.collect::<Result<Vec<_>>>()?);
        Ok(ListNotificationsResponse { notifications, next })
    }

    fn to_include(&self, store: &Store) -> InboxInclude {
        InboxInclude::new(store, UserId::from_user(&self.user), self.to_feed_include(store))
    }

    async fn push_frame(&self, store: &Store, frame: ServerFrame<'_>) {
        let recipients = std::slice::from_ref(&self.user);
        deliver_frame(store, channels::build_user_channel(&self.user), recipients, frame).await;
    }

    /// Returns the counts of `reply`, and pushes them if they have changed.
    async fn push_unread_counts(&self, store: &Store, reply: UpdateReply) -> Result<UnreadCounts> {
        let counts = reply.counts.into_counts()?;
        if reply.is_changed {
            self.push_frame(store, ServerFrame::Unread(&counts)).await;
        }
        Ok(counts)
    }
}

/// Returns the last microsecond of the millisecond `time`, since responses show milliseconds.
fn parse_time_as_max_position(time: &Name, now: Time) -> Option<i64> {
    let time_ms =
        from_json::<ClientTimestamp>(&to_json(time)).ok()?.clamp_to_now(now).as_micros() / 1000;
    Some(time_ms * 1000 + 999)
}

impl FeedEntity for InboxId {
    const KIND: &'static str = FEED_KIND;
    const READ_COMMAND: &'static str = "HGET";
    type StoredState = Option<String>;
    type State = InboxState;

    fn get_bucket(&self) -> Bucket {
        UserId::from_user(&self.user).bucket()
    }

    fn get_location(&self) -> (Key, Option<String>) {
        (keys::unread(self.get_bucket(), UserId::from_user(&self.user)), Some("/counts".into()))
    }

    fn parse_state(tabs_json: Option<String>, _: Time) -> Result<Option<InboxState>> {
        let tabs: Option<CountsByTab> = tabs_json.as_deref().map(from_json).transpose()?;
        Ok(tabs.map(|tabs| InboxState { total: tabs.values().sum(), tabs }))
    }
}
