//! Invalidating entries. An invalidation revokes any fill lease that was granted before it.

use shared::keys::{self, Bucket, Key};
use shared::types::Name;
use shared::{Digest, Result, Store, script};

use super::include::CacheInclude;
use crate::key::{CacheId, EntryKey};

script! {
    struct InvalidateEntry {
        entry_key: Key,
        lease_key: Key,
        entry_id: Digest,
        index_member: Option<String>,
        cache: CacheInclude,
    }
    idempotent "invalidate-entry.lua" -> ()
}

script! {
    struct InvalidateBucket {
        cache_key: Key,
        persistent_key: Key,
        owners_key: Key,
        erased_owners_key: Key,
    }
    idempotent "invalidate-bucket.lua" -> ()
}

pub async fn invalidate_entries(
    store: &Store,
    entry_keys: impl IntoIterator<Item = EntryKey>,
) -> Result<()> {
    let scripts = entry_keys.into_iter().map(|key| InvalidateEntry {
        entry_key: key.to_store_key(),
        lease_key: key.to_lease_key(),
        entry_id: key.id,
        index_member: key.to_index_member(),
        cache: CacheInclude::from_entry_key(key),
    });
    store.run_scripts(scripts).await.map(drop)
}

/// Invalidates all entries in constant time. Those with a TTL stay in the store until they expire.
pub async fn invalidate_cache(store: &Store, cache_name: &Name) -> Result<()> {
    let CacheId(id) = CacheId::from_name(cache_name);
    let scripts = Bucket::iter_all().map(|bucket| InvalidateBucket {
        cache_key: keys::cache(bucket, id),
        persistent_key: keys::cache_kept(bucket, id),
        owners_key: keys::cache_owners(bucket, id),
        erased_owners_key: keys::cache_erased(bucket, id),
    });
    store.run_scripts(scripts).await.map(drop)
}
