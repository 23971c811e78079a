//! The two engines for Linux, which need no root, no daemon and no other program.
//!
//! - **With namespaces**, mounts give the layout, the network has only a loopback, and the process
//!   tree dies with its first process. Landlock stops what mounts let through: writing a FIFO
//!   outside, connecting to a Unix socket outside, and signalling our own process group.
//! - **Without them**, Landlock has the layout as a list of what is open, and the first process
//!   ends the others itself.
//!
//! Under both, seccomp refuses a few calls, and has [`calls`] judge those that the kernel cannot.
//!
//! The supervisor forks `init`. That builds the sandbox around itself, starts the command, and
//! waits for it.

mod calls;
mod init;
mod kernel;
mod landlock;
mod mounts;
mod network;
mod overlay;
mod remount;
mod seccomp;

use std::os::fd::{AsRawFd, OwnedFd};
use std::process::ExitStatus;

use hf_base::{Failure, Poll, Result};
use hf_os::confine::fork_into_namespaces;
use rustix::io::retry_on_intr;
use rustix::process::{self as sys, Pid, PidfdFlags, Signal, WaitOptions};

use crate::engine::{EngineSetup, SandboxedProcess, cannot};
use crate::flags::Network;
use crate::link::{SupervisorLink, SupervisorMessage};
use crate::report::{SandboxReport, Started};
use crate::signals::Signals;
use init::Init;
pub use kernel::KernelFeatures;
pub use overlay::can_overlay;

/// A command under the native engine. Dropping it ends all that is inside.
pub struct Native {
    link: SupervisorLink,
    /// `None` once it has been collected.
    init: Option<Pid>,
    /// The command's process.
    process: Option<OwnedFd>,
    has_namespaces: bool,
}

/// Builds the sandbox and starts the command.
pub fn start(
    mut start: EngineSetup<'_>,
    kernel: &KernelFeatures,
    started: Started,
) -> Result<Native> {
    let (link, theirs) = SupervisorLink::pair().map_err(cannot("make a socket"))?;
    let own_network = if start.layout.network == Network::Proxy { libc::CLONE_NEWNET } else { 0 };
    let own = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
    let namespaces = if kernel.has_namespaces() { own | own_network } else { 0 };
    let (layout, command, owner) = (start.layout, start.command, (sys::geteuid(), sys::getegid()));
    let supervisor =
        sys::pidfd_open(sys::getpid(), PidfdFlags::empty()).map_err(cannot("open a pidfd"))?;
    let mut link = Some(link);
    let forked = fork_into_namespaces(namespaces, || {
        // With a copy of our end, init would never see it close.
        drop(link.take());
        // Its threads last as long as it does.
        let (layout, link) = (Box::leak(Box::new(layout.clone())), Box::leak(Box::new(theirs)));
        Init { layout, command, kernel, link, owner }.run(supervisor)
    });
    let init = Some(forked.map_err(cannot("start the sandbox's first process"))?);
    let link = link.ok_or_else(|| SupervisorMessage::unexpected(None))?;
    let mut native = Native { link, init, process: None, has_namespaces: kernel.has_namespaces() };
    let mut is_built = false;
    loop {
        if !is_built {
            await_message(&native.link, start.signals)?;
        }
        match native.link.receive_with() {
            (Some(SupervisorMessage::Listener(service)), Some(fd)) => {
                start.proxy.listen(fd.into(), service)
            }
            (Some(SupervisorMessage::Client(service)), Some(fd)) => {
                start.proxy.serve(fd.into(), service)
            }
            (Some(SupervisorMessage::Ready), _) => {
                is_built = true;
                (start.reporter)(SandboxReport::Sandboxed(started.clone()));
                if let (Some(terminal), Some(init), true) =
                    (&mut start.terminal, init, native.has_namespaces)
                {
                    terminal.give_own_group(init);
                }
                native.link.send(&SupervisorMessage::Proceed);
            }
            (Some(SupervisorMessage::Running), process) => {
                native.process = process;
                return Ok(native);
            }
            (Some(SupervisorMessage::Report(report)), _) => report.pass_on(start.reporter),
            (other, _) => return Err(SupervisorMessage::unexpected(other)),
        }
    }
}

/// Fails on a signal that asks for an end, since many mounts take long to make.
fn await_message(link: &SupervisorLink, signals: &mut Signals) -> Result<()> {
    loop {
        let mut poll = Poll::new();
        poll.read(link);
        poll.read(&*signals);
        poll.wait_despite_signals(None)?;
        if let Some(signal) = signals.ending() {
            return Err(Failure::signalled(signal.as_raw()));
        }
        if poll.is_readable(link) {
            return Ok(());
        }
    }
}

impl Native {
    /// Init can be collected only once all that was inside is gone. In a namespace the kernel sees
    /// to that, and otherwise init does, when its link closes.
    fn end(&mut self) {
        if let Some(init) = self.init.take() {
            let _ = match self.has_namespaces {
                true => sys::kill_process(init, Signal::KILL),
                false => rustix::net::shutdown(&self.link, rustix::net::Shutdown::Both),
            };
            let _ = retry_on_intr(|| sys::waitpid(Some(init), WaitOptions::empty()));
        }
    }
}

impl SandboxedProcess for Native {
    fn link(&self) -> &SupervisorLink {
        &self.link
    }

    fn pid(&self) -> Option<i32> {
        let about = format!("/proc/self/fdinfo/{}", self.process.as_ref()?.as_raw_fd());
        let about = std::fs::read_to_string(about).ok()?;
        let pid = about.lines().find_map(|line| line.strip_prefix("Pid:"))?;
        pid.trim().parse().ok().filter(|&pid| pid > 0)
    }

    fn signal(&mut self, signal: Signal) {
        if let Some(process) = &self.process {
            let _ = sys::pidfd_send_signal(process, signal);
        }
    }

    fn finish(&mut self, status: ExitStatus) -> Result<ExitStatus> {
        self.end();
        Ok(status)
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        self.end();
    }
}
