//! Extractors for the handlers of WebSocket routes.

use lambda_http::request::RequestContext;
use serde::de::DeserializeOwned;
use shared::Result;
use shared::authorization::{AccessPolicy, Authorize};
use shared::error::Code;
use shared::http::{FromRequest, Request, parse_json};

/// The connection that an API Gateway event is for. The handler has to authenticate it.
pub struct SocketCaller {
    pub connection_id: String,
    /// The `ticket` query parameter of a `$connect` event.
    pub ticket: Option<String>,
}

impl Authorize for SocketCaller {
    fn get_access_policy() -> AccessPolicy {
        AccessPolicy::for_anyone().with_label("ticket")
    }

    async fn authorize_request(request: &mut Request) -> Result<Self> {
        let build_error = || Code::Invalid.with_detail("The event must have a `connectionId`.");
        let Some(RequestContext::WebSocket(context)) = request.context() else {
            return Err(build_error());
        };
        let mut parameters = form_urlencoded::parse(request.query().as_bytes());
        let ticket = parameters.find(|(name, _)| name == "ticket").map(|(_, value)| value.into());
        Ok(Self { connection_id: context.connection_id.clone().ok_or_else(build_error)?, ticket })
    }
}

/// An unparsed frame from a client, so that the handler can report a parse error in a frame.
pub struct RawFrame(String);

impl RawFrame {
    pub fn byte_count(&self) -> usize {
        self.0.len()
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        parse_json(&self.0)
    }

    /// Parses the fields of `T`, and ignores all others.
    pub fn parse_partial<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.0).ok()
    }
}

impl FromRequest for RawFrame {
    fn from_request(request: &mut Request) -> Result<Self> {
        Ok(Self(request.read_body()?.into()))
    }
}
