//! Exporting and erasing a user's shifts.

use serde::{Deserialize, Serialize};
use shared::keys::{AttendanceKey, Bucket, Key};
use shared::store::Command;
use shared::types::User;
use shared::user_data::{Step, StepResult, UserData};
use shared::{Result, Store};

use crate::shifts::{DateRange, Shift, ShiftFilter, list_shifts};

const EXPORT_BATCH_SIZE: usize = 500;
const ERASE_BATCH_SIZE: usize = 200;

pub struct AttendanceUserData;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Section {
    Shifts,
}

impl UserData for AttendanceUserData {
    type KeyKind = AttendanceKey;
    type Section = Section;
    const SECTIONS: &[Section] = &[Section::Shifts];

    async fn export_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        let Section::Shifts = section;
        let (filter, cursor) = (ShiftFilter::User(step.user), step.parse_cursor()?);
        let page = list_shifts(step.store, filter, DateRange::default(), EXPORT_BATCH_SIZE, cursor)
            .await?;
        StepResult::from_response("shifts", "shifts", page)
    }

    async fn erase_section(section: Section, step: Step<'_>) -> Result<StepResult> {
        let Section::Shifts = section;
        erase_shift_batch(step.store, step.user).await.map(StepResult::from_batch)
    }

    async fn erase_key(kind: AttendanceKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            AttendanceKey::Shifts | AttendanceKey::UserShifts => step.delete_key(key).await,
            // `Section::Shifts` covers `SiteShifts`. The others have no user data.
            AttendanceKey::SiteShifts
            | AttendanceKey::Sites
            | AttendanceKey::SiteIndex
            | AttendanceKey::SiteNames => Ok(StepResult::default()),
        }
    }
}

/// Removes a batch of shifts from the lists of `user` and of the sites. Returns whether more may
/// remain.
async fn erase_shift_batch(store: &Store, user: &User) -> Result<bool> {
    let bucket = Bucket::from_name(user.as_str());
    let user_key = ShiftFilter::User(user).to_key(bucket);
    let records: Vec<String> = store
        .run_command(Command::new("ZRANGE", user_key.clone()).arg("0").arg(ERASE_BATCH_SIZE - 1))
        .await?;
    let build_site_removal = |record: &String| {
        let site_key = ShiftFilter::Site(&Shift::from_record(record)?.state.site).to_key(bucket);
        Ok(Command::new("ZREM", site_key).arg(&**record))
    };
    // The sites' lists come first, since only the user's list identifies them.
    store
        .run_commands::<()>(records.iter().map(build_site_removal).collect::<Result<Vec<_>>>()?)
        .await?;
    let user_removals =
        records.iter().map(|record| Command::new("ZREM", user_key.clone()).arg(&**record));
    store.run_commands::<()>(user_removals).await?;
    Ok(!records.is_empty())
}
