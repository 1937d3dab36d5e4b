//! Listing and removing registered connections.

use std::collections::HashMap;
use std::time::Duration;

use shared::includes::SessionsInclude;
use shared::keys::{self, Key, SOCKET_TTL, UserId, UserPartition};
use shared::store::Command;
use shared::types::Time;
use shared::{Result, Store, script, script_include, script_reply, script_row};

/// API Gateway reports a connection as gone until its `$connect` has returned.
const CONNECT_GRACE_PERIOD: Duration = Duration::from_secs(10);

/// A registered connection. It may have closed since.
pub struct Connection {
    pub user_id: UserId,
    pub id: String,
    pub opened_at: Time,
    pub last_frame_at: Time,
    /// Whether neither the connection nor its session has expired.
    pub is_active: bool,
}

script_include! {
    pub struct SocketsInclude {
        connected_key: Key,
        now_us: Time,
        ttl_ms: Duration,
        sessions: SessionsInclude,
    }
    "sockets.lua"
}

impl SocketsInclude {
    pub fn new(store: &Store, partition: UserPartition) -> Self {
        Self {
            connected_key: keys::connected(partition),
            now_us: store.now(),
            ttl_ms: SOCKET_TTL,
            sessions: SessionsInclude {},
        }
    }
}

script! {
    struct ListSockets { sockets: SocketsInclude, users: Vec<UserKeys> }
    idempotent "list-sockets.lua" -> Vec<SocketRow>
}

script_row! {
    struct UserKeys { sockets_key: Key, sessions_key: Key }
}

script_reply! {
    struct SocketRow {
        user_index: usize,
        id: String,
        opened_at: Time,
        last_frame_at: Time,
        is_active: bool,
    }
}

script! {
    struct UnregisterSocket<'a> {
        sockets: SocketsInclude,
        sockets_key: Key,
        user_id: UserId,
        connection_id: Option<&'a str>,
    }
    idempotent "unregister-socket.lua" -> u64
}

/// Returns the connections that frames for `user_ids` are pushed to.
pub async fn list_active_connections(
    store: &Store,
    user_ids: impl IntoIterator<Item = UserId>,
) -> Result<Vec<Connection>> {
    let mut connections = list_connections(store, user_ids).await?;
    connections.retain(|connection| connection.is_active);
    Ok(connections)
}

pub async fn list_connections(
    store: &Store,
    user_ids: impl IntoIterator<Item = UserId>,
) -> Result<Vec<Connection>> {
    let mut users_by_partition = HashMap::<UserPartition, Vec<UserId>>::new();
    for user_id in user_ids {
        users_by_partition.entry(user_id.partition()).or_default().push(user_id);
    }
    let scripts = users_by_partition.iter().map(|(&partition, user_ids)| ListSockets {
        sockets: SocketsInclude::new(store, partition),
        users: Vec::from_iter(user_ids.iter().map(|&user_id| UserKeys {
            sockets_key: keys::sockets(user_id),
            sessions_key: keys::sessions(user_id),
        })),
    });
    let replies = store.run_scripts(scripts).await?;
    let connections = users_by_partition.values().zip(replies).flat_map(|(user_ids, rows)| {
        rows.into_iter().map(|SocketRow { user_index, id, opened_at, last_frame_at, is_active }| {
            Connection { user_id: user_ids[user_index], id, opened_at, last_frame_at, is_active }
        })
    });
    Ok(connections.collect())
}

/// Returns the next cursor and one batch of connected users. The first `cursor` is `0`.
pub async fn scan_connected_users(
    store: &Store,
    partition: UserPartition,
    cursor: &str,
) -> Result<(Option<String>, Vec<UserId>)> {
    let scan = Command::new("ZSCAN", keys::connected(partition)).arg(cursor);
    let (next_cursor, rows): (String, Vec<(UserId, f64)>) =
        store.run_command(scan.arg("COUNT").arg("100")).await?;
    let user_ids = rows.into_iter().map(|(user_id, _)| user_id).collect();
    Ok(((next_cursor != "0").then_some(next_cursor), user_ids))
}

/// Unregisters `connections` that API Gateway reports as gone, unless they may still be connecting.
pub async fn unregister_gone_connections<'a>(
    store: &Store,
    connections: impl IntoIterator<Item = &'a Connection>,
) -> Result<()> {
    let entries = connections
        .into_iter()
        .filter(|connection| connection.opened_at + CONNECT_GRACE_PERIOD < store.now())
        .map(|connection| (connection.user_id, Some(&*connection.id)));
    unregister_connections(store, entries).await.map(drop)
}

/// Removes each entry's connection id, if it has one, and removes its user from the connected users
/// if no connection remains. Returns the number of removed connections.
pub async fn unregister_connections(
    store: &Store,
    entries: impl IntoIterator<Item = (UserId, Option<&str>)>,
) -> Result<u64> {
    let scripts = entries.into_iter().map(|(user_id, connection_id)| UnregisterSocket {
        sockets: SocketsInclude::new(store, user_id.partition()),
        sockets_key: keys::sockets(user_id),
        user_id,
        connection_id,
    });
    Ok(store.run_scripts(scripts).await?.into_iter().sum())
}
