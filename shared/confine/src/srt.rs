//! The engine that hands a layout to `srt`, the program of sandbox-runtime.
//!
//! srt gets the paths, and is told to use our proxy, so host rules mean the same under both
//! engines. Its status cannot be trusted: it is 1 for a failure of its own, and 0 when it was told
//! to stop. So a shell inside writes the command's status to a file, and only that counts.

use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::ExitStatus;
use std::{fs, io, thread};

use hf_base::{Failure, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::engine::{EngineSetup, SandboxedProcess, cannot};
use crate::layout::{Access, Layout, Tree};
use crate::link::{SupervisorLink, SupervisorMessage};
use crate::proxy::Service;
use crate::report::{SandboxReport, Started};

/// Runs the command, and writes its status to the file `$0`.
const RECORD_STATUS: &str = r#""$@"; echo $? >"$0""#;

/// A command under srt.
pub struct Srt {
    link: SupervisorLink,
    pid: Pid,
    /// Holds srt's settings and sockets, and the command's temporary files.
    folder: TempDir,
    /// The signal that told it to stop, if one did.
    stopped_by: Option<Signal>,
}

/// What of `layout` srt cannot give, beyond what it never does.
pub fn losses(layout: &Layout) -> Vec<String> {
    let is_lost = !layout.hosts.loopback_ports().is_empty() && cfg!(target_os = "linux");
    let loss = "the open ports of the real loopback, which under srt only the proxy reaches";
    Vec::from_iter(is_lost.then(|| loss.to_owned()))
}

/// Starts srt. Whether that could build the sandbox shows only at the end.
pub fn start(setup: EngineSetup<'_>, started: Started) -> Result<Srt> {
    let EngineSetup { layout, command, reporter, proxy, .. } = setup;
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(cannot("start the proxy"))?;
    let port = listener.local_addr().map_err(cannot("start the proxy"))?.port();
    proxy.listen(listener, Service::Http { password: None });

    // Not in TMPDIR: on macOS that leaves too little of a socket path's length.
    let folder = tempfile::Builder::new().prefix("hf-srt-").tempdir_in("/tmp");
    let folder = folder.map_err(cannot("make a temporary folder"))?;
    let top = folder.path().canonicalize().map_err(cannot("make a temporary folder"))?;
    let (inner, file) = (top.join("tmp"), top.join("settings.json"));
    let settings = settings(&layout.tree, &inner, port)?.to_string();
    fs::create_dir(&inner)
        .and_then(|()| fs::write(&file, settings))
        .map_err(cannot("write srt's settings"))?;

    let mut srt = layout.command("srt");
    srt.current_dir(&layout.directory);
    srt.arg("--settings")
        .arg(file)
        .args(["--", "/bin/sh", "-c", RECORD_STATUS])
        .arg(inner.join(".status"));
    srt.args(command).env("TMPDIR", &top).env("CLAUDE_CODE_TMPDIR", &inner);
    srt.env("XDG_CACHE_HOME", inner.join("cache")).process_group(0);
    #[cfg(target_os = "linux")]
    hf_os::process::signal_when_orphaned(&mut srt, Signal::TERM);
    let (link, waiter) = SupervisorLink::pair().map_err(cannot("start srt"))?;
    let mut child = srt.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Failure::usage("srt is not installed")
            .advising("install it with `npm install -g @anthropic-ai/sandbox-runtime`"),
        _ => cannot("start srt")(error),
    })?;
    reporter(SandboxReport::Sandboxed(started));
    let pid = Pid::from_child(&child);
    let wait = move || {
        child.wait().map(|status| waiter.send(&SupervisorMessage::Ended(status.into_raw())))
    };
    thread::Builder::new().spawn(wait).map_err(cannot("wait for srt"))?;
    Ok(Srt { link, pid, folder, stopped_by: None })
}

fn settings(tree: &Tree, temporary: &Path, proxy_port: u16) -> Result<Value> {
    let spell = |path: &Path| match path.to_str() {
        Some(text) if !text.contains(['*', '?', '[', ']']) => Ok(text.to_owned()),
        _ => Err(Failure::usage("srt would misread this path").quoting(path.display())),
    };
    let paths = |access| {
        tree.paths(access)
            .filter(|it| tree.entries[*it].is_real())
            .map(spell)
            .collect::<Result<Vec<_>>>()
    };
    let (mut writable, hidden) = (paths(Access::Writable)?, paths(Access::Hidden)?);
    writable.push(spell(temporary)?);
    // srt cannot discard writes, so within a writable tree they are refused.
    let mut sealed = Vec::new();
    for path in tree.entries.keys() {
        if !tree.writes_in_place(path) && path.parent().is_some_and(|it| tree.writes_in_place(it)) {
            sealed.push(spell(path)?);
        }
    }
    Ok(json!({
        "filesystem": {"allowWrite": writable, "denyWrite": sealed, "denyRead": hidden},
        "network": {
            "allowedDomains": [],
            "deniedDomains": [],
            "httpProxyPort": proxy_port,
            "socksProxyPort": proxy_port,
        },
    }))
}

impl SandboxedProcess for Srt {
    fn link(&self) -> &SupervisorLink {
        &self.link
    }

    /// srt passes on only INT and TERM, and USR1 would open Node's debugger.
    fn signal(&mut self, signal: Signal) {
        if [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT].contains(&signal) {
            self.stopped_by = Some(signal);
            let _ = kill_process(self.pid, Signal::TERM);
        }
    }

    fn finish(&mut self, status: ExitStatus) -> Result<ExitStatus> {
        let _ = kill_process_group(self.pid, Signal::KILL);
        let file = self.folder.path().join("tmp/.status");
        // The command could have put a FIFO or a link there.
        let is_plain = file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() < 8);
        let recorded = is_plain.then(|| fs::read_to_string(file).ok()?.trim().parse::<u8>().ok());
        match (recorded.flatten(), self.stopped_by) {
            (Some(code), _) => Ok(ExitStatus::from_raw(i32::from(code) << 8)),
            (None, Some(signal)) => Ok(ExitStatus::from_raw(signal.as_raw())),
            (None, None) => Err(Failure::usage(format_args!(
                "srt did not run the command to its end ({status})"
            ))),
        }
    }
}
