//! Counting jobs by state.

use schemars::JsonSchema;
use serde::Serialize;
use shared::{Result, Store, script, script_reply};

use crate::queue::{Queue, QueueInclude};

script! {
    struct CountJobs { queue: QueueInclude }
    idempotent "count-jobs.lua" -> Option<CountsReply>
}

script_reply! {
    struct CountsReply { ready: u64, delayed: u64, leased: u64, dead: u64, oldest_age_us: u64 }
}

#[derive(Serialize, JsonSchema)]
pub struct QueueCounts {
    pub ready: u64,
    delayed: u64,
    leased: u64,
    pub dead: u64,
    /// Seconds since the next job became ready.
    oldest_age: f64,
}

impl Queue {
    pub async fn count_jobs(&self, store: &Store) -> Result<QueueCounts> {
        let CountsReply { ready, delayed, leased, dead, oldest_age_us } =
            store.run_script_until_done(|| CountJobs { queue: self.to_include(store) }).await?;
        let oldest_age = (oldest_age_us / 1000) as f64 / 1000.0;
        Ok(QueueCounts { ready, delayed, leased, dead, oldest_age })
    }
}
