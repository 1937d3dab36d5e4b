//! A sorted set whose members expire individually.

use std::time::Duration;

use crate::includes::ExpiringSetInclude;
use crate::keys::Key;
use crate::store::{Arg, Command, FromRedisValue, Store};
use crate::types::Time;
use crate::{Result, script};

script! {
    struct AddExpiringMember<'a> {
        set_key: Key,
        member: &'a [u8],
        now_us: Time,
        ttl_ms: Duration,
        max_size: Option<u32>,
        expiring_set: ExpiringSetInclude,
    }
    idempotent "add-expiring-member.lua" -> ()
}

pub struct ExpiringSet {
    pub key: Key,
    /// Past this size, the members that expire first are removed.
    pub max_size: Option<u32>,
}

impl ExpiringSet {
    pub fn new(key: Key) -> Self {
        Self { key, max_size: None }
    }

    pub async fn add_member(self, store: &Store, member: impl Arg, ttl: Duration) -> Result<()> {
        let mut member_bytes = Vec::new();
        member.write(&mut member_bytes);
        let script = AddExpiringMember {
            set_key: self.key,
            member: &member_bytes,
            now_us: store.now(),
            ttl_ms: ttl,
            max_size: self.max_size,
            expiring_set: ExpiringSetInclude {},
        };
        store.run_script(script).await
    }

    pub async fn list_members<T: FromRedisValue>(self, store: &Store) -> Result<Vec<T>> {
        store
            .run_command(Command::new("ZRANGEBYSCORE", self.key).arg(store.now()).arg("+inf"))
            .await
    }
}
