//! Erasing a user, which changes no queue.

use shared::Result;
use shared::keys::{Key, QueueKey};
use shared::user_data::{NoSection, Step, StepResult, UserData};

pub struct QueueUserData;

impl UserData for QueueUserData {
    type KeyKind = QueueKey;
    type Section = NoSection;

    async fn erase_key(kind: QueueKey, _key: &Key, _step: Step<'_>) -> Result<StepResult> {
        match kind {
            // Payloads are opaque, and no job is associated with a user.
            QueueKey::QueueClock
            | QueueKey::QueuePayloads
            | QueueKey::QueueJobs
            | QueueKey::QueueWaiting
            | QueueKey::QueueLeased
            | QueueKey::QueueDead
            | QueueKey::QueueDedupe => Ok(StepResult::default()),
        }
    }
}
