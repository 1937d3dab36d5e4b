//! The pub/sub channels that frames are published on. Like keys, they get the deployment's prefix
//! and the format version.

use super::Key;
use crate::types::{Name, User};

pub fn build_room_channel(room: &Name) -> Key {
    Key(format!("room/{}", room.as_str()))
}

pub fn build_user_channel(user: &User) -> Key {
    Key(format!("user/{}", user.as_str()))
}

pub fn build_broadcast_channel() -> Key {
    Key("everyone".into())
}
