//! Short codes that users paste into messages, and that an app extracts and resolves to data.

use std::time::Duration;

use futures_util::future::try_join;
use schemars::JsonSchema;
use serde::Serialize;
use shared::ExpiringSet;
use shared::error::Code;
use shared::keys::{self, UserId};
use shared::rate_limit::{RateLimit, RateLimitPermit, release_permits};
use shared::store::{Command, from_json};
use shared::types::{BoundedJson, Time, fold_case, to_ascii_digits};
use shared::{Digest, Result, Store, generate_random_bytes};

/// Excludes 0, O, Q, 1, I, L, 2, Z, 5, S, 8, B and U, which resemble each other or V.
const ALPHABET: &[u8] = b"34679ACDEFGHJKMNPRTVWXY";
/// About 58 bits.
const CODE_LENGTH: usize = 13;
/// The maximum number of words in a message that are looked up as codes.
const MAX_CANDIDATES: usize = 5;

const GUESS_RATE_LIMIT: RateLimit = RateLimit {
    name: "share-guesses",
    limit: |settings| settings.share_code_guesses,
    window: Duration::from_mins(10),
};

#[derive(Serialize, JsonSchema)]
pub struct CreateShareCodeResponse {
    code: String,
    expires_at: Time,
}

/// Creates a code for `data`. With an `author`, it is included in that user's export and erasure.
pub async fn create_code(
    store: &Store,
    author: Option<UserId>,
    data: &BoundedJson,
    ttl: Duration,
) -> Result<CreateShareCodeResponse> {
    loop {
        let code = generate_code();
        let id = hash_code(&code);
        let command = Command::new("SET", keys::share_code(id)).arg(data.as_str());
        let code_write = store.run_command::<Option<String>>(command.arg("NX").arg("PX").arg(ttl));
        let index_write = async {
            let Some(author) = author else { return Ok(()) };
            ExpiringSet::new(keys::user_share_codes(author)).add_member(store, id, ttl).await
        };
        if try_join(code_write, index_write).await?.0.is_some() {
            return Ok(CreateShareCodeResponse { code, expires_at: store.now() + ttl });
        }
    }
}

/// Returns the data of the first unexpired code in `text`. A miss counts against the rate limit of
/// `rate_limit_id`, if that is set.
pub async fn resolve_code(
    store: &Store,
    text: &str,
    rate_limit_id: Option<Digest>,
) -> Result<BoundedJson> {
    let permit = match rate_limit_id {
        Some(rate_limit_id) => GUESS_RATE_LIMIT.acquire_permit(store, rate_limit_id).await?,
        None => RateLimitPermit::default(),
    };
    let text = to_ascii_digits(&fold_case(text)).to_ascii_uppercase();
    let is_code = |word: &&str| {
        word.len() == CODE_LENGTH && word.bytes().all(|byte| ALPHABET.contains(&byte))
    };
    let codes = text
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(is_code)
        .take(MAX_CANDIDATES);
    let payloads: Vec<Option<String>> = store
        .run_commands(codes.map(|code| Command::new("GET", keys::share_code(hash_code(code)))))
        .await?;
    // The permit is refunded only if the first candidate is valid, so that appending a valid code
    // does not exempt guesses from the rate limit.
    let permit = if payloads.first().is_some_and(Option::is_some) {
        permit
    } else {
        RateLimitPermit::default()
    };
    let data = payloads.into_iter().flatten().next().ok_or_else(|| {
        Code::Expired
            .with_detail("`text` contains no code, or its code is mistyped or has expired.")
    })?;
    release_permits(store, [permit]).await?;
    from_json(&data)
}

/// The modulo bias from 128 random bits is below one part in 2⁶⁴.
fn generate_code() -> String {
    let (mut number, base) = (u128::from_le_bytes(generate_random_bytes()), ALPHABET.len() as u128);
    let take_letter = || {
        let letter = ALPHABET[(number % base) as usize];
        number /= base;
        char::from(letter)
    };
    std::iter::repeat_with(take_letter).take(CODE_LENGTH).collect()
}

fn hash_code(code: &str) -> Digest {
    Digest::from_parts(&[&code])
}
