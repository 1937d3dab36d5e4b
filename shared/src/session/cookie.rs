//! The session cookie.
//!
//! A browser keeps one cookie for each scope: the host alone, or a domain. After `CookieDomain`
//! changes it can hold several, so setting or expiring one expires those of the other scopes.

use std::net::IpAddr;
use std::time::Duration;

/// The name of the cookie that holds a token.
pub const SESSION_COOKIE: &str = "kindling_session";

/// What a response does to the cookie.
#[derive(Clone)]
pub enum CookieChange {
    Set { token: String, ttl: Duration },
    Expire,
}

impl CookieChange {
    /// Returns the values of the `Set-Cookie` headers. `cookie_domain` is empty for the host alone.
    /// `sender_host` is the `Host` header if the request had a session cookie, whose scope is then
    /// unknown.
    pub(crate) fn to_headers(&self, cookie_domain: &str, sender_host: Option<&str>) -> Vec<String> {
        let cookie_domain = cookie_domain.trim_start_matches('.');
        let host = sender_host.and_then(|host| host.split(':').next()).unwrap_or_default();
        let mut other_domains = Vec::from_iter(list_domains(host).chain([""]));
        other_domains.retain(|domain| !domain.eq_ignore_ascii_case(cookie_domain));
        // Some clients treat the host alone and `Domain=<host>` as one scope, so that expiry must
        // precede the new cookie. The others follow it, for clients that read only the first.
        let is_host = |domain: &str| domain.is_empty() || domain.eq_ignore_ascii_case(host);
        let (preceding, following): (Vec<_>, Vec<_>) =
            other_domains.into_iter().partition(|domain| is_host(domain) && is_host(cookie_domain));
        let expire = |domain| Self::Expire.to_header(domain);
        let preceding = preceding.into_iter().map(expire);
        preceding
            .chain([self.to_header(cookie_domain)])
            .chain(following.into_iter().map(expire))
            .collect()
    }

    fn to_header(&self, domain: &str) -> String {
        let (token, seconds) = match self {
            Self::Set { token, ttl } => (token.as_str(), ttl.as_secs()),
            Self::Expire => ("", 0),
        };
        let scope = if domain.is_empty() { String::new() } else { format!("; Domain={domain}") };
        format!(
            "{SESSION_COOKIE}={token}; Max-Age={seconds}; Path=/; HttpOnly; Secure; SameSite=Lax{scope}"
        )
    }
}

/// Returns the domains that `host` can set a cookie for: itself and its parents, without the last
/// label.
fn list_domains(host: &str) -> impl Iterator<Item = &str> {
    const MAX_DOMAINS: usize = 8;
    let is_name = host.parse::<IpAddr>().is_err()
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let suffixes =
        std::iter::successors(is_name.then_some(host), |domain| Some(domain.split_once('.')?.1));
    suffixes.filter(|domain| domain.contains('.')).take(MAX_DOMAINS)
}
