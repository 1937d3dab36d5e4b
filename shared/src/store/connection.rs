//! The lazy connection, with its timeouts, retries and reconnects.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use redis::{ErrorKind, RedisError, RedisResult, Value};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::client::StoreClient;
use super::command::{Command, ScriptForm};
use crate::config::Settings;
use crate::{Error, Result, keys};

/// The timeout of a round trip, including retries. After it the caller gets a 503.
const REQUEST_TIMEOUT: Duration = Duration::from_millis(2500);
/// The timeout of one attempt. A socket that died while Lambda froze the process reports no error.
const ATTEMPT_TIMEOUT: Duration = Duration::from_millis(1250);
/// NAT gateways drop a connection after 350 idle seconds, so one this idle is not reused.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const MIN_BACKOFF: Duration = Duration::from_millis(10);
const MAX_BACKOFF: Duration = Duration::from_millis(250);

pub struct Connection {
    pub settings: Settings,
    prefix: String,
    client: Mutex<Option<Rc<StoreClient>>>,
    /// Wall-clock time, which also advances while the process is frozen.
    last_used: Cell<SystemTime>,
    round_trip_count: Cell<u64>,
}

impl Connection {
    pub fn new(settings: Settings) -> Self {
        Self {
            prefix: format!("{}:{}:", settings.key_prefix, keys::FORMAT_VERSION),
            settings,
            client: Mutex::new(None),
            last_used: Cell::new(SystemTime::now()),
            round_trip_count: Cell::new(0),
        }
    }

    /// The prefix of every key.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn round_trip_count(&self) -> u64 {
        self.round_trip_count.get()
    }

    /// Pipelines `commands`, and retries those without a reply until each has one. With
    /// `may_use_reserve`, a script that a full store rejects is sent again in a form that it accepts.
    pub async fn send_commands(
        &self,
        commands: &[Command],
        may_use_reserve: bool,
    ) -> Result<Vec<Value>> {
        // Concurrent sends count as one round trip.
        let next_count = self.round_trip_count.get() + 1;
        let replies = self.send_with_retries(commands, may_use_reserve).await;
        self.round_trip_count.update(|count| count.max(next_count));
        replies
    }

    /// Does nothing unless the client is connected.
    pub fn send_detached(&self, command: &Command) {
        let Some(client) =
            self.client.try_lock().ok().and_then(|client| client.as_deref().cloned())
        else {
            return;
        };
        let form =
            if command.is_script() { ScriptForm::SourceUsingReserve } else { ScriptForm::Source };
        let command = command.to_redis_command(&self.prefix, form);
        tokio::spawn(timeout(
            ATTEMPT_TIMEOUT,
            async move { client.send_command(command, None).await },
        ));
    }

    async fn send_with_retries(
        &self,
        commands: &[Command],
        may_use_reserve: bool,
    ) -> Result<Vec<Value>> {
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        let mut replies = vec![None; commands.len()];
        let mut backoff = Duration::ZERO;
        loop {
            let attempt_deadline = deadline.min(Instant::now() + ATTEMPT_TIMEOUT);
            let attempt = self.send_pending(commands, &mut replies, may_use_reserve);
            let cause = match timeout_at(attempt_deadline, attempt).await {
                Ok(Ok(())) => return Ok(replies.into_iter().flatten().collect()),
                Ok(Err(error)) => check_retryable(&error)?,
                Err(_) => "timed out waiting for a reply".into(),
            };
            // Reconnecting also discovers a new primary, slot map or IP address.
            *self.client.lock().await = None;
            if Instant::now() + backoff + MIN_BACKOFF >= deadline {
                return Err(Error::store_unavailable(cause));
            }
            sleep(backoff).await;
            backoff = (backoff * 2).clamp(MIN_BACKOFF, MAX_BACKOFF);
        }
    }

    async fn send_pending(
        &self,
        commands: &[Command],
        replies: &mut [Option<Value>],
        may_use_reserve: bool,
    ) -> RedisResult<()> {
        let client = &self.get_or_connect().await?;
        let pending = commands.iter().zip(replies).filter(|(_, reply)| reply.is_none());
        let sends = pending.map(|(command, reply)| async move {
            let send = |form| {
                client.send_command(command.to_redis_command(&self.prefix, form), command.slot())
            };
            let has_code = |result: &RedisResult<_>, code| {
                result.as_ref().is_err_and(|error| error.code() == Some(code))
            };
            let mut result = send(ScriptForm::Hash).await;
            if has_code(&result, "NOSCRIPT") {
                result = send(ScriptForm::Source).await;
            }
            if has_code(&result, "OOM") && may_use_reserve && command.is_script() {
                result = send(ScriptForm::SourceUsingReserve).await;
            }
            *reply = Some(result?);
            Ok(())
        });
        join_all(sends).await.into_iter().collect()
    }

    async fn get_or_connect(&self) -> RedisResult<Rc<StoreClient>> {
        let mut client = self.client.lock().await;
        let now = SystemTime::now();
        if now > self.last_used.replace(now) + IDLE_TIMEOUT {
            *client = None;
        }
        Ok(match &*client {
            Some(connected) => connected.clone(),
            None => client.insert(Rc::new(StoreClient::connect(&self.settings).await?)).clone(),
        })
    }
}

/// Returns the cause of `error` if a retry may succeed, and the final error otherwise.
fn check_retryable(error: &RedisError) -> Result<String> {
    let cause = error.to_string();
    match (error.kind(), error.code()) {
        (ErrorKind::Io | ErrorKind::Parse | ErrorKind::ClusterConnectionNotFound, _)
        | (ErrorKind::AuthenticationFailed | ErrorKind::Client, _)
        | (_, Some("LOADING" | "BUSY" | "READONLY" | "MASTERDOWN" | "NOAUTH" | "WRONGPASS"))
        | (_, Some("CLUSTERDOWN" | "TRYAGAIN" | "ASK")) => Ok(cause),
        (_, Some("MOVED")) => Ok(cause + " (a cluster needs KINDLING_STORE_CLUSTER=true)"),
        (_, Some("OOM")) => Err(Error::store_full(cause)),
        (_, Some("NOPERM")) => Err(Error::not_permitted(cause)),
        (ErrorKind::InvalidClientConfig, _) | (_, Some("MISCONF" | "NOREPLICAS")) => {
            Err(Error::store_unavailable(cause))
        }
        _ if cause.contains("max number of clients") => Ok(cause),
        _ => Err(Error::internal(cause)),
    }
}
