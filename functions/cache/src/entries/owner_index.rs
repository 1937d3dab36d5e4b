//! Scanning the owner indexes, and removing the members of evicted entries from them.

use std::time::Instant;

use shared::keys::{self, Bucket, Key};
use shared::store::{Command, KeyScan};
use shared::user_data::parse_entity_id;
use shared::{Digest, Result, Store, script, script_row};

/// Each member takes four of a script's keys and arguments.
const MAX_MEMBERS_PER_SCRIPT: usize = 500;

script! {
    struct PruneOwnerIndex<'a> { owners_key: Key, persistent_key: Key, candidates: Vec<MemberRow<'a>> }
    idempotent "prune-owner-index.lua" -> u64
}

script_row! {
    struct MemberRow<'a> { member: &'a str, entry_id: Digest, entry_key: Key, lease_key: Key }
}

/// Prunes all owner indexes, until `deadline`. An entry does not name its cache, so its eviction cannot
/// remove its member. Returns the number of removed members.
pub async fn prune_owner_indexes(store: &Store, deadline: Instant) -> Result<u64> {
    let (mut scan, mut removed_count) = (KeyScan::default(), 0);
    while !scan.is_done && Instant::now() < deadline {
        for owners_key in scan.fetch_matching_batch(store, "*}:cache-owners/*").await? {
            let mut cursor = Some(String::new());
            while let Some(page_cursor) = cursor.filter(|_| Instant::now() < deadline) {
                let members;
                (members, cursor) =
                    scan_members(store, &owners_key, "*".into(), &page_cursor).await?;
                for batch in members.chunks(MAX_MEMBERS_PER_SCRIPT) {
                    removed_count += prune_members(store, &owners_key, batch).await?;
                }
            }
        }
    }
    Ok(removed_count)
}

async fn prune_members(store: &Store, owners_key: &Key, members: &[String]) -> Result<u64> {
    let candidates = Vec::from_iter(members.iter().filter_map(|member| {
        let entry_id = Digest::parse(member.split_once(' ')?.1)?;
        let [entry_key, lease_key] = [keys::cache_entry, keys::cache_fill]
            .map(|build_key| build_key(Bucket::from_digest(entry_id), entry_id));
        Some(MemberRow { member, entry_id, entry_key, lease_key })
    }));
    let Some(first) = candidates.first() else { return Ok(0) };
    let persistent_key =
        keys::cache_kept(Bucket::from_digest(first.entry_id), parse_entity_id(owners_key)?);
    store
        .run_script(PruneOwnerIndex { owners_key: owners_key.clone(), persistent_key, candidates })
        .await
}

/// Returns one page of the sorted set's members that match `pattern`, and the next cursor.
pub(crate) async fn scan_members(
    store: &Store,
    key: &Key,
    pattern: String,
    cursor: &str,
) -> Result<(Vec<String>, Option<String>)> {
    let command = Command::new("ZSCAN", key.clone()).arg(cursor.parse().unwrap_or(0_u64));
    let command = command.arg("MATCH").arg(pattern).arg("COUNT").arg("1000");
    let (next_cursor, rows): (String, Vec<(String, String)>) = store.run_command(command).await?;
    let members = rows.into_iter().map(|(member, _)| member).collect();
    Ok((members, (next_cursor != "0").then_some(next_cursor)))
}
