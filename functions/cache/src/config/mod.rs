//! A cache's config, and key validation.

mod replication;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use replication::load_replica;
pub use replication::{load_any_replica, load_config, update_config};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::keys::UserId;
use shared::store::from_json;
use shared::types::{Delay, Item, Name, Seconds, User};
use shared::{Digest, Error, Result};

use crate::key::{CacheId, EntryKey, KeyParts, Ownership};
use crate::origin;

const MAX_KEY_PARTS: usize = 8;
/// Ten years.
pub const MAX_TTL_SECONDS: u64 = 3650 * 86_400;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CacheReaders {
    #[default]
    Service,
    /// The user identified by the key's first part.
    Owner,
    Anyone,
}

/// `None` never expires.
pub type Ttl = Option<Seconds<MAX_TTL_SECONDS>>;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CacheConfig {
    pub(crate) key: Vec<Name>,
    pub(crate) origin: Option<Item>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) origin_headers: Option<BTreeMap<String, Item>>,
    pub(crate) ttl: Ttl,
    pub(crate) stale: Delay<MAX_TTL_SECONDS>,
    /// How long a backend holds the exclusive lease to fill an entry.
    pub(crate) lease: Seconds<300>,
    pub(crate) readers: CacheReaders,
}

impl Default for CacheConfig {
    fn default() -> Self {
        Self {
            key: vec![Name::new("key").expect("`key` is a valid name")],
            origin: None,
            origin_headers: None,
            ttl: Some(Seconds(Duration::from_mins(10))),
            stale: Seconds(Duration::ZERO),
            lease: Seconds(Duration::from_secs(5)),
            readers: CacheReaders::default(),
        }
    }
}

impl CacheConfig {
    /// Returns the default config if `json` is `None`.
    pub(crate) fn from_stored_json(json: Option<&str>) -> Result<Self> {
        json.map_or_else(|| Ok(Self::default()), from_json)
    }

    pub fn has_secrets(&self) -> bool {
        self.origin_headers.is_some()
    }

    /// Removes `origin_headers`, which hold the origin's credentials.
    pub fn without_secrets(self) -> Self {
        Self { origin_headers: None, ..self }
    }

    /// Inherits the `origin_headers` of `current` if this config has none, since a client cannot
    /// read them to send them back. They are never inherited by another host.
    pub fn with_secrets_of(self, current: Self) -> Self {
        let [base_url, current_base_url] = [&self, &current]
            .map(|config| config.origin.as_ref().map(|url| origin::get_base_url(url.as_str())));
        let inherited = if base_url == current_base_url { current.origin_headers } else { None };
        Self { origin_headers: self.origin_headers.or(inherited), ..self }
    }

    pub(crate) fn get_first_part_name(&self) -> &str {
        self.key[0].as_str()
    }

    /// Checks that `parts` are exactly those of the `key` setting, and returns them in that order.
    /// An error's field name starts with `field_prefix`.
    pub fn validate_key(&self, mut parts: KeyParts, field_prefix: &str) -> Result<KeyParts> {
        let build_error = |name: &str, reason: &str| {
            let names = Vec::from_iter(self.key.iter().map(Name::as_str)).join(", ");
            let field = format!("{field_prefix}{}", &name[..name.floor_char_boundary(64)]);
            Error::invalid_field(
                field,
                format_args!("{reason}; the parts of this cache's key are: {names}"),
            )
        };
        let is_configured = |name: &str| self.key.iter().any(|part| part.as_str() == name);
        if let Some((unknown_name, _)) = parts.iter().find(|(name, _)| !is_configured(name)) {
            return Err(build_error(unknown_name, "is not a key part"));
        }
        let owner_part = self.get_first_part_name();
        if self.readers == CacheReaders::Owner
            && parts.iter().any(|(name, value)| name == owner_part && value == "me")
        {
            return Err(build_error(
                owner_part,
                "must be a username: `me` requires a user session",
            ));
        }
        let extract_part = |name: &Name| {
            let name = name.as_str();
            match &Vec::from_iter(parts.extract_if(.., |(part_name, _)| part_name == name))[..] {
                [] => Err(build_error(name, "is required")),
                [part @ (_, value)] => Item::new(value)
                    .map(|_| part.clone())
                    .map_err(|reason| build_error(name, reason)),
                _ => Err(build_error(name, "occurs more than once")),
            }
        };
        self.key.iter().map(extract_part).collect()
    }

    /// `parts` must be in the order of the `key` setting.
    pub fn build_entry_key(&self, cache_name: &Name, parts: &KeyParts) -> EntryKey {
        let key = EntryKey::from_parts(CacheId::from_name(cache_name), parts);
        match (self.readers, &parts[..]) {
            (CacheReaders::Owner, [(name, value), _, ..]) if let Ok(user) = User::new(value) => {
                let (part, owner) = (Digest::from_parts(&[name]), UserId::from_user(&user));
                EntryKey { ownership: Ownership::Indexed { part, owner }, ..key }
            }
            _ => key,
        }
    }

    fn validate_fields(&self) -> Result<()> {
        let has_duplicates =
            (1..self.key.len()).any(|index| self.key[..index].contains(&self.key[index]));
        if !(1..=MAX_KEY_PARTS).contains(&self.key.len()) || has_duplicates {
            return Err(Error::invalid_field(
                "key",
                format_args!("must be 1 to {MAX_KEY_PARTS} distinct names"),
            ));
        }
        self.origin_headers.as_ref().map_or(Ok(()), origin::check_headers)?;
        self.origin.as_ref().map_or(Ok(()), |url| origin::check_template(url.as_str(), &self.key))
    }
}
