//! Sends the pushes that were deferred by a sender's request. It is invoked asynchronously.

use std::process::ExitCode;

fn main() -> ExitCode {
    shared::runtime::serve_job(chat::fan_out::process_jobs)
}
