//! The trait by which each use case exports and erases a user's data.

mod search;
mod step;

pub use search::{KeySelection, find_user_data, select_user_keys};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use step::{Step, StepResult, parse_entity_id};

use crate::keys::Key;
use crate::types::User;
use crate::{Result, Store};

/// An export or an erasure first goes through the *sections* that the user's name leads to. It then
/// scans the store, and visits the keys that [`select_user_keys`] selects.
///
/// Implementations match on `kind` without a wildcard, so that a new key does not compile until its
/// export and erasure are decided.
#[expect(async_fn_in_trait, reason = "functions run on one thread")]
pub trait UserData {
    type KeyKind;
    /// Variant names are stored with an unfinished export, and are unique across use cases.
    type Section: Copy + Serialize + DeserializeOwned + 'static;
    const SECTIONS: &[Self::Section] = &[];

    async fn export_section(_section: Self::Section, _step: Step<'_>) -> Result<StepResult> {
        Ok(StepResult::default())
    }

    /// Erases what shared keys hold of a section. The user's own keys are left to the scan.
    async fn erase_section(_section: Self::Section, _step: Step<'_>) -> Result<StepResult> {
        Ok(StepResult::default())
    }

    /// Exports the records that no section covers.
    async fn export_key(_kind: Self::KeyKind, _key: &Key, _step: Step<'_>) -> Result<StepResult> {
        Ok(StepResult::default())
    }

    async fn erase_key(kind: Self::KeyKind, key: &Key, step: Step<'_>) -> Result<StepResult>;

    /// Returns those of the scanned `keys` that an erasure has to visit although their schema does
    /// not select them.
    async fn select_extra_keys(_store: &Store, _user: &User, _keys: &[Key]) -> Result<Vec<Key>> {
        Ok(Vec::new())
    }
}

/// The `Section` of a use case whose data only a scan finds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum NoSection {}
