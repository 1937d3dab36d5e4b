//! Black-box tests of the built binaries over HTTP, against a real store. Run with `make test`.
//!
//! Tests run in parallel. Each has its own `kindling up` process and key prefix, and a test that
//! injects store faults has a dedicated store. `KINDLING_TEST_CLUSTER=true` makes every store a
//! cluster of three shards.

mod accounts;
mod active_users;
mod bounds;
mod cache_origin_requests;
mod caches;
mod callers;
mod capacity;
mod chat;
mod cleanup;
mod codes;
mod console;
mod cookies;
mod driver_clock_skew;
mod events;
mod faults;
mod fuzz;
mod iam;
mod import;
mod import_records;
mod input;
mod keys;
mod late_retries;
mod leaderboards;
mod limits;
mod locks;
mod logs;
mod lost_replies;
mod memory;
mod model;
mod openapi;
mod origins;
mod places;
mod queues;
mod recipes;
mod response_size;
mod retries;
mod session_contention;
mod sessions;
mod settings;
mod shop;
mod smoke;
mod soak;
mod stored;
mod support;
mod template;
mod throttle;
mod up;
mod user_data;
mod views;
mod windows;
mod write_limits;
