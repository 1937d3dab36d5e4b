//! Finding an account by login or phone.

use futures_util::future::try_join_all;
use shared::types::User;
use shared::{Digest, Result, Store};

use super::identifier_index::{IndexEntry, read_index_entries};
use super::record::{AccountRecord, read_account};
use crate::identifier::Identifier;

/// Returns an unguessable user name: `prefix`, a hyphen and 32 hex digits.
pub fn generate_user(prefix: &str) -> User {
    User::new(format!("{prefix}-{}", hex::encode(Digest::generate_random())))
        .expect("the name is valid")
}

/// Returns the user and the account of the first of `identifiers` that has an owner.
pub async fn find_account(
    store: &Store,
    identifiers: &[Identifier],
) -> Result<Option<(User, AccountRecord)>> {
    let entries = read_index_entries(store, identifiers).await?;
    if entries.iter().all(Option::is_none) {
        return Ok(None);
    }
    resolve_index_entries(store, identifiers, entries).await
}

/// Returns the first account that confirms its entry. For a missing entry it reads the account of a
/// random user, so that the response time does not reveal whether a login exists.
pub(crate) async fn resolve_index_entries(
    store: &Store,
    identifiers: &[Identifier],
    entries: Vec<Option<IndexEntry>>,
) -> Result<Option<(User, AccountRecord)>> {
    let reads = identifiers.iter().zip(entries).map(async |(identifier, entry)| {
        let user = entry.as_ref().map_or_else(|| generate_user("user"), |entry| entry.user.clone());
        let account = read_account(store, &user).await?;
        let is_confirmed = entry
            .is_some_and(|entry| account.meets_precondition(&entry.to_precondition(identifier)));
        Ok(is_confirmed.then_some((user, account)))
    });
    try_join_all(reads).await.map(|owners| owners.into_iter().flatten().next())
}
