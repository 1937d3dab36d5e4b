//! Rate limits that the application defines for its own use.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `limiter` | Checking and resetting a sliding-window limit |
//! | [`user_data`] | Export and erasure of a user |

mod limiter;
pub mod user_data;

pub use limiter::{CheckRateLimitResponse, Rate, check_rate_limit, reset_rate_limit};
