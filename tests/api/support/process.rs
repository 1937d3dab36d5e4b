//! The built binaries, and a `kindling up` process.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;
use testbed::wait_until;

use super::{Value, get_repository_root};

/// Where Cargo puts debug binaries. Test executables are elsewhere, in a layout that is not stable.
static BINARY_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let arguments = ["metadata", "--format-version=1", "--no-deps"];
    // A relative CARGO_TARGET_DIR starts at the workspace root, not at this package.
    let output =
        Command::new(env!("CARGO")).args(arguments).current_dir(get_repository_root()).output();
    let metadata: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    PathBuf::from(metadata["target_directory"].as_str().unwrap()).join("debug")
});

/// Builds a command for the workspace binary `name`, with no inherited variable but `PATH`.
pub fn build_command(name: &str) -> Command {
    let path = BINARY_DIRECTORY.join(name);
    assert!(path.is_file(), "{} is not built; run `make test`", path.display());
    let mut command = Command::new(path);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command
}

pub struct LocalServer {
    pub base_url: String,
    process: Child,
    output: NamedTempFile,
}

impl LocalServer {
    /// Builds a `kindling up` command that listens on a free port.
    pub fn build_command() -> Command {
        let mut command = build_command("kindling");
        command.args(["up", "--port", "0"]);
        command
    }

    /// Blocks until the API is listening and the first cleanup run has finished.
    pub fn start(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let open_for_append = || File::options().append(true).open(output.path()).unwrap();
        let process = command.stdout(open_for_append()).stderr(open_for_append()).spawn().unwrap();
        let mut server = Self { base_url: String::new(), process, output };
        wait_until("the first cleanup", || {
            assert_eq!(server.process.try_wait().unwrap(), None, "{}", server.read_output());
            server.read_output().contains(r#""function":"cleanup""#).then_some(())
        });
        server.base_url = server.get_banner_value("API");
        server
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn read_output(&self) -> String {
        fs::read_to_string(self.output.path()).unwrap()
    }

    /// Returns the value after `label` in the startup banner.
    pub fn get_banner_value(&self, label: &str) -> String {
        let output = self.read_output();
        output.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim().into()
    }

    /// Returns the JSON log lines of `function`.
    pub fn read_log(&self, function: &str) -> Vec<Value> {
        let output = self.read_output();
        let lines = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.filter(|line| line["function"] == function).collect()
    }

    /// Returns the pid of the first child process whose command contains `name`.
    pub fn find_child_pid(&self, name: &str) -> u32 {
        list_children(self.pid()).into_iter().find(|(_, command)| command.contains(name)).unwrap().0
    }

    /// Sends `stop_signal` if the process is running, and waits for it to exit.
    pub fn stop(&mut self, stop_signal: Signal) -> ExitStatus {
        if self.process.try_wait().unwrap().is_none() {
            send_signal(self.pid(), stop_signal);
        }
        self.process.wait().unwrap()
    }
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        self.stop(Signal::SIGTERM);
        if std::thread::panicking() {
            let output = self.read_output();
            let last_lines = Vec::from_iter(output.lines().rev().take(10));
            eprintln!("The last output of kindling up, newest first:\n{}", last_lines.join("\n"));
        }
    }
}

pub fn send_signal(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid as i32), signal).unwrap();
}

/// Returns the pid, parent pid and command of every process that is not a zombie.
fn list_processes() -> Vec<(u32, u32, String)> {
    let table = Command::new("ps").args(["-Aww", "-o", "pid=,ppid=,stat=,args="]).output().unwrap();
    let table = String::from_utf8_lossy(&table.stdout);
    let rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let running = rows.filter(|row| !row[2].starts_with('Z'));
    running.map(|row| (row[0].parse().unwrap(), row[1].parse().unwrap(), row[3].into())).collect()
}

/// Returns the pid and command of each running child of `parent_pid`.
pub fn list_children(parent_pid: u32) -> Vec<(u32, String)> {
    list_processes()
        .into_iter()
        .filter(|(_, ppid, _)| *ppid == parent_pid)
        .map(|(pid, _, command)| (pid, command))
        .collect()
}

pub fn is_alive(pid: u32) -> bool {
    list_processes().iter().any(|(running_pid, ..)| *running_pid == pid)
}
