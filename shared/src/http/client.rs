//! The client's IP address and user agent.

use std::net::IpAddr;

use super::{FromRequest, Request};
use crate::http::Principal;
use crate::types::ClientIp;
use crate::{Error, Result};

const MAX_USER_AGENT_BYTES: usize = 256;

pub struct ClientInfo {
    /// `None` for the backend, whose IP address is not that of the person it acts for.
    source_address: Option<ClientIp>,
    pub user_agent: String,
}

impl ClientInfo {
    /// Returns the IP address that rate limits apply to, given the body's `client_ip`.
    pub fn resolve_ip_address(&self, client_ip: Option<ClientIp>) -> Result<Option<ClientIp>> {
        if self.source_address.is_some() && client_ip.is_some() {
            return Err(Error::backend_only("client_ip"));
        }
        Ok(self.source_address.or(client_ip))
    }
}

impl FromRequest for ClientInfo {
    fn from_request(request: &mut Request) -> Result<Self> {
        let user_agent = request.get_header("user-agent").unwrap_or_default();
        Ok(Self {
            source_address: (!matches!(request.principal, Principal::Backend))
                .then(|| request.get_ip_address()),
            user_agent: user_agent[..user_agent.floor_char_boundary(MAX_USER_AGENT_BYTES)].into(),
        })
    }
}

impl Request {
    /// Returns the IP address that the gateway saw, since a client can forge a forwarded header.
    /// Events without one share an address, so that they are rate-limited too.
    pub(crate) fn get_ip_address(&self) -> ClientIp {
        ClientIp::parse(self.get_source_ip()).unwrap_or(ClientIp::from_ip(IpAddr::from([0; 4])))
    }
}
