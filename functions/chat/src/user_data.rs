//! Exporting and erasing a user's data.

use serde::{Deserialize, Serialize};
use shared::keys::{self, ChatKey, Key, KeyKind};
use shared::store::Command;
use shared::types::{Name, User};
use shared::user_data::{Step, StepResult, UserData, parse_entity_id};
use shared::{Result, Store, script, script_reply};

use crate::inbox::InboxId;
use crate::rooms::{self, MessageRow, Room, RoomInclude, RoomMessage};
use crate::sockets;

/// The two members and the backend.
const MAX_DIRECT_ROOM_PARTICIPANTS: usize = 3;

pub struct ChatUserData;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Section {
    Sockets,
    Rooms,
    Notifications,
}

impl UserData for ChatUserData {
    type KeyKind = ChatKey;
    type Section = Section;
    const SECTIONS: &[Section] = &[Section::Sockets, Section::Rooms, Section::Notifications];

    async fn export_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        match section {
            Section::Sockets => Ok(StepResult::default()),
            Section::Rooms => {
                let response = rooms::list_rooms(step.store, step.user, step.to_page()?).await?;
                StepResult::from_response("rooms", "rooms", response)
            }
            Section::Notifications => export_notifications(step).await,
        }
    }

    async fn erase_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        if let Section::Sockets = section {
            sockets::unregister_user(step.store, step.user_id()).await?;
        }
        Ok(StepResult::default())
    }

    async fn export_key(kind: ChatKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        if kind == ChatKey::Room {
            export_or_erase_messages(key, step, false).await
        } else {
            Ok(StepResult::default())
        }
    }

    async fn erase_key(kind: ChatKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            ChatKey::Room | ChatKey::RoomMembers => export_or_erase_messages(key, step, true).await,
            ChatKey::Sockets
            | ChatKey::UserRooms
            | ChatKey::Inbox
            | ChatKey::InboxItems
            | ChatKey::Unread
            | ChatKey::AnnouncementsRead => step.delete_key(key).await,
            // Covered by `Section::Sockets`.
            ChatKey::Socket | ChatKey::Connected => Ok(StepResult::default()),
            // Erased through the room's own key.
            ChatKey::RoomMessages => Ok(StepResult::default()),
            // These expire, and hold only ids and digests.
            ChatKey::SocketTicket | ChatKey::MessageId => Ok(StepResult::default()),
            // No user data.
            ChatKey::Announcements | ChatKey::AnnouncementData => Ok(StepResult::default()),
        }
    }

    /// Selects the direct rooms of `user` and one of the room's participants. A room written by
    /// 0.1.0 has no field for a user who left it without sending a message.
    async fn select_extra_keys(store: &Store, user: &User, keys: &[Key]) -> Result<Vec<Key>> {
        let room_keys = Vec::from_iter(keys.iter().filter(|key| {
            key.find_schema().is_some_and(|schema| schema.key_kind == KeyKind::Chat(ChatKey::Room))
        }));
        let commands = room_keys.iter().map(|&key| Command::new("HKEYS", key.clone()));
        let field_lists: Vec<Vec<String>> = store.run_commands(commands).await?;
        let direct_rooms = room_keys.into_iter().zip(field_lists).filter(|(key, fields)| {
            let participants = fields.iter().filter_map(|field| field.strip_prefix('/'));
            !fields.iter().any(|field| field == "retired")
                && participants.take(MAX_DIRECT_ROOM_PARTICIPANTS).any(|participant| {
                    key.parse_entity_id()
                        == Some(Room::from_user_pair([user.as_str(), participant], 0).id)
                })
        });
        Ok(direct_rooms.map(|(key, _)| key.clone()).collect())
    }
}

async fn export_notifications(step: Step<'_>) -> Result<StepResult> {
    let Step { store, user, .. } = step;
    let inbox_key = keys::inbox(step.user_id().bucket(), step.user_id());
    // Every inbox includes the announcements, which the user's own export already lists.
    if step.is_former_guest && !store.run_command::<bool>(Command::new("EXISTS", inbox_key)).await?
    {
        return Ok(StepResult::default());
    }
    let response =
        InboxId { user: user.clone() }.list_notifications(store, None, step.to_page()?).await?;
    Ok(StepResult {
        has_user_data: false,
        ..StepResult::from_response("notifications", "notifications", response)?
    })
}

script! {
    struct ExportOrEraseMessages<'a> {
        room: RoomInclude<'a>,
        cursor: Option<&'a str>,
        is_erasing: bool,
    }
    idempotent "export-or-erase-messages.lua" -> MessageBatch
}

script_reply! {
    struct MessageBatch { rows: Vec<MessageRow>, next_cursor: Option<String> }
}

#[derive(Serialize)]
struct ExportedMessage<'a> {
    room: &'a Name,
    #[serde(flatten)]
    message: RoomMessage,
}

/// Processes one batch of messages of the room that `key` belongs to.
async fn export_or_erase_messages(
    key: &Key,
    step: Step<'_>,
    is_erasing: bool,
) -> Result<StepResult> {
    let Step { store, user, cursor, .. } = step;
    let get_name = Command::new("HGET", keys::room(parse_entity_id(key)?)).arg("room");
    let Some(room) = store.run_command::<Option<Name>>(get_name).await?.map(Room::from_name) else {
        return Ok(StepResult::default());
    };
    let script = ExportOrEraseMessages {
        room: room.to_include(store, Some(user)),
        cursor: Some(cursor),
        is_erasing,
    };
    let MessageBatch { rows, next_cursor } = store.run_script(script).await?;
    let messages = rows
        .iter()
        .map(|row| Ok(ExportedMessage { room: &room.name, message: RoomMessage::from_row(row)? }));
    StepResult::from_page("messages", (messages.collect::<Result<Vec<_>>>()?, next_cursor))
}
