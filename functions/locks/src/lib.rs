//! Distributed locks with fencing tokens.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `lock` | Acquiring, extending, releasing and reading a lock |
//! | [`user_data`] | Export and erasure of a user |

mod lock;
pub mod user_data;

pub use lock::{Lock, LockLease, LockState};
