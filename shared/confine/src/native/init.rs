//! The first process inside. It builds the sandbox around itself, so that the command inherits it.
//!
//! It is a copy of the supervisor and holds the whole environment, so it makes itself unreadable.
//! With namespaces it is killed when the supervisor ends, and the kernel then ends all else inside.
//! Without them it is the reaper: it adopts every orphan, outlives the supervisor, and ends them.

use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::{fs, io};

use hf_base::{Code, Failure, Result, Status};
use hf_os::seccomp::Restrictions;
use hf_os::tree;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::process::{
    self as sys, DumpableBehavior, Gid, Pid, PidfdFlags, Resource, Rlimit, Signal, Uid, WaitOptions,
};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::calls::CallSupervisor;
use super::kernel::KernelFeatures;
use super::{landlock, mounts, network, remount, seccomp};
use crate::engine::{cannot, release_streams};
use crate::layout::Layout;
use crate::link::{SupervisorLink, SupervisorMessage};

/// What init starts from.
pub struct Init<'a> {
    pub layout: &'static Layout,
    pub command: &'a [OsString],
    pub kernel: &'a KernelFeatures,
    pub link: &'static SupervisorLink,
    /// The supervisor's user and group, which stay the same inside.
    pub owner: (Uid, Gid),
}

impl Init<'_> {
    /// Does all of init's work, and tells the supervisor, of which it has a pidfd, how it went.
    pub fn run(&self, supervisor: OwnedFd) {
        let _ = thread::set_name(c"hf-init");
        let mut calls = None;
        let ended =
            self.prepare(&mut calls).and_then(|command| self.run_command(command, supervisor));
        if !self.kernel.has_namespaces() {
            kill_descendants();
        }
        calls.inspect(|calls| calls.clear());
        self.link.send(&ended.map_or_else(SupervisorMessage::from, SupervisorMessage::Ended));
    }

    fn enter_namespaces(&self) -> Result<()> {
        // If the supervisor has ended already, its `Proceed` never comes.
        let _ = sys::set_parent_process_death_signal(Some(Signal::KILL));
        self.map_owner().map_err(cannot("enter the namespaces"))?;
        let stage = mounts::build(&self.layout.tree)?;
        if self.kernel.has_own_proc {
            mounts::replace_proc().map_err(cannot("mount /proc"))?;
        }
        remount::start(&self.layout.tree, stage).map_err(cannot("watch the mounts"))
    }

    fn map_owner(&self) -> io::Result<()> {
        let (user, group) = (self.owner.0.as_raw(), self.owner.1.as_raw());
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        Ok(mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
    }

    /// Builds the sandbox, and gives the command that is to start in it.
    fn prepare(&self, calls: &mut Option<&'static CallSupervisor>) -> Result<Command> {
        let Init { layout, kernel, link, .. } = *self;
        let (program, arguments) =
            self.command.split_first().ok_or_else(|| Failure::usage("no command was given"))?;
        let mut command = layout.command(program);
        command.args(arguments);
        if kernel.has_namespaces() {
            self.enter_namespaces()?;
        } else {
            tree::adopt_orphans();
            hf_os::process::signal_when_orphaned(&mut command, Signal::KILL);
        }
        let directory = &layout.directory;
        sys::chdir(directory).map_err(cannot(format_args!("enter {}", directory.display())))?;
        let duties = kernel.duties(layout);
        let open_ports = network::set_up(layout, kernel, duties, link, &mut command)?;
        drop_privileges().map_err(cannot("drop privileges"))?;
        landlock::restrict_init(layout, kernel, duties, &open_ports)
            .map_err(cannot("apply Landlock"))?;
        let ruleset =
            landlock::for_command(layout, kernel, duties).map_err(cannot("apply Landlock"))?;
        let refusals =
            seccomp::refusals(layout, kernel, duties).map_err(cannot("apply seccomp"))?;
        let mut supervised = None;
        if duties.any() {
            let filter = seccomp::supervised(duties).map_err(cannot("apply seccomp"))?;
            let (ours, theirs) = UnixStream::pair().map_err(cannot("make a socket"))?;
            let started = CallSupervisor::start(duties, layout, link, open_ports, ours.into());
            *calls = Some(started.map_err(cannot("supervise system calls"))?);
            supervised = Some((filter, theirs.into()));
        }
        Restrictions { ruleset, supervised, refusals }.impose_on(&mut command);
        Ok(command)
    }

    /// Gives the command's wait status.
    fn run_command(&self, command: Command, supervisor: OwnedFd) -> Result<i32> {
        self.link.send(&SupervisorMessage::Ready);
        let Some(SupervisorMessage::Proceed) = self.link.receive() else {
            return Err(SupervisorMessage::unexpected(None));
        };
        let pid = spawn(command)?;
        if !self.kernel.has_namespaces() {
            // Out of reach of a KILL to the tool's group, and of the terminal's signals.
            let _ = sys::setsid();
        }
        let process =
            sys::pidfd_open(pid, PidfdFlags::empty()).map_err(cannot("watch the command"))?;
        self.link.send_with(&SupervisorMessage::Running, Some(process.as_fd()));
        release_streams();
        // The seccomp supervisor keeps descriptors for all the processes inside.
        let limit = sys::getrlimit(Resource::Nofile);
        let _ = sys::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
        if !self.kernel.has_namespaces() {
            kill_when_abandoned(process, supervisor, self.link)
                .map_err(cannot("watch the supervisor"))?;
        }
        Ok(self.wait_for(pid))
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

/// Has the command killed once the supervisor has ended, or has shut its link.
fn kill_when_abandoned(
    command: OwnedFd,
    supervisor: OwnedFd,
    link: &'static SupervisorLink,
) -> io::Result<()> {
    let watch = move || {
        let mut either =
            [PollFd::new(&supervisor, PollFlags::IN), PollFd::new(link, PollFlags::IN)];
        let _ = retry_on_intr(|| poll(&mut either, None));
        let _ = sys::pidfd_send_signal(command, Signal::KILL);
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// Repeats, since a descendant may fork while the others are listed.
fn kill_descendants() {
    loop {
        match sys::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => continue,
            Err(Errno::CHILD) => return,
            _ => {}
        }
        for pid in tree::descendants(sys::getpid()) {
            let _ = sys::kill_process(pid, Signal::KILL);
        }
        let _ = sys::wait(WaitOptions::empty());
    }
}
