//! The targets in which events are counted. A target is the keys that one script updates.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use shared::includes::{PresenceInclude, SessionsInclude};
use shared::keys::{self, Bucket, Key, UserId, UserPartition};
use shared::memory::MemoryInclude;
use shared::script::{ParsingError, Value};
use shared::store::{Arg, Command, FromRedisValue, LuaScript, RetryLogInclude};
use shared::types::{Time, User};
use shared::{Digest, Store, script, script_include, script_row};

use crate::event::{EVENT_STORAGE_COST, EventType};
use crate::lists::ListsInclude;
use crate::windows::{RollingWindowKeys, TopListWindow, WindowsInclude};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Items(Bucket, EventType),
    /// A partition, and the index of one of its [`ViewerGroups`].
    UserViews(UserPartition, usize),
    Presence(UserPartition),
}

/// The users who have views in a batch, by partition. A group of users shares one script, which
/// costs the store less time and fewer retry records than one script per user.
#[derive(Default)]
pub struct ViewerGroups(HashMap<UserPartition, Vec<Viewer>>);

#[derive(Clone, Copy, PartialEq)]
struct Viewer {
    id: UserId,
    may_be_guest: bool,
}

impl ViewerGroups {
    /// Keeps a script within 3,999 keys and arguments, even with a full batch of events with ids.
    const MAX_GROUP_SIZE: usize = 200;

    /// Adds `user` to a group if necessary. Returns the target and the subject of their view of `item`.
    pub fn assign_target(&mut self, user: &User, item: &str) -> (Target, Cow<'static, str>) {
        let user = Viewer { id: UserId::from_user(user), may_be_guest: user.may_be_guest() };
        let users = self.0.entry(user.id.partition()).or_default();
        let user_index = users.iter().position(|&viewer| viewer == user).unwrap_or_else(|| {
            users.push(user);
            users.len() - 1
        });
        let subject = format!("{}/{item}", user_index % Self::MAX_GROUP_SIZE);
        (Target::UserViews(user.id.partition(), user_index / Self::MAX_GROUP_SIZE), subject.into())
    }

    fn get_group(&self, partition: UserPartition, group_index: usize) -> &[Viewer] {
        self.0[&partition].chunks(Self::MAX_GROUP_SIZE).nth(group_index).unwrap_or_default()
    }
}

/// An event as one target counts it.
pub struct TargetEvent<'a> {
    pub subject: Cow<'a, str>,
    pub at: Time,
    pub marker: Option<Marker>,
    pub is_own_view: bool,
}

/// What a target stores, so that it does not count an event again.
#[derive(Clone, Copy)]
pub enum Marker {
    /// For an event with an `id`.
    Event(Digest),
    /// The same, if 0.1.0 has claimed the `id`.
    LegacyEvent(Digest),
    /// For a user's own views of one item, during this time.
    Viewer(Digest, Duration),
}

/// Packs two values into one argument, so that a full batch fits in a script.
struct PackedTimestamp {
    at: Time,
    marker: Option<Marker>,
}

impl Arg for PackedTimestamp {
    fn write(&self, out: &mut Vec<u8>) {
        match self.marker {
            Some(Marker::Event(id) | Marker::Viewer(id, _)) => {
                out.push(b'@');
                out.extend(id.as_entry_id());
            }
            Some(Marker::LegacyEvent(_)) => out.push(b'#'),
            None => {}
        }
        self.at.write(out);
    }
}

/// What a target has done with the events that are not duplicates.
pub struct EventCounts {
    pub new_count: usize,
    /// How many of the new events it had no memory for.
    pub dropped_count: usize,
}

/// The reply is one number unless an event was dropped.
impl FromRedisValue for EventCounts {
    fn from_redis_value(reply: Value) -> Result<Self, ParsingError> {
        let (new_count, dropped_count) = match reply {
            Value::Array(_) => FromRedisValue::from_redis_value(reply)?,
            _ => (usize::from_redis_value(reply)?, 0),
        };
        Ok(Self { new_count, dropped_count })
    }
}

script_row! {
    struct EventRow<'a> { subject: &'a str, timestamp: PackedTimestamp }
}

script_include! {
    struct EventsInclude<'a> {
        retry_log: RetryLogInclude,
        legacy_keys: Vec<Key>,
        marker_ttl_ms: Duration,
        rows: Vec<EventRow<'a>>,
    }
    "events.lua"
}

