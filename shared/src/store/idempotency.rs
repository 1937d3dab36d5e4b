//! Client-supplied idempotency ids: an `Idempotency-Key`, or an event's `id`.
//!
//! A write can span slots, so one script cannot both check the id and do the work. The first
//! operation to use an id claims it. A retry then resumes that operation: each script that has run
//! returns its recorded reply, and the remaining ones run.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::{LocalBoxFuture, try_join};

use super::legacy_claims::{self, LegacyClaim};
use super::{Operation, RetryLogInclude, Store};
use crate::keys::{self, Bucket};
use crate::types::Time;
use crate::{Digest, Error, Result, script, script_reply};

/// A claim's value is this many bytes of the first request's id, then of the content's digest, then
/// one byte that is 1 if the request was complete.
const NONCE_BYTES: usize = 6;
const CONTENT_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub enum ClaimMode {
    /// Leaves an unclaimed id unclaimed.
    LookUp,
    Claim {
        ttl: Duration,
        is_complete: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Claim {
    pub operation_id: Digest,
    /// Whether an earlier request made the claim.
    pub is_retry: bool,
    /// Whether the request had already succeeded, with a 204, when it made the claim.
    pub is_complete: bool,
    /// Whether 0.1.0 made the claim.
    pub is_legacy: bool,
    /// The TTL of a result that has to outlive the claim.
    pub result_ttl: Duration,
}

#[derive(Clone, Copy)]
pub enum IdempotencyStatus {
    /// The claim for the same content. After a lookup of an unclaimed id, the claim that this request
    /// would make.
    Claimed(Claim),
    /// The id was first used with other content.
    Conflict,
}

script! {
    struct ClaimIds { retry_log: RetryLogInclude, claims: Vec<Box<[u8]>>, ttl_ms: Option<Duration> }
    idempotent "claim-ids.lua" -> Vec<Option<StoredClaim>>
}

script_reply! {
    struct StoredClaim { value: Vec<u8>, expiry_seconds: i64 }
}

impl Store {
    /// Returns the status of each of `ids`, which are pairs of (id, content digest).
    pub fn claim_idempotency_ids<'a>(
        &'a self,
        ids: &'a [(Digest, Digest)],
        mode: ClaimMode,
    ) -> LocalBoxFuture<'a, Result<Vec<IdempotencyStatus>>> {
        Box::pin(async move {
            let (stored, legacy) =
                try_join(self.run_claim_scripts(ids, mode), legacy_claims::find_claims(self, ids))
                    .await?;
            let parse_status = |(&(id, content), (stored, legacy))| match legacy {
                Some(legacy) => Ok(parse_legacy_claim(&legacy, content)),
                None => self.parse_claim(id, content, stored),
            };
            ids.iter().zip(stored.into_iter().zip(legacy)).map(parse_status).collect()
        })
    }

    async fn run_claim_scripts(
        &self,
        ids: &[(Digest, Digest)],
        mode: ClaimMode,
    ) -> Result<Vec<Option<StoredClaim>>> {
        let (ttl_ms, is_complete) = match mode {
            ClaimMode::LookUp => (None, false),
            ClaimMode::Claim { ttl, is_complete } => (Some(ttl), is_complete),
        };
        // The leading bytes of an id select its block, so another byte selects its bucket.
        let get_bucket = |id: Digest| Bucket::from_version(id.0[15].into());
        let mut claims_by_bucket = HashMap::<_, Vec<Box<[u8]>>>::new();
        for (id, content) in ids {
            let nonce = &self.request_id.0[..NONCE_BYTES];
            let claim =
                [id.as_entry_id(), nonce, &content.0[..CONTENT_BYTES], &[is_complete.into()]];
            claims_by_bucket.entry(get_bucket(*id)).or_default().push(claim.concat().into());
        }
        let (buckets, scripts): (Vec<_>, Vec<_>) = claims_by_bucket
            .into_iter()
            .map(|(bucket, claims)| {
                (
                    bucket,
                    ClaimIds { retry_log: RetryLogInclude::new(self, &bucket), claims, ttl_ms },
                )
            })
            .unzip();
        let replies = self.run_scripts(scripts).await?.into_iter().map(Vec::into_iter);
        let mut replies: HashMap<_, _> = buckets.into_iter().zip(replies).collect();
        Ok(ids.iter().map(|&(id, _)| replies.get_mut(&get_bucket(id))?.next()?).collect())
    }

    fn parse_claim(
        &self,
        id: Digest,
        content: Digest,
        stored: Option<StoredClaim>,
    ) -> Result<IdempotencyStatus> {
        let own_nonce = &self.request_id.0[..NONCE_BYTES];
        let (mut nonce, mut is_complete, mut remaining_ttl) = (own_nonce, false, Duration::ZERO);
        if let Some(StoredClaim { value, expiry_seconds }) = &stored {
            let Some((stored_nonce, [stored_content @ .., flag])) =
                value.split_at_checked(NONCE_BYTES)
            else {
                return Err(Error::internal("a stored idempotency claim is too short"));
            };
            if *stored_content != content.0[..CONTENT_BYTES] {
                return Ok(IdempotencyStatus::Conflict);
            }
            let expires_at = Time::from_micros(expiry_seconds * 1_000_000);
            (nonce, is_complete) = (stored_nonce, *flag == 1);
            remaining_ttl = expires_at.duration_since(self.now).min(keys::IDEMPOTENCY_TTL);
        }
        Ok(IdempotencyStatus::Claimed(Claim {
            operation_id: Digest::from_parts(&[&id, &nonce]),
            is_retry: nonce != own_nonce,
            is_complete,
            is_legacy: false,
            result_ttl: remaining_ttl + keys::RETRY_RECORD_TTL,
        }))
    }

    /// Switches to the operation `id`, whose replies are recorded for `result_ttl`.
    pub fn resume_operation(self, id: Digest, result_ttl: Duration) -> Self {
        Self { operation: Operation { id, result_ttl, uses_retry_log: true }, ..self }
    }
}

fn parse_legacy_claim(claim: &LegacyClaim, content: Digest) -> IdempotencyStatus {
    if claim.content_digest != content {
        return IdempotencyStatus::Conflict;
    }
    IdempotencyStatus::Claimed(Claim {
        operation_id: claim.operation_id,
        is_retry: true,
        is_complete: false,
        is_legacy: true,
        result_ttl: keys::IDEMPOTENT_RESULT_TTL,
    })
}
