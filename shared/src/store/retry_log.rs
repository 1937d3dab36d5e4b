//! The Lua include for packed retry records.

use super::Store;
use crate::keys::{self, HashTag, Key};
use crate::script_include;
use crate::types::Time;

script_include! {
    /// The retry logs of one slot.
    pub struct RetryLogInclude { log_keys: Vec<Key>, now_us: Time }
    "retry-log.lua"
}

impl RetryLogInclude {
    pub fn new(store: &Store, sibling: &dyn HashTag) -> Self {
        Self { log_keys: keys::build_retry_log_keys(sibling), now_us: store.now() }
    }

    /// For a script that neither looks up nor adds an entry.
    pub fn without_keys(store: &Store) -> Self {
        Self { log_keys: Vec::new(), now_us: store.now() }
    }
}
