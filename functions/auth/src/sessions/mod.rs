//! Starting, updating, listing and ending sessions. The script that starts or ends a session also
//! updates the active users.

mod data;
mod end;
mod list;
mod start;

pub use data::{SessionDataPatch, patch_data};
pub use end::{end_all_sessions, end_session};
pub use list::{SessionSummary, list_sessions};
pub use start::{NewSession, SessionGrant, build_disabled_error, sign_in, start_session};
