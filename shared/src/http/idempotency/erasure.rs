//! Ending the `Idempotency-Key`s of an erased user.
//!
//! Claims are named by digests, so an erasure cannot find them. It gives the name a new scope instead.

use std::time::Duration;

use crate::keys::{self, IDEMPOTENT_RESULT_TTL, Key, UserId};
use crate::store::Command;
use crate::{Digest, Result, Store, script};

script! {
    struct SetErasureId { erasure_key: Key, erasure_id: Digest, ttl_ms: Duration }
    idempotent "set-erasure-id.lua" -> ()
}

/// Makes every `Idempotency-Key` that was used for one of `users` a new key.
pub async fn reset_idempotency_keys(
    store: &Store,
    users: impl IntoIterator<Item = UserId>,
) -> Result<()> {
    let scripts = users.into_iter().map(|user| SetErasureId {
        erasure_key: build_key(user),
        erasure_id: store.request_id(),
        ttl_ms: IDEMPOTENT_RESULT_TTL,
    });
    store.run_scripts(scripts).await.map(drop)
}

/// Returns the id of the last erasure of `user`, and keeps it for as long as a claim that is made now.
pub(super) async fn load_erasure_id(store: &Store, user: Option<UserId>) -> Result<Option<Digest>> {
    let Some(user) = user else { return Ok(None) };
    store
        .run_command(Command::new("GETEX", build_key(user)).arg("PX").arg(IDEMPOTENT_RESULT_TTL))
        .await
}

fn build_key(user: UserId) -> Key {
    keys::erasure(Digest::from_parts(&[&"erasure", &user.digest()]))
}
