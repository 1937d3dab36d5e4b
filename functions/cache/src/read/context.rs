//! The state of one authorized read.

use std::time::Duration;

use shared::Store;
use shared::authorization::OptionalAuth;
use shared::types::Name;
use tokio::time::Instant;

use crate::config::CacheConfig;
use crate::entries::lease::LeaseRequest;
use crate::key::{EntryKey, KeyParts};

pub struct ReadContext<'a> {
    pub store: &'a Store,
    pub caller: &'a OptionalAuth,
    pub cache_name: &'a Name,
    pub config: CacheConfig,
    pub config_version: String,
    pub parts: KeyParts,
    pub key: EntryKey,
    pub deadline: Instant,
}

impl ReadContext<'_> {
    pub fn build_lease_request(&self, duration: Option<Duration>) -> LeaseRequest<'_> {
        let (key, config_version) = (self.key, &self.config_version);
        LeaseRequest { key, config_version, awaited_lease: None, duration }
    }
}
