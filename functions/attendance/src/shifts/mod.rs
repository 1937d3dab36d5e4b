//! Shifts, each from a check-in to its check-out.
//!
//! A shift is stored in its user's bucket, and a site's shifts are spread over its users' buckets.
//! So one script atomically changes a shift, both lists that contain it and its feed entry.

mod checks;
mod correction;
mod csv;
mod list;
mod record;

pub use checks::{CheckRequest, check_in, check_out};
pub use correction::correct_shift;
pub use csv::export_csv;
pub use list::{DateRange, ListShiftsResponse, list_shifts};
pub use record::{Shift, ShiftCheck, ShiftFilter, ShiftId};
