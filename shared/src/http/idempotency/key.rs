//! Which requests count as one under an `Idempotency-Key`.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::try_join;
use serde::Deserialize;

use super::erasure::load_erasure_id;
use crate::error::Code;
use crate::http::response_record::ResponseRecord;
use crate::http::{Principal, Request, Response};
use crate::keys::{IDEMPOTENCY_TTL, RETRY_RECORD_TTL, UserId};
use crate::quota::{QuotaLevel, build_quota_error};
use crate::session::Session;
use crate::store::{Claim, ClaimMode, IdempotencyStatus};
use crate::types::User;
use crate::{Digest, Error, Result, Store};

const HEADER: &str = "Idempotency-Key";
const TTL_HEADER: &str = "Idempotency-TTL";
const MIN_TTL: Duration = Duration::from_mins(1);
/// What a claim takes in the retry log.
const CLAIM_BYTES: usize = 44;
/// What the replies of a typical request take there.
const REPLY_BYTES: usize = 36;

pub struct IdempotencyKey {
    /// The digest of the header, the caller, the route and the resource.
    id: Digest,
    /// The digest of the query and the body.
    content: Digest,
    ttl: Duration,
    /// The user whom the request is about, if it is about one.
    user: Option<UserId>,
    session: Option<Rc<Session>>,
    /// Whether the request is past its quota, and is admitted only as a retry.
    must_be_retry: bool,
}

impl IdempotencyKey {
    pub fn from_request(request: &Request) -> Result<Option<Self>> {
        let ttl = request.get_header(TTL_HEADER).map_or(Ok(IDEMPOTENCY_TTL), parse_ttl)?;
        let Some(header) = request.get_header(HEADER) else { return Ok(None) };
        if !(1..=255).contains(&header.len()) {
            return Err(Error::invalid_field(HEADER, "must be 1 to 255 characters"));
        }
        let (body, session) = (request.decode_body()?, request.principal.session());
        Ok(Some(Self {
            id: build_scoped_id(header, request),
            content: Digest::from_parts(&[&request.query(), &Digest::from_json(body)]),
            ttl,
            user: find_user(request, body),
            session: session.cloned(),
            must_be_retry: request.storage_cost.is_some()
                && session.is_some_and(|session| session.quota.is_exceeded()),
        }))
    }

    /// Whether the quota permits a new claim. If it does not, a delete still works.
    pub fn may_claim(&self) -> bool {
        !self.must_be_retry
            && self
                .session
                .as_ref()
                .is_none_or(|session| session.quota.level != QuotaLevel::Exhausted)
    }

    /// Claims the key. `is_complete` says that the request has already succeeded with a 204.
    pub async fn claim_key(&self, store: &Store, is_complete: bool) -> Result<IdempotencyStatus> {
        let status =
            self.run_in_scope(store, ClaimMode::Claim { ttl: self.ttl, is_complete }).await?;
        if let (Some(session), IdempotencyStatus::Claimed(Claim { is_retry: false, .. })) =
            (&self.session, status)
        {
            session
                .quota
                .add_nonrefundable_bytes(CLAIM_BYTES + if is_complete { 0 } else { REPLY_BYTES });
        }
        Ok(status)
    }

    /// Returns the claim of an earlier request, or else the claim that this one would make. Fails if
    /// the quota admits only a retry.
    pub async fn find_claim(&self, store: &Store) -> Result<IdempotencyStatus> {
        Ok(match self.run_in_scope(store, ClaimMode::LookUp).await? {
            IdempotencyStatus::Claimed(claim) if !claim.is_retry && self.must_be_retry => {
                return Err(build_quota_error(store));
            }
            IdempotencyStatus::Claimed(claim) if !claim.is_retry => {
                IdempotencyStatus::Claimed(Claim {
                    result_ttl: self.ttl + RETRY_RECORD_TTL,
                    ..claim
                })
            }
            status => status,
        })
    }

