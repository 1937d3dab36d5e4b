//! Export and erasure of a user's account, sessions and activity.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use shared::keys::{self, AuthKey, Key, UserId};
use shared::session::{Identity, SessionData, former_guests, pending_writes};
use shared::store::{Command, from_json};
use shared::types::{Time, User};
use shared::user_data::{Step, StepResult, UserData};
use shared::{Result, Store};

use crate::accounts::{self, Account};
use crate::sessions::{self, SessionSummary};

/// How long one step waits for the user's requests to end.
const WRITE_WAIT_TIMEOUT: Duration = Duration::from_secs(1);
const WRITE_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct AuthUserData;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Section {
    Account,
    PendingWrites,
    FormerGuests,
    Sessions,
    Activity,
}

impl UserData for AuthUserData {
    type KeyKind = AuthKey;
    type Section = Section;
    const SECTIONS: &[Section] = &[
        Section::Account,
        Section::PendingWrites,
        Section::FormerGuests,
        Section::Sessions,
        Section::Activity,
    ];

    async fn export_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        let (store, user_id) = (step.store, step.user_id());
        match section {
            Section::Account => {
                let record = accounts::read_account(store, step.user).await?;
                let account =
                    record.exists().then(|| Account::from_record(step.user.clone(), &record));
                StepResult::from_records("account", account.transpose()?.as_slice())
            }
            // It has only request ids.
            Section::PendingWrites => Ok(StepResult::default()),
            Section::FormerGuests => {
                let former_guests = list_former_guests(store, user_id).await?;
                let records =
                    Vec::from_iter(former_guests.iter().map(|guest| json!({ "guest": guest })));
                let result = StepResult::from_records("former_guests", records)?;
                Ok(StepResult { former_guests, ..result })
            }
            Section::Sessions => {
                StepResult::from_records("sessions", export_sessions(store, user_id).await?)
            }
            Section::Activity => {
                StepResult::from_records("activity", export_activity(store, user_id).await?)
            }
        }
    }

    async fn erase_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        match section {
            // The account is first, so that the user can start no further request.
            Section::Account => {
                erase_account(step.store, step.user).await.map(StepResult::from_batch)
            }
            Section::PendingWrites => wait_for_writes(step).await.map(StepResult::from_batch),
            Section::FormerGuests => {
                let former_guests = list_former_guests(step.store, step.user_id()).await?;
                Ok(StepResult { former_guests, ..StepResult::default() })
            }
            // Covered by `Section::Account`.
            Section::Sessions | Section::Activity => Ok(StepResult::default()),
        }
    }

    async fn erase_key(kind: AuthKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            AuthKey::Sessions | AuthKey::PendingWrites | AuthKey::Account => {
                step.delete_key(key).await
            }
            // Deleted after the scan, so that an interrupted erasure finds the guests again.
            AuthKey::FormerGuests => Ok(StepResult::default()),
            // Covered by `Section::Account`.
            AuthKey::Pointer
            | AuthKey::LoginFailures
            | AuthKey::KnownAddresses
            | AuthKey::Logins
            | AuthKey::Seen
            | AuthKey::Logouts => Ok(StepResult::default()),
            // Short-lived markers without user data.
            AuthKey::Voided | AuthKey::LoginChecks => Ok(StepResult::default()),
        }
    }
}

#[derive(Serialize)]
struct ExportedSession {
    #[serde(flatten)]
    summary: SessionSummary,
    #[serde(flatten)]
    identity: Identity,
    data: SessionData,
}

async fn export_sessions(store: &Store, user_id: UserId) -> Result<Vec<ExportedSession>> {
    let summaries = sessions::list_sessions(store, user_id, None).await?;
    let fields: HashMap<String, Vec<u8>> =
        store.run_command(Command::new("HGETALL", keys::sessions(user_id))).await?;
    let mut exported = Vec::new();
    for summary in summaries {
        let get_field = |name| str::from_utf8(fields.get(&format!("{}/{name}", summary.id))?).ok();
        // The fields are missing if the session ended between the two reads.
        if let Some((identity, data)) = get_field("identity").zip(get_field("data")) {
            let (identity, data) = (from_json(identity)?, from_json(data)?);
            exported.push(ExportedSession { summary, identity, data });
        }
    }
    Ok(exported)
}

#[derive(Serialize)]
struct ExportedActivity {
    #[serde(rename = "what")]
    event: &'static str,
    at: Time,
}

async fn export_activity(store: &Store, user_id: UserId) -> Result<Vec<ExportedActivity>> {
    let reads = keys::build_presence_keys(user_id.partition())
        .map(|key| Command::new("ZSCORE", key).arg(user_id));
    let times_us = store.run_commands::<Option<f64>>(reads).await?;
    let events = ["login", "seen", "logout"].into_iter().zip(times_us);
    let activity = events.filter_map(|(event, time_us)| {
        Some(ExportedActivity { event, at: Time::from_micros(time_us? as i64) })
    });
    Ok(activity.collect())
}

async fn list_former_guests(store: &Store, user_id: UserId) -> Result<Vec<User>> {
    let mut guests = former_guests::list_guests(store, user_id).await?;
    guests.extend(list_unrecorded_guests(store, user_id, &guests).await?);
    Ok(guests)
}

/// Returns the former guests that only a session names, as in every session stored by 0.1.0.
async fn list_unrecorded_guests(
    store: &Store,
    user_id: UserId,
    recorded_guests: &[User],
) -> Result<HashSet<User>> {
    let sessions = export_sessions(store, user_id).await?;
    let guests = sessions.into_iter().filter_map(|session| session.identity.former_guest);
    Ok(guests.filter(|guest| !recorded_guests.contains(guest)).collect())
}

/// Deletes the user's identifiers, account, sessions and activity. Returns whether the account or
/// a session existed.
async fn erase_account(store: &Store, user: &User) -> Result<bool> {
    let user_id = UserId::from_user(user);
    let recorded_guests = former_guests::list_guests(store, user_id).await?;
    for guest in list_unrecorded_guests(store, user_id, &recorded_guests).await? {
        former_guests::add_guest(store, user_id, &guest).await?;
    }
    accounts::delete_identifiers(store, user).await?;
    let mut has_existed = false;
    // The account is first, since a concurrent login checks it when it starts its session.
    for key in [keys::account(user_id), keys::sessions(user_id)] {
        has_existed |= store.run_command::<bool>(Command::new("UNLINK", key)).await?;
    }
    let removals = keys::build_presence_keys(user_id.partition())
        .map(|key| Command::new("ZREM", key).arg(user_id));
    store.run_commands::<()>(removals).await.map(|_| has_existed)
}

/// Returns whether the user had requests in flight, which may not all have ended yet.
async fn wait_for_writes(step: Step<'_>) -> Result<bool> {
    let has_writes = async |store: &Store| pending_writes::has_any(store, step.user_id()).await;
    if !has_writes(step.store).await? {
        return Ok(false);
    }
    let check_writes = async |store: &Store| Ok((!has_writes(store).await?).then_some(()));
    step.store
        .poll_until_some(WRITE_WAIT_TIMEOUT, WRITE_POLL_INTERVAL, check_writes)
        .await
        .map(|_| true)
}
