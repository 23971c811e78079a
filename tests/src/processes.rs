//! The processes that a test starts: what they inherit, and finding them wherever they have moved to.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTSTP};

/// The environment variable that each of them inherits.
pub(crate) const MARK: &str = "HF_TEST_SCRATCH";

/// Only there to turn a hang into a failure.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// Under `nohup` or a script's `&`, the tools would inherit ignored signals, and rightly keep them so.
/// A handler that does nothing is the same to this process, and is not inherited.
pub(crate) fn stop_passing_on_ignored_signals() {
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTSTP] {
        if hf_os::signal::is_ignored(signal) {
            signal_hook::flag::register(signal, Arc::default()).unwrap();
        }
    }
}

/// For a change that sends the test no event, such as a file's or another's child's.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[cfg(target_os = "linux")]
pub(crate) fn marked(root: &Path) -> Vec<(Pid, String)> {
    let mark = format!("{MARK}={}", root.display());
    let inspect = |entry: std::io::Result<std::fs::DirEntry>| {
        let entry = entry.ok()?;
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let environment = std::fs::read(entry.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).find(|variable| *variable == mark.as_bytes())?;
        let command = std::fs::read(entry.path().join("cmdline")).ok()?;
        Some((pid, String::from_utf8_lossy(&command).replace('\0', " ").trim().to_owned()))
    };
    std::fs::read_dir("/proc").unwrap().filter_map(inspect).collect()
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn marked(root: &Path) -> Vec<(Pid, String)> {
    let mark = format!("{MARK}={}", root.display());
    let listing = std::process::Command::new("ps").args(["-xEww", "-o", "pid=,command="]).output();
    let inspect = |line: &str| {
        let (pid, command) = line.trim_start().split_once(' ')?;
        command.split(' ').find(|word| *word == mark)?;
        Some((Pid::from_raw(pid.parse().ok()?)?, command.to_owned()))
    };
    String::from_utf8_lossy(&listing.unwrap().stdout).lines().filter_map(inspect).collect()
}
