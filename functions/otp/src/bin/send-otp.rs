//! Sends a one-time code to a phone.

use std::process::ExitCode;

use auth::phone::Phone;
use otp::{CodeScope, SendOtpResponse};
use schemars::JsonSchema;
use serde::Deserialize;
use shared::authorization::{Otp, SignInCaller};
use shared::error::Code;
use shared::http::{Accepted, ClientInfo, IdempotentStore, Json};
use shared::types::{ClientIp, Item, Name};
use shared::{Result, route, serve_routes};

#[derive(Deserialize, JsonSchema)]
struct SendOtpRequest {
    phone: Item,
    region: Option<String>,
    #[schemars(extend("default" = otp::LOGIN_PURPOSE))]
    purpose: Option<Name>,
    client_ip: Option<ClientIp>,
}

async fn send_otp(
    _: SignInCaller<Otp>,
    Json(body): Json<SendOtpRequest>,
    client: ClientInfo,
    store: IdempotentStore,
) -> Result<Accepted<SendOtpResponse>> {
    let client_ip = client.resolve_ip_address(body.client_ip)?;
    let scope =
        CodeScope::new(Phone::parse(&body.phone, body.region.as_deref())?, body.purpose.as_ref());
    otp::send_code(store, scope, client_ip).await.map(Accepted)
}

fn main() -> ExitCode {
    serve_routes([
        route("POST /v1/otp", "Send an OTP", send_otp).with_error_codes(&[Code::SendFailed])
    ])
}
