//! Exact leaderboards. A board is in one slot.
//!
//! Score, duration and time do not fit in one double. A ranking is therefore a lexicographically
//! ordered sorted set whose members are those three in fixed widths, followed by the username.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `config` | A board's config |
//! | `period` | The days, weeks or months after which a board resets |
//! | `decimal` | Fixed-point scores |
//! | `board` | Loading, configuring and deleting a board |
//! | `entry` | Decoding a player's entry |
//! | `submit` | Submitting scores |
//! | `rankings` | Reading rankings |
//! | [`user_data`] | Exporting and erasing a user's scores |

mod board;
mod config;
mod decimal;
mod entry;
mod period;
mod rankings;
mod submit;
pub mod user_data;

pub use board::Board;
pub use config::BoardConfig;
pub use decimal::Decimal;
pub use entry::BoardEntry;
pub use rankings::{GetUserRankResponse, ListTopScoresResponse};
pub use submit::ScoreSubmission;
