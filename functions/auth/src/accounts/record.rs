//! Reading an account.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::{self, UserId};
use shared::store::{Command, from_json};
use shared::types::{Role, User};
use shared::{Result, Store};

use crate::account_fields::{AccountField, Precondition};
use crate::login::Login;

/// The stored hash, which is empty for a user without an account. Not `Debug`, since it contains
/// the password hash.
#[derive(Clone, Default)]
pub struct AccountRecord(pub(super) HashMap<String, String>);

pub async fn read_account(store: &Store, user: &User) -> Result<AccountRecord> {
    store
        .run_command(Command::new("HGETALL", keys::account(UserId::from_user(user))))
        .await
        .map(AccountRecord)
}

impl AccountRecord {
    pub(crate) fn get_field(&self, field: AccountField) -> Option<&str> {
        self.0.get(field.as_str()).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn exists(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn is_disabled(&self) -> bool {
        self.get_field(AccountField::Disabled) == Some("true")
    }

    pub fn get_login(&self) -> Option<Login> {
        Login::try_from(self.get_field(AccountField::Login)?.to_owned()).ok()
    }

    pub(super) fn meets_precondition(&self, precondition: &Precondition) -> bool {
        self.0.get(precondition.field) == Some(&precondition.value)
    }
}

/// A user's account, without the password.
#[derive(Serialize, JsonSchema)]
pub struct Account {
    user: User,
    login: Option<String>,
    roles: Vec<Role>,
    phone: Option<String>,
    disabled: bool,
}

impl Account {
    pub fn from_record(user: User, record: &AccountRecord) -> Result<Self> {
        Ok(Self {
            user,
            login: record.get_field(AccountField::Login).map(Into::into),
            roles: from_json(record.get_field(AccountField::Roles).unwrap_or("[]"))?,
            phone: record.get_field(AccountField::Phone).map(Into::into),
            disabled: record.is_disabled(),
        })
    }
}
