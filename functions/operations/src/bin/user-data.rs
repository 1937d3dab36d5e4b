//! Exports and erases a user's data.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use operations::user_data::{self, ExportUserResponse};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::BackendForUser;
use shared::error::Code;
use shared::http::{Accepted, Json, Query};
use shared::types::Name;
use shared::{Result, Store, route, serve_routes};

/// How long one request traverses the store before it responds.
const REQUEST_TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Deserialize, JsonSchema)]
struct ExportUserQuery {
    /// The `next` of an earlier page.
    cursor: Option<Name>,
}

async fn export_user(
    BackendForUser(user): BackendForUser,
    Query(query): Query<ExportUserQuery>,
    store: Store,
) -> Result<Json<ExportUserResponse>> {
    user_data::export_user_data(&store, user, query.cursor, Instant::now() + REQUEST_TIME_LIMIT)
        .await
        .map(Json)
}

#[derive(Serialize, JsonSchema)]
struct EraseUserResponse {
    detail: &'static str,
}

async fn erase_user(
    BackendForUser(user): BackendForUser,
    store: Store,
) -> Result<Option<Accepted<EraseUserResponse>>> {
    let is_done =
        user_data::erase_user_data(&store, &user, Instant::now() + REQUEST_TIME_LIMIT).await?;
    let detail = "The erasure is incomplete. Repeat this request until the response status is 204.";
    Ok((!is_done).then_some(Accepted(EraseUserResponse { detail })))
}

fn main() -> ExitCode {
    serve_routes([
        route("GET /v1/users/{user}", "Export a user", export_user)
            .with_error_codes(&[Code::LoginIsNotUser]),
        route("DELETE /v1/users/{user}", "Erase a user", erase_user)
            .with_error_codes(&[Code::LoginIsNotUser]),
    ])
}
