//! Generating, storing and verifying a code.

use std::iter::once_with;
use std::time::Duration;

use auth::known_addresses::{KnownAddressesInclude, build_attempt_id};
use auth::phone::Phone;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use shared::error::Code;
use shared::includes::RateLimitInclude;
use shared::keys::{self, Key};
use shared::types::{ClientIp, Item, Name, Time, fold_case, to_ascii_digits};
use shared::{Digest, Result, Store, generate_random_bytes, script, script_enum, script_reply};

/// The number of failed attempts that invalidates a code. A resend does not reset the count.
pub(crate) const MAX_ATTEMPTS: u32 = 5;
/// The default `purpose`, and the only one that starts a session.
pub const LOGIN_PURPOSE: &str = "login";

script! {
    struct StoreCode<'a> { code_key: Key, code_hash: &'a [u8], ttl_ms: Duration }
    deduplicated "store-code.lua" -> ()
}

script! {
    struct VerifyCode<'a> {
        code_key: Key,
        attempts_key: Key,
        code_hash: &'a [u8],
        now_us: Time,
        attempt_id: String,
        max_attempts: u32,
        attempt_window_ms: Duration,
        known_addresses: KnownAddressesInclude,
        rate_limit: RateLimitInclude,
    }
    deduplicated "verify-code.lua" -> VerifyReply
}

script_reply! {
    struct VerifyReply { status: VerifyStatus, remaining_attempts: u32 }
}

script_enum! {
    enum VerifyStatus { Match = "right", Mismatch = "wrong", NoActiveCode = "none" }
}

/// Returns six random digits. The modulo bias is below one part in 10¹³.
pub(crate) fn generate_code() -> String {
    format!("{:06}", u64::from_le_bytes(generate_random_bytes()) % 1_000_000)
}

/// Returns how long a failed attempt counts, which is at least the TTL of a code.
pub(crate) fn get_attempt_window(store: &Store) -> Duration {
    store.settings().otp_ttl.max(Duration::from_mins(10))
}

/// The phone and the purpose for which a code is valid.
pub struct CodeScope {
    pub phone: Phone,
    pub(crate) phone_id: Digest,
    purpose: String,
}

impl CodeScope {
    pub fn new(phone: Phone, purpose: Option<&Name>) -> Self {
        let purpose = purpose.map_or(LOGIN_PURPOSE, Name::as_str).into();
        Self { phone_id: phone.to_identifier().id(), phone, purpose }
    }

    pub fn is_login(&self) -> bool {
        self.purpose == LOGIN_PURPOSE
    }

    pub(crate) fn build_code_key(&self) -> Key {
        keys::code(self.phone_id, Digest::from_parts(&[&self.purpose]))
    }

    pub(crate) fn build_attempts_key(&self) -> Key {
        keys::code_tries(self.phone_id, Digest::from_parts(&[&self.purpose]))
    }

    /// Replaces any earlier code.
    pub(crate) async fn store_code(&self, store: &Store, code: &str) -> Result<()> {
        let script = StoreCode {
            code_key: self.build_code_key(),
            code_hash: &self.hash_code(store, code),
            ttl_ms: store.settings().otp_ttl,
        };
        store.run_script(script).await
    }

    /// Deletes the stored code if `code` matches it, and fails if it does not. Returns false if no
    /// code is active.
    async fn consume_code(
        &self,
        store: &Store,
        code: &str,
        client_ip: Option<ClientIp>,
    ) -> Result<bool> {
        let script = VerifyCode {
            code_key: self.build_code_key(),
            attempts_key: self.build_attempts_key(),
            code_hash: &self.hash_code(store, code),
            now_us: store.now(),
            attempt_id: build_attempt_id(store, client_ip),
            max_attempts: MAX_ATTEMPTS,
            attempt_window_ms: get_attempt_window(store),
            known_addresses: KnownAddressesInclude::new(self.phone_id),
            rate_limit: RateLimitInclude {},
        };
        let reply = store.run_script(script).await?;
        match reply.status {
            VerifyStatus::Match => Ok(true),
            VerifyStatus::NoActiveCode => Ok(false),
            VerifyStatus::Mismatch => Err(Code::WrongCode
                .with_detail("The `code` is incorrect. Only the most recently sent code is valid.")
                .with_extension("attempts_left", reply.remaining_attempts)),
        }
    }

    /// Uses an HMAC, since an unkeyed hash of six digits can be reversed by brute force.
    fn hash_code(&self, store: &Store, code: &str) -> [u8; 32] {
        let mut hmac = Hmac::<Sha256>::new_from_slice(store.settings().otp_secret.as_bytes())
            .expect("HMAC accepts a key of any length");
        hmac.update(Digest::from_parts(&[&self.phone.as_str(), &self.purpose, &code]).as_ref());
        hmac.finalize().into_bytes().into()
    }
}

/// Returns the digits in ASCII, without the spaces, dashes and direction marks of a pasted code.
fn normalize_code(code: &str) -> String {
    let is_separator =
        |character: char| character.is_whitespace() || matches!(character, '-' | '‐'..='―' | '−');
    to_ascii_digits(&fold_case(code)).replace(is_separator, "")
}

/// Consumes the active code of `phone` and `purpose`. Fails unless `code` matches it.
pub async fn verify_code(
    store: &Store,
    (phone, region): (&Item, Option<&str>),
    purpose: Option<&Name>,
    code: &Item,
    client_ip: Option<ClientIp>,
) -> Result<CodeScope> {
    let code = normalize_code(code.as_str());
    // Most callers send the E.164 number that `send-otp` returned, and parsing triples a cold start.
    let unparsed_phone = Phone::from_unvalidated_e164(phone).map(Ok).into_iter();
    for phone in unparsed_phone.chain(once_with(|| Phone::parse(phone, region))) {
        let scope = CodeScope::new(phone?, purpose);
        if scope.consume_code(store, &code, client_ip).await? {
            return Ok(scope);
        }
    }
    Err(Code::ExpiredCode.with_detail(
        "No code is active for this `phone` and `purpose`: it has expired, was used, or had too \
         many failed attempts. Request a new one.",
    ))
}
