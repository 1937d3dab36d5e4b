//! Rooms, their members and their messages. A room is in one slot, so a script checks membership
//! and applies its change atomically.

mod access;
mod members;
mod messages;
mod queries;
mod room;
mod room_list;

pub use access::{RoomCreator, RoomManager, RoomManagerOrSelf, RoomMember};
pub use members::TicketRoomState;
pub use messages::{ListMessagesResponse, MESSAGE_RATE_LIMIT, MESSAGE_STORAGE_COST, MessageRange};
pub(crate) use messages::{MessageRow, RoomMessage};
pub use queries::GetRoomResponse;
pub(crate) use room::RoomInclude;
pub use room::{MAX_MEMBERS, Room};
pub use room_list::{ListRoomsResponse, list_rooms};
