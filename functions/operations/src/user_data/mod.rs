//! Exporting and erasing the data of a user and of their former guest identities.
//!
//! Both traverse the store: first the sections that the user's name addresses, then every key, for
//! the leaderboards, fleets, desks and rooms that have the user's data. A traversal that does not
//! finish within one request is stored, and the next request resumes it.

mod common;
mod traversal;
mod use_cases;

use std::collections::BTreeMap;
use std::time::Instant;

use auth::accounts::{build_login_error, find_login_owner};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use shared::http::reset_idempotency_keys;
use shared::keys::{self, UserId};
use shared::store::Command;
use shared::types::{Name, User};
use shared::{Error, Result, Store};
use traversal::{TARGET_PAGE_BYTES, Traversal};
use use_cases::Mode;

/// Stored in a key's digest. It cannot collide with an export's cursor, which has no space.
const ERASURE_ID: &str = "the erasure";

#[derive(Serialize, JsonSchema)]
pub struct ExportUserResponse {
    user: User,
    /// Records, by kind. A later page may have more of any kind.
    #[schemars(with = "BTreeMap<String, Vec<serde_json::Map<String, serde_json::Value>>>")]
    data: BTreeMap<&'static str, Vec<Box<RawValue>>>,
    next: Option<String>,
}

/// Returns one page of the export. The page ends at `deadline`, even if it is empty.
pub async fn export_user_data(
    store: &Store,
    user: User,
    cursor: Option<Name>,
    deadline: Instant,
) -> Result<ExportUserResponse> {
    let mut traversal = Traversal::default();
    match cursor {
        None => traversal.queue_user_sections(),
        Some(cursor) => {
            let stored = Traversal::load_state(store, &user, cursor.as_str()).await?;
            traversal = stored.ok_or_else(|| {
                Error::invalid_field("cursor", "must be the `next` of a page from the last hour")
            })?;
        }
    }
    let (mut data, mut page_bytes) = (BTreeMap::<_, Vec<_>>::new(), 0);
    loop {
        let result =
            traversal.run_step(&store.with_new_operation_id(), &user, Mode::Export).await?;
        for record in result.records {
            page_bytes += record.get().len() + ",".len();
            data.entry(result.kind).or_default().push(record);
        }
        if traversal.is_done() {
            return reject_login_identifier(store, &user, &traversal)
                .await
                .map(|()| ExportUserResponse { user, data, next: None });
        } else if page_bytes >= TARGET_PAGE_BYTES || Instant::now() >= deadline {
            let next = store.request_id().to_string();
            traversal.exported_user = Some(user.clone());
            traversal.save_state(store, &user, &next).await?;
            return Ok(ExportUserResponse { user, data, next: Some(next) });
        }
    }
}

/// Returns whether the erasure is complete. If `deadline` passes first, the next call resumes it.
pub async fn erase_user_data(store: &Store, user: &User, deadline: Instant) -> Result<bool> {
    let mut traversal = Traversal::load_state(store, user, ERASURE_ID).await?.unwrap_or_default();
    // Every call revisits the sections, since the user may have written data between calls.
    traversal.queue_user_sections();
    while !traversal.is_done() {
        let was_user_section = traversal.is_at_user_section();
        let result = traversal.run_step(&store.with_new_operation_id(), user, Mode::Erase).await?;
        // Every call must make progress, and revisiting an empty section does not count.
        let has_progressed = !was_user_section || result.next_cursor.is_some();
        if has_progressed && !traversal.is_done() && Instant::now() >= deadline {
            return traversal.save_state(store, user, ERASURE_ID).await.map(|()| false);
        }
    }
    let user_ids =
        Vec::from_iter([user].into_iter().chain(&traversal.guests).map(UserId::from_user));
    reset_idempotency_keys(store, user_ids.iter().copied()).await?;
    let deletions = user_ids.iter().map(|&id| Command::new("UNLINK", keys::former_guests(id)));
    store.run_commands::<()>(deletions).await?;
    Traversal::delete_state(store, user, ERASURE_ID).await?;
    reject_login_identifier(store, user, &traversal).await.map(|()| true)
}

/// Fails if a finished `traversal` found no data because `user` is the login of another user.
async fn reject_login_identifier(store: &Store, user: &User, traversal: &Traversal) -> Result<()> {
    if traversal.has_user_data {
        return Ok(());
    }
    find_login_owner(store, user).await?.map_or(Ok(()), |owner| Err(build_login_error(&owner)))
}
