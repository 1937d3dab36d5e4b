//! Erasing a user's data from the keys that all use cases share.

use serde::Deserialize;
use shared::http::erase_logged_responses;
use shared::keys::{CommonKey, Key};
use shared::store::{Command, from_json};
use shared::types::User;
use shared::user_data::{NoSection, Step, StepResult, UserData};
use shared::{Result, feed};

pub struct CommonUserData;

impl UserData for CommonUserData {
    type KeyKind = CommonKey;
    type Section = NoSection;

    async fn erase_key(kind: CommonKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            CommonKey::Feed => {
                feed::erase_user_changes(step.store, key.clone(), step.user, step.cursor)
                    .await
                    .map(StepResult::from_cursor)
            }
            CommonKey::Response
            | CommonKey::ResponseBytes
            | CommonKey::SessionBudget
            | CommonKey::Budget => step.delete_key(key).await,
            CommonKey::RetryLog => {
                erase_logged_responses(step.store, key, step.user_id(), step.cursor)
                    .await
                    .map(StepResult::from_cursor)
            }
            CommonKey::Quota => {
                let deletion = Command::new("HDEL", key.clone()).arg(step.user_id());
                step.store.run_command(deletion).await.map(|()| StepResult::default())
            }
            CommonKey::Walk => erase_export_state(key, step).await,
            // `Allowance`, `FeedHead` and `Probe` have no user data. The others expire, or are
            // managed by the erasure itself.
            CommonKey::Allowance
            | CommonKey::Claim
            | CommonKey::Done
            | CommonKey::Erasure
            | CommonKey::FeedHead
            | CommonKey::Probe => Ok(StepResult::default()),
        }
    }
}

/// Deletes the stored traversal in `key` if it is an export of the user.
async fn erase_export_state(key: &Key, step: Step<'_>) -> Result<StepResult> {
    #[derive(Deserialize)]
    struct StoredTraversal {
        exported_user: Option<User>,
    }
    let stored: Option<String> = step.store.run_command(Command::new("GET", key.clone())).await?;
    match stored.as_deref().map(from_json).transpose()? {
        Some(StoredTraversal { exported_user: Some(user) }) if user == *step.user => {
            step.delete_key(key).await
        }
        _ => Ok(StepResult::default()),
    }
}
