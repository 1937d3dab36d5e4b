//! Reads a page of changes: first the entity ids, then their states.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::cursor::Positions;
use super::{FeedCursor, FeedEntity};
use crate::includes::FeedInclude;
use crate::keys::{Bucket, Key};
use crate::store::LuaScript;
use crate::store::from_json;
use crate::types::MAX_PAGE_BYTES;
use crate::{Error, Result, Store, script, script_reply};

script! {
    struct ListChanges { feed: FeedInclude, after_version: i64, max_count: u32 }
    idempotent "list-changes.lua" -> BucketChanges
}

script_reply! {
    struct BucketChanges { start_version: i64, entries: Vec<(String, f64)> }
}

script! {
    /// The reply's type depends on the entity, so the caller parses it.
    struct LoadEntityStates<'a> {
        entity_keys: Vec<Key>,
        fields: Vec<String>,
        command: &'a str,
        max_bytes: usize,
    }
    idempotent "load-entity-states.lua" -> redis::Value
}

#[derive(Serialize)]
pub struct ChangePage {
    /// Each has an entity's id and `version`, and its latest state or `deleted: true`.
    pub changes: Vec<Box<RawValue>>,
    pub cursor: FeedCursor,
    pub gap: bool,
}

#[derive(Serialize)]
struct Change<T, S> {
    #[serde(flatten)]
    id: T,
    #[serde(flatten)]
    state: Option<S>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    version: i64,
}

/// Returns up to `limit` changes after `cursor`. A state can be newer than its version. The entity
/// is then returned again, with a higher version.
pub async fn read_changes<T: FeedEntity>(
    store: &Store,
    cursor: Option<FeedCursor>,
    limit: u32,
) -> Result<ChangePage> {
    if cursor.as_ref().is_some_and(|cursor| cursor.kind != T::KIND) {
        return Err(Error::invalid_field("cursor", "belongs to another kind of change"));
    }
    let mut positions = cursor.as_ref().map_or_else(Positions::default, |cursor| cursor.positions);
    let (ids, has_gap) = list_changed_ids::<T>(store, &mut positions, limit).await?;

    let (mut changes, mut remaining_bytes) = (Vec::new(), MAX_PAGE_BYTES);
    for (version, id, stored) in load_states(store, ids).await? {
        let state = T::parse_state(stored, store.now())?;
        let change = Change { id, deleted: state.is_none(), state, version };
        let change = to_raw_value(&change).map_err(Error::internal)?;
        let size = change.get().len() + ",".len();
        if size > remaining_bytes && !changes.is_empty() {
            break;
        }
        remaining_bytes = remaining_bytes.saturating_sub(size);
        positions[Bucket::from_version(version).index()] = version;
        changes.push(change);
    }
    let gap = has_gap && cursor.is_some();
    Ok(ChangePage { changes, cursor: FeedCursor { kind: T::KIND.into(), positions }, gap })
}

/// Returns the oldest `limit` changes after `positions` as (version, id), and whether there is a
/// gap. Advances `positions` past any gap.
async fn list_changed_ids<T: FeedEntity>(
    store: &Store,
    positions: &mut Positions,
    limit: u32,
) -> Result<(Vec<(i64, T)>, bool)> {
    let build_script = |bucket: Bucket| ListChanges {
        feed: FeedInclude::new(store, T::KIND, bucket),
        after_version: positions[bucket.index()],
        max_count: limit,
    };
    let replies = store.run_scripts(Bucket::iter_all().map(build_script)).await?;
    let (mut changed_ids, mut has_gap) = (Vec::new(), false);
    for (position, BucketChanges { start_version, entries }) in positions.iter_mut().zip(replies) {
        has_gap |= std::mem::replace(position, start_version) != start_version;
        changed_ids.extend(entries.into_iter().map(|(id, version)| (version as i64, id)));
    }
    changed_ids.sort_unstable();
    let ids =
        changed_ids.iter().take(limit as usize).map(|(version, id)| Ok((*version, from_json(id)?)));
    Ok((ids.collect::<Result<_>>()?, has_gap))
}

/// Loads the states of `ids`, oldest first. Each bucket returns only its first states, up to its
/// share of `MAX_PAGE_BYTES`.
async fn load_states<T: FeedEntity>(
    store: &Store,
    ids: Vec<(i64, T)>,
) -> Result<Vec<(i64, T, T::StoredState)>> {
    let mut buckets: Vec<Vec<(i64, T)>> = Bucket::iter_all().map(|_| Vec::new()).collect();
    ids.into_iter().for_each(|entry| buckets[Bucket::from_version(entry.0).index()].push(entry));
    buckets.retain(|ids| !ids.is_empty());
    let max_bytes = MAX_PAGE_BYTES / buckets.len().max(1);
    let build_command = |ids: &Vec<(i64, T)>| {
        let (entity_keys, fields): (Vec<_>, Vec<_>) =
            ids.iter().map(|(_, id)| id.get_location()).unzip();
        let fields = fields.into_iter().flatten().collect();
        LoadEntityStates { entity_keys, fields, command: T::READ_COMMAND, max_bytes }.into_command()
    };
    let states: Vec<Vec<(T::StoredState,)>> =
        store.run_commands(buckets.iter().map(build_command)).await?;
    let pairs =
        buckets.into_iter().zip(states).flat_map(|(ids, states)| ids.into_iter().zip(states));
    let mut changes = Vec::from_iter(pairs.map(|((version, id), (stored,))| (version, id, stored)));
    changes.sort_unstable_by_key(|&(version, ..)| version);
    Ok(changes)
}
