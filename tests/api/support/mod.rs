//! Test fixtures: a running application, clients for it, and shared helpers.

mod app;
mod client;
mod crashes;
mod origin;
mod parallel;
mod process;
mod property;
mod responses;
mod routes;
mod sign_in;
mod values;
mod workspace;

pub use app::{
    App, AppBuilder, LibraryRunner, SERVICE_KEY, is_cluster_run, start_dedicated_store,
    start_faulty_store,
};
pub use client::{Client, TestResponse};
pub use origin::{Latch, MockOrigin};
pub use parallel::run_in_parallel;
pub use process::{LocalServer, build_command, is_alive, list_children, send_signal};
pub use property::{check_property, generate_sequence, get_test_seed};
pub use responses::{count_statuses, pluck_field, read_all_pages};
pub use routes::{RouteSample, list_route_samples, list_served_routes};
pub use serde_json::{Value, json};
pub use sign_in::{PASSWORD, PHONE};
pub use values::{EXACT_JSON, hours_until, minutes_ago, translate_digits};
pub use workspace::{assert_file_is_current, get_repository_root, load_template_functions};
