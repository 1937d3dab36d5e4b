//! Random function crashes, and a client that retries.

use std::time::Duration;

use nix::sys::signal::{Signal::SIGKILL, kill};
use nix::unistd::Pid;
use testbed::wait_until;

use super::{App, Client, TestResponse, Value, list_children};

impl App {
    /// Runs `workload` while killing random instances of `functions`. Asserts that at least one was
    /// killed during a request.
    pub fn run_with_crashes<T: Send>(
        &self,
        functions: &[&str],
        workload: impl FnOnce() -> T + Send,
    ) -> T {
        let result = std::thread::scope(|scope| {
            let workload = scope.spawn(workload);
            while !workload.is_finished() {
                let mut instances = list_children(self.server.pid());
                instances
                    .retain(|(_, command)| functions.iter().any(|name| command.ends_with(name)));
                if let Some((pid, _)) = fastrand::choice(instances) {
                    // The process may already have exited.
                    let _ = kill(Pid::from_raw(pid as i32), SIGKILL);
                }
                std::thread::sleep(Duration::from_millis(fastrand::u64(5..60)));
            }
            workload.join().unwrap()
        });
        // `kindling up` logs an instance's exit status when the exit fails an invocation.
        assert!(
            self.server.read_output().contains("SIGKILL"),
            "no instance was killed during a request"
        );
        result
    }
}

impl Client {
    /// Sends a request, and retries it with the same `Idempotency-Key` while the status is 5xx.
    pub fn send_with_retries(&self, method: &str, path: &str, body: Value) -> TestResponse {
        let client = self.with_header("idempotency-key", &fastrand::u128(..).to_string());
        wait_until(path, || {
            Some(client.send_request(method, path, body.to_string()))
                .filter(|response| response.status < 500)
        })
    }
}