    /// Returns the record of the operation that holds the key, and its response if an earlier request
    /// has recorded one. Fails if the key was claimed for other content.
    pub async fn load_record(
        &self,
        store: &Store,
        status: IdempotencyStatus,
    ) -> Result<(ResponseRecord, Option<Response>)> {
        let IdempotencyStatus::Claimed(claim) = status else {
            return Err(Code::IdempotencyConflict.with_detail(
                "This Idempotency-Key was used for a different request. Use a new key for each new request.",
            ));
        };
        let record = ResponseRecord { claim, user: self.user, session: self.session.clone() };
        let response = if claim.is_retry { record.load_response(store).await? } else { None };
        Ok((record, response))
    }

    /// The id of the claim changes when the user is erased. That is rare, so the first attempt does not
    /// wait for the lookup.
    async fn run_in_scope(&self, store: &Store, mode: ClaimMode) -> Result<IdempotencyStatus> {
        let claim_id =
            async |id| Ok(store.claim_idempotency_ids(&[(id, self.content)], mode).await?[0]);
        match try_join(claim_id(self.id), load_erasure_id(store, self.user)).await? {
            (status, None) => Ok(status),
            (_, Some(erasure_id)) => claim_id(Digest::from_parts(&[&self.id, &erasure_id])).await,
        }
    }
}

fn parse_ttl(header: &str) -> Result<Duration> {
    let ttl = header.parse().ok().map(Duration::from_secs);
    ttl.filter(|ttl| (MIN_TTL..=IDEMPOTENCY_TTL).contains(ttl))
        .ok_or_else(|| Error::invalid_field(TTL_HEADER, "must be an integer from 60 to 86400"))
}

impl Request {
    /// Returns an id that a request with an `Idempotency-Key` shares with its retries. It is
    /// available before the caller is authenticated.
    pub(in crate::http) fn get_retry_id(&self) -> Option<Digest> {
        let key = Digest::from_parts(&[&self.get_header(HEADER)?, &self.route_key()]);
        Some(
            self.iter_path_parameters()
                .fold(key, |key, (_, value)| Digest::from_parts(&[&key, &value])),
        )
    }
}

/// A key belongs to one caller, route and resource. Anonymous callers are told apart by IP address.
fn build_scoped_id(key: &str, request: &Request) -> Digest {
    let user = match &request.principal {
        Principal::User(session) => session.identity.user.as_str(),
        Principal::Backend | Principal::Anonymous => "",
    };
    let mut scope = Digest::from_parts(&[
        &HEADER,
        &key,
        &request.principal.kind(),
        &user,
        &request.route_key(),
    ]);
    if let Principal::Anonymous = request.principal {
        scope = Digest::from_parts(&[&scope, &request.get_ip_address().to_digest()]);
    }
    request.iter_path_parameters().fold(scope, |scope, parameter| match parameter {
        ("user", "me") => Digest::from_parts(&[&scope, &user]),
        (_, value) => Digest::from_parts(&[&scope, &value]),
    })
}

#[derive(Deserialize, PartialEq)]
struct UserField {
    user: User,
}

/// Returns the signed-in user, or else the `user` of the path, of the body, or of a whole batch.
fn find_user(request: &Request, body: &str) -> Option<UserId> {
    let user = match (&request.principal, request.get_path_parameter("user")) {
        (Principal::User(session), _) => return Some(session.user_id),
        (_, Some(name)) => User::new(name).ok()?,
        (_, None) => serde_json::from_str(body)
            .ok()
            .or_else(|| find_batch_user(body))
            .map(|UserField { user }| user)?,
    };
    Some(UserId::from_user(&user))
}

/// Returns the `user` that all entries have, if `body` consists of one list.
fn find_batch_user(body: &str) -> Option<UserField> {
    let lists: BTreeMap<String, Vec<UserField>> = serde_json::from_str(body).ok()?;
    let mut entries = lists.into_values().flatten();
    let first = entries.next()?;
    entries.all(|entry| entry == first).then_some(first)
}
