//! What a test needs of the machine, beyond a shell and the tools.

use std::io::Write;
use std::process::Command;

/// Whether the shell command `probe` succeeds here. If not, the test should return: this says
/// that it was skipped, or fails it under CI.
#[track_caller]
pub fn machine_has(what: &str, probe: &str) -> bool {
    let has = Command::new("sh").args(["-c", probe]).output().is_ok_and(|run| run.status.success());
    if !has {
        assert!(std::env::var_os("CI").is_none(), "CI must have {what}, and `{probe}` fails");
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        // Written directly, since the harness hides what a passing test prints.
        let _ = writeln!(std::io::stderr(), "skipped {test}: this machine lacks {what}");
    }
    has
}

/// Whether the native engine can build a full sandbox here. See [`machine_has`].
#[track_caller]
pub fn can_confine() -> bool {
    let tool = crate::binaries::binaries().join("policy-exec");
    machine_has("sandbox", &format!("cd /usr/bin && '{}' --engine native -- true", tool.display()))
}

/// Whether that sandbox has namespaces: it then holds deny rules in place, and shows a copy at the
/// workspace's own path. See [`machine_has`].
#[track_caller]
pub fn can_confine_in_place() -> bool {
    machine_has("user namespaces", "unshare -rnpf --mount-proc true") && can_confine()
}
