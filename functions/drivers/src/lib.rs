//! Drivers' positions, nearest-driver search and reservations.
//!
//! - `fleet`: a fleet's keys, which are all in one slot
//! - `driver`: a driver, as responses show one
//! - `locations`: updating, reading and removing drivers
//! - `search`: finding the nearest drivers
//! - `reservations`: reserving a driver for a ride
//! - [`user_data`]: export and erasure

mod driver;
mod fleet;
mod locations;
mod reservations;
mod search;
pub mod user_data;

pub use driver::Driver;
pub use fleet::Fleet;
pub use locations::{DriverStatus, DriverUpdate, RemovalOrigin, UpdateDriverRequest};
pub use search::{DriverSearch, MAX_AGE_SECONDS};

pub struct DriverRole;

impl shared::authorization::RequiredRole for DriverRole {
    const NAME: &str = "driver";
    const SCOPE: &str = "fleet";
}
