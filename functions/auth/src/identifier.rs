//! A login or a phone number, as a key of the identifier index.

use shared::Digest;
use shared::types::fold_case;

use crate::account_fields::AccountField;

pub struct Identifier {
    id: Digest,
    /// The spelling that the account stores in `value_field`.
    pub(crate) value: String,
    pub(crate) value_field: AccountField,
    /// The account field that confirms the index entry.
    pub(crate) entry_field: AccountField,
}

impl Identifier {
    /// `indexed_spelling` determines the id, after case folding.
    pub(crate) fn from_login(login: &str, indexed_spelling: &str) -> Self {
        Self {
            id: Digest::from_parts(&[&"login", &fold_case(indexed_spelling)]),
            value: login.into(),
            value_field: AccountField::Login,
            entry_field: AccountField::LoginIndexEntry,
        }
    }

    pub(crate) fn from_phone(e164: &str) -> Self {
        Self {
            id: Digest::from_parts(&[&"phone", &e164]),
            value: e164.into(),
            value_field: AccountField::Phone,
            entry_field: AccountField::PhoneIndexEntry,
        }
    }

    pub fn id(&self) -> Digest {
        self.id
    }
}
