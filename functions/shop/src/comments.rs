//! Threads of comments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::error::Code;
use shared::feed::FeedEntity;
use shared::includes::FeedInclude;
use shared::keys::{self, Bucket, Key};
use shared::store::{from_json, to_json};
use shared::types::{BoundedJson, MAX_PAGE_BYTES, Name, PageQuery, Text, Time, User};
use shared::{Digest, Error, Result, Store, script, script_include, script_reply};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CommentId {
    /// The feed version at which the comment was created, so ids increase with time.
    pub id: String,
    pub thread: Name,
}

// This is also the stored JSON. `user` must be the first field, where thread.lua parses it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CommentState {
    pub user: User,
    pub text: Text,
    pub parent: Option<Name>,
    pub data: Option<BoundedJson>,
    pub at: Time,
}

#[derive(Serialize, JsonSchema)]
struct Comment {
    id: String,
    #[serde(flatten)]
    state: CommentState,
}

#[derive(Serialize, JsonSchema)]
pub struct ListCommentsResponse {
    comments: Vec<Comment>,
    /// The number of comments in the thread.
    count: u64,
    next: Option<String>,
}

script_include! {
    struct ThreadInclude<'a> { feed: FeedInclude, comments_key: Key, ids_key: Key, authors_key: Key, thread_name: &'a str }
    "thread.lua"
}

script! {
    struct CreateComment<'a> { thread: ThreadInclude<'a>, comment: String, parent_id: Option<&'a str> }
    deduplicated "create-comment.lua" -> Option<String>
}

script! {
    struct DeleteComment<'a> { thread: ThreadInclude<'a>, comment_id: &'a str, expected_author: Option<&'a str> }
    idempotent "delete-comment.lua" -> bool
}

script! {
    struct ListComments { comments_key: Key, ids_key: Key, before_id: i64, max_count: u32, max_bytes: usize }
    idempotent "list-comments.lua" -> ListCommentsReply
}

script_reply! {
    struct ListCommentsReply { total_count: u64, rows: Vec<CommentRow> }
}

script_reply! {
    struct CommentRow { id: i64, json: String }
}

/// Returns the keys of the thread's comments by id, and of their ids in order.
fn build_thread_keys(thread: &Name) -> [Key; 2] {
    let id = Digest::from_parts(&[&thread.as_str()]);
    [keys::comments, keys::comment_ids].map(|build_key| build_key(Bucket::from_digest(id), id))
}

impl CommentId {
    fn to_thread_include(&self, store: &Store) -> ThreadInclude<'_> {
        let [comments_key, ids_key] = build_thread_keys(&self.thread);
        ThreadInclude {
            feed: self.to_feed_include(store),
            comments_key,
            ids_key,
            authors_key: keys::comment_authors(self.get_bucket()),
            thread_name: self.thread.as_str(),
        }
    }
}

/// Returns the new comment's id.
pub async fn create_comment(store: &Store, thread: Name, comment: &CommentState) -> Result<String> {
    // The feed replaces `#` with the version of the change.
    let unassigned_id = CommentId { id: "#".into(), thread };
    let script = CreateComment {
        thread: unassigned_id.to_thread_include(store),
        comment: to_json(comment),
        parent_id: comment.parent.as_ref().map(Name::as_str),
    };
    let id = store.run_script(script).await?;
    id.ok_or_else(|| Error::invalid_field("parent", "must be the id of a comment in this thread"))
}

/// Deletes the comment, but not its replies. Any `expected_author` must be its author.
pub async fn delete_comment(
    store: &Store,
    comment: &CommentId,
    expected_author: Option<&User>,
) -> Result<()> {
    let script = DeleteComment {
        thread: comment.to_thread_include(store),
        comment_id: &comment.id,
        expected_author: expected_author.map(User::as_str),
    };
    let is_allowed = store.run_script(script).await?;
    is_allowed.then_some(()).ok_or_else(|| {
        Code::Forbidden.with_detail(format!("Only its author may delete comment `{}`.", comment.id))
    })
}

/// Returns a page of the thread's comments, newest first.
pub async fn list_comments(
    store: &Store,
    thread: &Name,
    page: PageQuery,
) -> Result<ListCommentsResponse> {
    let [comments_key, ids_key] = build_thread_keys(thread);
    let script = ListComments {
        comments_key,
        ids_key,
        before_id: page.get_upper_bound(),
        max_count: page.get_limit() + 1,
        max_bytes: MAX_PAGE_BYTES,
    };
    let reply = store.run_script(script).await?;
    let parse_row = |row: &CommentRow| {
        Ok((row.id, Comment { id: row.id.to_string(), state: from_json(&row.json)? }))
    };
    let (comments, next) =
        page.paginate_descending(reply.rows.iter().map(parse_row).collect::<Result<Vec<_>>>()?);
    Ok(ListCommentsResponse { comments, count: reply.total_count, next })
}

impl FeedEntity for CommentId {
    const KIND: &'static str = "comments";
    const READ_COMMAND: &'static str = "HGET";
    type StoredState = Option<String>;
    type State = CommentState;

    fn get_bucket(&self) -> Bucket {
        Bucket::from_name(self.thread.as_str())
    }

    fn get_location(&self) -> (Key, Option<String>) {
        let [comments_key, _] = build_thread_keys(&self.thread);
        (comments_key, Some(self.id.clone()))
    }

    fn parse_state(stored: Option<String>, _: Time) -> Result<Option<CommentState>> {
        stored.as_deref().map(from_json).transpose()
    }
}
