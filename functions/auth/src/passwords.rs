//! Password hashing, and rate-limited verification.

use std::borrow::Cow;

use argon2::password_hash::phc::Salt;
use argon2::{Algorithm, Argon2, Params, PasswordHash, PasswordHasher, PasswordVerifier, Version};
use futures_util::future::try_join;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use serde::Deserialize;
use shared::error::Code;
use shared::types::{ClientIp, User};
use shared::{Error, Result, Store};

use crate::account_fields::{AccountField, Precondition};
use crate::accounts::{self, AccountRecord};
use crate::login::Login;
use crate::throttle::LoginAttempt;

const MAX_PASSWORD_CHARS: usize = 256;

/// A password of `MIN` to 256 characters, as it was entered. A password to verify has no minimum
/// length, so that a short one is incorrect and not invalid.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Password<const MIN: usize = 0>(String);

pub type NewPassword = Password<8>;

shared::schema!(Password<MIN> where [const MIN: usize] = { "type": "string", "format": "password", "minLength": MIN, "maxLength": MAX_PASSWORD_CHARS });

impl<const MIN: usize> TryFrom<String> for Password<MIN> {
    type Error = String;

    fn try_from(input: String) -> Result<Self, String> {
        let password = Self(input);
        let is_valid = |form: &str| (MIN..=MAX_PASSWORD_CHARS).contains(&form.chars().count());
        // Either normalization form may have a valid length, since keyboards produce different ones.
        if is_valid(&password.0) || is_valid(&password.to_nfc()) {
            return Ok(password);
        }
        Err(match MIN {
            0 => format!("must be at most {MAX_PASSWORD_CHARS} characters"),
            _ => format!("must be {MIN} to {MAX_PASSWORD_CHARS} characters"),
        })
    }
}

/// The result of a successful verification.
struct PasswordMatch {
    stored_hash: String,
    /// The hash of the NFC form, if `stored_hash` is that of another form.
    nfc_hash: Option<String>,
}

impl<const MIN: usize> Password<MIN> {
    /// Hashes the NFC form. The result is a PHC string, which includes the salt and the costs.
    pub fn compute_hash(&self) -> Result<String> {
        let hash = build_hasher().hash_password(self.to_nfc().as_bytes());
        hash.map(|hash| hash.to_string()).map_err(Error::internal)
    }

    fn to_nfc(&self) -> Cow<'_, str> {
        ComposingNormalizer::new_nfc().normalize(&self.0)
    }

    /// Returns the normalization forms that a stored hash can match, NFC first. A hash stored by
    /// 0.1.0 is of the password as entered.
    fn list_forms(&self) -> Vec<Cow<'_, str>> {
        let nfd = DecomposingNormalizer::new_nfd().normalize(&self.0);
        let mut forms = vec![self.to_nfc(), Cow::from(&self.0), nfd];
        forms.dedup();
        forms
    }

    /// Compares with the hash of `account`. It takes as long as a mismatch if the account has no
    /// hash or is disabled.
    fn verify_hash(&self, account: &AccountRecord) -> Result<Option<PasswordMatch>> {
        let forms = self.list_forms();
        let stored_hash = account.get_field(AccountField::PasswordHash);
        let Some(stored_hash) = stored_hash.filter(|_| !account.is_disabled()) else {
            return forms.iter().try_for_each(|_| self.compute_hash().map(drop)).map(|()| None);
        };
        let (hasher, hash) =
            (build_hasher(), PasswordHash::new(stored_hash).map_err(Error::internal)?);
        let is_match = |form: &Cow<str>| hasher.verify_password(form.as_bytes(), &hash).is_ok();
        let Some(index) = forms.iter().position(is_match) else { return Ok(None) };
        // With the same salt, concurrent logins compute the same hash, so none invalidates another.
        let hash_nfc = |salt: Salt| hasher.hash_password_with_salt(forms[0].as_bytes(), &salt);
        let nfc_hash = hash.salt.filter(|_| index > 0).map(hash_nfc).transpose();
        let nfc_hash = nfc_hash.map_err(Error::internal)?.map(|hash| hash.to_string());
        Ok(Some(PasswordMatch { stored_hash: stored_hash.into(), nfc_hash }))
    }
}

/// Uses OWASP's minimum costs: 19 MiB, two iterations, one lane.
fn build_hasher() -> Argon2<'static> {
    let params = Params::new(19 * 1024, 2, 1, None).expect("the costs are valid");
    Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
}

pub fn build_credentials_error() -> Error {
    Code::InvalidCredentials.with_detail("The login or the password is incorrect.")
}

/// Returns the user with these credentials, and the precondition that the password is unchanged.
pub async fn verify_credentials(
    store: &Store,
    login: &Login,
    password: &Password,
    client_ip: Option<ClientIp>,
) -> Result<(User, Precondition)> {
    let identifiers = login.list_identifiers();
    let (attempt, entries) = try_join(
        LoginAttempt::reserve_slots(store, login, client_ip),
        accounts::read_index_entries(store, &identifiers),
    )
    .await?;
    let (attempt, owner) = try_join(
        attempt.acquire_verification_permit(),
        accounts::resolve_index_entries(store, &identifiers, entries),
    )
    .await?;
    let (user, account) = owner.unzip();
    let password_match = password.verify_hash(&account.unwrap_or_default())?;
    finish_attempt(store, attempt, user.zip(password_match)).await
}

/// Verifies the password of a signed-in user. The login rate limits apply, so that a stolen session
/// allows no more guesses than an anonymous client has.
pub async fn verify_current_password(
    store: &Store,
    (user, login, account): (&User, &Login, &AccountRecord),
    password: &Password,
    client_ip: Option<ClientIp>,
) -> Result<Precondition> {
    let attempt = LoginAttempt::reserve_slots(store, login, client_ip).await?;
    let attempt = attempt.acquire_verification_permit().await?;
    let verified = Some(user.clone()).zip(password.verify_hash(account)?);
    finish_attempt(store, attempt, verified).await.map(|(_, precondition)| precondition)
}

/// Records the attempt before returning its result, so that an uncounted guess reveals nothing.
/// After a match, it stores the hash of the NFC form if that differs.
async fn finish_attempt(
    store: &Store,
    attempt: LoginAttempt<'_>,
    verified: Option<(User, PasswordMatch)>,
) -> Result<(User, Precondition)> {
    attempt.release_slots(verified.is_none()).await?;
    let (user, PasswordMatch { stored_hash, nfc_hash }) =
        verified.ok_or_else(build_credentials_error)?;
    if let Some(nfc_hash) = &nfc_hash {
        accounts::replace_password_hash(store, &user, &stored_hash, nfc_hash).await?;
    }
    let current_hash = nfc_hash.unwrap_or(stored_hash);
    Ok((user, Precondition::require_value(AccountField::PasswordHash, current_hash)))
}
