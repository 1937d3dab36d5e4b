//! Runs a Redis or Valkey server on loopback, with its data in one directory.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use shared::Digest;
use tokio::process::Child;
use tokio::time::{sleep, timeout};

use crate::process;

const CONFIG_FILE: &str = "store.conf";
const LOG_FILE: &str = "store.log";
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Finds the bundled `valkey-server`, or else `valkey-server` or `redis-server` on `PATH`.
pub fn find_server_binary() -> Result<PathBuf> {
    let bundled = process::resolve_sibling_path("store/bin/valkey-server")?;
    let candidates = [bundled, "valkey-server".into(), "redis-server".into()];
    candidates.iter().find_map(|candidate| which::which(candidate).ok()).context(
        "neither valkey-server nor redis-server is on PATH; install one, or pass --store URL",
    )
}

/// Finds a currently unused port below the ephemeral range, which outgoing connections use.
pub fn find_free_port() -> Result<u16> {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000)).take(1000);
    ports
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .context("no free port found between 10000 and 32000")
}

pub struct LocalStore {
    /// Includes the password.
    pub url: String,
    pub port: u16,
    directory: PathBuf,
    lock_file: File,
    server: Child,
}

impl LocalStore {
    pub async fn start(directory: &Path) -> Result<Self> {
        let (port, password) = (find_free_port()?, Digest::generate_random());
        let prepare_directory = async {
            DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
            let lock_file = lock_directory(directory).await?;
            let mut options = File::options();
            let options = options.create(true).write(true).truncate(true).mode(0o600);
            // `appendfsync always` makes every acknowledged write durable.
            write!(
                options.open(directory.join(CONFIG_FILE))?,
                "bind 127.0.0.1\nport {port}\nrequirepass {password}\ndir .\n\
                 appendonly yes\nappendfsync always\nsave \"\"\n"
            )?;
            anyhow::Ok(lock_file)
        };
        let lock_file = prepare_directory
            .await
            .with_context(|| format!("cannot use data directory {}", directory.display()))?;
        let url = format!("redis://:{password}@127.0.0.1:{port}");
        let server = spawn_server(directory, &lock_file)?;
        let mut store = Self { url, port, directory: directory.into(), lock_file, server };
        store.wait_until_ready().await?;
        Ok(store)
    }

    /// Restarts the server whenever it exits. Returns only if a restart fails.
    pub async fn restart_on_exit(&mut self) -> Result<()> {
        loop {
            let status = self.server.wait().await?;
            eprintln!("the store exited ({status}); restarting it");
            self.server = spawn_server(&self.directory, &self.lock_file)?;
            self.wait_until_ready().await?;
        }
    }

    /// Sends SIGTERM so that the server can close its files, and kills it after 5 s.
    pub async fn stop_server(mut self) {
        if let Some(process_id) = self.server.id() {
            let _ = kill(Pid::from_raw(process_id as i32), Signal::SIGTERM);
            let _ = timeout(Duration::from_secs(5), self.server.wait()).await;
        }
    }

    async fn wait_until_ready(&mut self) -> Result<()> {
        let client = redis::Client::open(&*self.url)?;
        let send_ping = async || {
            let mut connection = client.get_multiplexed_async_connection().await?;
            redis::cmd("PING").exec_async(&mut connection).await
        };
        while send_ping().await.is_err() {
            if let Some(status) = self.server.try_wait()? {
                let log = fs::read_to_string(self.directory.join(LOG_FILE)).unwrap_or_default();
                bail!("the store failed to start ({status}). Its log:\n{log}");
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }
}

/// Locks `directory`, because two servers would corrupt its data. Waits up to 2 s for a server that
/// is shutting down.
async fn lock_directory(directory: &Path) -> Result<File> {
    let file = File::create(directory.join("lock"))?;
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                sleep(POLL_INTERVAL).await
            }
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "another `kindling up` or its store holds the lock; stop it, or change --data"
                )
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}

fn spawn_server(directory: &Path, lock_file: &File) -> Result<Child> {
    let log = File::create(directory.join(LOG_FILE))?;
    let mut command = Command::new(find_server_binary()?);
    // The server inherits the lock as stdin, so it holds the lock even if `kindling` is killed.
    command.arg(CONFIG_FILE).current_dir(directory).stdin(lock_file.try_clone()?);
    command.stdout(log.try_clone()?).stderr(log);
    #[cfg(target_os = "linux")]
    process::set_parent_death_signal(&mut command);
    process::spawn_child(command).context("cannot spawn the store process")
}
