//! The unique index from logins and phones to users.
//!
//! An index entry and its account are in different slots, so a write has two phases: the entry is
//! stored, and then the account confirms it. An unconfirmed entry is ignored. If a function crashes
//! between the phases, the next request for the identifier revokes the entry with a tombstone in
//! the account's slot, so that a delayed confirmation fails.

use std::time::{Duration, Instant};

use shared::keys::{self, Key, UserId};
use shared::store::Command;
use shared::types::User;
use shared::{Digest, Error, Result, Store, script};
use tokio::time::sleep;

use super::update::{AccountUpdate, UpdateResult};
use crate::account_fields::Precondition;
use crate::identifier::Identifier;

/// How long another request's entry may stay unconfirmed before it is revoked.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

script! {
    struct SwapIndexEntry<'a> {
        entry_key: Key,
        stale_entry: Option<&'a str>,
        new_entry: Option<&'a str>,
    }
    idempotent "swap-index-entry.lua" -> String
}

script! {
    struct CheckIndexEntry<'a> {
        account_key: Key,
        tombstone_key: Key,
        entry_field: &'a str,
        entry: &'a str,
        tombstone_ttl_ms: Option<Duration>,
    }
    idempotent "check-index-entry.lua" -> bool
}

pub(crate) struct IndexEntry {
    pub user: User,
    /// `<nonce> <user>`. The nonce keeps a revoked value from being used again.
    value: String,
}

impl IndexEntry {
    fn new(user: &User) -> Self {
        Self {
            user: user.clone(),
            value: format!("{} {}", Digest::generate_random(), user.as_str()),
        }
    }

    fn parse(value: String) -> Result<Self> {
        let user = value.split_once(' ').and_then(|(_, user)| User::new(user).ok());
        let user = user.ok_or_else(|| Error::internal("an index entry has no valid user name"))?;
        Ok(Self { user, value })
    }

    /// Returns the precondition that the account confirms this entry of `identifier`.
    pub fn to_precondition(&self, identifier: &Identifier) -> Precondition {
        Precondition::require_value(identifier.entry_field, &self.value)
    }

    fn build_tombstone_key(&self) -> Key {
        keys::voided(UserId::from_user(&self.user), Digest::from_parts(&[&self.value]))
    }
}

/// Returns the entry of each identifier, which may be unconfirmed.
pub(crate) async fn read_index_entries(
    store: &Store,
    identifiers: &[Identifier],
) -> Result<Vec<Option<IndexEntry>>> {
    let entry_keys = identifiers.iter().map(|identifier| keys::pointer(identifier.id()));
    let values: Vec<Option<String>> =
        store.run_commands(entry_keys.map(|key| Command::new("GET", key))).await?;
    values.into_iter().map(|value| value.map(IndexEntry::parse).transpose()).collect()
}

pub(super) enum BindResult {
    /// The identifier had no owner. It now belongs to the user if the update was applied.
    Available(IndexEntry, UpdateResult),
    /// The identifier already has an owner, and nothing has changed.
    AlreadyBound(IndexEntry),
}

/// Binds `identifier` to the user of `update` and applies `update`, unless it has an owner.
pub(super) async fn bind_identifier(
    store: &Store,
    identifier: &Identifier,
    update: AccountUpdate<'_>,
) -> Result<BindResult> {
    let (mut conflicting_value, mut conflict_start) = (String::new(), Instant::now());
    let mut is_stale = false;
    loop {
        let new_entry = IndexEntry::new(update.user);
        let swap = SwapIndexEntry {
            entry_key: keys::pointer(identifier.id()),
            stale_entry: is_stale.then_some(&conflicting_value),
            new_entry: Some(&new_entry.value),
        };
        let entry = IndexEntry::parse(store.run_script(swap).await?)?;

        if entry.value == new_entry.value {
            let update = update
                .clone()
                .with_field(identifier.value_field, &identifier.value)
                .with_field(identifier.entry_field, &entry.value);
            let result = update.apply_changes(store, Some(entry.build_tombstone_key())).await?;
            match result {
                UpdateResult::EntryRevoked => continue,
                UpdateResult::PreconditionFailed => {
                    delete_index_entry(store, identifier, &entry.value).await?;
                }
                UpdateResult::Applied { .. } => {}
            }
            return Ok(BindResult::Available(entry, result));
        }

        if entry.value != conflicting_value {
            (conflicting_value, conflict_start) = (entry.value.clone(), Instant::now());
        }
        is_stale = conflict_start.elapsed() > CONFIRMATION_TIMEOUT;
        let check = CheckIndexEntry {
            account_key: keys::account(UserId::from_user(&entry.user)),
            tombstone_key: entry.build_tombstone_key(),
            entry_field: identifier.entry_field.as_str(),
            entry: &entry.value,
            tombstone_ttl_ms: is_stale.then_some(keys::VOIDED_ENTRY_TTL),
        };
        if store.run_script(check).await? {
            return Ok(BindResult::AlreadyBound(entry));
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// Deletes the entry of `identifier` if it equals `entry_value`. An unconfirmed entry that remains
/// after a crash is ignored.
pub(super) async fn delete_index_entry(
    store: &Store,
    identifier: &Identifier,
    entry_value: &str,
) -> Result<()> {
    let entry_key = keys::pointer(identifier.id());
    let swap = SwapIndexEntry { entry_key, stale_entry: Some(entry_value), new_entry: None };
    store.run_script(swap).await.map(drop)
}
