//! Detecting a login or a phone that the backend has sent instead of a user name.
//!
//! Acting on such a name would succeed and leave the intended account unchanged. A name under which
//! data is stored is a real user, so that registering a login cannot block changes to that user.

use std::time::{Duration, Instant};

use shared::error::Code;
use shared::types::{Item, User};
use shared::user_data::find_user_data;
use shared::{Error, Result, Store};

use super::lookup::find_account;
use crate::login::Login;
use crate::phone::Phone;

const SCAN_TIMEOUT: Duration = Duration::from_secs(8);

/// Returns the other user whose login or phone is `name`.
pub async fn find_login_owner(store: &Store, name: &User) -> Result<Option<User>> {
    let login = Login::try_from(name.as_str().to_owned()).ok();
    let mut identifiers = login.map_or_default(|login| login.list_identifiers());
    if let Some(digits) = ["+", "00"].iter().find_map(|prefix| name.as_str().strip_prefix(prefix)) {
        let phone = Item::new(format!("+{digits}"))
            .ok()
            .and_then(|e164| Phone::from_unvalidated_e164(&e164));
        identifiers.extend(phone.map(|phone| phone.to_identifier()));
    }
    Ok(find_account(store, &identifiers)
        .await?
        .map(|(owner, _)| owner)
        .filter(|owner| owner != name))
}

/// Fails if `name` is the login or phone of another user and nothing is stored under it.
pub async fn check_user_name(store: &Store, name: &User) -> Result<()> {
    let Some(owner) = find_login_owner(store, name).await? else { return Ok(()) };
    match find_user_data(store, name, Instant::now() + SCAN_TIMEOUT).await? {
        Some(true) => Ok(()),
        Some(false) => Err(build_login_error(&owner)),
        None => Err(Code::StoreUnavailable.with_detail(
            "The `user` in the path is another user's login or phone, and the store is too large \
             to determine within the timeout whether it is also a user name. If it is, create a session for \
             that user and retry. Otherwise find the user with GET /v1/accounts.",
        )),
    }
}

pub fn build_login_error(owner: &User) -> Error {
    let detail = format!(
        "The `user` in the path is the login or phone of the user `{}`, and nothing is stored \
         under it. Send the request with that user name.",
        owner.as_str()
    );
    Code::LoginIsNotUser.with_detail(detail).with_extension("user", owner.as_str())
}
