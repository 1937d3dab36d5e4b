//! The `kindling` command.
//!
//! | Module | Responsibility |
//! |---|---|
//! | [`up`] | `kindling up`, which combines the next four modules |
//! | [`template`] | Parses functions, routes and schedules from the SAM template |
//! | [`lambda`] | Emulates Lambda: runs the function binaries against a local Runtime API |
//! | `gateway` | Emulates API Gateway (HTTP and WebSocket APIs) and SNS |
//! | [`store`] | Runs a Redis or Valkey server |
//! | [`import`] | `kindling import` |
//! | [`smoke`] | `kindling smoke` |
//! | [`console`] | The console's static files, and `kindling console` |
//! | [`demo`] | `kindling demo` |

mod api_client;
mod arguments;
pub mod console;
pub mod demo;
mod gateway;
pub mod import;
pub mod lambda;
mod local_environment;
mod loopback;
mod process;
mod response;
pub mod smoke;
pub mod store;
pub mod template;
pub mod up;

pub use gateway::event::build_http_event;
pub use local_environment::LocalEnvironment;
pub use process::raise_open_file_limit;
