//! Creates, lists and deletes comments.

use std::process::ExitCode;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{CallerSession, Comments, PublicOrUser, UserOrBackend};
use shared::http::{Created, IdempotentStore, Json, NoContent, Path, PathName, Query};
use shared::rate_limit::create_post_limit;
use shared::types::{BoundedJson, Name, PageQuery, Text};
use shared::{Result, Store, route, serve_routes};
use shop::comments::{self, CommentId, CommentState, ListCommentsResponse};

#[derive(Deserialize, JsonSchema)]
struct CreateCommentRequest {
    user: Option<Name>,
    text: Text,
    parent: Option<Name>,
    data: Option<BoundedJson>,
}

#[derive(Serialize, JsonSchema)]
struct CreateCommentResponse {
    id: String,
}

async fn create_comment(
    caller: UserOrBackend,
    PathName(thread): PathName,
    Json(body): Json<CreateCommentRequest>,
    store: IdempotentStore,
) -> Result<Created<CreateCommentResponse>> {
    let CreateCommentRequest { user, text, parent, data } = body;
    let (user, store) = (caller.require_acting_user(user.as_ref())?, store.claim_key().await?);
    let comment = CommentState { user, text, parent, data, at: store.now() };
    Ok(Created(CreateCommentResponse {
        id: comments::create_comment(&store, thread, &comment).await?,
    }))
}

async fn list_comments(
    _: PublicOrUser<Comments>,
    PathName(thread): PathName,
    Query(page): Query<PageQuery>,
    store: Store,
) -> Result<Json<ListCommentsResponse>> {
    comments::list_comments(&store, &thread, page).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct CommentPath {
    thread: Name,
    id: Name,
}

async fn delete_comment(
    _: UserOrBackend,
    CallerSession(own_session): CallerSession,
    Path(path): Path<CommentPath>,
    store: Store,
) -> Result<NoContent> {
    let comment = CommentId { id: path.id.as_str().into(), thread: path.thread };
    comments::delete_comment(
        &store,
        &comment,
        own_session.as_ref().map(|session| &session.identity.user),
    )
    .await?;
    Ok(NoContent)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/threads/{thread}/comments", "Create a comment", create_comment)
            .with_user_rate_limit(create_post_limit("comments")),
        route("GET /v1/threads/{thread}/comments", "List comments", list_comments),
        route("DELETE /v1/threads/{thread}/comments/{id}", "Delete a comment", delete_comment),
    ])
}
