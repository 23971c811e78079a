//! The first process inside. It builds the sandbox around itself, so that the command inherits them.
//!
//! It is a copy of the supervisor and holds the whole environment, so it makes itself unreadable. When
//! it ends, the kernel ends all else in its namespace; and it is killed when the supervisor ends.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsFd;
use std::process::Command;
use std::{fs, io};

use hf_base::{Code, Failure, Result, Status};
use hf_os::tree;
use rustix::io::{Errno, retry_on_intr};
use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::process::{
    self as sys, DumpableBehavior, Gid, Pid, PidfdFlags, Signal, Uid, WaitOptions,
};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::kernel::KernelFeatures;
use super::{landlock, mounts, seccomp};
use crate::engine::{cannot, release_streams};
use crate::environment;
use crate::flags::Network;
use crate::layout::Layout;
use crate::link::{SupervisorLink, SupervisorMessage};

/// What init starts from.
pub struct Init<'a> {
    pub layout: &'a Layout,
    pub command: &'a [OsString],
    pub kernel: &'a KernelFeatures,
    pub link: &'a SupervisorLink,
    /// The supervisor's user and group, which stay the same inside.
    pub owner: (Uid, Gid),
    pub temporary: Option<&'a std::path::Path>,
}

impl Init<'_> {
    /// Does all of init's work, and tells the supervisor how it went.
    pub fn run(&self) {
        // If the supervisor has ended already, its `Proceed` never comes.
        let _ = sys::set_parent_process_death_signal(Some(Signal::KILL));
        let ended = self.run_command();
        self.link.send(&ended.map_or_else(SupervisorMessage::from, SupervisorMessage::Ended));
    }

    fn enter_namespaces(&self) -> io::Result<()> {
        if !self.kernel.has_namespaces() {
            tree::adopt_orphans();
            return Ok(());
        }
        let (user, group) = (self.owner.0.as_raw(), self.owner.1.as_raw());
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        Ok(mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
    }

    /// Gives the command's wait status.
    fn run_command(&self) -> Result<i32> {
        self.enter_namespaces().map_err(cannot("enter the namespaces"))?;
        if self.kernel.has_namespaces() {
            mounts::build(&self.layout.tree)?;
        }
        if self.kernel.has_own_proc {
            mounts::replace_proc().map_err(cannot("mount /proc"))?;
        }
        let directory = &self.layout.directory;
        sys::chdir(directory).map_err(cannot(format_args!("enter {}", directory.display())))?;
        let proxy_port = match self.layout.network {
            Network::Proxy => Some(self.listen().map_err(cannot("set up the loopback"))?),
            Network::Host => None,
        };
        drop_privileges().map_err(cannot("drop privileges"))?;
        landlock::restrict(self.layout, self.kernel, proxy_port, self.temporary)
            .map_err(cannot("apply Landlock"))?;
        seccomp::restrict(self.layout, self.kernel).map_err(cannot("apply seccomp"))?;
        self.link.send(&SupervisorMessage::Ready);
        let command = self.command(proxy_port);
        let Some(SupervisorMessage::Proceed) = self.link.receive() else {
            return Err(SupervisorMessage::unexpected(None));
        };
        let command = command.ok_or_else(|| Failure::usage("no command was given"))?;
        let pid = spawn(command)?;
        let process =
            sys::pidfd_open(pid, PidfdFlags::empty()).map_err(cannot("watch the command"))?;
        self.link.send_with(&SupervisorMessage::Running, Some(process.as_fd()));
        release_streams();
        let status = self.wait_for(pid);
        if !self.kernel.has_namespaces() {
            kill_descendants();
        }
        Ok(status)
    }

    /// Hands the listeners to the supervisor, and gives the proxy's port.
    fn listen(&self) -> io::Result<u16> {
        if self.kernel.has_namespaces() {
            hf_os::confine::raise_loopback()?;
            for addresses in self.layout.hosts.loopback_ports() {
                for address in &addresses {
                    let listener = match TcpListener::bind(address) {
                        Err(_) if address.is_ipv6() && addresses.len() > 1 => continue,
                        bound => bound?,
                    };
                    self.link.send_with(
                        &SupervisorMessage::Forward(addresses.clone()),
                        Some(listener.as_fd()),
                    );
                }
            }
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        self.link.send_with(&SupervisorMessage::Proxy, Some(listener.as_fd()));
        Ok(listener.local_addr()?.port())
    }

    fn command(&self, proxy_port: Option<u16>) -> Option<Command> {
        let (program, arguments) = self.command.split_first()?;
        let mut command = self.layout.command(program);
        command.args(arguments);
        if let Some(port) = proxy_port {
            environment::use_proxy(&mut command, port);
        }
        if let Some(folder) = self.temporary {
            command.env("TMPDIR", folder).env("XDG_CACHE_HOME", folder);
            hf_os::process::signal_when_orphaned(&mut command, Signal::KILL);
        }
        Some(command)
    }

    /// Collects orphans too, as a namespace's first process must.
    fn wait_for(&self, command: Pid) -> i32 {
        loop {
            match retry_on_intr(|| sys::wait(WaitOptions::UNTRACED)) {
                Ok(Some((pid, status))) if pid == command => match status.stopping_signal() {
                    Some(signal) => self.link.send(&SupervisorMessage::Stopped(signal)),
                    None => return status.as_raw(),
                },
                Ok(_) => {}
                Err(_) => return Signal::KILL.as_raw(),
            }
        }
    }
}

fn spawn(mut command: Command) -> Result<Pid> {
    command.spawn().map(|child| Pid::from_child(&child)).map_err(|error| {
        let program = command.get_program().display();
        match error.kind() {
            io::ErrorKind::NotFound => Failure::new(
                Status::NotFound,
                Code::NotFound,
                format_args!("{program}: command not found"),
            )
            .advising("install it, or give its path"),
            _ => Failure::new(
                Status::CannotRun,
                Code::CannotRun,
                format_args!("cannot run {program}: {error}"),
            ),
        }
    })
}

/// With a capability, root inside could undo a mount. With no new privileges, no `exec` gains one.
fn drop_privileges() -> io::Result<()> {
    sys::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    Ok(thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?)
}

/// Repeats, since a descendant may fork while the others are listed.
fn kill_descendants() {
    loop {
        for pid in tree::descendants(sys::getpid()) {
            let _ = sys::kill_process(pid, Signal::KILL);
        }
        if matches!(sys::wait(WaitOptions::empty()), Err(Errno::CHILD)) {
            return;
        }
    }
}
