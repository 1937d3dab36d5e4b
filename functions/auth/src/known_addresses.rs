//! The IP addresses that have signed in with a login or a phone. Each has its own rate limits.

use shared::ExpiringSet;
use shared::includes::ExpiringSetInclude;
use shared::keys::{self, KNOWN_ADDRESS_TTL, Key};
use shared::types::ClientIp;
use shared::{Digest, Result, Store, script_include};

use crate::login::Login;
use crate::phone::Phone;

const MAX_ADDRESSES_PER_LOGIN: u32 = 20;
/// Small, since each IP address multiplies the number of SMS messages that one phone can be sent.
const MAX_ADDRESSES_PER_PHONE: u32 = 3;

script_include! {
    /// The known IP addresses of one login or phone.
    pub struct KnownAddressesInclude { addresses_key: Key, expiring_set: ExpiringSetInclude }
    "known-addresses.lua"
}

impl KnownAddressesInclude {
    pub fn new(identifier_id: Digest) -> Self {
        let addresses_key = keys::known_addresses(identifier_id);
        Self { addresses_key, expiring_set: ExpiringSetInclude {} }
    }
}

/// Returns this request's id in a rate-limit log, in the format that `known-addresses.lua` parses.
pub fn build_attempt_id(store: &Store, client_ip: Option<ClientIp>) -> String {
    format!("{}{}", client_ip.map_or_default(build_attempt_prefix), store.request_id())
}

pub(crate) fn build_attempt_prefix(client_ip: ClientIp) -> String {
    format!("{}/", client_ip.to_digest())
}

pub async fn add_for_login(
    store: &Store,
    login: &Login,
    client_ip: Option<ClientIp>,
) -> Result<()> {
    add_address(store, login.to_id(), client_ip, MAX_ADDRESSES_PER_LOGIN).await
}

pub async fn add_for_phone(
    store: &Store,
    phone: &Phone,
    client_ip: Option<ClientIp>,
) -> Result<()> {
    add_address(store, phone.to_identifier().id(), client_ip, MAX_ADDRESSES_PER_PHONE).await
}

async fn add_address(
    store: &Store,
    identifier_id: Digest,
    client_ip: Option<ClientIp>,
    max_size: u32,
) -> Result<()> {
    let Some(client_ip) = client_ip else { return Ok(()) };
    let addresses =
        ExpiringSet { key: keys::known_addresses(identifier_id), max_size: Some(max_size) };
    addresses.add_member(store, client_ip.to_digest(), KNOWN_ADDRESS_TTL).await
}
