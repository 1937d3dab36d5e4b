//! Erasing a user from the caches whose `readers` is `owner`. Only their keys identify a user.
//!
//! An entry's id is a digest, so an entry whose key has several parts is found through the owner
//! index. `entries::erased_owners` handles the entries that this index lacks.

use analytics::EventType;
use shared::keys::{self, AnalyticsKey, Bucket, CacheKey, Key, UserId};
use shared::store::Command;
use shared::types::{Name, User};
use shared::user_data::{NoSection, Step, StepResult, UserData, parse_entity_id};
use shared::{Digest, Result, Store};

use crate::config::{CacheReaders, load_replica};
use crate::entries::erased_owners::record_erased_owner;
use crate::entries::invalidate_entries;
use crate::entries::owner_index::scan_members;
use crate::entries::snapshot::load_snapshot;
use crate::key::{CacheId, EntryKey, Ownership};

pub struct CacheUserData;

impl UserData for CacheUserData {
    type KeyKind = CacheKey;
    type Section = NoSection;

    async fn erase_key(kind: CacheKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            CacheKey::Cache => {
                let id = parse_entity_id(key)?;
                // Every bucket has a replica of this key, so only one of them is processed.
                let has_user_data = *key == keys::cache(Bucket::from_digest(id), id)
                    && erase_unindexed_entries(step.store, CacheId(id), step.user).await?;
                Ok(StepResult { has_user_data, ..StepResult::default() })
            }
            CacheKey::CacheOwners => erase_indexed_entries(key, step).await,
            // Erased through the two kinds above.
            CacheKey::CacheEntry | CacheKey::CacheKept | CacheKey::CacheFill => {
                Ok(StepResult::default())
            }
            // Holds only the digests that erasure itself records.
            CacheKey::CacheErased => Ok(StepResult::default()),
        }
    }
}

/// Erases the user's cache keys from one page of a top list or its slices, if that list counts
/// cache hits or misses, and invalidates those entries.
pub async fn erase_from_top_list(
    kind: AnalyticsKey,
    key: &Key,
    step: Step<'_>,
) -> Result<StepResult> {
    let read_types = [EventType::CacheHit, EventType::CacheMiss];
    if !read_types.iter().any(|event_type| key.iter_parts().next() == Some(event_type.as_str())) {
        return Ok(StepResult::default());
    }
    let (store, username) = (step.store, step.user.as_str());
    let (members, next_cursor) =
        scan_members(store, key, format!("*/{username}*"), step.cursor).await?;
    for member in members {
        let url = match member.split_once(':') {
            Some((_tick, url)) if kind == AnalyticsKey::TopSlices => url,
            _ => &member,
        };
        let Some((cache_name, path)) = url.split_once('/') else { continue };
        let is_owner = path.split('/').next() == Some(username);
        let Some(cache_name) = Name::new(cache_name).ok().filter(|_| is_owner) else { continue };
        let config =
            load_replica(store, CacheId::from_name(&cache_name), Bucket::from_name(url)).await?;
        if config.readers == CacheReaders::Owner {
            // This also finds an unindexed entry, unless a part before the last contains a slash.
            let parts = config.key.iter().zip(path.splitn(config.key.len(), '/'));
            let parts = parts.map(|(name, value)| (name.as_str().into(), value.into())).collect();
            invalidate_entries(store, [config.build_entry_key(&cache_name, &parts)]).await?;
            store.run_command::<()>(Command::new("ZREM", key.clone()).arg(&*member)).await?;
        }
    }
    Ok(StepResult::from_cursor(next_cursor))
}

/// Invalidates the entries of `user` that the owner index does not list. Returns whether it found
/// one.
async fn erase_unindexed_entries(store: &Store, cache_id: CacheId, user: &User) -> Result<bool> {
    let config = load_replica(store, cache_id, Bucket::from_digest(cache_id.0)).await?;
    if config.readers != CacheReaders::Owner {
        return Ok(false);
    }
    let owner_part_name = config.get_first_part_name();
    if config.key.len() > 1 {
        record_erased_owner(store, cache_id, owner_part_name, UserId::from_user(user)).await?;
    }
    // A key that has several parts now may have had one part under an earlier config.
    let key = EntryKey::from_parts(cache_id, &vec![(owner_part_name.into(), user.as_str().into())]);
    let has_entry = load_snapshot(store, key).await?.entry.is_some();
    invalidate_entries(store, [key]).await.map(|()| has_entry)
}

/// Invalidates the user's entries in one page of an owner index.
async fn erase_indexed_entries(index_key: &Key, step: Step<'_>) -> Result<StepResult> {
    let (cache_id, owner) = (CacheId(parse_entity_id(index_key)?), UserId::from_user(step.user));
    let (members, next_cursor) =
        scan_members(step.store, index_key, format!("{owner} *"), step.cursor).await?;
    let ids = members.iter().filter_map(|member| Digest::parse(member.split_once(' ')?.1));
    // Invalidation does not use `part`.
    let ownership = Ownership::Indexed { part: cache_id.0, owner };
    invalidate_entries(step.store, ids.map(|id| EntryKey { cache_id, id, ownership })).await?;
    Ok(StepResult { has_user_data: !members.is_empty(), ..StepResult::from_cursor(next_cursor) })
}
