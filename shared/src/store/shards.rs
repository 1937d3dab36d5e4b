//! The shards of the store, and commands that are addressed to one of them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use redis::cluster_routing::Slot;
use redis::{InfoDict, Value};

use super::{Command, FromRedisValue, Store};
use crate::keys::Key;
use crate::{Digest, Error, Result};

const ALL_SLOTS: RangeInclusive<u16> = 0..=16383;

/// A primary of a cluster, or the only node.
pub struct Shard {
    slot_ranges: Vec<RangeInclusive<u16>>,
}

impl Shard {
    pub(super) fn first_slot(&self) -> u16 {
        *self.slot_ranges[0].start()
    }

    pub fn contains_key(&self, key: &Key) -> bool {
        let key_slot = Some(Slot::for_key(key.as_str()));
        self.slot_ranges.iter().cloned().flatten().any(|slot| Slot::new(slot) == key_slot)
    }

    /// Returns the `memory` section of `INFO`, or `None` if the store does not permit that command.
    pub(crate) async fn load_memory_info(&self, store: &Store) -> Result<Option<InfoDict>> {
        match store.run_command(Command::for_shard("INFO", self.first_slot()).arg("memory")).await {
            Err(error) if error.is_not_permitted => Ok(None),
            result => result.map(Some),
        }
    }

    /// Returns the deployment's keys among `count` random keys, which can repeat, and the number of
    /// the shard's keys that each of them stands for.
    pub async fn sample_keys(&self, store: &Store, count: usize) -> Result<(Vec<Key>, f64)> {
        let build_command = |name| Command::for_shard(name, self.first_slot());
        let key_count: usize = store.run_command(build_command("DBSIZE")).await?;
        let count = count.min(4 * key_count + 1);
        let names: Vec<Option<Vec<u8>>> =
            store.run_commands((0..count).map(|_| build_command("RANDOMKEY"))).await?;
        let parse_key = |name: &Vec<u8>| {
            let name = str::from_utf8(name).ok()?.strip_prefix(store.connection.prefix())?;
            Some(Key::from_scanned_name(name))
        };
        Ok((
            names.iter().flatten().filter_map(parse_key).collect(),
            key_count as f64 / count as f64,
        ))
    }
}

pub async fn list_shards(store: &Store) -> Result<Vec<Shard>> {
    Ok(load_slot_layout(store).await?.0)
}

/// Returns the shards, and a digest of the assignment of slots to nodes.
pub(super) async fn load_slot_layout(store: &Store) -> Result<(Vec<Shard>, String)> {
    if !store.settings().store_cluster {
        return Ok((vec![Shard { slot_ranges: vec![ALL_SLOTS] }], String::new()));
    }
    // Each is a first and a last slot, the primary's host, port and id, and then the replicas.
    let ranges: Vec<Vec<Value>> =
        store.run_command(Command::for_shard("CLUSTER", 0).arg("SLOTS")).await?;
    let parse_range = |range: Vec<Value>| {
        let [first_slot, last_slot, Value::Array(primary), ..] = &range[..] else { return None };
        let id = String::from_redis_value_ref(primary.get(2)?).ok()?;
        let parse_slot = |slot| u16::from_redis_value_ref(slot).ok();
        Some((id, parse_slot(first_slot)?, parse_slot(last_slot)?))
    };
    let ranges: Option<Vec<_>> = ranges.into_iter().map(parse_range).collect();
    let mut ranges =
        ranges.ok_or_else(|| Error::internal("CLUSTER SLOTS returned an unexpected reply"))?;
    ranges.sort();
    let layout = Digest::from_parts(&[&format!("{ranges:?}")]).to_string();
    let mut ranges_by_node = BTreeMap::<_, Vec<_>>::new();
    for (id, first_slot, last_slot) in ranges {
        ranges_by_node.entry(id).or_default().push(first_slot..=last_slot);
    }
    Ok((ranges_by_node.into_values().map(|slot_ranges| Shard { slot_ranges }).collect(), layout))
}
