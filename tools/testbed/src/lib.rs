//! Fixtures for the tests and the benchmark: store servers, a headless browser, a fault-injecting
//! TCP proxy and a mock HTTP server. All of them use only loopback.

mod browser;
mod cluster;
mod fault_proxy;
mod http;
pub mod route_examples;
mod server;
mod socket;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use browser::{Browser, Page};
pub use fault_proxy::{DropMode, FaultInjector, FaultProxy};
pub use http::HttpServer;
pub use server::{StoreOptions, StoreServer};
pub use socket::WebSocketClient;

/// Calls `probe` every 10 ms until it returns `Some`.
///
/// Panics with `description` after 60 s. The timeout only ends a hung run; it asserts no latency.
pub fn wait_until<T>(description: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {description}");
        sleep(Duration::from_millis(10));
    }
}
