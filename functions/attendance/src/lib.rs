//! Sites, check-ins and shifts.
//!
//! - [`sites`]: storing and listing sites
//! - `geofence`: finding the site that contains a position
//! - [`shifts`]: check-ins, check-outs, corrections, lists and CSV exports
//! - [`csv_response`]: the response type of a CSV export
//! - [`user_data`]: export and erasure

pub mod csv_response;
mod geofence;
pub mod shifts;
pub mod sites;
pub mod user_data;

pub struct EmployeeRole;

impl shared::authorization::RequiredRole for EmployeeRole {
    const NAME: &str = "employee";
    const SCOPE: &str = "site";
}
