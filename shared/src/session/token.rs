//! The session token: the user's id, so that one script finds the session, then 256 random bits.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::Digest;
use crate::digest::generate_random_bytes;
use crate::keys::UserId;

/// Makes a token recognizable to people and to secret scanners.
const PREFIX: &str = "kst_";

/// Neither `Debug` nor `Display`, so that it cannot reach a log by accident.
pub struct Token {
    user_id: UserId,
    secret: [u8; 32],
    /// Whether it came in the cookie.
    pub is_from_cookie: bool,
}

impl Token {
    pub fn generate(user_id: UserId) -> Self {
        Self { user_id, secret: generate_random_bytes(), is_from_cookie: false }
    }

    pub fn parse(text: &str, is_from_cookie: bool) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.strip_prefix(PREFIX)?).ok()?;
        let (user_id, secret) = bytes.split_first_chunk()?;
        Some(Self {
            user_id: UserId(Digest(*user_id)),
            secret: secret.try_into().ok()?,
            is_from_cookie,
        })
    }

    pub fn user_id(&self) -> UserId {
        self.user_id
    }

    /// The digest of the secret, which is all that the store sees of it.
    pub fn session_id(&self) -> Digest {
        Digest::from_parts(&[&self.secret])
    }

    /// Returns the token as the client receives it.
    pub fn to_secret_string(&self) -> String {
        let bytes = [self.user_id.0.as_ref(), &self.secret].concat();
        format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }
}
