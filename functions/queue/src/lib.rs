//! Work queues with at-least-once delivery. A queue is in one slot, so each change is one script.
//!
//! A job is in exactly one of three sorted sets: waiting (which includes delayed jobs), leased or
//! dead. `lua/includes/queue.lua` implements the transitions between them.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `queue` | A queue's id and keys |
//! | `enqueue` | Adding jobs |
//! | `claim` | Leasing jobs to a worker |
//! | `settle` | Acking, nacking and extending leased jobs |
//! | `counts` | Counting jobs by state |
//! | `dead_jobs` | Listing, redriving and deleting dead jobs |
//! | [`user_data`] | Erasing a user |

mod claim;
mod counts;
mod dead_jobs;
mod enqueue;
mod queue;
mod settle;
pub mod user_data;

pub use claim::ClaimedJob;
pub use counts::QueueCounts;
pub use dead_jobs::{DeadJobAction, ListDeadJobsResponse};
pub use enqueue::{EnqueuedJob, NewJob};
pub use queue::{DEFAULT_LEASE, JobDelay, LeaseDuration, Payload, Queue};
pub use settle::{SettleJobsResponse, Settlement};
