//! The state of an export or an erasure, which is stored between requests.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shared::keys::{self, Key, SCAN_STATE_TTL};
use shared::store::{Command, KeyScan, from_json, to_json};
use shared::types::{MAX_PAGE_BYTES, User, truncate_to_size};
use shared::user_data::{Step, StepResult, select_user_keys};
use shared::{Digest, Result, Store, script};

use super::use_cases::{self, Mode, Section};

/// A page ends once it has this size, and no step adds more than this.
pub const TARGET_PAGE_BYTES: usize = MAX_PAGE_BYTES / 2;

/// Each guest adds probes to every step of a scan, so more guests take several scans.
const GUESTS_PER_SCAN: usize = 20;

script! {
    struct SaveTraversal { state_key: Key, state: String, ttl_ms: Duration }
    idempotent "save-traversal.lua" -> ()
}

#[derive(Clone, Serialize, Deserialize)]
enum Source {
    /// Data that is addressed by the user's name.
    #[serde(rename = "Own")]
    Section(Section),
    /// A key that the scan selected.
    #[serde(rename = "Found")]
    ScannedKey(Key),
}

#[derive(Serialize, Deserialize)]
struct Task {
    source: Source,
    /// The former guest whose data the task covers, or `None` for the user's.
    guest: Option<User>,
    /// The position in `source`, initially empty.
    #[serde(rename = "from")]
    cursor: String,
    /// How many records after `cursor` have already been returned.
    #[serde(rename = "given")]
    returned_count: usize,
}

impl Task {
    fn new(source: Source, guest: Option<&User>) -> Self {
        Self { source, guest: guest.cloned(), cursor: String::new(), returned_count: 0 }
    }

    fn is_user_section(&self) -> bool {
        matches!(self.source, Source::Section(_)) && self.guest.is_none()
    }

    async fn visit_source(&self, store: &Store, user: &User, mode: Mode) -> Result<StepResult> {
        let guest = self.guest.as_ref();
        let step = Step {
            store,
            user: guest.unwrap_or(user),
            is_former_guest: guest.is_some(),
            cursor: &self.cursor,
        };
        let mut result = match &self.source {
            Source::Section(section) => use_cases::visit_section(*section, step, mode).await?,
            Source::ScannedKey(key) => use_cases::visit_key(key, step, mode).await?,
        };
        if let Some(guest) = guest {
            for record in &mut result.records {
                // Every record is an object with at least one field.
                *record = from_json(&format!(
                    r#"{{"as_guest":{},{}"#,
                    to_json(guest),
                    &record.get()[1..]
                ))?;
            }
        }
        Ok(result)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Traversal {
    #[serde(rename = "todo")]
    pending_tasks: VecDeque<Task>,
    scan: KeyScan,
    /// The user's former guests, transitively, in order of discovery.
    pub guests: Vec<User>,
    /// How many of `guests` have had their sections queued.
    queued_guest_count: usize,
    /// How many of `guests` earlier scans have covered. The first scan also covers the user.
    scanned_guest_count: usize,
    /// Whether any data has been found under the user's name.
    pub has_user_data: bool,
    /// Set in an export, so that erasing this user also deletes the export's state.
    pub exported_user: Option<User>,
}

impl Traversal {
    /// Queues the user's sections before all other tasks.
    pub fn queue_user_sections(&mut self) {
        self.pending_tasks.retain(|task| !task.is_user_section());
        for section in use_cases::list_sections().into_iter().rev() {
            self.pending_tasks.push_front(Task::new(Source::Section(section), None));
        }
    }

    pub fn is_at_user_section(&self) -> bool {
        self.pending_tasks.front().is_some_and(Task::is_user_section)
    }

    pub fn is_done(&self) -> bool {
        self.pending_tasks.is_empty() && self.scan.is_done
    }

    pub async fn run_step(&mut self, store: &Store, user: &User, mode: Mode) -> Result<StepResult> {
        let Some(mut task) = self.pending_tasks.pop_front() else {
            return self.queue_more_tasks(store, user, mode).await.map(|()| StepResult::default());
        };
        let mut result = task.visit_source(store, user, mode).await?;
        self.has_user_data |= result.has_user_data;
        result.former_guests.retain(|guest| guest != user && !self.guests.contains(guest));
        let has_erased_section = mode == Mode::Erase
            && matches!(task.source, Source::Section(_))
            && result.has_user_data;
        if has_erased_section || !result.former_guests.is_empty() {
            // Keys that were already scanned may now have data to visit, so the scan restarts.
            (self.scan, self.scanned_guest_count) = (KeyScan::default(), 0);
        }
        self.guests.append(&mut result.former_guests);

        result.records.drain(..task.returned_count.min(result.records.len()));
        if truncate_to_size(&mut result.records, TARGET_PAGE_BYTES) {
            task.returned_count += result.records.len();
            self.pending_tasks.push_front(task);
        } else if let Some(cursor) = result.next_cursor.clone() {
            self.pending_tasks.push_front(Task { cursor, returned_count: 0, ..task });
        }
        Ok(result)
    }

    async fn queue_more_tasks(&mut self, store: &Store, user: &User, mode: Mode) -> Result<()> {
        if let Some(guest) = self.guests.get(self.queued_guest_count) {
            self.pending_tasks.extend(
                use_cases::list_sections()
                    .into_iter()
                    .map(|section| Task::new(Source::Section(section), Some(guest))),
            );
            self.queued_guest_count += 1;
            return Ok(());
        }
        let keys = self.scan.fetch_next_batch(store).await?;
        let guests = self.guests.iter().skip(self.scanned_guest_count).take(GUESTS_PER_SCAN);
        for guest in
            (self.scanned_guest_count == 0).then_some(None).into_iter().chain(guests.map(Some))
        {
            let subject = guest.unwrap_or(user);
            let mut selection = select_user_keys(store, subject, &keys).await?;
            if mode == Mode::Erase {
                let mut extra_keys = use_cases::select_extra_keys(store, subject, &keys).await?;
                extra_keys.retain(|key| !selection.keys.contains(key));
                selection.has_user_data |= !extra_keys.is_empty();
                selection.keys.extend(extra_keys);
            }
            self.has_user_data |= selection.has_user_data;
            self.pending_tasks.extend(
                selection.keys.into_iter().map(|key| Task::new(Source::ScannedKey(key), guest)),
            );
        }
        if self.scan.is_done && self.scanned_guest_count + GUESTS_PER_SCAN < self.guests.len() {
            self.scanned_guest_count += GUESTS_PER_SCAN;
            self.scan = KeyScan::default();
        }
        Ok(())
    }

    pub async fn load_state(
        store: &Store,
        user: &User,
        traversal_id: &str,
    ) -> Result<Option<Self>> {
        let stored: Option<String> =
            store.run_command(Command::new("GET", build_key(user, traversal_id))).await?;
        stored.as_deref().map(from_json).transpose()
    }

    pub async fn save_state(&self, store: &Store, user: &User, traversal_id: &str) -> Result<()> {
        let (state_key, state) = (build_key(user, traversal_id), to_json(self));
        store.run_script(SaveTraversal { state_key, state, ttl_ms: SCAN_STATE_TTL }).await
    }

    pub async fn delete_state(store: &Store, user: &User, traversal_id: &str) -> Result<()> {
        store.run_command(Command::new("UNLINK", build_key(user, traversal_id))).await
    }
}

fn build_key(user: &User, traversal_id: &str) -> Key {
    keys::walk(Digest::from_parts(&[&"walk", &user.as_str(), &traversal_id]))
}
