//! Creates, lists and closes rooms, and manages their members.

use std::collections::HashSet;
use std::process::ExitCode;

use chat::rooms::{
    self, GetRoomResponse, ListRoomsResponse, MAX_MEMBERS, Room, RoomCreator, RoomManager,
    RoomManagerOrSelf, RoomMember,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{Owner, PathUser};
use shared::error::Code;
use shared::http::{Created, IdempotentStore, Json, NoContent, Query};
use shared::quota::StorageCost;
use shared::rate_limit::{create_post_limit, create_write_limit};
use shared::types::{Batch, Item, Name, PageQuery};
use shared::{Error, Result, Store, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct OpenDirectRoomRequest {
    user: Option<Name>,
    /// The other member.
    with: Name,
}

#[derive(Serialize, JsonSchema)]
struct OpenRoomResponse {
    room: Name,
    #[serde(rename = "closed")]
    is_closed: bool,
}

async fn open_direct_room(
    caller: RoomCreator,
    Json(body): Json<OpenDirectRoomRequest>,
    store: Store,
) -> Result<Json<OpenRoomResponse>> {
    let (user, peer) =
        (caller.require_acting_user(body.user.as_ref())?, caller.resolve_user(&body.with, "with")?);
    let (room, is_closed) = Room::open_direct_room(&store, caller.user(), user, peer).await?;
    Ok(Json(OpenRoomResponse { room: room.name, is_closed }))
}

const ROOM_BYTES: usize = 2000;
/// A member's field in the room, and the room's entry in their list.
const MEMBER_BYTES: usize = 500;
const DIRECT_ROOM_STORAGE_COST: StorageCost =
    StorageCost { fixed_bytes: ROOM_BYTES + 2 * MEMBER_BYTES, ..StorageCost::DEFAULT };
/// Assumes the shortest names, until the members have been counted.
const GROUP_STORAGE_COST: StorageCost =
    StorageCost { input_copies: MEMBER_BYTES / 4, ..DIRECT_ROOM_STORAGE_COST };

#[derive(Deserialize, JsonSchema)]
struct CreateRoomRequest {
    /// The owner.
    user: Option<Name>,
    members: Batch<Name>,
    /// The display name.
    name: Option<Item>,
}

async fn create_room(
    caller: RoomCreator,
    Json(body): Json<CreateRoomRequest>,
    store: IdempotentStore,
) -> Result<Created<OpenRoomResponse>> {
    let mut members = vec![caller.require_acting_user(body.user.as_ref())?];
    for (index, name) in body.members.0.iter().enumerate() {
        members.push(caller.resolve_user(name, &format!("members[{index}]"))?);
    }
    let mut unique_members = HashSet::new();
    members.retain(|member| unique_members.insert(member.clone()));
    if members.len() > MAX_MEMBERS {
        return Err(Error::invalid_field(
            "members",
            "must have at most 1,000 users, including the owner",
        ));
    }
    if let Some(session) = caller.session() {
        session.quota.set_data_bytes(
            DIRECT_ROOM_STORAGE_COST
                .estimate_bytes(body.name.as_ref().map_or(0, |name| name.as_str().len()))
                + MEMBER_BYTES * members.len(),
        );
    }
    let room =
        Room::create_group_room(&store.claim_key().await?, body.name.as_ref(), &members).await?;
    Ok(Created(OpenRoomResponse { room: room.name, is_closed: false }))
}

async fn close_room(caller: RoomMember, store: Store) -> Result<NoContent> {
    caller.room.close_room(&store, caller.user()).await.map(|()| NoContent)
}

async fn add_room_member(
    RoomManager(caller): RoomManager,
    PathUser(user): PathUser,
    store: Store,
) -> Result<NoContent> {
    let user = caller.resolve_user(&user, "user")?;
    caller.room.add_member(&store, caller.user(), &user).await.map(|()| NoContent)
}

async fn remove_room_member(
    RoomManagerOrSelf(caller): RoomManagerOrSelf,
    PathUser(user): PathUser,
    store: Store,
) -> Result<NoContent> {
    let user = caller.resolve_user(&user, "user")?;
    caller.room.remove_member(&store, caller.user(), &user).await.map(|()| NoContent)
}

async fn get_room(caller: RoomMember, store: Store) -> Result<Json<GetRoomResponse>> {
    caller.room.get_details(&store, caller.user()).await.map(Json)
}

async fn list_rooms(
    Owner(user): Owner,
    Query(page): Query<PageQuery>,
    store: Store,
) -> Result<Json<ListRoomsResponse>> {
    rooms::list_rooms(&store, &user, page).await.map(Json)
}

fn main() -> ExitCode {
    let (join_rate_limit, leave_rate_limit) =
        (create_post_limit("rooms"), create_write_limit("leaving"));
    serve_routes([
        route("POST /v1/direct-rooms", "Open a direct room", open_direct_room)
            .with_storage_cost(DIRECT_ROOM_STORAGE_COST)
            .with_user_rate_limit(join_rate_limit),
        route("POST /v1/rooms", "Create a room", create_room)
            .with_storage_cost(GROUP_STORAGE_COST)
            .with_user_rate_limit(join_rate_limit),
        route("GET /v1/rooms/{room}", "Get a room", get_room).with_error_codes(&[Code::NotFound]),
        route("DELETE /v1/rooms/{room}", "Close a room", close_room)
            .with_error_codes(&[Code::NotFound])
            .with_user_rate_limit(leave_rate_limit),
        route("PUT /v1/rooms/{room}/members/{user}", "Add a room member", add_room_member)
            .with_error_codes(&[Code::NotFound, Code::RoomClosed, Code::RoomFull])
            .with_user_rate_limit(join_rate_limit),
        route("DELETE /v1/rooms/{room}/members/{user}", "Remove a room member", remove_room_member)
            .with_error_codes(&[Code::NotFound])
            .with_user_rate_limit(leave_rate_limit),
        route("GET /v1/users/{user}/rooms", "List rooms", list_rooms),
    ])
}
