//! Removing stale sockets. API Gateway does not always invoke `$disconnect`, and the end of a
//! session does not close its sockets.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use shared::keys::{self, Key, UserId, UserPartition};
use shared::types::Time;
use shared::{Result, Store, script};

use super::registry::{Connection, list_connections, unregister_connections};
use crate::gateway::{Gateway, MAX_CONCURRENT_REQUESTS, Outcome};

/// API Gateway closes a connection that is idle for this long.
const IDLE_TIMEOUT: Duration = Duration::from_mins(10);
const USERS_PER_PARTITION_BATCH: u32 = 20;

script! {
    struct ClaimUncheckedUsers { connected_key: Key, run_start_us: Time, max_count: u32 }
    idempotent "claim-unchecked-users.lua" -> Vec<UserId>
}

/// Checks the sockets of connected users until `deadline`, least recently checked user first.
/// Returns the number of removed sockets.
pub async fn prune_stale_sockets(store: &Store, deadline: Instant) -> Result<u64> {
    let mut pruned_count = 0;
    while Instant::now() < deadline {
        let scripts = UserPartition::iter_all().map(|partition| ClaimUncheckedUsers {
            connected_key: keys::connected(partition),
            run_start_us: store.now(),
            max_count: USERS_PER_PARTITION_BATCH,
        });
        let mut user_ids = HashSet::<UserId>::from_iter(store.run_scripts(scripts).await?.concat());
        if user_ids.is_empty() {
            break;
        }
        let mut connections = list_connections(store, user_ids.iter().copied()).await?;
        for connection in &connections {
            user_ids.remove(&connection.user_id);
        }
        unregister_connections(store, user_ids.into_iter().map(|user_id| (user_id, None))).await?;

        connections.retain(|connection| {
            !connection.is_active || connection.last_frame_at + IDLE_TIMEOUT < store.now()
        });
        let batches = connections.chunks(MAX_CONCURRENT_REQUESTS);
        for batch in batches.take_while(|_| Instant::now() < deadline) {
            let closed_entries = join_all(batch.iter().map(async |connection| {
                let is_closed = probe_or_close_connection(store, connection).await;
                is_closed.then_some((connection.user_id, Some(connection.id.as_str())))
            }))
            .await;
            pruned_count +=
                unregister_connections(store, closed_entries.into_iter().flatten()).await?;
        }
    }
    Ok(pruned_count)
}

/// Probes an active connection, or closes an inactive one. Returns whether it is closed.
async fn probe_or_close_connection(store: &Store, connection: &Connection) -> bool {
    let gateway = Gateway::get_or_init(store).await;
    if connection.is_active {
        gateway.probe_connection(&connection.id).await == Outcome::Gone
    } else {
        gateway.close_connection(&connection.id).await
    }
}
