//! The library that all Kindling functions share.
//!
//! | Module | Responsibility |
//! |---|---|
//! | [`runtime`] | The Lambda event loop, and each request's log line |
//! | [`http`] | Routing, and the request and response types of handlers |
//! | [`authorization`] | Authentication and permissions: the first argument of every handler |
//! | [`types`] | Names, items, times and limits that are validated on construction |
//! | [`error`] | Every error code, with its HTTP status |
//! | [`keys`] | Every key in the store: name, type and retention |
//! | [`store`] | The Redis client, with retries and deduplication |
//! | [`script`](mod@script) | Lua scripts with named, typed parameters and replies |
//! | [`includes`] | Lua that the scripts of several use cases include |
//! | [`session`] | Session tokens and their lookup |
//! | [`user_data`] | The trait by which a use case exports and erases a user's data |
//! | [`rate_limit`] | Sliding-window rate limits |
//! | [`quota`] | The daily limit on the bytes that a user stores |
//! | [`memory`] | The store's memory usage, and the admission of disposable data |
//! | [`feed`] | The change feed, and the trait that its entities implement |
//! | [`config`] | The deployment's configuration, from environment variables |
//! | [`http_client`] | The outbound HTTP client |
//!
//! An `async fn` is compiled again in every binary that awaits it. The large ones that all functions
//! use therefore return a boxed future, which is compiled here once.

pub mod authorization;
mod backlog;
pub mod config;
mod digest;
pub mod error;
mod expiring_set;
pub mod feed;
pub mod http;
pub mod http_client;
mod iam;
pub mod includes;
pub mod keys;
pub mod memory;
pub mod quota;
pub mod rate_limit;
pub mod runtime;
pub mod script;
pub mod session;
pub mod store;
pub mod types;
pub mod user_data;

pub use backlog::process_backlog;
pub use digest::{Digest, generate_random_bytes, generate_token};
pub use error::{Error, Result};
pub use expiring_set::ExpiringSet;
pub use http::route;
pub use runtime::serve_routes;
pub use store::Store;
