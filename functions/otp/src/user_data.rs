//! Export and erasure of a user's data.

use shared::Result;
use shared::keys::{Key, OtpKey};
use shared::user_data::{NoSection, Step, StepResult, UserData};

pub struct OtpUserData;

impl UserData for OtpUserData {
    type KeyKind = OtpKey;
    type Section = NoSection;

    async fn erase_key(kind: OtpKey, _key: &Key, _step: Step<'_>) -> Result<StepResult> {
        match kind {
            // Keyed by phone, and expiring. `auth` deletes the send log together with the account.
            OtpKey::Code | OtpKey::CodeTries | OtpKey::CodeSends => Ok(StepResult::default()),
        }
    }
}
