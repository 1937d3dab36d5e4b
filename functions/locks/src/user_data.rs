//! Export and erasure of a user's data.

use shared::Result;
use shared::keys::{Key, LocksKey};
use shared::user_data::{NoSection, Step, StepResult, UserData};

pub struct LocksUserData;

impl UserData for LocksUserData {
    type KeyKind = LocksKey;
    type Section = NoSection;

    async fn erase_key(kind: LocksKey, _key: &Key, _step: Step<'_>) -> Result<StepResult> {
        match kind {
            // Locks belong to the backend, not to a user.
            LocksKey::Lock | LocksKey::LockFence => Ok(StepResult::default()),
        }
    }
}
