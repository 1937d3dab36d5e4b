//! Fixed-width ids that replace secrets and arbitrary strings in key names.

use std::fmt;

use base64::display::Base64Display;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest as _, Sha256};

/// 128 bits, displayed as 22 base64url characters. Their derivation is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(pub(crate) [u8; 16]);

impl Digest {
    /// Returns the first half of the SHA-256 of `parts`. Each part is length-prefixed, so `["a:b",
    /// "c"]` and `["a", "b:c"]` differ.
    pub fn from_parts(parts: &[&dyn AsRef<[u8]>]) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            let bytes = part.as_ref();
            hash.update((bytes.len() as u64).to_be_bytes());
            hash.update(bytes);
        }
        Self(*hash.finalize().first_chunk().expect("SHA-256 has 32 bytes"))
    }

    /// Ignores whitespace and field order, which can differ when a client serializes a retry.
    pub fn from_json(text: &str) -> Self {
        let Ok(mut json) = serde_json::from_str::<serde_json::Value>(text) else {
            return Self::from_parts(&[&text]);
        };
        json.sort_all_objects();
        Self::from_parts(&[&json.to_string()])
    }

    /// Parses the `Display` form.
    pub fn parse(text: &str) -> Option<Self> {
        BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok().map(Self)
    }

    /// Returns the 96 bits that identify an entry of a retry log.
    pub fn as_entry_id(&self) -> &[u8] {
        &self.0[..12]
    }

    pub fn generate_random() -> Self {
        Self(generate_random_bytes())
    }
}

/// Uses the operating system's cryptographically secure generator.
pub fn generate_random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the OS random number generator is available");
    bytes
}

/// Returns `prefix`, which identifies the token's type, followed by 256 random bits in base64url.
pub fn generate_token(prefix: &str) -> String {
    format!(
        "{prefix}{}",
        Base64Display::new(&generate_random_bytes::<32>(), &BASE64_URL_SAFE_NO_PAD)
    )
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Base64Display::new(&self.0, &BASE64_URL_SAFE_NO_PAD).fmt(f)
    }
}
