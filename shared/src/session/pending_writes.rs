//! The requests of a user that have passed authentication and may still write.
//!
//! Their writes go to other slots than the session, so ending the session does not stop them. The
//! script that authenticates a request also registers it here, and an erasure waits for it.

use crate::ExpiringSet;
use crate::error::Code;
use crate::keys::{self, UserId};
use crate::store::Command;
use crate::{Error, Result, Store};

/// Ends the registration of this request, which has failed with `error` or succeeded.
pub(crate) fn finish_request(store: &Store, user: UserId, error: Option<&Error>) {
    // A command that got no reply can still arrive, so then the registration has to expire.
    if error.is_none_or(|error| error.is_store_full() || !error.has_code(Code::StoreUnavailable)) {
        let key = keys::pending_writes(user);
        store.send_detached(Command::new("ZREM", key).arg(store.request_id()));
    }
}

pub async fn has_any(store: &Store, user: UserId) -> Result<bool> {
    let request_ids = ExpiringSet::new(keys::pending_writes(user)).list_members::<String>(store);
    Ok(!request_ids.await?.is_empty())
}
