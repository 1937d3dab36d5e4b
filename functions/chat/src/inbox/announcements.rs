//! Announcements, which appear in every inbox. Each bucket has a copy, to avoid a hot key.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::try_join;
use shared::keys::{Bucket, UserId, UserPartition, channels};
use shared::store::from_json;
use shared::types::{Name, Time};
use shared::{Digest, Result, Store, script, script_reply};

use super::includes::{AnnouncementsInclude, CountUnread, CountsReply};
use crate::frames::ServerFrame;
use crate::notification::{Notification, NotificationData};
use crate::push::publish_frame;
use crate::push_jobs::{PushJob, submit_jobs};

/// Limits the cost of an unread count, which reads all announcements. One more evicts the oldest.
const MAX_ANNOUNCEMENTS: u32 = 100;

script! {
    struct AddAnnouncement<'a> {
        announcements: AnnouncementsInclude,
        id: &'a str,
        expiry_us: Time,
        ttl_ms: Duration,
        tab: &'a str,
        data: &'a str,
        max_count: u32,
        request_id: Digest,
    }
    deduplicated "add-announcement.lua" -> Digest
}

script! {
    struct DeleteAnnouncement<'a> { announcements: AnnouncementsInclude, id: &'a str }
    deduplicated "delete-announcement.lua" -> ()
}

script! {
    struct GetAnnouncement<'a> { announcements: AnnouncementsInclude, id: &'a str }
    idempotent "get-announcement.lua" -> Option<AnnouncementRow>
}

script_reply! {
    struct AnnouncementRow { created_at: Time, tab: Name, data_json: String }
}

/// Stores an announcement in every bucket, without pushing it. Returns false if earlier requests
/// with the same `Idempotency-Key` have already stored every copy.
pub async fn store_announcement(
    store: &Store,
    id: &Name,
    tab: &Name,
    data: &NotificationData,
    ttl: Duration,
) -> Result<bool> {
    let scripts = Bucket::iter_all().map(|bucket| AddAnnouncement {
        announcements: AnnouncementsInclude::new(store, bucket),
        id: id.as_str(),
        expiry_us: store.now() + ttl,
        ttl_ms: ttl,
        tab: tab.as_str(),
        data: data.as_str(),
        max_count: MAX_ANNOUNCEMENTS,
        request_id: store.request_id(),
    });
    Ok(store.run_scripts(scripts).await?.contains(&store.request_id()))
}

/// Stores and publishes an announcement, and enqueues its pushes.
pub async fn create_announcement(
    store: &Store,
    id: Name,
    tab: Name,
    data: NotificationData,
    ttl: Duration,
) -> Result<()> {
    let is_new = store_announcement(store, &id, &tab, &data, ttl).await?;
    let notification = &Notification { id: id.clone(), tab, data, created_at: store.now() };
    let frame = ServerFrame::Notification { notification, counts: None }.to_json();
    let jobs = UserPartition::iter_all().map(|partition| PushJob::Announcement {
        id: id.clone(),
        partition,
        cursor: "0".into(),
    });
    let publication = async {
        if is_new {
            publish_frame(store, channels::build_broadcast_channel(), &frame).await
        } else {
            Ok(())
        }
    };
    try_join(publication, submit_jobs(store, jobs)).await.map(drop)
}

pub async fn delete_announcement(store: &Store, id: &Name) -> Result<()> {
    let scripts = Bucket::iter_all().map(|bucket| DeleteAnnouncement {
        announcements: AnnouncementsInclude::new(store, bucket),
        id: id.as_str(),
    });
    store.run_scripts(scripts).await.map(drop)
}

/// Builds the frame for each of `user_ids`, who must be in `partition`. Returns `None` if the
/// announcement has expired or been deleted.
pub(crate) async fn build_frames(
    store: &Store,
    id: &Name,
    partition: UserPartition,
    user_ids: &[UserId],
) -> Result<Option<HashMap<UserId, String>>> {
    let announcements = AnnouncementsInclude::new(store, partition.bucket());
    let (row, replies) = try_join(
        store.run_script(GetAnnouncement { announcements, id: id.as_str() }),
        store.run_scripts(user_ids.iter().map(|&user_id| CountUnread::new(store, user_id))),
    )
    .await?;
    let Some(AnnouncementRow { created_at, tab, data_json }) = row else { return Ok(None) };
    let data = from_json(&data_json)?;
    let notification = &Notification { id: id.clone(), tab, data, created_at };
    let build_frame = |(&user_id, reply): (_, CountsReply)| {
        let counts = Some(&reply.into_counts()?);
        Ok((user_id, ServerFrame::Notification { notification, counts }.to_json()))
    };
    user_ids.iter().zip(replies).map(build_frame).collect::<Result<_>>().map(Some)
}
