//! The `Idempotency-Key` header.
//!
//! A request first claims its key, so that a retry runs under the same operation and each
//! deduplicated script finds its own reply. A successful response is then recorded, and a retry
//! returns it without running the handler any further.

mod automatic;
mod erasure;
mod key;

use std::cell::RefCell;
use std::rc::Rc;

pub(super) use automatic::run_recorded;
pub use erasure::reset_idempotency_keys;
use futures_util::future::LocalBoxFuture;
use key::IdempotencyKey;

use super::response_record::ClaimState;
use super::{FromRequest, Request};
use crate::store::{Claim, IdempotencyStatus};
use crate::{Error, Result, Store};

/// The store, for a write whose retry under an `Idempotency-Key` resumes the same operation.
///
/// A handler that responds without a body must run a deduplicated script on every successful path,
/// since such a response is not recorded.
pub struct IdempotentStore {
    store: Store,
    key: Option<IdempotencyKey>,
    state: Rc<RefCell<ClaimState>>,
}

impl IdempotentStore {
    /// Returns the store for work that must precede the claim, such as a rate limit by IP address.
    pub fn as_unclaimed_store(&self) -> &Store {
        &self.store
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Claims the key, if there is one. Call it after validation: a rejected request keeps no key.
    ///
    /// If the response is recorded already, this fails, so that the handler returns. The client
    /// then gets that response instead of the error.
    pub fn claim_key(self) -> LocalBoxFuture<'static, Result<Store>> {
        Box::pin(async move {
            let Some(key) = &self.key else { return Ok(self.store) };
            let status = match key.may_claim() {
                true => key.claim_key(&self.store, false).await?,
                false => match key.find_claim(&self.store).await? {
                    IdempotencyStatus::Claimed(claim) if !claim.is_retry => return Ok(self.store),
                    status => status,
                },
            };
            self.resume_operation(key, status).await
        })
    }

    /// Returns `error`, for a request that fails a check against the store before its claim. If an
    /// earlier request with its key passed that check and succeeded, the client gets that response.
    pub async fn replay_or_fail(self, error: Error) -> Error {
        let replay = async {
            if let Some(key) = self.key.as_ref().filter(|_| error.is_client_error()) {
                self.resume_operation(key, key.find_claim(&self.store).await?).await?;
            }
            Ok(())
        };
        replay.await.err().unwrap_or(error)
    }

    async fn resume_operation(
        &self,
        key: &IdempotencyKey,
        status: IdempotencyStatus,
    ) -> Result<Store> {
        let (record, recorded_response) = key.load_record(&self.store, status).await?;
        let Claim { operation_id, is_retry, result_ttl, .. } = record.claim;
        let is_recorded = recorded_response.is_some();
        self.state.replace(ClaimState { is_retry, record: Some(record), recorded_response });
        if is_recorded {
            return Err(Error::internal("a handler kept the error that stands for a replay"));
        }
        Ok(self.store.clone().resume_operation(operation_id, result_ttl))
    }
}

impl FromRequest for IdempotentStore {
    const IDEMPOTENT: bool = true;

    fn from_request(request: &mut Request) -> Result<Self> {
        let key = IdempotencyKey::from_request(request)?;
        Ok(Self { store: request.store.clone(), key, state: request.claim_state.clone() })
    }
}
