//! Exports and erases a user's comments in all threads.

use futures_util::future::try_join_all;
use serde::Serialize;
use shared::feed::FeedEntity;
use shared::keys::{self, Bucket};
use shared::store::Command;
use shared::types::{Name, User};
use shared::{Error, Result, Store};

use crate::comments::{CommentId, CommentState, delete_comment};

const PAGE_SIZE: usize = 50;

#[derive(Serialize)]
pub(super) struct ExportedComment {
    #[serde(flatten)]
    id: CommentId,
    #[serde(flatten)]
    state: CommentState,
}

/// Returns a page of the user's comments after `after_id`, oldest first, and the next cursor.
pub(super) async fn export_comments(
    store: &Store,
    user: &User,
    after_id: &str,
) -> Result<(Vec<ExportedComment>, Option<String>)> {
    let ids = list_comment_ids(store, user, after_id).await?;
    let next_cursor = ids.last().map(|comment| comment.id.clone());
    let reads =
        ids.iter().map(|comment| Command::new("HGET", comment.get_location().0).arg(&*comment.id));
    let (stored_comments, mut comments) = (store.run_commands(reads).await?, Vec::new());
    for (id, stored) in ids.into_iter().zip(stored_comments) {
        comments.extend(
            CommentId::parse_state(stored, store.now())?.map(|state| ExportedComment { id, state }),
        );
    }
    Ok((comments, next_cursor))
}

/// Deletes a page of the user's comments. Returns whether there were any.
pub(super) async fn erase_comments(store: &Store, user: &User) -> Result<bool> {
    let ids = list_comment_ids(store, user, "").await?;
    try_join_all(ids.iter().map(|id| delete_comment(store, id, None))).await?;
    Ok(!ids.is_empty())
}

async fn list_comment_ids(store: &Store, user: &User, after_id: &str) -> Result<Vec<CommentId>> {
    let user = user.as_str();
    let build_read = |bucket| {
        Command::new("ZRANGEBYLEX", keys::comment_authors(bucket))
            .arg(format!("({user} {after_id}!"))
            .arg(format!("({user} ~"))
            .arg("LIMIT")
            .arg("0")
            .arg(PAGE_SIZE)
    };
    let mut entries =
        store.run_commands::<Vec<String>>(Bucket::iter_all().map(build_read)).await?.concat();
    entries.sort();
    let parse_entry = |entry: &String| {
        let (id, thread) = entry[user.len() + 1..].split_once(' ').unwrap_or_default();
        Ok(CommentId { id: id.into(), thread: Name::new(thread).map_err(Error::internal)? })
    };
    entries.iter().take(PAGE_SIZE).map(parse_entry).collect()
}
