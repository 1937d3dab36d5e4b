//! Atomic updates of the account hash.

use std::collections::HashMap;

use shared::keys::{self, Key, UserId};
use shared::types::User;
use shared::{Digest, Result, Store, script, script_enum, script_reply, script_row};

use super::record::AccountRecord;
use crate::account_fields::{AccountField, Precondition};
use crate::user_include::UserInclude;

script! {
    struct UpdateAccount {
        user: UserInclude,
        tombstone_key: Option<Key>,
        precondition: Precondition,
        retained_session_id: Option<Digest>,
        changes: Vec<FieldChange>,
    }
    deduplicated "update-account.lua" -> UpdateReply
}

script_row! {
    #[derive(Clone)]
    struct FieldChange { field: &'static str, value: String }
}

script_reply! {
    struct UpdateReply { status: UpdateStatus, previous_fields: HashMap<String, String> }
}

script_enum! {
    enum UpdateStatus { Applied = "done", PreconditionFailed = "refused", EntryRevoked = "voided" }
}

script! {
    struct ReplacePasswordHash<'a> { account_key: Key, expected_hash: &'a str, new_hash: &'a str }
    idempotent "replace-password-hash.lua" -> ()
}

/// Changes to one account. The same script applies them to its live sessions.
#[derive(Clone)]
pub(super) struct AccountUpdate<'a> {
    pub user: &'a User,
    precondition: Precondition,
    retained_session_id: Option<Digest>,
    changes: Vec<FieldChange>,
}

pub(super) enum UpdateResult {
    Applied {
        before: AccountRecord,
        after: AccountRecord,
    },
    PreconditionFailed,
    /// The index entry that the update would confirm has been revoked.
    EntryRevoked,
}

impl<'a> AccountUpdate<'a> {
    pub fn new(user: &'a User) -> Self {
        let precondition = Precondition::default();
        Self { user, precondition, retained_session_id: None, changes: Vec::new() }
            .with_field(AccountField::User, user.as_str())
    }

    pub fn with_precondition(self, precondition: Precondition) -> Self {
        Self { precondition, ..self }
    }

    /// Sets the session that a password change does not end.
    pub fn with_retained_session(self, retained_session_id: Option<Digest>) -> Self {
        Self { retained_session_id, ..self }
    }

    /// An empty `value` deletes the field.
    pub fn with_field(self, field: AccountField, value: impl Into<String>) -> Self {
        self.with_optional_field(field, Some(value.into()))
    }

    /// `None` leaves the field unchanged.
    pub fn with_optional_field(mut self, field: AccountField, value: Option<String>) -> Self {
        self.changes.extend(value.map(|value| FieldChange { field: field.as_str(), value }));
        self
    }

    /// Changes nothing if `tombstone_key` exists.
    pub async fn apply_changes(
        self,
        store: &Store,
        tombstone_key: Option<Key>,
    ) -> Result<UpdateResult> {
        let store = store.with_new_operation_id();
        let script = UpdateAccount {
            user: UserInclude::new(&store, UserId::from_user(self.user)),
            tombstone_key,
            precondition: self.precondition,
            retained_session_id: self.retained_session_id,
            changes: self.changes.clone(),
        };
        let reply = store.run_script(script).await?;
        Ok(match reply.status {
            UpdateStatus::Applied => {
                let before = AccountRecord(reply.previous_fields);
                let mut after = before.clone();
                let changes = self.changes.into_iter();
                after.0.extend(changes.map(|change| (change.field.into(), change.value)));
                UpdateResult::Applied { before, after }
            }
            UpdateStatus::PreconditionFailed => UpdateResult::PreconditionFailed,
            UpdateStatus::EntryRevoked => UpdateResult::EntryRevoked,
        })
    }
}

/// Stores `new_hash` if the account still has `expected_hash`. Sessions are not affected.
pub(crate) async fn replace_password_hash(
    store: &Store,
    user: &User,
    expected_hash: &str,
    new_hash: &str,
) -> Result<()> {
    let account_key = keys::account(UserId::from_user(user));
    store.run_script(ReplacePasswordHash { account_key, expected_hash, new_hash }).await
}
