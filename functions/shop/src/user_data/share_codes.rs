//! Exports and erases the share codes that a user has created.

use serde::Serialize;
use shared::keys::{self, UserId};
use shared::store::{Command, from_json};
use shared::types::{BoundedJson, Time, User};
use shared::{Digest, Result, Store};

const PAGE_SIZE: usize = 100;

#[derive(Serialize)]
pub(super) struct ExportedCode {
    data: BoundedJson,
    expires_at: Time,
}

/// Returns a page of the unexpired codes that `author` has created, and the next offset. The
/// codes themselves are not stored.
pub(super) async fn export_codes(
    store: &Store,
    author: &User,
    offset: &str,
) -> Result<(Vec<ExportedCode>, Option<String>)> {
    let offset = offset.parse().unwrap_or(0);
    let rows = list_code_ids(store, author, offset).await?;
    let reads = rows.iter().map(|&(id, _)| Command::new("GET", keys::share_code(id)));
    let mut codes = Vec::new();
    for (&(_, expiry_us), data) in
        rows.iter().zip(store.run_commands::<Option<String>>(reads).await?)
    {
        if let Some(data) = data {
            let expires_at = Time::from_micros(expiry_us as i64);
            codes.push(ExportedCode { data: from_json(&data)?, expires_at });
        }
    }
    Ok((codes, (rows.len() == PAGE_SIZE).then(|| (offset + PAGE_SIZE).to_string())))
}

/// Deletes a page of the codes that `author` has created. Returns whether there were any.
pub(super) async fn erase_codes(store: &Store, author: &User) -> Result<bool> {
    let ids = Vec::from_iter(list_code_ids(store, author, 0).await?.into_iter().map(|(id, _)| id));
    if !ids.is_empty() {
        let deletions = ids.iter().map(|&id| Command::new("UNLINK", keys::share_code(id)));
        store.run_commands::<()>(deletions).await?;
        let removal = Command::new("ZREM", keys::user_share_codes(UserId::from_user(author)));
        store.run_command::<()>(ids.iter().copied().fold(removal, Command::arg)).await?;
    }
    Ok(!ids.is_empty())
}

/// Returns a page of the digests of the codes, each with its expiry in µs.
async fn list_code_ids(store: &Store, author: &User, offset: usize) -> Result<Vec<(Digest, f64)>> {
    let range = Command::new("ZREVRANGE", keys::user_share_codes(UserId::from_user(author)));
    store.run_command(range.arg(offset).arg(offset + PAGE_SIZE - 1).arg("WITHSCORES")).await
}
