//! The Redis client of one request.
//!
//! The client retries a command after a timeout or a connection error, so any command can run
//! twice. Each must therefore be idempotent or a [`Script::deduplicated`].

mod client;
mod command;
mod connection;
mod idempotency;
mod legacy_claims;
mod replies;
mod retry_log;
mod scan;
mod shards;

use std::any::type_name;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub use command::{Arg, Command, LuaScript, Script};
use connection::Connection;
use futures_util::future::LocalBoxFuture;
pub use idempotency::{Claim, ClaimMode, IdempotencyStatus};
pub use redis::FromRedisValue;
use redis::Value;
pub use replies::{from_json, to_json};
pub use retry_log::RetryLogInclude;
pub use scan::KeyScan;
pub use shards::{Shard, list_shards};

use crate::config::Settings;
pub use crate::iam::{IamAuth, SigningCredentials};
use crate::keys::Key;
use crate::types::Time;
use crate::{Digest, Error, Result, keys};

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The `max_interval` for polling that can be long and idle.
pub const SLOW_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The process's connection, with one request's clock and operation id.
#[derive(Clone)]
pub struct Store {
    connection: Rc<Connection>,
    now: Time,
    request_id: Digest,
    operation: Operation,
    may_use_reserve: bool,
    max_pipeline_length: usize,
}

/// The id under which deduplicated scripts record their replies, and the TTL of those records.
#[derive(Clone, Copy)]
struct Operation {
    id: Digest,
    result_ttl: Duration,
    /// Whether replies are packed into the retry log, which saves memory and costs CPU.
    uses_retry_log: bool,
}

impl Operation {
    fn new() -> Self {
        let id = Digest::generate_random();
        Self { id, result_ttl: keys::RETRY_RECORD_TTL, uses_retry_log: false }
    }

    fn build_call_id(self, first_key: &Key) -> Digest {
        Digest::from_parts(&[&self.id, &first_key.as_str()])
    }
}

impl Store {
    /// Connects lazily at the first command, and reconnects when needed.
    pub fn new(settings: Settings) -> Self {
        Self::from_connection(Rc::new(Connection::new(settings)), Time::now())
    }

    /// Starts a new request and operation on the same connection, with its clock at `now`.
    pub fn begin_request(&self, now: Time) -> Self {
        Self::from_connection(self.connection.clone(), now)
    }

    fn from_connection(connection: Rc<Connection>, now: Time) -> Self {
        let operation = Operation::new();
        Self {
            connection,
            now,
            request_id: operation.id,
            operation,
            may_use_reserve: false,
            max_pipeline_length: usize::MAX,
        }
    }

    /// Returns the same request with a new operation id and the current time, so that the next
    /// iteration of a loop can run deduplicated scripts again.
    pub fn with_new_operation_id(&self) -> Self {
        Self { now: Time::now(), operation: Operation::new(), ..self.clone() }
    }

    /// Returns the same request, whose scripts write even if the store is full. They must free
    /// memory, or add only a bounded amount.
    pub fn with_memory_reserve(&self) -> Self {
        Self { may_use_reserve: true, ..self.clone() }
    }

    /// Returns the same request, which sends a long list of commands in several round trips. For
    /// background work, so that it neither delays other requests nor times out.
    pub fn with_short_pipelines(&self) -> Self {
        Self { max_pipeline_length: 200, ..self.clone() }
    }

    /// Derives the operation of step `index`, for running one deduplicated script several times. A
    /// retry gets each step's recorded reply.
    pub fn with_step_index(&self, index: u32) -> Self {
        let id = Digest::from_parts(&[&self.operation.id, &index.to_be_bytes()]);
        Self { operation: Operation { id, ..self.operation }, ..self.clone() }
    }

    /// Returns the same operation, with replies recorded for at least `ttl`.
    pub fn with_min_result_ttl(&self, ttl: Duration) -> Self {
        let result_ttl = self.operation.result_ttl.max(ttl);
        Self {
            operation: Operation { result_ttl, uses_retry_log: true, ..self.operation },
            ..self.clone()
        }
    }

