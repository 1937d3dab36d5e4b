//! Completes work that failed requests left unfinished.

use std::time::Instant;

use crate::Result;

/// Calls `process_entry` for each of `entries` until `deadline`, and returns how many succeeded. An
/// entry that fails does not block the later ones: the first error is returned after they have run.
pub async fn process_backlog<T>(
    entries: impl IntoIterator<Item = T>,
    deadline: Instant,
    process_entry: impl AsyncFn(T) -> Result<()>,
) -> Result<u64> {
    let mut finished_count = Ok(0);
    for entry in entries.into_iter().take_while(|_| Instant::now() < deadline) {
        let outcome = process_entry(entry).await;
        finished_count = finished_count.and_then(|count| outcome.map(|()| count + 1));
    }
    finished_count
}
