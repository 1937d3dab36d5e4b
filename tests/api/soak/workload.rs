//! Runs the workers' requests and records each operation.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use testbed::wait_until;

use crate::support::*;

pub struct Workload<'a> {
    pub app: &'a App,
    is_stopped: AtomicBool,
    response_count: AtomicUsize,
    /// Odd during a flood.
    flood_epoch: AtomicUsize,
}

/// One iteration of a worker, from its first request to its last response.
pub struct Operation<T> {
    pub index: usize,
    pub span: Range<Instant>,
    pub result: T,
}

impl<'a> Workload<'a> {
    pub fn new(app: &'a App) -> Self {
        Self { app, is_stopped: false.into(), response_count: 0.into(), flood_epoch: 0.into() }
    }

    pub fn run_flood(&self, flood: impl FnOnce()) {
        self.flood_epoch.fetch_add(1, SeqCst);
        flood();
        self.flood_epoch.fetch_add(1, SeqCst);
    }

    /// Runs `task`, and returns whether it has overlapped a flood.
    pub fn overlaps_flood(&self, task: impl FnOnce()) -> bool {
        let epoch = self.flood_epoch.load(SeqCst);
        task();
        epoch % 2 == 1 || epoch != self.flood_epoch.load(SeqCst)
    }

    /// Runs `task`, then stops the workload, even if `task` panics.
    pub fn stop_after<T>(&self, task: impl FnOnce() -> T) -> T {
        let result = catch_unwind(AssertUnwindSafe(task));
        self.is_stopped.store(true, SeqCst);
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Blocks until the workers have received 200 more responses.
    pub fn wait_for_progress(&self) {
        let target_count = self.response_count.load(SeqCst) + 200;
        wait_until("the workload to make progress", || {
            (self.response_count.load(SeqCst) > target_count).then_some(())
        });
    }

    /// Sends a request with the service key, and retries while the status is 5xx.
    pub fn send_request(&self, method: &str, path: &str, body: Value) -> TestResponse {
        let response =
            self.app.backend_client.send_with_retries(method, &format!("/v1/{path}"), body);
        self.response_count.fetch_add(1, SeqCst);
        response
    }

    pub fn post(&self, path: &str, body: Value) -> TestResponse {
        self.send_request("POST", path, body)
    }

    /// Calls `task` with the indexes 0, 1, 2… until the workload stops.
    pub fn run_until_stopped<T>(&self, mut task: impl FnMut(usize) -> T) -> Vec<Operation<T>> {
        let run_timed = |index| {
            let (start, result) = (Instant::now(), task(index));
            Operation { index, span: start..Instant::now(), result }
        };
        (0..).take_while(|_| !self.is_stopped.load(SeqCst)).map(run_timed).collect()
    }
}
