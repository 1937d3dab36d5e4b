//! Accounts, passwords and sessions. A module imports only modules listed below it.
//!
//! | Module | Responsibility |
//! |---|---|
//! | [`user_data`] | Export and erasure of a user |
//! | [`passwords`] | Password hashing and verification |
//! | [`throttle`] | Rate limits on login attempts |
//! | [`guests`] | Naming and evicting guests |
//! | [`accounts`] | The account record, and the index from logins and phones to users |
//! | [`sessions`] | Starting, updating, listing and ending sessions |
//! | [`known_addresses`] | IP addresses that have signed in, and have their own rate limits |
//! | `login`, [`phone`] | Parsing and normalization of logins and phone numbers |
//! | `identifier` | A normalized login or phone, as a key of the index |
//! | `account_fields` | The fields of an account, and preconditions on them |
//! | `user_include` | The Lua that account and session scripts share |

mod account_fields;
pub mod accounts;
pub mod guests;
mod identifier;
pub mod known_addresses;
mod login;
pub mod passwords;
pub mod phone;
pub mod sessions;
pub mod throttle;
pub mod user_data;
mod user_include;

pub use account_fields::Precondition;
pub use identifier::Identifier;
pub use login::Login;
