//! One process of a function, with its own Runtime API server.

use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fmt, io};

use axum::body::Bytes;
use tokio::process::Child;

use super::runtime_api::RuntimeApi;
use crate::process::spawn_child;
use crate::template::Function;

/// Prevents functions from calling AWS or getting credentials from the instance metadata service.
const OFFLINE_AWS_ENVIRONMENT: [(&str, &str); 5] = [
    ("AWS_ACCESS_KEY_ID", "local"),
    ("AWS_SECRET_ACCESS_KEY", "local"),
    ("AWS_REGION", "us-east-1"),
    ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
];

/// Dropping it kills the process.
pub struct Instance {
    process: Child,
    runtime_api: RuntimeApi,
    timeout: Duration,
}

#[derive(Debug)]
pub enum InvocationError {
    StartFailed(io::Error),
    /// The function returned this error payload, and its process is still running.
    FunctionError(Bytes),
    Exited(ExitStatus),
    TimedOut(Duration),
}

impl Instance {
    /// Starts `command` with only the environment that Lambda would set for `function`.
    pub async fn start(mut command: Command, function: &Function) -> io::Result<Self> {
        let runtime_api = RuntimeApi::start_server(&function.name).await?;
        command
            .stdin(Stdio::null())
            .env_clear()
            .envs(OFFLINE_AWS_ENVIRONMENT)
            .envs(env::var_os("SSL_CERT_FILE").map(|file| ("SSL_CERT_FILE", file)))
            .env("AWS_LAMBDA_RUNTIME_API", runtime_api.address.to_string())
            .env("AWS_LAMBDA_FUNCTION_NAME", &function.name)
            .env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", function.memory_mb.to_string())
            .env("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST")
            .envs(&function.environment);
        Ok(Self { process: spawn_child(command)?, runtime_api, timeout: function.timeout })
    }

    /// The instance is reusable only after a success or an error that the function itself returned.
    pub async fn invoke(&mut self, event: Bytes) -> Result<Bytes, InvocationError> {
        tokio::select! {
            biased;
            result = self.runtime_api.send_event(event, self.timeout) => {
                result.map_err(InvocationError::FunctionError)
            }
            exit = self.process.wait() => {
                Err(exit.map_or_else(InvocationError::StartFailed, InvocationError::Exited))
            }
            () = tokio::time::sleep(self.timeout) => Err(InvocationError::TimedOut(self.timeout)),
        }
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    pub fn process_id(&self) -> Option<u32> {
        self.process.id()
    }
}

impl fmt::Display for InvocationError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::StartFailed(error) => write!(f, "failed to start: {error}"),
            Self::FunctionError(error) => write!(f, "failed: {}", String::from_utf8_lossy(error)),
            Self::Exited(status) => write!(f, "exited before it responded ({status})"),
            Self::TimedOut(timeout) => write!(f, "timed out after {} s", timeout.as_secs()),
        }
    }
}

impl std::error::Error for InvocationError {}
