//! The engine that hands a layout to `srt`, the program of sandbox-runtime.
//!
//! srt gets the paths, and is told to use our proxy, so host rules mean the same under every engine.
//! It runs outside the sandbox, so it is given nothing that a command could have changed: not the
//! layout's directory, nor its variables. A script inside takes those on.
//!
//! srt's status cannot be trusted: it is 1 for a failure of its own, and 0 when it was told to stop.
//! So that script writes the command's status to a file, and only that counts.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs, thread};

use hf_base::{Failure, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::engine::{EngineSetup, SandboxedProcess, cannot};
use crate::environment;
use crate::layout::{Access, Layout, Tree};
use crate::link::{SupervisorLink, SupervisorMessage};
use crate::proxy::{Service, password_for_shared_port};
use crate::report::{SandboxReport, Started};

/// On Linux the command has a network of its own, in which srt shows the proxy at this port.
const LINUX_PROXY_PORT: u16 = 3128;
const FIRST_FREE_PORT: u16 = 1024;

/// The files in our folder for srt.
const SETTINGS: &str = "settings.json";
const SCRIPT: &str = "in/start";
const STATUS: &str = "out/status";

/// A command under srt.
pub struct Srt {
    link: SupervisorLink,
    pid: Pid,
    /// Holds srt's settings and sockets, the script, and the command's status.
    folder: TempDir,
    /// The signal that told it to stop, if one did.
    stopped_by: Option<Signal>,
}

/// Fails if srt cannot open what `layout` does.
pub fn admit(layout: &Layout) -> Result<()> {
    match layout.sockets.first() {
        Some(socket) if cfg!(target_os = "linux") => {
            let cause = "on Linux srt cannot open one Unix socket";
            Err(Failure::usage(cause).quoting(socket.display()).advising("use --engine native"))
        }
        _ => Ok(()),
    }
}

/// Starts srt. Whether that could build the sandbox shows only at the end.
pub fn start(setup: EngineSetup<'_>, started: Started) -> Result<Srt> {
    let EngineSetup { layout, command, reporter, proxy, .. } = setup;
    let search_path = trusted_path(layout);
    let program = search_path.iter().map(|folder| folder.join("srt")).find(|path| path.is_file());
    let program = program.ok_or_else(|| {
        Failure::usage("srt is not installed")
            .advising("install it, outside the workspace, with `npm install -g @anthropic-ai/sandbox-runtime`")
    })?;
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(cannot("start the proxy"))?;
    let port = listener.local_addr().map_err(cannot("start the proxy"))?.port();
    let password = password_for_shared_port(layout)?;
    proxy.listen(listener, Service::Http { password: password.clone() });

    // Not in TMPDIR: on macOS that leaves too little of a socket path's length.
    let mut folder = tempfile::Builder::new();
    folder.prefix("hf-srt-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.tempdir_in("/tmp").map_err(cannot("make a temporary folder"))?;
    let top = folder.path().canonicalize().map_err(cannot("make a temporary folder"))?;
    let settings = settings(layout, &top, &program, port)?.to_string();
    let inner_port = if cfg!(target_os = "linux") { LINUX_PROXY_PORT } else { port };
    let script = script(layout, &top.join(STATUS), inner_port, password.as_deref());
    ["in", "out"]
        .iter()
        .try_for_each(|name| fs::create_dir(top.join(name)))
        .and_then(|()| fs::write(top.join(SETTINGS), settings))
        .and_then(|()| fs::write(top.join(SCRIPT), script))
        .map_err(cannot("write srt's settings"))?;

    let mut srt = Command::new(program);
    // srt makes placeholders in its directory, if that can be written inside.
    srt.current_dir(top.join("in")).process_group(0).env_clear();
    srt.env("PATH", env::join_paths(search_path).unwrap_or_default()).env("TMPDIR", top.join("in"));
    // A version manager's `node` needs these.
    let is_needed = |name: &OsStr| {
        name == "HOME" || name.as_bytes().ends_with(b"_HOME") || name.as_bytes().ends_with(b"_DIR")
    };
    srt.envs(env::vars_os().filter(|(name, value)| is_needed(name) && Path::new(value).is_dir()));
    srt.arg("--settings").arg(top.join(SETTINGS));
    srt.args(["--", "/usr/bin/env", "-i", "/bin/sh"]).arg(top.join(SCRIPT)).args(command);
    #[cfg(target_os = "linux")]
    hf_os::process::signal_when_orphaned(&mut srt, Signal::TERM);
    let (link, waiter) = SupervisorLink::pair().map_err(cannot("start srt"))?;
    let mut child = srt.spawn().map_err(cannot("start srt"))?;
    reporter(SandboxReport::Sandboxed(started));
    let pid = Pid::from_child(&child);
    let wait = move || {
        child.wait().map(|status| waiter.send(&SupervisorMessage::Ended(status.into_raw())))
    };
    thread::Builder::new().spawn(wait).map_err(cannot("wait for srt"))?;
    Ok(Srt { link, pid, folder, stopped_by: None })
}

/// Our own `PATH`, less the folders that a command can write.
fn trusted_path(layout: &Layout) -> Vec<PathBuf> {
    let is_trusted = |folder: &PathBuf| {
        let real = folder.canonicalize().unwrap_or_default();
        folder.is_absolute() && layout.tree.access_at(&real) != Some(Access::Writable)
    };
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(is_trusted).collect()
}

/// The script that runs the command inside. It is a file, since anyone can read arguments.
fn script(layout: &Layout, status: &Path, proxy_port: u16, password: Option<&str>) -> Vec<u8> {
    let quote = |word: &OsStr| {
        let parts = Vec::from_iter(word.as_bytes().split(|&byte| byte == b'\''));
        [b"'", &*parts.join(&br"'\''"[..]), b"'"].concat()
    };
    let mut script = Vec::new();
    if cfg!(target_os = "linux") {
        // srt does not wait for its own relay to the proxy.
        let relay = listens(LINUX_PROXY_PORT);
        script.extend(
            format!("for _ in $(seq 500); do {relay} && break; sleep 0.01; done\n").bytes(),
        );
        let addresses =
            layout.hosts.loopback_ports().into_iter().filter_map(|all| all.into_iter().min());
        // Nothing inside may listen on a lower port, which is then reached only through the proxy.
        let addresses = addresses.filter(|address| address.port() >= FIRST_FREE_PORT);
        addresses.for_each(|address| script.extend(forward(address, password).bytes()));
    }
    let mut command = layout.command("");
    environment::use_proxy(&mut command, proxy_port, password);
    for (name, value) in command.get_envs() {
        let setting = [name, value.unwrap_or_default()].join(OsStr::new("="));
        // With `command`, a name that the shell cannot have does not end it.
        script.extend([b"command export ", &*quote(&setting), b" 2>/dev/null\n"].concat());
    }
    script.extend([b"cd ", &*quote(layout.directory.as_ref()), b" || exit\n"].concat());
    script.extend([b"\"$@\"\necho $? >", &*quote(status.as_ref()), b"\n"].concat());
    script
}

/// Lines that join a port inside to that of the real loopback, through the proxy. srt needs socat too.
fn forward(address: SocketAddr, password: Option<&str>) -> String {
    let (port, family) = (address.port(), if address.is_ipv4() { 4 } else { 6 });
    let host = address.to_string();
    let host = host.rsplit_once(':').map_or("", |(host, _)| host);
    let login = password.map(|it| format!(",proxyauth=sandbox:{it}")).unwrap_or_default();
    format!(
        "socat 'TCP{family}-LISTEN:{port},bind={host},fork,reuseaddr' \
         'PROXY:127.0.0.1:{address},proxyport={LINUX_PROXY_PORT}{login}' </dev/null >/dev/null 2>&1 &\n\
         until {}; do kill -0 $! || exit; done\n",
        listens(port)
    )
}

/// A command that succeeds once something listens on `port`.
fn listens(port: u16) -> String {
    format!("grep -qs ':{port:04X} 0*:0000 0A' /proc/net/tcp /proc/net/tcp6")
}

/// On Linux srt mounts a readable folder over the writable ones in it, so there such a folder is
/// given as the other things that it holds.
fn around_writable(tree: &Tree, path: &Path) -> Vec<PathBuf> {
    let has_writable = tree.entries_below(path).any(|(_, it)| it.access == Access::Writable);
    if !cfg!(target_os = "linux") || !has_writable || tree.writes_in_place(path) {
        return vec![path.to_owned()];
    }
    let children = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let children = children.filter(|child| !tree.entries.contains_key(child));
    children.flat_map(|child| around_writable(tree, &child)).collect()
}

fn settings(layout: &Layout, folder: &Path, program: &Path, proxy_port: u16) -> Result<Value> {
    let tree = &layout.tree;
    let spell = |path: &Path| {
        let text = path.to_str().map(str::to_owned);
        text.ok_or_else(|| Failure::usage("srt takes only UTF-8 paths").quoting(path.display()))
    };
    let list = |paths: &[&Path]| {
        let literal = |path: &&Path| Ok(json!({"path": spell(path)?, "literal": true}));
        paths.iter().map(literal).collect::<Result<Vec<_>>>()
    };
    let is_under = |path: &Path, access| {
        path.ancestors()
            .skip(1)
            .any(|it| tree.entries.get(it).is_some_and(|it| it.access == access))
    };
    let (script, status) = (folder.join("in"), folder.join("out"));
    // srt starts helpers from its package inside the sandbox.
    let program = program.canonicalize().map_err(cannot("find srt"))?;
    let package = program.ancestors().find(|it| it.ends_with("sandbox-runtime"));

    let mut writable = Vec::from_iter(tree.paths(Access::Writable));
    let own_sockets = writable.iter().copied().chain(layout.sockets.iter().map(|it| &**it));
    let own_sockets = own_sockets.map(spell).collect::<Result<Vec<_>>>()?;
    writable.push(&status);
    let open =
        tree.entries.iter().filter(|(_, it)| it.access != Access::Hidden).map(|(path, _)| &**path);
    let mut shown = Vec::from_iter(open.filter(|path| is_under(path, Access::Hidden)));
    shown.extend([&*script].into_iter().chain(package));
    let shown = Vec::from_iter(shown.into_iter().flat_map(|path| around_writable(tree, path)));
    let shown = Vec::from_iter(shown.iter().map(|path| &**path));
    let closed = tree.entries.keys().map(|path| &**path).filter(|path| !tree.writes_in_place(path));
    let closed = Vec::from_iter(closed.filter(|path| tree.has_writable_parent(path)));
    Ok(json!({
        "filesystem": {
            "denyRead": list(&Vec::from_iter(tree.paths(Access::Hidden)))?,
            "allowRead": list(&shown)?,
            "allowWrite": list(&writable)?,
            "denyWrite": list(&closed)?,
            // The layout has the say: a copy's git folder is the command's own.
            "allowGitConfig": true,
        },
        "network": {
            "allowedDomains": [],
            "deniedDomains": [],
            "httpProxyPort": proxy_port,
            "socksProxyPort": proxy_port,
            // This and the rest matter only on macOS.
            "allowLocalBinding": true,
            "allowUnixSockets": own_sockets,
        },
        "allowPty": true,
        // The service `trustd`, without which Go programs cannot check a certificate.
        "enableWeakerNetworkIsolation": !layout.hosts.opened().is_empty(),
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
        let file = self.folder.path().join(STATUS);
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
