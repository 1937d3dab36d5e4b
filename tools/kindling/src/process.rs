//! Process management: locating binaries, and children that do not outlive `kindling`.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Returns the path of `name` relative to the directory of this executable, with symlinks resolved.
pub fn resolve_sibling_path(name: &str) -> std::io::Result<PathBuf> {
    Ok(std::env::current_exe()?.canonicalize()?.with_file_name(name))
}

/// Spawns `command` in its own process group, so that Ctrl-C reaches only `kindling`, which stops
/// its children in order. Dropping the handle kills the child.
pub fn spawn_child(mut command: Command) -> std::io::Result<tokio::process::Child> {
    command.process_group(0);
    tokio::process::Command::from(command).kill_on_drop(true).spawn()
}

/// Makes Linux send SIGTERM to the child if `kindling` is killed. This slows down spawning, and
/// function instances do not need it: they exit when their Runtime API closes.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "prctl must be called between fork and exec")]
pub fn set_parent_death_signal(command: &mut Command) {
    use nix::sys::prctl::set_pdeathsig;
    use nix::sys::signal::Signal::SIGTERM;
    // SAFETY: prctl is async-signal-safe, and the hook neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(set_pdeathsig(SIGTERM)?)) };
}

/// Blocks until every child has exited. Call it after their handles have been dropped.
pub fn reap_children() {
    while nix::sys::wait::wait().is_ok() {}
}

/// Raises the soft limit on file descriptors to 10,240, or to the hard limit if that is lower.
/// Each function instance uses three, and the usual soft limit is 1,024.
pub fn raise_open_file_limit() -> nix::Result<()> {
    let (soft_limit, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, soft_limit.max(hard_limit.min(10_240)), hard_limit)
}
