//! The claims that 0.1.0 stored in keys of their own, which are honored until they expire.

use super::{Command, Store};
use crate::{Digest, Error, Result, keys};

pub struct LegacyClaim {
    pub operation_id: Digest,
    pub content_digest: Digest,
}

pub async fn find_claims(
    store: &Store,
    ids: &[(Digest, Digest)],
) -> Result<Vec<Option<LegacyClaim>>> {
    let reads = ids.iter().map(|&(id, _)| Command::new("GET", keys::claim(id)));
    let parse_claim = |stored: Vec<u8>| match stored.as_chunks() {
        (&[operation_id, content_digest], []) => Ok(LegacyClaim {
            operation_id: Digest(operation_id),
            content_digest: Digest(content_digest),
        }),
        _ => Err(Error::internal("a stored idempotency claim is not 32 bytes long")),
    };
    let stored: Vec<Option<Vec<u8>>> = store.run_commands(reads).await?;
    stored.into_iter().map(|stored| stored.map(parse_claim).transpose()).collect()
}
