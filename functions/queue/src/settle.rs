//! Acking, nacking and extending leased jobs.

use std::collections::HashSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use shared::includes::BatchInclude;
use shared::types::Item;
use shared::{Result, Store, script, script_enum};

use crate::queue::{Queue, QueueInclude};

script! {
    struct SettleJobs<'a> {
        queue: QueueInclude,
        action: SettleAction,
        duration_ms: Option<Duration>,
        receipts: Vec<&'a str>,
        batch: BatchInclude,
    }
    deduplicated "settle-jobs.lua" -> Option<String>
}

script_enum! {
    enum SettleAction { Ack = "ack", Nack = "nack", Extend = "extend" }
}

pub enum Settlement {
    Ack,
    /// Holds the delay until the next attempt, or `None` for exponential backoff.
    Nack(Option<Duration>),
    /// Holds the new lease duration, from now.
    Extend(Duration),
}

#[derive(Default, Serialize, JsonSchema)]
pub struct SettleJobsResponse {
    /// The receipts that were valid.
    settled: Vec<Item>,
    /// The receipts that were not valid, and had no effect.
    lost: Vec<Item>,
}

impl Queue {
    pub async fn settle_jobs(
        &self,
        store: &Store,
        settlement: Settlement,
        mut receipts: Vec<Item>,
    ) -> Result<SettleJobsResponse> {
        let mut seen_receipts = HashSet::new();
        receipts.retain(|receipt| seen_receipts.insert(receipt.clone()));
        let (action, duration_ms) = match settlement {
            Settlement::Ack => (SettleAction::Ack, None),
            Settlement::Nack(delay) => (SettleAction::Nack, delay),
            Settlement::Extend(lease_duration) => (SettleAction::Extend, Some(lease_duration)),
        };
        let build_script = || SettleJobs {
            queue: self.to_include(store),
            action,
            duration_ms,
            receipts: receipts.iter().map(Item::as_str).collect(),
            batch: BatchInclude {},
        };
        let flags = store.run_script_until_done(build_script).await?;
        let mut response = SettleJobsResponse::default();
        for (receipt, flag) in receipts.into_iter().zip(flags.bytes()) {
            if flag == b'1' { &mut response.settled } else { &mut response.lost }.push(receipt);
        }
        Ok(response)
    }
}
