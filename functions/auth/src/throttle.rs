//! Rate limits on login attempts.
//!
//! Each attempt reserves a rate-limit slot before password verification, so that concurrent
//! attempts cannot exceed a limit. A successful attempt releases the slot.

use std::time::{Duration, Instant};

use shared::includes::RateLimitInclude;
use shared::keys::{self, Key};
use shared::rate_limit::RateLimit;
use shared::store::Command;
use shared::types::{ClientIp, Time};
use shared::{Digest, Error, Result, Store, script, script_row};
use tokio::time::sleep;

use crate::known_addresses::{KnownAddressesInclude, build_attempt_id, build_attempt_prefix};
use crate::login::Login;

const SHORT_WINDOW: Duration = Duration::from_mins(5);
const LONG_WINDOW: Duration = Duration::from_hours(1);
/// How long an attempt waits for the pending attempts that block it.
const RESERVATION_TIMEOUT: Duration = Duration::from_secs(5);

/// Counts correct passwords too, since every verification computes a hash.
const VERIFICATIONS_PER_IP: RateLimit = RateLimit {
    name: "password-checks",
    limit: |settings| settings.logins_per_address,
    window: SHORT_WINDOW,
};

script! {
    struct ReserveLoginAttempt<'a> {
        failures_key: Key,
        pending_key: Key,
        now_us: Time,
        attempt_id: &'a str,
        pending_ttl_ms: Duration,
        rules: Vec<FailureRule>,
        known_addresses: KnownAddressesInclude,
        rate_limit: RateLimitInclude,
    }
    idempotent "reserve-login-attempt.lua" -> i64
}

script! {
    struct FinishLoginAttempt<'a> {
        failures_key: Key,
        pending_key: Key,
        now_us: Time,
        attempt_id: &'a str,
        failure_ttl_ms: Option<Duration>,
        rate_limit: RateLimitInclude,
    }
    idempotent "finish-login-attempt.lua" -> ()
}

script_row! {
    /// At most `limit` failures in any `window_ms`, among attempts whose ids start with `prefix`.
    #[derive(Clone)]
    struct FailureRule { limit: u32, window_ms: Duration, prefix: Option<String> }
}

/// The attempts for one login, or from one IP address.
struct AttemptLog {
    subject_id: Digest,
    /// The first rule has the longest window.
    rules: Vec<FailureRule>,
}

pub(crate) struct LoginAttempt<'a> {
    store: &'a Store,
    client_ip: Option<ClientIp>,
    id: String,
    logs: Vec<AttemptLog>,
}

impl<'a> LoginAttempt<'a> {
    /// Reserves a slot in every log, or fails with a 429 and holds none.
    pub async fn reserve_slots(
        store: &'a Store,
        login: &Login,
        client_ip: Option<ClientIp>,
    ) -> Result<Self> {
        let attempt = Self::new(store, login, client_ip);
        let deadline = Instant::now() + RESERVATION_TIMEOUT;
        loop {
            let scripts = attempt.logs.iter().map(|log| attempt.build_reserve_script(log));
            // Negative if only pending attempts block this one.
            let waits_us = store.run_scripts(scripts).await?;
            if waits_us.iter().all(|&wait_us| wait_us == 0) {
                return Ok(attempt);
            }
            // Holding one slot while waiting for another could deadlock two attempts.
            let reserved = attempt.logs.iter().zip(&waits_us).filter(|&(_, &wait_us)| wait_us == 0);
            let releases = reserved.map(|(log, _)| attempt.build_finish_script(log, false));
            store.run_scripts(releases).await?;

            let max_wait_us = waits_us.into_iter().fold(0, i64::max) as u64;
            if max_wait_us > 0 || Instant::now() > deadline {
                return Err(Error::rate_limited(Duration::from_micros(max_wait_us)));
            }
            sleep(Duration::from_millis(fastrand::u64(10..40))).await;
        }
    }

    /// Counts the verification against the IP address, or releases the slots and fails with a 429.
    pub async fn acquire_verification_permit(self) -> Result<Self> {
        match VERIFICATIONS_PER_IP.acquire_permit_for_ip(self.store, self.client_ip).await {
            Ok(_) => Ok(self),
            Err(error) => self.release_slots(false).await.and(Err(error)),
        }
    }

    /// Releases the slots, and logs a failure if `has_failed`.
    pub async fn release_slots(self, has_failed: bool) -> Result<()> {
        let scripts = self.logs.iter().map(|log| self.build_finish_script(log, has_failed));
        self.store.run_scripts(scripts).await.map(drop)
    }

    fn new(store: &'a Store, login: &Login, client_ip: Option<ClientIp>) -> Self {
        let settings = store.settings();
        let build_rule = |limit, window_ms, prefix| FailureRule { limit, window_ms, prefix };
        let rules = vec![build_rule(settings.login_failures_per_account, LONG_WINDOW, None)];
        let mut logs = vec![AttemptLog { subject_id: login.to_id(), rules }];
        if let Some(client_ip) = client_ip {
            let prefix = Some(build_attempt_prefix(client_ip));
            logs[0].rules.push(build_rule(settings.login_failures, SHORT_WINDOW, prefix));
            let rules = vec![build_rule(settings.login_failures_per_address, SHORT_WINDOW, None)];
            logs.push(AttemptLog { subject_id: client_ip.to_digest(), rules });
        }
        Self { store, client_ip, id: build_attempt_id(store, client_ip), logs }
    }

    fn build_reserve_script(&self, log: &AttemptLog) -> ReserveLoginAttempt<'_> {
        ReserveLoginAttempt {
            failures_key: keys::login_failures(log.subject_id),
            pending_key: keys::login_checks(log.subject_id),
            now_us: Time::now(),
            attempt_id: &self.id,
            pending_ttl_ms: keys::LOGIN_CHECK_TTL,
            rules: log.rules.clone(),
            known_addresses: KnownAddressesInclude::new(log.subject_id),
            rate_limit: RateLimitInclude {},
        }
    }

    fn build_finish_script(&self, log: &AttemptLog, has_failed: bool) -> FinishLoginAttempt<'_> {
        FinishLoginAttempt {
            failures_key: keys::login_failures(log.subject_id),
            pending_key: keys::login_checks(log.subject_id),
            now_us: Time::now(),
            attempt_id: &self.id,
            failure_ttl_ms: has_failed.then_some(log.rules[0].window_ms),
            rate_limit: RateLimitInclude {},
        }
    }
}

/// Builds the command that deletes the failures of `login` from all IP addresses.
pub fn build_unlock_command(login: &Login) -> Command {
    Command::new("UNLINK", keys::login_failures(login.to_id()))
}
