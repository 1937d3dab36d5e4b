//! Export and erasure of a user's data.

use shared::Result;
use shared::keys::{Key, RateLimitsKey};
use shared::user_data::{NoSection, Step, StepResult, UserData};

pub struct RateLimitsUserData;

impl UserData for RateLimitsUserData {
    type KeyKind = RateLimitsKey;
    type Section = NoSection;

    async fn erase_key(kind: RateLimitsKey, _key: &Key, _step: Step<'_>) -> Result<StepResult> {
        match kind {
            // No user data: only counters, under a digest of the backend's key.
            RateLimitsKey::Limit | RateLimitsKey::LimitEpoch => Ok(StepResult::default()),
        }
    }
}
