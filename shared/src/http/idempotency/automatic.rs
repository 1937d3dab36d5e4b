//! The `Idempotency-Key` of a write whose handler does not take [`IdempotentStore`](super::IdempotentStore).
//!
//! Such a handler can run twice in a row with the same effect. A late retry could still undo a newer
//! change, so the key is claimed and the response recorded after the handler has succeeded.

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, try_join};
use http::StatusCode;

use super::key::IdempotencyKey;
use crate::http::response_record::{is_reproducible, mark_as_replayed};
use crate::http::{Request, Response};
use crate::{Result, Store};

/// Returns the recorded response for the request's key, or else runs `handler` and records that.
pub(in crate::http) fn run_recorded<'a>(
    request: &'a Request,
    handler: LocalBoxFuture<'a, Result<Response>>,
) -> LocalBoxFuture<'a, Result<Response>> {
    match request.records_response.then(|| IdempotencyKey::from_request(request)) {
        None | Some(Ok(None)) => handler,
        Some(Ok(Some(key))) => run_with_key(&request.store, key, handler).boxed_local(),
        Some(Err(error)) => async { Err(error) }.boxed_local(),
    }
}

async fn run_with_key(
    store: &Store,
    key: IdempotencyKey,
    handler: LocalBoxFuture<'_, Result<Response>>,
) -> Result<Response> {
    let (record, recorded_response) = key.load_record(store, key.find_claim(store).await?).await?;
    if let Some(recorded) = recorded_response {
        return Ok(mark_as_replayed(recorded));
    }
    let response = handler.await?;
    // A 202 asks for a retry, which has to continue the work.
    if response.status() == StatusCode::ACCEPTED || is_reproducible(&response) || !key.may_claim() {
        return Ok(response);
    }
    // The handler has succeeded, so a full store must not fail the request now.
    let store = &store.with_memory_reserve();
    if response.status() == StatusCode::NO_CONTENT && !record.claim.is_retry {
        key.claim_key(store, true).await?;
    } else {
        try_join(key.claim_key(store, false), record.save_response(store, &response)).await?;
    }
    Ok(response)
}
