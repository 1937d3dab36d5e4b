//! Patching a session's data.
//!
//! Lua would not preserve the JSON exactly, so the merge runs here and a script stores the result
//! by compare-and-swap. After a conflict, the request backs off exponentially with full jitter.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use shared::error::Code;
use shared::includes::SessionsInclude;
use shared::keys::{self, Key};
use shared::quota::round_to_allocation;
use shared::session::{Session, SessionData};
use shared::store::{Command, from_json};
use shared::types::Time;
use shared::{Digest, Error, Result, Store, script, script_enum};
use tokio::time::sleep;

/// The upper bound of the first backoff. It doubles after each conflict, up to `MAX_BACKOFF`.
const INITIAL_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(2);
/// No retry starts after this time, which is half of the function's timeout.
const RETRY_TIMEOUT: Duration = Duration::from_secs(10);

script! {
    struct ReplaceSessionData<'a> {
        sessions_key: Key,
        now_us: Time,
        session_id: Digest,
        expected_data: &'a str,
        new_data: &'a str,
        sessions: SessionsInclude,
    }
    deduplicated "replace-session-data.lua" -> ReplaceStatus
}

script_enum! {
    enum ReplaceStatus { Replaced = "", Conflict = "conflict", SessionEnded = "ended" }
}

/// Top-level fields to set. A null value removes the field.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct SessionDataPatch(BTreeMap<String, Option<Box<RawValue>>>);

shared::schema!(SessionDataPatch = { "type": "object", "description": "Top-level fields to set. A null value removes the field." });

impl SessionDataPatch {
    /// Treats `data` as an empty object if it is not an object.
    fn merge_with(&self, data: &SessionData) -> Result<SessionData> {
        let object = Some(data.as_str()).filter(|json| json.starts_with('{')).unwrap_or("{}");
        let mut fields: BTreeMap<String, &RawValue> =
            serde_json::from_str(object).map_err(|_| {
                Error::invalid_field("data", "has a stored field whose name is not Unicode")
            })?;
        for (name, value) in &self.0 {
            match value {
                Some(value) => fields.insert(name.clone(), value),
                None => fields.remove(name),
            };
        }
        let merged = to_raw_value(&fields).map_err(Error::internal)?;
        SessionData::new(merged).map_err(|reason| {
            Error::invalid_field("data", format_args!("{reason} after the merge"))
        })
    }
}

/// Returns the merged data, or a 429 if every attempt within [`RETRY_TIMEOUT`] has a conflict.
/// `session` must have been loaded with its data.
pub async fn patch_data(
    store: &Store,
    session: &Session,
    patch: SessionDataPatch,
) -> Result<SessionData> {
    let deadline = Instant::now() + RETRY_TIMEOUT;
    let mut backoff_limit = INITIAL_BACKOFF;
    let mut data = session.data.clone().unwrap_or_default();
    loop {
        let (store, merged) = (store.with_new_operation_id(), patch.merge_with(&data)?);
        let script = ReplaceSessionData {
            sessions_key: keys::sessions(session.user_id),
            now_us: store.now(),
            session_id: session.id,
            expected_data: data.as_str(),
            new_data: merged.as_str(),
            sessions: SessionsInclude {},
        };
        match store.run_script(script).await? {
            ReplaceStatus::Replaced => {
                let [old_bytes, new_bytes] =
                    [&data, &merged].map(|data| round_to_allocation(data.as_str().len()));
                session.quota.set_data_bytes(new_bytes.saturating_sub(old_bytes));
                return Ok(merged);
            }
            ReplaceStatus::SessionEnded => return Err(build_session_ended_error()),
            ReplaceStatus::Conflict => {}
        }
        let backoff = backoff_limit.mul_f64(fastrand::f64());
        if Instant::now() + backoff > deadline {
            return Err(Error::rate_limited(MAX_BACKOFF).with_cause(
                "concurrent patches of the session's data conflicted until the timeout",
            ));
        }
        sleep(backoff).await;
        backoff_limit = MAX_BACKOFF.min(backoff_limit * 2);
        // Data read before the backoff would be stale by now.
        data = read_data(&store, session).await?;
    }
}

async fn read_data(store: &Store, session: &Session) -> Result<SessionData> {
    let field = format!("{}/data", session.id);
    let command = Command::new("HGET", keys::sessions(session.user_id)).arg(field);
    let json: Option<String> = store.run_command(command).await?;
    from_json(&json.ok_or_else(build_session_ended_error)?)
}

fn build_session_ended_error() -> Error {
    Code::Unauthenticated.with_detail("The session ended during the request.")
}
