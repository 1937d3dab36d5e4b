//! The recorded response of a request with an `Idempotency-Key`.

use std::rc::Rc;
use std::time::Duration;

use http::HeaderValue;

use super::response::{IntoResponse, IsReproducible, NoContent, RawJson, Response, with_status};
use crate::keys::{self, IDEMPOTENT_RESULT_TTL, Key, UserId};
use crate::quota::round_to_allocation;
use crate::session::Session;
use crate::store::{Claim, RetryLogInclude};
use crate::types::MAX_RESPONSE_BYTES;
use crate::{Digest, Error, Result, Store, script, script_reply};

/// A response up to this size is packed into the retry log.
const MAX_LOGGED_BYTES: usize = 800;
/// A response up to this size is always recorded.
const MAX_SMALL_BYTES: usize = 4096;
/// How much of larger responses is recorded for one user in a day. Without this limit, tiny changes
/// to a large cart would each store a copy of it.
const MAX_LARGE_BYTES_PER_USER: usize = MAX_RESPONSE_BYTES + "200 ".len();

script! {
    struct RecordResponse<'a> {
        response_key: Key,
        byte_count_key: Key,
        retry_log: RetryLogInclude,
        entry_id: &'a [u8],
        owner_prefix: &'a [u8],
        response: Option<String>,
        ttl_ms: Duration,
        byte_count_ttl_ms: Duration,
        max_logged_bytes: usize,
        max_small_bytes: usize,
        max_large_bytes: usize,
    }
    idempotent "record-response.lua" -> RecordReply
}

script_reply! {
    struct RecordReply { is_recorded: bool, earlier_response: Option<String> }
}

script! {
    struct EraseLoggedResponses<'a> { log_key: Key, owner_prefix: &'a [u8], cursor: &'a str, retry_log: RetryLogInclude }
    idempotent "erase-logged-responses.lua" -> Option<String>
}

/// Removes the responses of `user` from one page of a retry log. Returns the next cursor.
pub async fn erase_logged_responses(
    store: &Store,
    log_key: &Key,
    user: UserId,
    cursor: &str,
) -> Result<Option<String>> {
    if !keys::build_retry_log_keys(&user).contains(log_key) {
        return Ok(None);
    }
    let script = EraseLoggedResponses {
        log_key: log_key.clone(),
        owner_prefix: user.0.as_entry_id(),
        cursor: if cursor.is_empty() { "0" } else { cursor },
        retry_log: RetryLogInclude::without_keys(store),
    };
    store.run_script(script).await
}

/// The extension of a response that was loaded from its record.
#[derive(Clone)]
struct IsRecorded;

pub struct ResponseRecord {
    pub claim: Claim,
    /// The user whose erasure deletes the record.
    pub user: Option<UserId>,
    /// The session whose quota is charged.
    pub session: Option<Rc<Session>>,
}

impl ResponseRecord {
    pub async fn load_response(&self, store: &Store) -> Result<Option<Response>> {
        let mut response = match self.claim.is_complete {
            true => Some(NoContent.into_response()),
            false => self.run_script(store, None).await?,
        };
        if let Some(response) = &mut response {
            response.extensions_mut().insert(IsRecorded);
        }
        Ok(response)
    }

    /// Records `response` unless a concurrent request was first. Returns that one's response.
    pub async fn save_response(
        &self,
        store: &Store,
        response: &Response,
    ) -> Result<Option<Response>> {
        let stored = format!("{} {}", response.status().as_u16(), response.body());
        self.run_script(store, Some(stored)).await
    }

    async fn run_script(
        &self,
        store: &Store,
        response: Option<String>,
    ) -> Result<Option<Response>> {
        let (operation_id, response_bytes) =
            (self.claim.operation_id, response.as_ref().map_or(0, String::len));
        let owner = self.user.unwrap_or(UserId(operation_id));
        let entry_id = Digest::from_parts(&[&"response", &operation_id]);
        let script = RecordResponse {
            response_key: keys::response(owner, operation_id),
            byte_count_key: keys::response_bytes(owner),
            retry_log: RetryLogInclude::new(store, &owner),
            entry_id: entry_id.as_entry_id(),
            owner_prefix: owner.0.as_entry_id(),
            response,
            ttl_ms: self.claim.result_ttl,
            byte_count_ttl_ms: IDEMPOTENT_RESULT_TTL,
            max_logged_bytes: MAX_LOGGED_BYTES,
            max_small_bytes: MAX_SMALL_BYTES,
            max_large_bytes: MAX_LARGE_BYTES_PER_USER,
        };
        let reply = store.run_script(script).await?;
        if let Some(session) = self.session.as_ref().filter(|_| reply.is_recorded) {
            let overhead_bytes = if response_bytes <= MAX_LOGGED_BYTES { 96 } else { 256 };
            session
                .quota
                .add_nonrefundable_bytes(round_to_allocation(response_bytes) + overhead_bytes);
        }
        reply.earlier_response.as_deref().map(parse_response).transpose()
    }
}

fn parse_response(stored: &str) -> Result<Response> {
    let (status, body) = stored.split_once(' ').unwrap_or_default();
    let status_code =
        status.parse().map_err(|_| Error::internal("a recorded response has no status"))?;
    Ok(with_status(
        Some(body).filter(|body| !body.is_empty()).map(|body| RawJson(body.into())).into_response(),
        status_code,
    ))
}

/// What claiming the key has found, for the code that runs after the handler.
#[derive(Default)]
pub(super) struct ClaimState {
    pub is_retry: bool,
    /// Where the response is to be recorded.
    pub record: Option<ResponseRecord>,
    pub recorded_response: Option<Response>,
}

impl ClaimState {
    /// Returns the response that every request with this key gets.
    pub async fn finish_request(
        self,
        store: &Store,
        outcome: Result<Response>,
    ) -> Result<Response> {
        let response = match (self.recorded_response, self.record, outcome) {
            (Some(recorded), ..) => recorded,
            (None, Some(record), Ok(response)) if needs_record(&response) => {
                record.save_response(store, &response).await?.unwrap_or(response)
            }
            (None, _, outcome) => outcome?,
        };
        Ok(if self.is_retry { mark_as_replayed(response) } else { response })
    }
}

fn needs_record(response: &Response) -> bool {
    !is_reproducible(response) && !response.body().is_empty()
}

pub(super) fn is_reproducible(response: &Response) -> bool {
    response.extensions().get::<IsReproducible>().is_some()
}

/// Whether `response` was loaded from its record, so that the handler has stored nothing.
pub(super) fn is_recorded(response: &Response) -> bool {
    response.extensions().get::<IsRecorded>().is_some()
}

pub(super) fn mark_as_replayed(mut response: Response) -> Response {
    response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
    response
}
