//! The keys of the `chat` crate.

use std::time::Duration;

use super::Retention::{Capped, Ttl, Until, UntilDeleted, UntilDeletedOr};
use super::{Bucket, IDEMPOTENCY_TTL, Key, UserId, UserPartition, UserReference, define_keys};
use crate::Digest;

pub const SOCKET_TICKET_TTL: Duration = Duration::from_secs(30);
/// Slightly exceeds API Gateway's maximum connection duration.
pub const SOCKET_TTL: Duration = Duration::from_mins(125);

define_keys! {
    pub enum ChatKey;

    /// The `user` and `session` that a socket ticket authenticates. The tag is the ticket's digest.
    SocketTicket: socket_ticket(id: Digest) = "socket-ticket", hash, Ttl(SOCKET_TICKET_TTL),
        UserReference::None;

    /// The `user` and `session` of a socket. The tag is the digest of its connection id.
    Socket: socket(id: Digest) = "socket", hash, Ttl(SOCKET_TTL),
        UserReference::None;

    /// A user's sockets by connection id: `<session> <connect time> <time of the last frame>`.
    Sockets: sockets(user: UserId) = "sockets/{user}", hash, Ttl(SOCKET_TTL),
        UserReference::Owner;

    /// Users who have sockets, scored by the time of cleanup's last check.
    Connected: connected(partition: UserPartition) = "connected", zset, Ttl(SOCKET_TTL),
        UserReference::None;

    /// A room: its `kind`, `name` and `owner`, its last `seq` and that message's time (`at`), and
    /// who `closed` it, in MessagePack. A ticket's room also has `revision`, `agent` and `lease`.
    /// `room` is its id in the API. Each `/<user>` is a participant of a direct room, or has
    /// created the room, closed it or sent a message, and holds the `seq` at that time. A direct
    /// room is `retired` once either participant has been erased.
    Room: room(id: Digest) = "room", hash,
        UntilDeletedOr("`ChatDays` after a group is closed or a ticket's room is last used"),
        UserReference::SlashNameField;

    /// A room's members: `<seq at join> <last read seq>`.
    RoomMembers: room_members(id: Digest) = "room-members", hash, UntilDeletedOr("its room expires"),
        UserReference::NameField;

    /// A room's latest messages, oldest first: `<time> <from> <text as JSON>`. An erased user's
    /// messages have an empty sender and a null text.
    RoomMessages: room_messages(id: Digest) = "room-messages", list, Until("`ChatDays` after the last one"),
        UserReference::None;

    /// The message that was stored for a sender's `client_id`: `<seq> <time> <digest of the text>
    /// <request>`.
    MessageId: message_id(id: Digest, message: Digest) = "message-id/{message}", string, Ttl(IDEMPOTENCY_TTL),
        UserReference::None;

    /// The rooms that a user has joined, scored by join time. Listing them removes those that the
    /// user has left.
    UserRooms: user_rooms(user: UserId) = "user-rooms/{user}", zset, UntilDeleted,
        UserReference::Owner;

    /// The ids of a user's notifications, scored by version.
    Inbox: inbox(bucket: Bucket, user: UserId) = "inbox/{user}", zset, Until("`ChatDays` after the last one"),
        UserReference::Owner;

    /// Each `<id>`'s tab, its data under `/<id>`, and that data's digest under `#<id>`.
    InboxItems: inbox_items(bucket: Bucket, user: UserId) = "inbox-items/{user}", hash,
        Until("`ChatDays` after the last one"),
        UserReference::Owner;

    /// Each unread `<id>`'s version and tab. `/version` is the version of the last change, and
    /// `/counts` is the state in the change feed.
    Unread: unread(bucket: Bucket, user: UserId) = "unread/{user}", hash, Until("`ChatDays` after the last change"),
        UserReference::Owner;

    /// One bucket's replica of the announcements: `<version> <end> <tab>` by id, and their
    /// `/version`.
    Announcements: announcements(bucket: Bucket) = "announcements", hash, Capped("100 announcements"),
        UserReference::None;

    /// The announcements' data, by id.
    AnnouncementData: announcement_data(bucket: Bucket) = "announcement-data", hash, Until("the last one expires"),
        UserReference::None;

    /// The announcements that a user has read, scored by expiry.
    AnnouncementsRead: announcements_read(bucket: Bucket, user: UserId) = "announcements-read/{user}", zset,
        Until("the last one expires"),
        UserReference::Owner;
}
