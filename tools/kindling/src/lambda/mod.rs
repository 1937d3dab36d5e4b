//! Emulates Lambda: runs the function binaries against a local Runtime API.

mod instance;
mod pool;
mod runtime_api;

pub use instance::{Instance, InvocationError};
pub use pool::Lambda;
pub(crate) use runtime_api::{MAX_PAYLOAD_BYTES, generate_request_id};
