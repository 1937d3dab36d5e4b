//! A pool of instances of one function, which grows under load and shrinks when idle.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use tokio::sync::Semaphore;

use super::instance::{Instance, InvocationError};
use crate::template::Function;

/// The maximum number of instances per function. Further invocations are queued.
const MAX_CONCURRENCY: usize = 100;
/// Idle instances are evicted after this time, except for the most recently used one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// A function and its idle instances.
pub struct Lambda {
    pub function: Function,
    binary: PathBuf,
    /// Each instance with the time it became idle, oldest first.
    idle_instances: Mutex<Vec<(Instance, Instant)>>,
    semaphore: Semaphore,
}

impl Lambda {
    pub fn new(function: Function, binary: PathBuf) -> Self {
        Self {
            function,
            binary,
            idle_instances: Mutex::default(),
            semaphore: Semaphore::new(MAX_CONCURRENCY),
        }
    }

    /// Invokes the function and logs any error. As on Lambda, the invocation runs to completion
    /// even if the caller cancels.
    pub async fn invoke(self: Arc<Self>, event: Bytes) -> Result<Bytes, InvocationError> {
        let invocation = tokio::spawn(async move {
            let result = self.invoke_pooled_instance(event).await;
            if let Err(error) = &result {
                eprintln!("{} {error}", self.function.name);
            }
            result
        });
        invocation.await.unwrap_or_else(|error| Err(InvocationError::StartFailed(error.into())))
    }

    async fn invoke_pooled_instance(&self, event: Bytes) -> Result<Bytes, InvocationError> {
        let _permit = self.semaphore.acquire().await;
        let mut instance = match self.take_idle_instance() {
            Some(instance) => instance,
            None => Instance::start(Command::new(&self.binary), &self.function)
                .await
                .map_err(InvocationError::StartFailed)?,
        };
        let result = instance.invoke(event).await;
        if matches!(result, Ok(_) | Err(InvocationError::FunctionError(_))) {
            self.lock_idle_instances().push((instance, Instant::now()));
        }
        result
    }

    /// Periodically kills instances that have exceeded `IDLE_TIMEOUT`. Never returns.
    pub async fn evict_idle_instances(self: Arc<Self>) {
        loop {
            tokio::time::sleep(IDLE_TIMEOUT / 2).await;
            let mut idle = self.lock_idle_instances();
            let expired_count =
                idle.partition_point(|(_, idle_since)| idle_since.elapsed() > IDLE_TIMEOUT);
            let eviction_count = expired_count.min(idle.len().saturating_sub(1));
            idle.drain(..eviction_count);
        }
    }

    /// Call this before shutdown, or idle instances log that their Runtime API has closed.
    pub fn kill_idle_instances(&self) {
        self.lock_idle_instances().clear();
    }

    /// Removes and returns the most recently used instance, discarding any that have exited.
    fn take_idle_instance(&self) -> Option<Instance> {
        let mut idle = self.lock_idle_instances();
        std::iter::from_fn(|| idle.pop())
            .find_map(|(mut instance, _)| instance.is_running().then_some(instance))
    }

    fn lock_idle_instances(&self) -> MutexGuard<'_, Vec<(Instance, Instant)>> {
        self.idle_instances.lock().expect("the idle instances mutex is not poisoned")
    }
}