impl<'a> EventsInclude<'a> {
    /// `first_key` is the script's first key, in whose slot the markers are.
    fn new(store: &Store, first_key: &Key, events: &'a [TargetEvent]) -> Self {
        let markers = events.iter().filter_map(|event| event.marker);
        let build_legacy_key = |marker| match marker {
            Marker::LegacyEvent(id) => Some(keys::counted(first_key, id)),
            Marker::Event(_) | Marker::Viewer(..) => None,
        };
        let rows = events.iter().map(|event| EventRow {
            subject: &event.subject,
            timestamp: PackedTimestamp { at: event.at, marker: event.marker },
        });
        // A request has either events of the backend or views of a user.
        let first_marker = markers.clone().next();
        Self {
            retry_log: match first_marker {
                Some(_) => RetryLogInclude::new(store, first_key),
                None => RetryLogInclude::without_keys(store),
            },
            legacy_keys: markers.filter_map(build_legacy_key).collect(),
            marker_ttl_ms: match first_marker {
                Some(Marker::Viewer(_, ttl)) => ttl,
                _ => keys::IDEMPOTENT_RESULT_TTL,
            },
            rows: rows.collect(),
        }
    }
}

script! {
    struct CountItemEvents<'a> {
        all_time_key: Key,
        day_window: RollingWindowKeys,
        hour_window: RollingWindowKeys,
        recent_key: Key,
        blocked_key: Option<Key>,
        now_us: Time,
        top_capacity: u32,
        recent_capacity: Option<u32>,
        max_added_bytes: usize,
        events: EventsInclude<'a>,
        lists: ListsInclude,
        windows: WindowsInclude,
        memory: MemoryInclude,
    }
    deduplicated "count-item-events.lua" -> EventCounts
}

script_row! {
    struct UserListKeys { top_key: Key, recent_key: Key, sessions_key: Option<Key> }
}

script! {
    struct CountUserViews<'a> {
        users: Vec<UserListKeys>,
        evicted_key: Key,
        top_capacity: u32,
        recent_capacity: u32,
        ttl_ms: Duration,
        max_added_bytes: usize,
        events: EventsInclude<'a>,
        lists: ListsInclude,
        sessions: SessionsInclude,
        memory: MemoryInclude,
    }
    deduplicated "count-user-views.lua" -> EventCounts
}

script! {
    struct RecordPresence<'a> { presence: PresenceInclude, events: EventsInclude<'a> }
    deduplicated "record-presence.lua" -> EventCounts
}

impl Target {
    /// Builds the script call that applies `events`. Its reply is an [`EventCounts`].
    pub fn build_command(
        self,
        store: &Store,
        viewers: &ViewerGroups,
        events: &[TargetEvent],
    ) -> Command {
        let settings = store.settings();
        let estimate_bytes =
            |event: &TargetEvent| EVENT_STORAGE_COST.estimate_bytes(event.subject.len());
        let max_added_bytes = events.iter().map(estimate_bytes).sum();
        match self {
            Self::Items(bucket, kind) => {
                let all_time_key = TopListWindow::All.build_top_key(bucket, kind);
                CountItemEvents {
                    events: EventsInclude::new(store, &all_time_key, events),
                    all_time_key,
                    day_window: TopListWindow::Day.build_rolling_keys(bucket, kind),
                    hour_window: TopListWindow::Hour.build_rolling_keys(bucket, kind),
                    recent_key: keys::recent_views(bucket),
                    blocked_key: events
                        .iter()
                        .any(|event| event.is_own_view)
                        .then(|| keys::blocked_items(bucket)),
                    now_us: store.now(),
                    top_capacity: compute_bucket_capacity(settings.top_list_size),
                    recent_capacity: (kind == EventType::View).then_some(keys::MAX_RECENT_ITEMS),
                    lists: ListsInclude {},
                    max_added_bytes,
                    windows: WindowsInclude {},
                    memory: MemoryInclude::new(store, &bucket),
                }
                .into_command()
            }
            Self::UserViews(partition, group_index) => {
                let group = viewers.get_group(partition, group_index);
                let users = Vec::from_iter(group.iter().map(|&user| UserListKeys {
                    top_key: keys::user_top_views(user.id),
                    recent_key: keys::user_recent_views(user.id),
                    sessions_key: user.may_be_guest.then(|| keys::sessions(user.id)),
                }));
                CountUserViews {
                    events: EventsInclude::new(store, &users[0].top_key, events),
                    users,
                    evicted_key: keys::lists_evicted(partition),
                    top_capacity: settings.user_top_list_size,
                    recent_capacity: keys::MAX_RECENT_ITEMS,
                    ttl_ms: settings.user_list_days,
                    max_added_bytes,
                    sessions: SessionsInclude {},
                    memory: MemoryInclude::new(store, &partition),
                    lists: ListsInclude {},
                }
                .into_command()
            }
            Self::Presence(partition) => {
                let presence = PresenceInclude::new(partition);
                let events = EventsInclude::new(store, &presence.logins_key, events);
                RecordPresence { presence, events }.into_command()
            }
        }
    }
}

/// Returns a bucket's share of `list_size`, plus 14 standard deviations for uneven hashing.
fn compute_bucket_capacity(list_size: u32) -> u32 {
    let mean_size = list_size.div_ceil(Bucket::COUNT.into());
    mean_size + 14 * mean_size.isqrt()
}
