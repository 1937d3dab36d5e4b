//! Validation and normalization of logins.

use serde::Deserialize;
use shared::Digest;
use shared::types::fold_case;

use crate::identifier::Identifier;

const MAX_LOGIN_CHARS: usize = 256;

/// A login as it was entered, without leading and trailing whitespace.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Login(String);

shared::schema!(Login = { "type": "string", "minLength": 1, "maxLength": MAX_LOGIN_CHARS });

impl Login {
    /// Returns a digest that is equal for all spellings of the login.
    pub fn to_id(&self) -> Digest {
        self.to_identifier().id()
    }

    /// Returns the canonical identifier, which new accounts use. An email domain is in Unicode.
    pub fn to_identifier(&self) -> Identifier {
        let unicode_spelling = self.convert_domain(|domain| {
            let (unicode_domain, result) = idna::domain_to_unicode(domain);
            result.map(|()| unicode_domain)
        });
        Identifier::from_login(&self.0, &unicode_spelling)
    }

    /// Returns every identifier that the login's account can have. Accounts stored by 0.1.0 are
    /// indexed by the domain as entered, so each spelling can have its own account. The entered
    /// spelling is first, so that each of those accounts can log in.
    pub fn list_identifiers(&self) -> Vec<Identifier> {
        let mut identifiers = vec![Identifier::from_login(&self.0, &self.0)];
        let punycode = Identifier::from_login(&self.0, &self.convert_domain(idna::domain_to_ascii));
        for identifier in [self.to_identifier(), punycode] {
            if identifiers.iter().all(|other| other.id() != identifier.id()) {
                identifiers.push(identifier);
            }
        }
        identifiers
    }

    /// Returns the login unchanged if it has no valid domain.
    fn convert_domain(&self, convert: impl Fn(&str) -> Result<String, idna::Errors>) -> String {
        let converted = self.0.rsplit_once('@').and_then(|(local_part, domain)| {
            Some(format!("{local_part}@{}", convert(domain).ok()?))
        });
        converted.unwrap_or_else(|| self.0.clone())
    }
}

impl TryFrom<String> for Login {
    type Error = String;

    fn try_from(input: String) -> Result<Self, String> {
        let login = input.trim();
        let is_valid = login.chars().count() <= MAX_LOGIN_CHARS
            && !fold_case(login).is_empty()
            && !login.contains(char::is_control);
        is_valid.then(|| Self(login.into())).ok_or_else(|| {
            format!("must be 1 to {MAX_LOGIN_CHARS} characters, without control characters")
        })
    }
}
