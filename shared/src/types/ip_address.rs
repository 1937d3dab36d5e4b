//! IP addresses, at the granularity of rate limits.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::Digest;

/// An IPv4 address, or an IPv6 /64 prefix, since one subscriber is assigned a whole /64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientIp(Ipv6Addr);

impl ClientIp {
    pub fn from_ip(ip: IpAddr) -> Self {
        Self(match ip.to_canonical() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64),
        })
    }

    /// Ignores a port, which proxies often append: `203.0.113.9:51234`, `[2001:db8::1]:443`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let host = text.strip_circumfix('[', ']').unwrap_or(text);
        let ip = text.parse().map(|socket: SocketAddr| socket.ip()).or_else(|_| host.parse());
        ip.ok().map(Self::from_ip)
    }

    pub fn to_digest(self) -> Digest {
        Digest::from_parts(&[&"address", &self.0.octets()])
    }
}

impl<'de> Deserialize<'de> for ClientIp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let address = String::deserialize(deserializer).ok().and_then(|text| Self::parse(&text));
        address.ok_or_else(|| Error::custom("must be one IPv4 or IPv6 address"))
    }
}
