//! Exporting and erasing a user's positions.

use serde::Serialize;
use shared::Result;
use shared::keys::{DriversKey, Key};
use shared::store::Command;
use shared::types::Name;
use shared::user_data::{NoSection, Step, StepResult, UserData, parse_entity_id};

use crate::fleet::Fleet;
use crate::locations::{DriverStatus, RemovalOrigin};

pub struct DriversUserData;

#[derive(Serialize)]
struct ExportedPosition {
    fleet: Name,
    #[serde(flatten)]
    driver: DriverStatus,
}

impl UserData for DriversUserData {
    type KeyKind = DriversKey;
    type Section = NoSection;

    async fn export_key(kind: DriversKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        if kind == DriversKey::Drivers
            && let Some(fleet) = Fleet::load_by_id(step.store, parse_entity_id(key)?).await?
        {
            let driver = fleet.get_driver(step.store, step.user).await?;
            let position = driver.map(|driver| ExportedPosition { fleet: fleet.name, driver });
            return StepResult::from_records("positions", position.as_slice());
        }
        Ok(StepResult::default())
    }

    async fn erase_key(kind: DriversKey, key: &Key, step: Step<'_>) -> Result<StepResult> {
        match kind {
            DriversKey::Drivers => {
                if let Some(fleet) = Fleet::load_by_id(step.store, parse_entity_id(key)?).await? {
                    fleet.remove_driver(step.store, step.user, RemovalOrigin::Erasure).await?;
                }
                Ok(StepResult::default())
            }
            DriversKey::RemovedDrivers => {
                let remove_user = Command::new("ZREM", key.clone()).arg(step.user.as_str());
                let has_user_data = step.store.run_command(remove_user).await?;
                Ok(StepResult { has_user_data, ..StepResult::default() })
            }
            // Removing the driver from `Drivers` also removes them from these.
            DriversKey::DriverIndex
            | DriversKey::DriverTimes
            | DriversKey::DriversSeen
            | DriversKey::Reservations
            | DriversKey::Rides => Ok(StepResult::default()),
        }
    }
}
