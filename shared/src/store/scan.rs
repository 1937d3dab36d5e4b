//! An incremental scan of all keys of the deployment.

use serde::{Deserialize, Serialize};

use super::shards::load_slot_layout;
use super::{Command, Store};
use crate::Result;
use crate::keys::Key;

/// The `COUNT` of one `SCAN`, which blocks the store for about a millisecond.
const SCAN_COUNT: u32 = 1000;

/// The progress of a scan. A key can be returned twice.
#[derive(Default, Serialize, Deserialize)]
pub struct KeyScan {
    /// One slot of each shard that remains to be scanned. The last is the current shard.
    shards: Vec<u16>,
    cursor: u64,
    /// A digest of the assignment of slots to nodes when this pass started.
    layout: Option<String>,
    pub is_done: bool,
}

impl KeyScan {
    /// Returns the next keys. A batch can be empty before `is_done` is set.
    pub async fn fetch_next_batch(&mut self, store: &Store) -> Result<Vec<Key>> {
        self.fetch_matching_batch(store, "*").await
    }

    /// Like `fetch_next_batch`, for the keys that match the glob `pattern`.
    pub async fn fetch_matching_batch(&mut self, store: &Store, pattern: &str) -> Result<Vec<Key>> {
        let Some(&shard) = self.shards.last() else {
            // A pass can miss keys whose slots have migrated or are migrating, so it then restarts.
            let (shards, layout) = load_slot_layout(store).await?;
            let shards = Vec::from_iter(shards.iter().map(|shard| shard.first_slot()));
            self.is_done = self.layout.replace(layout) == self.layout
                && !is_migrating_slots(store, &shards).await?;
            self.shards = shards;
            return Ok(Vec::new());
        };
        let prefix = store.connection.prefix();
        let command = Command::for_shard("SCAN", shard).arg(self.cursor).arg("MATCH");
        let (cursor, names): (u64, Vec<String>) = store
            .run_command(command.arg(format!("{prefix}{pattern}")).arg("COUNT").arg(SCAN_COUNT))
            .await?;
        self.cursor = cursor;
        if cursor == 0 {
            self.shards.pop();
        }
        Ok(names
            .iter()
            .filter_map(|name| name.strip_prefix(prefix))
            .map(Key::from_scanned_name)
            .collect())
    }
}

async fn is_migrating_slots(store: &Store, shards: &[u16]) -> Result<bool> {
    if !store.settings().store_cluster {
        return Ok(false);
    }
    // A node lists only its own migrations, as `[<slot>->-<node>]` or `[<slot>-<-<node>]`.
    let commands = shards.iter().map(|&slot| Command::for_shard("CLUSTER", slot).arg("NODES"));
    let node_lists: Vec<String> = store.run_commands(commands).await?;
    Ok(node_lists.iter().any(|nodes| nodes.contains("->-") || nodes.contains("-<-")))
}
