//! Lists a user's notifications, counts the unread ones, and marks them as read.

use std::process::ExitCode;

use chat::inbox::{InboxId, ListNotificationsResponse, ReadSelection};
use chat::notification::{CountsByTab, UnreadCounts};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::Owner;
use shared::error::Code;
use shared::http::{Json, Query};
use shared::rate_limit::create_write_limit;
use shared::types::{Batch, Cursor, Name, PageLimit, PageQuery};
use shared::{Error, Result, Store, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct ListNotificationsQuery {
    /// Lists only this tab.
    tab: Option<Name>,
    limit: PageLimit,
    cursor: Option<Cursor>,
}

async fn list_notifications(
    Owner(user): Owner,
    Query(query): Query<ListNotificationsQuery>,
    store: Store,
) -> Result<Json<ListNotificationsResponse>> {
    let page = PageQuery { limit: query.limit, cursor: query.cursor };
    InboxId { user }.list_notifications(&store, query.tab.as_ref(), page).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct CountUnreadNotificationsQuery {
    /// Counts only this tab.
    tab: Option<Name>,
}

#[derive(Serialize, JsonSchema)]
struct CountUnreadNotificationsResponse {
    total: u32,
    tabs: CountsByTab,
    /// Increases with each change. If counts arrive out of order, keep the highest version.
    version: i64,
}

async fn count_unread_notifications(
    Owner(user): Owner,
    Query(query): Query<CountUnreadNotificationsQuery>,
    store: Store,
) -> Result<Json<CountUnreadNotificationsResponse>> {
    let UnreadCounts { tabs, version, .. } = InboxId { user }.count_unread(&store).await?;
    let mut tabs = tabs.unwrap_or_default();
    tabs.retain(|tab, _| query.tab.as_ref().is_none_or(|selected| selected.as_str() == tab));
    Ok(Json(CountUnreadNotificationsResponse { total: tabs.values().sum(), tabs, version }))
}

#[derive(Deserialize, JsonSchema)]
struct MarkNotificationsReadRequest {
    /// Required unless `up_to` is set.
    ids: Option<Batch<Name>>,
    /// The `id` or `at` of a notification. It and all older ones are marked as read.
    up_to: Option<Name>,
    /// Restricts `up_to` to this tab.
    tab: Option<Name>,
}

async fn mark_notifications_read(
    Owner(user): Owner,
    Json(body): Json<MarkNotificationsReadRequest>,
    store: Store,
) -> Result<Json<UnreadCounts>> {
    let selection = match (body.ids, body.up_to, body.tab) {
        (Some(ids), None, None) => ReadSelection::Ids(ids.0),
        (None, Some(id_or_time), tab) => ReadSelection::UpTo { id_or_time, tab },
        (None, None, _) => {
            return Err(Error::invalid_field("ids", "is required unless `up_to` is set"));
        }
        (Some(_), ..) => {
            return Err(Error::invalid_field("ids", "cannot be combined with `up_to` or `tab`"));
        }
    };
    InboxId { user }.mark_read(&store, &selection).await.map(Json)
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/users/{user}/notifications", "List notifications", list_notifications),
        route(
            "GET /v1/users/{user}/unread",
            "Count unread notifications",
            count_unread_notifications,
        ),
        route(
            "POST /v1/users/{user}/notifications/read",
            "Mark notifications read",
            mark_notifications_read,
        )
        .without_growth()
        .with_error_codes(&[Code::NotFound])
        .with_user_rate_limit(create_write_limit("inbox")),
    ])
}
