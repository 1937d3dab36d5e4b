//! The Lua include that the scripts for entries share.

use shared::keys::{self, Key};
use shared::script_include;

use crate::key::EntryKey;

script_include! {
    /// One bucket of a cache.
    pub(super) struct CacheInclude { cache_key: Key, persistent_key: Key, owners_key: Key }
    "cache.lua"
}

impl CacheInclude {
    pub(super) fn from_entry_key(key: EntryKey) -> Self {
        let [cache_key, persistent_key, owners_key] =
            [keys::cache, keys::cache_kept, keys::cache_owners]
                .map(|build_key| build_key(key.to_bucket(), key.cache_id.0));
        Self { cache_key, persistent_key, owners_key }
    }
}
