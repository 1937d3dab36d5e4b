//! The identifiers of caches and entries.

use serde::Deserialize;
use shared::Digest;
use shared::keys::{self, Bucket, Key, UserId};
use shared::types::Name;

/// The parts of a cache key, as `(name, value)` pairs.
pub type KeyParts = Vec<(String, String)>;

/// The query string that identifies one entry.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct KeyQuery(pub KeyParts);

shared::schema!(KeyQuery = {
    "type": "object",
    "properties": { "key": { "type": "string", "description": "The key, unless the cache's `key` setting lists other parts." } },
    "additionalProperties": { "type": "string" }
});

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CacheId(pub Digest);

impl CacheId {
    pub fn from_name(cache_name: &Name) -> Self {
        Self(Digest::from_parts(&[&"cache", &cache_name.as_str()]))
    }
}

/// How erasure finds an entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Ownership {
    /// The key has one part, so it can be derived from the username.
    SinglePart,
    /// The key has several parts, and none of them identifies a user.
    Unowned,
    /// The entry is in the owner index. `part` is the digest of the name of the first part.
    Indexed { part: Digest, owner: UserId },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct EntryKey {
    pub(crate) cache_id: CacheId,
    /// Independent of the order of the parts, so that an entry can be read in the same round trip
    /// as the config that validates them.
    pub(crate) id: Digest,
    pub(crate) ownership: Ownership,
}

impl EntryKey {
    /// Builds the key without the cache's config, and therefore without an owner.
    pub(crate) fn from_parts(cache_id: CacheId, parts: &KeyParts) -> Self {
        let mut sorted_parts = Vec::from_iter(parts);
        sorted_parts.sort();
        let id = sorted_parts
            .iter()
            .fold(cache_id.0, |id, (name, value)| Digest::from_parts(&[&id, name, value]));
        let ownership = if parts.len() == 1 { Ownership::SinglePart } else { Ownership::Unowned };
        Self { cache_id, id, ownership }
    }

    pub(crate) fn to_bucket(self) -> Bucket {
        Bucket::from_digest(self.id)
    }

    /// Returns the entry's member of the owner index, if it has an owner.
    pub(crate) fn to_index_member(self) -> Option<String> {
        let Ownership::Indexed { owner, .. } = self.ownership else { return None };
        Some(format!("{owner} {}", self.id))
    }

    /// Returns the store key that holds the entry if it expires.
    pub(crate) fn to_store_key(self) -> Key {
        keys::cache_entry(self.to_bucket(), self.id)
    }

    /// Returns the store key of the entry's fill lease.
    pub(crate) fn to_lease_key(self) -> Key {
        keys::cache_fill(self.to_bucket(), self.id)
    }
}
