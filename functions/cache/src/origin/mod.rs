//! Building and fetching an origin's URL.

mod fetch;
mod template;

pub(crate) use fetch::{check_headers, fetch_value};
pub(crate) use template::get_base_url;
pub use template::{build_url, check_template};
