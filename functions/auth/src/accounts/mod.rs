//! Creating and updating accounts, together with the index of their logins and phones.

mod identifier_index;
mod lookup;
mod record;
mod update;
mod user_name;

use futures_util::future::try_join;
pub(crate) use identifier_index::read_index_entries;
use identifier_index::{BindResult, bind_identifier, delete_index_entry};
pub(crate) use lookup::resolve_index_entries;
pub use lookup::{find_account, generate_user};
pub use record::{Account, AccountRecord, read_account};
use shared::error::Code;
use shared::store::{Command, to_json};
use shared::types::{Role, User};
use shared::{Digest, Result, Store, keys};
pub(crate) use update::replace_password_hash;
use update::{AccountUpdate, UpdateResult};
pub use user_name::{build_login_error, check_user_name, find_login_owner};

use crate::account_fields::{AccountField, Precondition};
use crate::identifier::Identifier;
use crate::login::Login;
use crate::phone::Phone;

/// Sets the login and password of `user`. Returns the precondition that the password is unchanged.
pub async fn create_account(
    store: &Store,
    user: &User,
    login: &Login,
    password_hash: String,
    roles: Option<&Vec<Role>>,
) -> Result<Precondition> {
    let build_login_taken_error =
        || Code::LoginTaken.with_detail("This `login` is already registered. Choose another.");
    let (identifier, mut other_spellings) = (login.to_identifier(), login.list_identifiers());
    other_spellings.retain(|other| other.id() != identifier.id());
    if find_account(store, &other_spellings).await?.is_some() {
        return Err(build_login_taken_error());
    }
    let update = AccountUpdate::new(user)
        .with_precondition(Precondition::require_absence(AccountField::Login))
        .with_field(AccountField::PasswordHash, &password_hash)
        .with_optional_field(AccountField::Roles, roles.map(to_json));
    match bind_identifier(store, &identifier, update).await? {
        BindResult::Available(_, UpdateResult::Applied { .. }) => {
            Ok(Precondition::require_value(AccountField::PasswordHash, password_hash))
        }
        BindResult::Available(..) => Err(Code::UserTaken
            .with_detail(format!("User `{}` already has a login, or is disabled.", user.as_str()))),
        BindResult::AlreadyBound(_) => Err(build_login_taken_error()),
    }
}

pub struct PhoneOwner {
    pub user: User,
    /// Met while the phone belongs to `user`.
    pub precondition: Precondition,
    pub is_new: bool,
}

pub async fn get_or_create_phone_owner(store: &Store, phone: &Phone) -> Result<PhoneOwner> {
    let (identifier, new_user) = (phone.to_identifier(), generate_user("user"));
    let update = AccountUpdate::new(&new_user);
    let (entry, is_new) = match bind_identifier(store, &identifier, update).await? {
        BindResult::Available(entry, _) => (entry, true),
        BindResult::AlreadyBound(entry) => (entry, false),
    };
    Ok(PhoneOwner { precondition: entry.to_precondition(&identifier), user: entry.user, is_new })
}

/// Replaces the password, and ends every session except `retained_session_id`. Returns false, and
/// changes nothing, if `precondition` is not met.
pub async fn set_password(
    store: &Store,
    user: &User,
    password_hash: String,
    precondition: Precondition,
    retained_session_id: Option<Digest>,
) -> Result<bool> {
    let update = AccountUpdate::new(user)
        .with_precondition(precondition)
        .with_field(AccountField::PasswordHash, password_hash)
        .with_retained_session(retained_session_id);
    Ok(matches!(update.apply_changes(store, None).await?, UpdateResult::Applied { .. }))
}

/// The fields that the backend may update. `None` leaves a field unchanged.
pub struct AccountPatch {
    pub roles: Option<Vec<Role>>,
    /// `Some(None)` removes the phone.
    pub phone: Option<Option<Phone>>,
    pub disabled: Option<bool>,
}

/// Updates an account, or creates one for a user whom the application authenticates itself.
pub async fn update_account(
    store: &Store,
    user: &User,
    patch: AccountPatch,
) -> Result<AccountRecord> {
    let update = AccountUpdate::new(user)
        .with_optional_field(AccountField::Roles, patch.roles.as_ref().map(to_json))
        .with_optional_field(AccountField::Disabled, patch.disabled.as_ref().map(bool::to_string));
    let result = match patch.phone {
        None => update.apply_changes(store, None).await?,
        Some(None) => {
            let update = update
                .with_field(AccountField::Phone, "")
                .with_field(AccountField::PhoneIndexEntry, "");
            update.apply_changes(store, None).await?
        }
        Some(Some(phone)) => update_with_phone(store, update, &phone).await?,
    };
    let UpdateResult::Applied { before, after } = result else {
        unreachable!("the update has no precondition")
    };
    if let Some(old_phone) = before.get_field(AccountField::Phone)
        && let Some(old_entry) = before.get_field(AccountField::PhoneIndexEntry)
        && after.get_field(AccountField::PhoneIndexEntry) != Some(old_entry)
    {
        let identifier = Identifier::from_phone(old_phone);
        let delete_addresses = Command::new("UNLINK", keys::known_addresses(identifier.id()));
        let delete_entry = delete_index_entry(store, &identifier, old_entry);
        try_join(delete_entry, store.run_command::<()>(delete_addresses)).await?;
    }
    Ok(after)
}

/// Applies `update` and binds `phone` to its user. Fails if another user has `phone`.
async fn update_with_phone(
    store: &Store,
    update: AccountUpdate<'_>,
    phone: &Phone,
) -> Result<UpdateResult> {
    match bind_identifier(store, &phone.to_identifier(), update.clone()).await? {
        BindResult::Available(_, result) => Ok(result),
        BindResult::AlreadyBound(entry) if entry.user == *update.user => {
            update.apply_changes(store, None).await
        }
        BindResult::AlreadyBound(_) => Err(Code::PhoneTaken.with_detail(
            "Another user has this `phone`. GET /v1/accounts?phone= returns that user.",
        )),
    }
}

/// Deletes the index entries, rate-limit logs and known IP addresses of a user's login and phone.
pub(crate) async fn delete_identifiers(store: &Store, user: &User) -> Result<()> {
    let account = read_account(store, user).await?;
    let logins = account.get_login().map_or_default(|login| login.list_identifiers());
    let phone = account.get_field(AccountField::Phone).map(Identifier::from_phone);
    for identifier in logins.into_iter().chain(phone) {
        let entry_value = account.get_field(identifier.entry_field).unwrap_or_default();
        delete_index_entry(store, &identifier, entry_value).await?;
        let deletions = [keys::login_failures, keys::code_sends, keys::known_addresses]
            .map(|build_key| Command::new("UNLINK", build_key(identifier.id())));
        store.run_commands::<()>(deletions).await?;
    }
    Ok(())
}
