//! What this system offers, what the seccomp supervisor must add, and what is lost for want of both.

use hf_base::{Failure, Result};
use hf_os::probe::{self, NamespaceRefusal};
use serde::{Deserialize, Serialize};

use crate::engine::Capabilities;
use crate::flags::Network;
use crate::layout::{Access, Layout, Tree, Watch};

/// The first version of Landlock under which a file can be moved to another folder.
const USABLE: i32 = 2;
const LIMITS_TRUNCATION: i32 = 3;
const LIMITS_TCP: i32 = 4;
const LIMITS_SIGNALS: i32 = 6;
const LIMITS_UNIX_SOCKETS: i32 = 9;

/// The mechanisms that this system lets us use.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct KernelFeatures {
    /// The version of Landlock, or why there is no usable one.
    landlock: Result<i32, String>,
    /// Why there are no namespaces, if there are none.
    no_namespaces: Option<String>,
    /// Whether the command can have a `/proc` of its own.
    pub has_own_proc: bool,
    /// Whether a seccomp supervisor can work.
    has_listener: bool,
}

/// What the seccomp supervisor is to do in one run: only what the kernel cannot.
#[derive(Clone, Copy, Debug, Default)]
pub struct Duties {
    /// Make each `bind`, `listen` and `connect`.
    pub sockets: bool,
    /// Make each socket too, since none can be taken from its process.
    pub socket_copies: bool,
    /// Keep TCP to the command's own listeners and the open ports.
    pub tcp: bool,
    /// Keep signals inside.
    pub signals: bool,
    /// Stand in for namespaces: metadata, other processes, terminals and shared memory.
    pub shared_system: bool,
    /// Keep files outside from being emptied.
    pub truncation: bool,
    pub watch: Watch,
}

impl Duties {
    /// Whether a supervisor is needed at all.
    pub fn any(&self) -> bool {
        self.sockets
            || self.signals
            || self.shared_system
            || self.watch.writes
            || self.watch.denials
    }
}

impl KernelFeatures {
    /// Asks the kernel. Namespaces without a new `/proc` are used only if `accepts_partial`.
    pub fn probe(accepts_partial: bool) -> Self {
        let landlock = match hf_os::confine::landlock_version() {
            Ok(version @ USABLE..) => Ok(version),
            Ok(_) => Err("this kernel's Landlock is too old".to_owned()),
            Err(error) => Err(format!("this system has no Landlock: {error}")),
        };
        let tried = probe::namespaces();
        let no_namespaces = match &tried {
            Ok(()) => None,
            Err(NamespaceRefusal::Proc) if accepts_partial => None,
            Err(NamespaceRefusal::Proc) => Some("this system refuses a new /proc".to_owned()),
            Err(NamespaceRefusal::All(error)) => {
                Some(format!("this system refuses user namespaces: {error}"))
            }
        };
        let has_own_proc = tried.is_ok();
        // It finds its callers in /proc, and without namespaces only Landlock protects it.
        let is_of_use =
            has_own_proc || no_namespaces.is_some() && landlock.is_ok() && probe::proc_is_ours();
        KernelFeatures {
            landlock,
            no_namespaces,
            has_own_proc,
            has_listener: is_of_use && probe::listener(),
        }
    }

    /// What an engine can do with these.
    pub fn capabilities(&self) -> Capabilities {
        Capabilities {
            redirects: self.has_namespaces(),
            closes_inside_writable: self.has_namespaces(),
            is_complete: self.has_landlock() && (self.has_namespaces() || self.has_listener),
            has_terminal: true,
            watches: self.has_listener,
        }
    }

    /// What is left for a supervisor to do for `layout`.
    pub fn duties(&self, layout: &Layout) -> Duties {
        if !self.has_listener {
            return Duties::default();
        }
        let shared_system = !self.has_namespaces();
        let tcp = shared_system && layout.network == Network::Proxy;
        let sockets = tcp || !self.limits_unix_sockets();
        Duties {
            sockets,
            socket_copies: sockets && !probe::takes_descriptors(),
            tcp,
            signals: !self.limits_signals(),
            shared_system,
            truncation: shared_system && self.version() < LIMITS_TRUNCATION,
            watch: layout.watch,
        }
    }

