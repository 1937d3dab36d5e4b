//! One-time passwords (OTPs) by SMS.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `send` | Sending a code within the rate limits |
//! | `code` | Generating, storing and verifying a code |
//! | `sms` | The SNS client |
//! | [`user_data`] | Export and erasure of a user |

mod code;
mod send;
mod sms;
pub mod user_data;

pub use code::{CodeScope, LOGIN_PURPOSE, verify_code};
pub use send::{SendOtpResponse, send_code};