    /// Calls `attempt`, at least once, until it returns `Some` or `timeout` elapses. The interval
    /// grows, with jitter, from 20 ms to `max_interval`.
    ///
    /// Polling is needed because a function cannot hold a subscription, and a script cannot run a
    /// blocking command.
    pub async fn poll_until_some<T>(
        &self,
        timeout: Duration,
        max_interval: Duration,
        mut attempt: impl AsyncFnMut(&Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let start_time = Instant::now();
        let mut result = attempt(self).await?;
        while result.is_none() && start_time.elapsed() < timeout {
            let interval = (start_time.elapsed() / 10).clamp(MIN_POLL_INTERVAL, max_interval);
            // Jitter keeps concurrent pollers from synchronizing.
            tokio::time::sleep(interval.mul_f64(1.0 - fastrand::f64() / 2.0)).await;
            result = attempt(&self.with_new_operation_id()).await?;
        }
        Ok(result)
    }

    /// The request's start time. Scripts take it as an argument, since some stores forbid `TIME`.
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn settings(&self) -> &Settings {
        &self.connection.settings
    }

    /// Unique to each request, even to a retry with the same `Idempotency-Key`.
    pub fn request_id(&self) -> Digest {
        self.request_id
    }

    /// Returns the key of this operation's record, for a script that deduplicates itself and whose
    /// first key is `first_key`.
    pub fn build_record_key(&self, first_key: &Key) -> Key {
        keys::done(first_key, self.operation.build_call_id(first_key))
    }

    /// The TTL of this operation's recorded replies.
    pub fn result_ttl(&self) -> Duration {
        self.operation.result_ttl
    }

    /// The same for a retry with the same `Idempotency-Key`, so it can identify what the request
    /// creates.
    pub fn operation_id(&self) -> Digest {
        self.operation.id
    }

    /// The process's number of round trips to the store, excluding connects and retries.
    pub(crate) fn round_trip_count(&self) -> u64 {
        self.connection.round_trip_count()
    }

    pub async fn run_command<T: FromRedisValue>(&self, command: Command) -> Result<T> {
        Ok(self.run_commands([command]).await?.remove(0))
    }

    pub async fn run_script<S: LuaScript>(&self, script: S) -> Result<S::Reply> {
        self.run_command(script.into_command()).await
    }

    /// Runs `scripts` in one round trip, and returns their replies in order.
    pub async fn run_scripts<S: LuaScript>(
        &self,
        scripts: impl IntoIterator<Item = S>,
    ) -> Result<Vec<S::Reply>> {
        self.run_commands(scripts.into_iter().map(S::into_command)).await
    }

    /// Runs the script that `build_script` returns until its reply is not nil. A script returns nil
    /// after a bounded batch of overdue work, so that it never blocks the store for long.
    pub async fn run_script_until_done<T, S: LuaScript<Reply = Option<T>>>(
        &self,
        build_script: impl Fn() -> S,
    ) -> Result<T> {
        loop {
            if let Some(reply) = self.run_script(build_script()).await? {
                return Ok(reply);
            }
        }
    }

    /// Runs the scripts that `build_scripts` returns until they all return 0 or `deadline` passes.
    /// Returns the sum of their replies.
    pub async fn drain_scripts<I: IntoIterator<Item: LuaScript<Reply = u64>>>(
        &self,
        deadline: Instant,
        build_scripts: impl Fn() -> I,
    ) -> Result<u64> {
        let mut total_count = 0;
        while Instant::now() < deadline {
            match self.run_scripts(build_scripts()).await?.into_iter().sum() {
                0 => break,
                count => total_count += count,
            }
        }
        Ok(total_count)
    }

    /// Sends a command in the background, without waiting or retrying. It can be lost, so the caller
    /// needs a fallback. A script runs even if the store is full.
    pub fn send_detached(&self, command: Command) {
        self.connection.send_detached(&command);
    }

    /// Sends `commands` in one round trip, whatever their slots, and returns their replies in
    /// order.
    pub async fn run_commands<T: FromRedisValue>(
        &self,
        commands: impl IntoIterator<Item = Command>,
    ) -> Result<Vec<T>> {
        let commands: Vec<Command> = commands
            .into_iter()
            .map(|command| command.with_operation(self.operation, self.now))
            .collect();
        let replies = self.send_pipelines(&commands).await?;
        // The library's message would quote the reply, which can contain user data.
        let to_type_error =
            |_| Error::internal(format_args!("a store reply is not a {}", type_name::<T>()));
        replies.into_iter().map(|reply| T::from_redis_value(reply).map_err(to_type_error)).collect()
    }

    fn send_pipelines<'a>(
        &'a self,
        commands: &'a [Command],
    ) -> LocalBoxFuture<'a, Result<Vec<Value>>> {
        Box::pin(async move {
            let mut replies = Vec::with_capacity(commands.len());
            for pipeline in commands.chunks(self.max_pipeline_length) {
                replies
                    .extend(self.connection.send_commands(pipeline, self.may_use_reserve).await?);
            }
            Ok(replies)
        })
    }
}
