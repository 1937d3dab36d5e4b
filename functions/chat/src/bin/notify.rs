//! Creates and deletes notifications and announcements.

use std::process::ExitCode;
use std::time::Duration;

use chat::inbox::{InboxId, announcements, derive_entry_id, get_default_tab};
use chat::notification::{NotificationData, UnreadCounts};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{Backend, BackendForUser};
use shared::http::{Accepted, Created, IdempotentStore, Json, NoContent, PathName};
use shared::types::{Name, Seconds};
use shared::{Error, Result, Store, route, serve_routes};

const DEFAULT_ANNOUNCEMENT_TTL: Duration = Duration::from_hours(7 * 24);

#[derive(Deserialize, JsonSchema)]
struct CreateNotificationRequest {
    /// Replaces the notification that has this id. Generated if omitted.
    id: Option<Name>,
    #[serde(default = "get_default_tab")]
    tab: Name,
    data: NotificationData,
}

#[derive(Serialize, JsonSchema)]
struct CreateNotificationResponse {
    id: Name,
    #[serde(flatten)]
    counts: UnreadCounts,
}

fn validate_notification_id(id: Name) -> Result<Name> {
    if id.as_str().starts_with("announcement-") {
        return Err(Error::invalid_field(
            "id",
            "must not start with `announcement-`: an announcement is deleted for all users at once",
        ));
    }
    Ok(id)
}

async fn create_notification(
    BackendForUser(user): BackendForUser,
    Json(body): Json<CreateNotificationRequest>,
    store: IdempotentStore,
) -> Result<Created<CreateNotificationResponse>> {
    let id = body.id.map(validate_notification_id).transpose()?;
    let store = store.claim_key().await?;
    let id = id.unwrap_or_else(|| derive_entry_id(&store, "notification"));
    let counts = InboxId { user }.add_notification(&store, id.clone(), body.tab, body.data).await?;
    Ok(Created(CreateNotificationResponse { id, counts }))
}

async fn delete_notification(
    BackendForUser(user): BackendForUser,
    PathName(id): PathName,
    store: Store,
) -> Result<Json<UnreadCounts>> {
    InboxId { user }.delete_notification(&store, &validate_notification_id(id)?).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct CreateAnnouncementRequest {
    #[serde(default = "get_default_tab")]
    tab: Name,
    data: NotificationData,
    /// The seconds until the announcement expires.
    #[schemars(extend("default" = DEFAULT_ANNOUNCEMENT_TTL.as_secs()))]
    ttl: Option<Seconds<{ 90 * 86_400 }>>,
}

#[derive(Serialize, JsonSchema)]
struct CreateAnnouncementResponse {
    id: Name,
}

async fn create_announcement(
    _: Backend,
    Json(body): Json<CreateAnnouncementRequest>,
    store: IdempotentStore,
) -> Result<Accepted<CreateAnnouncementResponse>> {
    let store = store.claim_key().await?;
    let ttl = body.ttl.map_or(DEFAULT_ANNOUNCEMENT_TTL, |ttl| ttl.0);
    let id = derive_entry_id(&store, "announcement");
    announcements::create_announcement(&store, id.clone(), body.tab, body.data, ttl).await?;
    Ok(Accepted(CreateAnnouncementResponse { id }))
}

async fn delete_announcement(
    _: Backend,
    PathName(id): PathName,
    store: Store,
) -> Result<NoContent> {
    announcements::delete_announcement(&store, &id).await.map(|()| NoContent)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/users/{user}/notifications", "Create a notification", create_notification),
        route(
            "DELETE /v1/users/{user}/notifications/{id}",
            "Delete a notification",
            delete_notification,
        ),
        route("POST /v1/announcements", "Create an announcement", create_announcement),
        route("DELETE /v1/announcements/{id}", "Delete an announcement", delete_announcement),
    ])
}
