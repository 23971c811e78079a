//! What this system offers, and what is lost for want of the rest.

use std::path::Path;

use hf_base::{Failure, Result};
use tempfile::TempDir;

use crate::engine::cannot;
use crate::flags::Network;
use crate::layout::{Layout, PathRights};

/// The first version of Landlock under which a file can be moved to another folder.
const USABLE: i32 = 2;
const LIMITS_TRUNCATION: i32 = 3;
const LIMITS_TCP: i32 = 4;
const LIMITS_SIGNALS: i32 = 6;
const LIMITS_UNIX_SOCKETS: i32 = 9;

/// Whose namespaces the command is in.
pub enum Namespaces {
    /// Its own.
    Own,
    /// Ours, since the system refuses new ones. A real folder stands in for the private `/tmp`.
    Shared { temporary: TempDir },
}

/// The mechanisms that one attempt uses.
pub struct KernelFeatures {
    pub namespaces: Namespaces,
    /// The version of Landlock, or 0 if there is no usable one.
    landlock: i32,
}

impl KernelFeatures {
    /// Namespaces, which only an attempt can show to be missing, and the kernel's Landlock.
    pub fn of_this_system(layout: &Layout) -> Result<Self> {
        let (landlock, cause) = match hf_os::confine::landlock_version() {
            Ok(version @ USABLE..) => (version, String::new()),
            Ok(_) => (0, "this kernel's Landlock is too old".to_owned()),
            Err(error) => (0, format!("this system has no Landlock: {error}")),
        };
        if landlock == 0 && !layout.accepts_partial {
            let remedy = "it takes Linux 5.19 or later, with `landlock` in the boot option lsm=, and a \
                          container that lets its calls through";
            return Err(refusal(cause, remedy));
        }
        Ok(KernelFeatures { namespaces: Namespaces::Own, landlock })
    }

    /// What is left once making namespaces has failed with `error`.
    pub fn without_namespaces(self, layout: &Layout, error: &str) -> Result<Self> {
        if !layout.accepts_partial {
            return Err(refusal(
                format!("this system refuses user namespaces: {error}"),
                namespace_remedy(),
            ));
        }
        let temporary = tempfile::Builder::new().prefix("hf-partial-").tempdir();
        let temporary = temporary.map_err(cannot("make a temporary folder"))?;
        Ok(KernelFeatures { namespaces: Namespaces::Shared { temporary }, ..self })
    }

    /// The folder that stands in for `/tmp`, if one does.
    pub fn temporary(&self) -> Option<&Path> {
        match &self.namespaces {
            Namespaces::Own => None,
            Namespaces::Shared { temporary } => Some(temporary.path()),
        }
    }

    /// Whether the command has namespaces of its own.
    pub fn has_namespaces(&self) -> bool {
        matches!(self.namespaces, Namespaces::Own)
    }

    /// Whether there is a usable Landlock.
    pub fn has_landlock(&self) -> bool {
        self.landlock >= USABLE
    }

    /// Whether Landlock keeps signals inside.
    pub fn limits_signals(&self) -> bool {
        self.landlock >= LIMITS_SIGNALS
    }

    /// Whether Landlock tells a Unix socket outside from one inside.
    pub fn limits_unix_sockets(&self) -> bool {
        self.landlock >= LIMITS_UNIX_SOCKETS
    }

    /// What of `layout` these kernel cannot enforce.
    pub fn losses(&self, layout: &Layout) -> Vec<String> {
        let is_shared = !self.has_namespaces();
        let has = |access| layout.tree.paths(access).next().is_some();
        let has_proxy = layout.network == Network::Proxy;
        let losses = [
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
            (is_shared && self.landlock == LIMITS_TRUNCATION - 1, "files outside can be emptied"),
            (
                is_shared && self.has_landlock() && has(PathRights::Writable),
                "in a writable folder, denied paths, FIFOs and the run's own files can be changed",
            ),
            (is_shared && has(PathRights::Hidden), "denied files and secret stores can be read"),
            (
                is_shared,
                "/tmp is not the run's own; TMPDIR names a new folder, which a KILL leaves behind",
            ),
            (
                is_shared && has_proxy && self.landlock < LIMITS_TCP,
                "any host can be reached over TCP",
            ),
            (
                is_shared && has_proxy && self.landlock >= LIMITS_TCP,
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
pub fn refusal(cause: String, remedy: &str) -> Failure {
    Failure::usage(cause).advising(remedy).advising("or accept weaker sandbox with --partial")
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
