//! The fields of the account hash, and preconditions on their values.

use shared::script_row;

#[derive(Clone, Copy)]
pub(crate) enum AccountField {
    User,
    Login,
    LoginIndexEntry,
    PasswordHash,
    Phone,
    PhoneIndexEntry,
    Roles,
    Disabled,
}

impl AccountField {
    /// Returns the stored field name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Login => "login",
            Self::LoginIndexEntry => "login-pointer",
            Self::PasswordHash => "password",
            Self::Phone => "phone",
            Self::PhoneIndexEntry => "phone-pointer",
            Self::Roles => "roles",
            Self::Disabled => "disabled",
        }
    }
}

script_row! {
    /// The value that an account field must still have for a script to take effect. The default is
    /// always met. Not `Debug`, since `value` can be a password hash.
    #[derive(Clone, Default)]
    pub struct Precondition { field: &'static str, value: String }
}

impl Precondition {
    pub(crate) fn require_value(field: AccountField, value: impl Into<String>) -> Self {
        Self { field: field.as_str(), value: value.into() }
    }

    pub(crate) fn require_absence(field: AccountField) -> Self {
        Self::require_value(field, "")
    }
}
