//! Lazy deletion of erased users' entries that are not in the owner index.
//!
//! That index lacks entries written by 0.1.0 or under another config. For such a cache, erasure
//! records the user, and a read deletes the entry instead of returning it.

use shared::keys::{self, Bucket, Key, UserId};
use shared::{Digest, Result, Store, script};

use super::include::CacheInclude;
use crate::key::{CacheId, EntryKey, Ownership};

script! {
    struct RecordErasedOwner {
        cache_key: Key,
        erased_owners_key: Key,
        owner_part: Digest,
        owner_digest: Digest,
    }
    idempotent "record-erased-owner.lua" -> ()
}

script! {
    struct DeleteIfOwnerErased {
        erased_owners_key: Key,
        entry_key: Key,
        owner_digest: Digest,
        entry_id: Digest,
        index_member: Option<String>,
        cache: CacheInclude,
    }
    idempotent "delete-if-owner-erased.lua" -> bool
}

/// Records `owner` in each bucket that has entries which are not indexed by `owner_part_name`.
pub async fn record_erased_owner(
    store: &Store,
    cache_id: CacheId,
    owner_part_name: &str,
    owner: UserId,
) -> Result<()> {
    let scripts = Bucket::iter_all().map(|bucket| RecordErasedOwner {
        cache_key: keys::cache(bucket, cache_id.0),
        erased_owners_key: keys::cache_erased(bucket, cache_id.0),
        owner_part: Digest::from_parts(&[&owner_part_name]),
        owner_digest: hash_erased_owner(owner),
    });
    store.run_scripts(scripts).await.map(drop)
}

/// Deletes an entry that was written before its owner was erased. Returns whether the owner has
/// ever been erased, in which case the entry must be read again.
pub async fn delete_if_owner_erased(store: &Store, key: EntryKey) -> Result<bool> {
    let Ownership::Indexed { owner, .. } = key.ownership else { return Ok(false) };
    let script = DeleteIfOwnerErased {
        erased_owners_key: keys::cache_erased(key.to_bucket(), key.cache_id.0),
        entry_key: key.to_store_key(),
        owner_digest: hash_erased_owner(owner),
        entry_id: key.id,
        index_member: key.to_index_member(),
        cache: CacheInclude::from_entry_key(key),
    };
    store.run_script(script).await
}

/// Differs from the user's id, so that it links to no other record.
fn hash_erased_owner(owner: UserId) -> Digest {
    Digest::from_parts(&[&"erased owner", &owner.digest()])
}
