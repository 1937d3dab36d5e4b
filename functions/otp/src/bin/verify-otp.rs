//! Verifies a one-time code, and starts a session for the phone's user if `purpose` is `login`.

use std::process::ExitCode;
use std::time::Duration;

use auth::accounts::{self, PhoneOwner};
use auth::known_addresses;
use auth::phone::Phone;
use auth::sessions::{self, NewSession, SessionGrant, build_disabled_error};
use futures_util::future::try_join;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shared::authorization::{Otp, SignInCaller};
use shared::error::Code;
use shared::http::{ClientInfo, Json, WithCookie};
use shared::rate_limit::RateLimit;
use shared::types::{ClientIp, Item, Name};
use shared::{Result, Store, route, serve_routes};

const VERIFICATIONS_PER_IP: RateLimit = RateLimit {
    name: "otp-checks",
    limit: |settings| settings.otp_checks_per_address,
    window: Duration::from_hours(1),
};

#[derive(Deserialize, JsonSchema)]
struct VerifyOtpRequest {
    phone: Item,
    region: Option<String>,
    #[schemars(extend("default" = otp::LOGIN_PURPOSE))]
    purpose: Option<Name>,
    code: Item,
    client_ip: Option<ClientIp>,
}

#[derive(Serialize, JsonSchema)]
struct VerifyOtpResponse {
    phone: Phone,
    #[serde(flatten)]
    sign_in: Option<PhoneSignIn>,
}

#[derive(Serialize, JsonSchema)]
struct PhoneSignIn {
    #[serde(flatten)]
    grant: SessionGrant,
    /// Whether this request created the user.
    created: bool,
}

async fn verify_otp(
    caller: SignInCaller<Otp>,
    Json(body): Json<VerifyOtpRequest>,
    client: ClientInfo,
    store: Store,
) -> Result<WithCookie<Json<VerifyOtpResponse>>> {
    let client_ip = client.resolve_ip_address(body.client_ip)?;
    VERIFICATIONS_PER_IP.acquire_permit_for_ip(&store, client_ip).await?;
    let phone_input = (&body.phone, body.region.as_deref());
    let scope =
        otp::verify_code(&store, phone_input, body.purpose.as_ref(), &body.code, client_ip).await?;
    let (is_login, phone) = (scope.is_login(), scope.phone);
    if !is_login {
        return Ok(WithCookie(Json(VerifyOtpResponse { phone, sign_in: None }), None));
    }
    let PhoneOwner { user, precondition, is_new } =
        accounts::get_or_create_phone_owner(&store, &phone).await?;
    let idle_timeout = store.settings().phone_session_idle;
    let session =
        NewSession { precondition, idle_timeout, ..NewSession::new(&store, user, client) };
    let store = &store.with_new_operation_id();
    let add_address = known_addresses::add_for_phone(store, &phone, client_ip);
    let ((), grant) = try_join(add_address, sessions::sign_in(store, caller, session)).await?;
    let grant = grant.ok_or_else(build_disabled_error)?;
    Ok(grant.into_response(|grant| {
        Json(VerifyOtpResponse { phone, sign_in: Some(PhoneSignIn { grant, created: is_new }) })
    }))
}

fn main() -> ExitCode {
    serve_routes([route("POST /v1/otp/verify", "Verify an OTP", verify_otp)
        .without_idempotency_key()
        .with_error_codes(&[Code::WrongCode, Code::ExpiredCode])])
}
