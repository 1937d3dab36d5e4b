//! The API's error type: a stable code, its HTTP status, and an actionable detail.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use http::StatusCode;
use serde::Serialize;
use serde_json::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! define_error_codes {
    ($($variant:ident = $status:literal $code:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code {
            $($variant,)+
        }

        impl Code {
            /// Each code's HTTP status and wire name.
            pub const ALL: &[(u16, &str)] = &[$(($status, $code),)+];
        }
    };
}

define_error_codes! {
    Invalid = 400 "invalid",
    Unauthenticated = 401 "unauthenticated",
    InvalidCredentials = 401 "invalid_credentials",
    WrongCode = 401 "invalid_code",
    Forbidden = 403 "forbidden",
    OutOfRange = 403 "out_of_range",
    NotFound = 404 "not_found",
    CacheMiss = 404 "cache_miss",
    NoDriver = 404 "no_driver",
    IdempotencyConflict = 409 "idempotency_conflict",
    LoginIsNotUser = 409 "login_is_not_user",
    LoginTaken = 409 "login_taken",
    UserTaken = 409 "user_taken",
    PhoneTaken = 409 "phone_taken",
    Locked = 409 "locked",
    LeaseLost = 409 "lease_lost",
    QueueFull = 409 "queue_full",
    VersionConflict = 409 "version_conflict",
    CartFull = 409 "cart_full",
    SoldOut = 409 "sold_out",
    AlreadyClaimed = 409 "already_claimed",
    NotStarted = 409 "not_started",
    CouponTaken = 409 "coupon_taken",
    BoardInUse = 409 "board_in_use",
    NotCheckedIn = 409 "not_checked_in",
    RoomClosed = 409 "room_closed",
    RoomFull = 409 "room_full",
    AtCapacity = 409 "at_capacity",
    DriverReserved = 409 "driver_reserved",
    Expired = 410 "expired",
    ExpiredCode = 410 "code_expired",
    TooLarge = 413 "too_large",
    RateLimited = 429 "rate_limited",
    QuotaExceeded = 429 "quota_exceeded",
    Internal = 500 "internal",
    SendFailed = 502 "send_failed",
    OriginFailed = 502 "origin_failed",
    StoreUnavailable = 503 "store_unavailable",
}

impl Code {
    /// The codes that any route can return.
    pub const COMMON: &[Self] = &[
        Self::Invalid,
        Self::Unauthenticated,
        Self::Forbidden,
        Self::TooLarge,
        Self::RateLimited,
        Self::Internal,
        Self::StoreUnavailable,
    ];

    pub fn to_status_and_name(self) -> (u16, &'static str) {
        Self::ALL[self as usize]
    }

    /// Returns an error with this code. `detail` is sent to the client, so it must not contain a
    /// secret.
    pub fn with_detail(self, detail: impl Into<String>) -> Error {
        let (status, code) = self.to_status_and_name();
        let title = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let (detail, extra) = (detail.into(), BTreeMap::new());
        Error {
            status,
            title,
            code,
            detail,
            extra,
            retry_after: None,
            is_store_full: false,
            is_not_permitted: false,
            cause: None,
        }
    }
}

/// Serializes as an RFC 9457 problem.
#[derive(Debug, Serialize)]
pub struct Error {
    pub(crate) status: u16,
    title: Option<&'static str>,
    pub(crate) code: &'static str,
    pub(crate) detail: String,
    #[serde(flatten)]
    extra: BTreeMap<&'static str, Value>,
    /// The `Retry-After` header, in seconds.
    #[serde(skip)]
    pub(crate) retry_after: Option<u32>,
    #[serde(skip)]
    is_store_full: bool,
    /// The store's ACL rejected a command.
    #[serde(skip)]
    pub(crate) is_not_permitted: bool,
    /// Logged, and never sent to the client.
    #[serde(skip)]
    pub(crate) cause: Option<Box<str>>,
}

impl Error {
    pub fn has_code(&self, code: Code) -> bool {
        self.code == code.to_status_and_name().1
    }

    /// Whether the status is below 500.
    pub fn is_client_error(&self) -> bool {
        self.status < 500
    }

    /// Whether the store rejected a write because it is out of memory.
    pub fn is_store_full(&self) -> bool {
        self.is_store_full
    }

    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// Adds the extension member `name` to the problem details.
    pub fn with_extension(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.extra.insert(name, value.into());
        self
    }

    /// Puts `reason` before the detail.
    pub fn with_reason(self, reason: &str) -> Self {
        Self { detail: format!("{reason} {}", self.detail), ..self }
    }

    /// Sets the cause, which is logged and never sent to the client.
    pub fn with_cause(self, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string().into()), ..self }
    }

    /// Logs an error that does not fail the request.
    pub fn log_warning(self, message: &str) {
        tracing::warn!(code = self.code, cause = self.cause.as_deref(), "{message}");
    }

    /// A 400 whose detail reads "`field` {problem}."
    pub fn invalid_field(field: impl Into<String>, problem: impl Display) -> Self {
        let field = field.into();
        Code::Invalid.with_detail(format!("`{field}` {problem}.")).with_extension("field", field)
    }

    /// A 400 for a field or a parameter that the route does not have.
    pub fn unknown_field(field: &str) -> Self {
        Self::invalid_field(
            &field[..field.floor_char_boundary(200)],
            "is not a known field or parameter: check its spelling",
        )
    }

    pub fn backend_only(field: &'static str) -> Self {
        Code::Forbidden
            .with_detail(format!(
                "`{field}` requires the `backend` permission: omit it, or call from your own server."
            ))
            .with_extension("field", field)
    }

    /// Fails with a 429 unless `wait_us` is 0.
    pub fn check_retry_after(wait_us: u64) -> Result<()> {
        if wait_us == 0 { Ok(()) } else { Err(Self::rate_limited(Duration::from_micros(wait_us))) }
    }

    pub fn rate_limited(wait: Duration) -> Self {
        Self::with_retry_after(Code::RateLimited, "Too many requests.", wait)
    }

    pub(crate) fn with_retry_after(code: Code, reason: &str, wait: Duration) -> Self {
        let wait_seconds = wait.as_secs_f64().ceil().max(1.0) as u32;
        let detail = format!("{reason} Try again in {wait_seconds} s.");
        Self { retry_after: Some(wait_seconds), ..code.with_detail(detail) }
    }

    pub fn store_unavailable(cause: impl Display) -> Self {
        let error = Code::StoreUnavailable.with_detail(
            "The store is unavailable. Try again shortly. If this was a write, it may have been \
             applied, so send it with the same Idempotency-Key.",
        );
        Self { retry_after: Some(1), ..error.with_cause(cause) }
    }

    pub fn store_full(cause: impl Display) -> Self {
        let detail = "The store is out of memory. Try again later.";
        Self { is_store_full: true, detail: detail.into(), ..Self::store_unavailable(cause) }
    }

    pub(crate) fn not_permitted(cause: impl Display) -> Self {
        Self { is_not_permitted: true, ..Self::store_unavailable(cause) }
    }

    /// Returns one error that names each failed task and has the code of the first, if any failed.
    pub fn combine_task_failures(failures: Vec<(&str, Self)>) -> Option<Self> {
        let tasks = Vec::from_iter(failures.iter().map(|&(task, _)| task)).join(", ");
        let format_failure = |(task, error): &(&str, Self)| {
            format!("{task}: {}", error.cause.as_deref().unwrap_or(&error.detail))
        };
        let causes = Vec::from_iter(failures.iter().map(format_failure)).join("; ");
        let (_, first_error) = failures.into_iter().next()?;
        Some(Self {
            detail: format!("These tasks failed: {tasks}."),
            ..first_error.with_cause(causes)
        })
    }

    /// A 500. `cause` is logged, and never sent to the client.
    pub fn internal(cause: impl Display) -> Self {
        Code::Internal
            .with_detail("The request failed. See the function's log for the cause.")
            .with_cause(cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_rounded_up_and_at_least_one() {
        for (wait_ms, wait_seconds) in [(0, 1), (400, 1), (1000, 1), (1001, 2)] {
            let error = Error::rate_limited(Duration::from_millis(wait_ms));
            assert_eq!(error.retry_after, Some(wait_seconds));
        }
    }
}
