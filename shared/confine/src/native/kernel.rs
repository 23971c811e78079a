//! What this system offers, and what is lost for want of the rest.

use hf_base::{Failure, Result};
use hf_os::probe::{self, NamespaceRefusal};
use serde::{Deserialize, Serialize};

use crate::engine::Capabilities;
use crate::flags::Network;
use crate::layout::{Access, Layout};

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
        KernelFeatures { landlock, no_namespaces, has_own_proc: tried.is_ok() }
    }

    /// What an engine can do with these.
    pub fn capabilities(&self) -> Capabilities {
        Capabilities {
            redirects: self.has_namespaces(),
            closes_inside_writable: self.has_namespaces(),
            is_complete: self.has_namespaces() && self.has_landlock(),
            has_terminal: true,
            watches: false,
        }
    }

    /// Fails if something is lost that `layout` does not accept.
    pub fn admit(&self, layout: &Layout) -> Result<()> {
        match (&self.landlock, &self.no_namespaces) {
            _ if layout.accepts_partial => Ok(()),
            (Err(cause), _) => Err(refusal(
                cause,
                "it takes Linux 5.19 or later, with `landlock` in the boot option lsm=, and a \
                 container that lets its calls through",
            )),
            (_, Some(cause)) => Err(refusal(cause, namespace_remedy())),
            _ => Ok(()),
        }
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
        self.version() >= USABLE
    }

    /// Whether Landlock keeps signals inside.
    pub fn limits_signals(&self) -> bool {
        self.version() >= LIMITS_SIGNALS
    }

    /// Whether Landlock tells a Unix socket outside from one inside.
    pub fn limits_unix_sockets(&self) -> bool {
        self.version() >= LIMITS_UNIX_SOCKETS
    }

    /// What of `layout` these kernel cannot enforce.
    pub fn losses(&self, layout: &Layout) -> Vec<String> {
        let is_shared = !self.has_namespaces();
        let has =
            |access| layout.tree.entries.values().any(|it| it.access == access && it.is_real());
        let has_proxy = layout.network == Network::Proxy;
        let losses = [
            (
                !is_shared && !self.has_own_proc,
                "the command lines of other processes can be read in /proc",
            ),
            (!is_shared && !self.has_landlock(), "FIFOs outside can be written"),
            (is_shared && !self.has_landlock(), "every file of this user can be written"),
            (
                is_shared && !self.has_landlock(),
                "the memory and the variables of other processes can be read",
            ),
            (
                is_shared && self.has_landlock(),
                "the modes and times of files outside can be changed",
            ),
            (is_shared && self.version() == LIMITS_TRUNCATION - 1, "files outside can be emptied"),
            (
                is_shared && self.has_landlock() && has(Access::Writable),
                "in a writable folder, denied paths, FIFOs and the run's own files can be changed",
            ),
            (is_shared && has(Access::Hidden), "denied files and secret stores can be read"),
            (
                is_shared,
                "/tmp is not the run's own; TMPDIR names a new folder, which a KILL leaves behind",
            ),
            (
                is_shared && has_proxy && self.version() < LIMITS_TCP,
                "any host can be reached over TCP",
            ),
            (
                is_shared && has_proxy && self.version() >= LIMITS_TCP,
                "there is no loopback of its own, and TCP is held to the open ports, but on any host",
            ),
            (is_shared && !self.limits_signals(), "other processes can be signalled"),
            (
                is_shared,
                "other processes and their shared memory can be seen, and a process can outlive the run",
            ),
        ];
        losses
            .into_iter()
            .filter(|(is_lost, _)| *is_lost)
            .map(|(_, loss)| loss.to_owned())
            .collect()
    }
}

/// The failure for sandbox that cannot be had in full.
fn refusal(cause: &str, remedy: &str) -> Failure {
    Failure::usage(cause).advising(remedy).advising("or accept a weaker sandbox with --partial")
}

fn namespace_remedy() -> &'static str {
    let is = |name: &str, value: &str| {
        std::fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|text| text.trim() == value)
    };
    if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "give this program an AppArmor profile with `userns,` as in policy-exec(1)"
    } else if is("user/max_user_namespaces", "0") {
        "allow them with `sysctl user.max_user_namespaces=10000`"
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "allow them with `sysctl kernel.unprivileged_userns_clone=1`"
    } else {
        "a container needs a seccomp profile that allows them (see policy-exec(1)), and sandbox does not nest"
    }
}
