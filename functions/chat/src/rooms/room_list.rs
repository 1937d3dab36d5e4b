//! The list of a user's rooms.
//!
//! The list is in a different slot from the rooms. A room is added to it before the user becomes a
//! member, and listing checks each membership, so a failure in between has no visible effect.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::keys::{self, Key, UserId};
use shared::store::Command;
use shared::types::{Name, PageQuery, Time, User};
use shared::{Result, Store, script};

use super::queries::{GetRoom, RoomSummary};
use super::room::Room;

/// An entry without a membership is kept for this long, since the join may be in progress.
const JOIN_GRACE_PERIOD: Duration = Duration::from_mins(1);

script! {
    struct AddToRoomList<'a> { room_list_key: Key, now_us: Time, room_name: &'a str }
    idempotent "add-to-room-list.lua" -> ()
}

script! {
    struct PruneRoomList { room_list_key: Key, positions: Vec<i64> }
    idempotent "prune-room-list.lua" -> ()
}

#[derive(Serialize, JsonSchema)]
pub struct ListRoomsResponse {
    rooms: Vec<RoomSummary>,
    /// The `cursor` of the next page, or null on the last page.
    next: Option<String>,
}

impl Room {
    pub async fn add_to_room_lists(
        &self,
        store: &Store,
        users: impl IntoIterator<Item = &User>,
    ) -> Result<()> {
        let scripts = users.into_iter().map(|user| AddToRoomList {
            room_list_key: keys::user_rooms(UserId::from_user(user)),
            now_us: store.now(),
            room_name: self.name.as_str(),
        });
        store.run_scripts(scripts).await.map(drop)
    }

    /// `user` remains a member.
    pub async fn remove_from_room_list(&self, store: &Store, user: &User) -> Result<()> {
        let room_list_key = keys::user_rooms(UserId::from_user(user));
        store.run_command(Command::new("ZREM", room_list_key).arg(self.name.as_str())).await
    }
}

/// Lists the rooms of `user`, most recently joined first, and prunes those that they have left.
pub async fn list_rooms(store: &Store, user: &User, page: PageQuery) -> Result<ListRoomsResponse> {
    let room_list_key = keys::user_rooms(UserId::from_user(user));
    let range =
        Command::new("ZREVRANGEBYSCORE", room_list_key.clone()).arg(page.get_upper_bound() - 1);
    let range = range.arg("0").arg("WITHSCORES").arg("LIMIT").arg("0").arg(page.get_limit() + 1);
    let entries: Vec<(Name, f64)> = store.run_command(range).await?;
    let entries = entries.into_iter().map(|(name, score)| (score as i64, (score as i64, name)));
    let (entries, next_cursor) = page.paginate_descending(entries);

    let scripts = entries.iter().map(|(_, name)| GetRoom {
        room: Room::from_name(name.clone()).to_include(store, Some(user)),
        loads_members: false,
    });
    let replies = store.run_scripts(scripts).await?;
    let (mut rooms, mut stale_positions) = (Vec::new(), Vec::new());
    for ((position, name), reply) in entries.into_iter().zip(replies) {
        match reply.value {
            Some(row) => rooms.push((position, RoomSummary::from_row(name, row))),
            None if position < (store.now() - JOIN_GRACE_PERIOD).as_micros() => {
                stale_positions.push(position);
            }
            None => {}
        }
    }
    if !stale_positions.is_empty() {
        store.run_script(PruneRoomList { room_list_key, positions: stale_positions }).await?;
    }
    // With long display names, the size limit can end the page earlier.
    let (rooms, truncation_cursor) = page.paginate_descending(rooms);
    Ok(ListRoomsResponse { rooms, next: truncation_cursor.or(next_cursor) })
}