    /// What of `layout` cannot be enforced. That is a failure, unless it accepts a partial sandbox.
    pub fn admit(&self, layout: &Layout) -> Result<Vec<String>> {
        let losses = self.losses(layout);
        let refusal = match (&self.landlock, &self.no_namespaces) {
            _ if losses.is_empty() || layout.accepts_partial => return Ok(losses),
            (Err(cause), _) => Failure::usage(cause).advising(
                "it takes Linux 5.19 or later, with `landlock` in the boot option lsm=, and a \
                 container that lets its calls through",
            ),
            (_, Some(cause)) if self.has_listener => {
                let closed = closed_inside_writable(&layout.tree).next();
                let closed = closed.map(|(path, _)| path.display().to_string()).unwrap_or_default();
                Failure::usage(format_args!(
                    "{cause}; without them {closed} cannot be guarded in place"
                ))
                .advising("work on a private copy with --copy NAME")
                .advising(format_args!("or {}", namespace_remedy()))
            }
            (_, cause) => {
                Failure::usage(cause.as_deref().unwrap_or("this system refuses a new /proc"))
                    .advising(namespace_remedy())
            }
        };
        Err(refusal.advising("or accept a weaker sandbox with --partial"))
    }

    /// Whether the command has namespaces of its own.
    pub fn has_namespaces(&self) -> bool {
        self.no_namespaces.is_none()
    }

    fn version(&self) -> i32 {
        *self.landlock.as_ref().unwrap_or(&0)
    }

    /// Whether there is a usable Landlock.
    pub fn has_landlock(&self) -> bool {
        self.landlock.is_ok()
    }

    /// Whether Landlock keeps signals inside.
    pub fn limits_signals(&self) -> bool {
        self.version() >= LIMITS_SIGNALS
    }

    /// Whether Landlock tells a Unix socket outside from one inside.
    pub fn limits_unix_sockets(&self) -> bool {
        self.version() >= LIMITS_UNIX_SOCKETS
    }

    fn losses(&self, layout: &Layout) -> Vec<String> {
        let (is_shared, has_landlock) = (!self.has_namespaces(), self.has_landlock());
        let (is_bare, is_unsupervised) =
            (is_shared && !has_landlock, is_shared && !self.has_listener);
        let closes =
            |access| is_shared && closed_inside_writable(&layout.tree).any(|it| it.1 == access);
        let holds_tcp = is_unsupervised && layout.network == Network::Proxy;
        let losses = [
            (!is_shared && !has_landlock, "FIFOs outside can be written"),
            (
                !is_shared && !self.has_own_proc,
                "the command lines of other processes can be read in /proc",
            ),
            (is_bare, "every file of this user can be read and written"),
            (is_bare, "the memory and the variables of other processes can be read"),
            (
                closes(Access::ReadOnly) || closes(Access::Hidden),
                "in a writable folder, denied paths, FIFOs and the run's own files can be changed",
            ),
            (closes(Access::Hidden), "in a writable folder, denied files can be read"),
            (
                is_unsupervised,
                "the modes and times of files outside can be changed, and hidden folders listed",
            ),
            (is_unsupervised && self.version() < LIMITS_TRUNCATION, "files outside can be emptied"),
            (holds_tcp && self.version() < LIMITS_TCP, "any host can be reached over TCP"),
            (
                holds_tcp && self.version() >= LIMITS_TCP,
                "TCP is held to the open ports, but on any host",
            ),
            (
                is_unsupervised && !self.limits_signals(),
                "other processes can be signalled, and so a process can outlive the run",
            ),
            (is_unsupervised, "the limits and the shared memory of other processes can be changed"),
        ];
        losses
            .into_iter()
            .filter(|(is_lost, _)| *is_lost)
            .map(|(_, loss)| loss.to_owned())
            .collect()
    }
}

/// The entries that Landlock cannot enforce, since a rule for a folder holds for all below it.
fn closed_inside_writable(tree: &Tree) -> impl Iterator<Item = (&std::path::Path, Access)> {
    let tops = tree.paths(Access::Writable);
    let below = tops.flat_map(|top| tree.entries_below(top)).map(|(path, it)| (path, it.access));
    below.filter(|(_, access)| *access != Access::Writable)
}

fn namespace_remedy() -> &'static str {
    let is = |name: &str, value: &str| {
        std::fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|text| text.trim() == value)
    };
    if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "give this program the AppArmor profile of harness-systems(7)"
    } else if is("user/max_user_namespaces", "0") {
        "allow them with `sysctl user.max_user_namespaces=10000`"
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "allow them with `sysctl kernel.unprivileged_userns_clone=1`"
    } else {
        "start the container with the options of harness-systems(7)"
    }
}
