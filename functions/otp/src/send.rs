//! Sending a code, within the rate limits of the IP address, the phone and the deployment.

use std::time::Duration;

use auth::known_addresses::{KnownAddressesInclude, build_attempt_id};
use auth::phone::Phone;
use schemars::JsonSchema;
use serde::Serialize;
use shared::error::Code;
use shared::http::IdempotentStore;
use shared::includes::RateLimitInclude;
use shared::keys::{self, Key};
use shared::rate_limit::{LogEntry, RateLimit, RateLimitPermit, release_permits};
use shared::store::Command;
use shared::types::{ClientIp, Time};
use shared::{Digest, Error, Result, Store, script, script_reply, script_row};

use crate::code::{CodeScope, MAX_ATTEMPTS, generate_code, get_attempt_window};
use crate::sms::send_sms;

const DAY: Duration = Duration::from_hours(24);
const PHONE_BURST_RULE: SendRule = SendRule { limit: 5, window_ms: Duration::from_mins(10) };

const SENDS_PER_IP: RateLimit = RateLimit {
    name: "otp-sends",
    limit: |settings| settings.otp_per_address,
    window: Duration::from_hours(1),
};
const SENDS_PER_DEPLOYMENT: RateLimit =
    RateLimit { name: "sms", limit: |settings| settings.otp_per_day, window: DAY };

script! {
    struct ReserveSend<'a> {
        sends_key: Key,
        attempts_key: Key,
        sent_marker_key: Key,
        now_us: Time,
        attempt_id: &'a str,
        max_attempts: u32,
        attempt_window_ms: Duration,
        rules: Vec<SendRule>,
        known_addresses: KnownAddressesInclude,
        rate_limit: RateLimitInclude,
    }
    idempotent "reserve-send.lua" -> ReserveReply
}

script_row! {
    /// At most `limit` codes to one phone in any `window_ms`.
    struct SendRule { limit: u32, window_ms: Duration }
}

script_reply! {
    struct ReserveReply {
        /// 0 if a slot is reserved, or `None` for a retry of a request that has sent its code.
        wait_us: Option<u64>,
        resend_wait_us: u64,
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SendOtpResponse {
    phone: Phone,
    /// Seconds until the code expires.
    expires_in: u64,
    /// Seconds until another code can be sent.
    resend_in: u64,
}

/// Acquires permits from the narrowest rate limit to the widest, so that a client that has exhausted
/// its own limit cannot occupy a slot in a shared one.
pub async fn send_code(
    store: IdempotentStore,
    scope: CodeScope,
    client_ip: Option<ClientIp>,
) -> Result<SendOtpResponse> {
    check_phone_allowed(store.as_unclaimed_store(), &scope.phone)?;
    let ip_permit =
        SENDS_PER_IP.acquire_permit_for_ip(store.as_unclaimed_store(), client_ip).await?;
    // An Idempotency-Key is stored for a day, so a request with one counts even if it is rejected.
    let refundable_permit = if store.has_key() { RateLimitPermit::default() } else { ip_permit };
    let store = &store.claim_key().await?;

    let phone_entry = LogEntry {
        key: keys::code_sends(scope.phone_id),
        attempt_id: build_attempt_id(store, client_ip),
    };
    let reply = reserve_send(store, &scope, &phone_entry).await?;
    if reply.wait_us == Some(0) {
        match SENDS_PER_DEPLOYMENT.acquire_permit(store, Digest::from_parts(&[&"deployment"])).await
        {
            Ok(permit) => deliver_code(store, &scope, phone_entry, permit).await?,
            Err(error) => {
                release_permits(store, [refundable_permit, RateLimitPermit(Some(phone_entry))])
                    .await?;
                return Err(error.with_cause("the OtpPerDay limit is reached"));
            }
        }
    } else {
        release_permits(store, [refundable_permit]).await?;
        Error::check_retry_after(reply.wait_us.unwrap_or(0))?;
    }
    Ok(SendOtpResponse {
        phone: scope.phone,
        expires_in: store.settings().otp_ttl.as_secs(),
        resend_in: reply.resend_wait_us.div_ceil(1_000_000),
    })
}

fn check_phone_allowed(store: &Store, phone: &Phone) -> Result<()> {
    let countries = &store.settings().otp_countries;
    let detail = if !countries.iter().any(|country| phone.is_in_country(country)) {
        let country = phone.find_country().unwrap_or_else(|| "its country".into());
        format!("No code is sent to this `phone` until OtpCountries lists {country}.")
    } else if phone.is_premium() {
        "No code is sent to a premium-rate or shared-cost `phone`.".into()
    } else {
        return Ok(());
    };
    Err(Code::Forbidden.with_detail(detail).with_extension("field", "phone"))
}

/// Adds `phone_entry` to the phone's send log, if its rate limits allow it.
async fn reserve_send(
    store: &Store,
    scope: &CodeScope,
    phone_entry: &LogEntry,
) -> Result<ReserveReply> {
    let settings = store.settings();
    let script = ReserveSend {
        sends_key: phone_entry.key.clone(),
        attempts_key: scope.build_attempts_key(),
        sent_marker_key: store.build_record_key(&scope.build_code_key()),
        now_us: store.now(),
        attempt_id: &phone_entry.attempt_id,
        max_attempts: MAX_ATTEMPTS,
        attempt_window_ms: get_attempt_window(store),
        rules: vec![
            SendRule { limit: settings.otp_per_phone, window_ms: DAY },
            PHONE_BURST_RULE,
            SendRule { limit: 1, window_ms: settings.otp_resend_after },
        ],
        known_addresses: KnownAddressesInclude::new(scope.phone_id),
        rate_limit: RateLimitInclude {},
    };
    store.run_script(script).await
}

/// Stores the code only after SNS accepts the SMS, so that a failure leaves the previous code valid.
async fn deliver_code(
    store: &Store,
    scope: &CodeScope,
    phone_entry: LogEntry,
    deployment_permit: RateLimitPermit,
) -> Result<()> {
    let code = generate_code();
    let message = store.settings().otp_message.replace("{code}", &code);
    let Err(error) = send_sms(scope.phone.as_str(), &message).await else {
        return scope.store_code(store, &code).await;
    };
    if error.may_have_sent {
        // The SMS may be billed, so it still counts. Backdating it allows an immediate resend.
        let backdated_time = store.now() - store.settings().otp_resend_after;
        let command = Command::new("ZADD", phone_entry.key).arg("XX").arg(backdated_time);
        store.run_command::<()>(command.arg(phone_entry.attempt_id)).await?;
    } else {
        release_permits(store, [RateLimitPermit(Some(phone_entry)), deployment_permit]).await?;
    }
    let detail = "The SMS could not be sent. Retry the request.";
    Err(Code::SendFailed.with_detail(detail).with_cause(error.cause))
}
