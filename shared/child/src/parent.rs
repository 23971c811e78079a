//! Being a child's parent: directly, or through a keeper.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use rustix::io::Errno;
use rustix::net::RecvFlags;
use rustix::process::{self as sys, Pid, Signal, WaitOptions};
use signal_hook::consts::SIGKILL;

use crate::exits::ChildExits;
use crate::keeper::{self, KeeperOrder};

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// Whether it exited with 0.
    pub fn is_success(self) -> bool {
        self == Exit::Code(0)
    }

    /// As a shell reports it: 128 plus the number of a signal.
    pub fn shell_code(self) -> i32 {
        match self {
            Exit::Code(code) => code,
            Exit::Signal(signal) => 128 + signal,
        }
    }

    pub(crate) const KILLED: Exit = Exit::Signal(SIGKILL);
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map(Exit::Code).or(status.signal().map(Exit::Signal)).unwrap_or(Exit::KILLED)
    }
}

/// Reads on from a program's name: "exited with status 3".
impl Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Exit::Code(code) => write!(formatter, "exited with status {code}"),
            Exit::Signal(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(formatter, "was killed by {name}"),
                None => write!(formatter, "was killed by signal {signal}"),
            },
        }
    }
}

pub(crate) enum Parent {
    Kept { link: UnixStream, keeper: Pid, child: Pid },
    Direct { child: std::process::Child, exits: ChildExits },
}

fn read_number(link: &mut UnixStream) -> io::Result<i32> {
    let mut bytes = [0; 4];
    link.read_exact(&mut bytes)?;
    Ok(i32::from_ne_bytes(bytes))
}

impl Parent {
    pub(crate) fn kept(command: Command) -> io::Result<Self> {
        let (mut link, theirs) = UnixStream::pair()?;
        let keeper = hf_os::process::fork_into(|forked| keeper::keep(forked, command, theirs))?;
        let child = read_number(&mut link).and_then(|number| match number {
            ..0 => Err(io::Error::from_raw_os_error(-number)),
            _ => Pid::from_raw(number).ok_or(ErrorKind::InvalidData.into()),
        });
        child.map(|child| Parent::Kept { link, keeper, child }).inspect_err(|_| reap(keeper))
    }

    pub(crate) fn direct(mut command: Command) -> io::Result<Self> {
        let exits = ChildExits::new()?;
        Ok(Parent::Direct { child: command.spawn()?, exits })
    }

    pub(crate) fn is_direct(&self) -> bool {
        matches!(self, Parent::Direct { .. })
    }

    pub(crate) fn pid(&self) -> Pid {
        match self {
            Parent::Kept { child, .. } => *child,
            Parent::Direct { child, .. } => Pid::from_child(child),
        }
    }

    /// For when our descriptor is readable and the child has not been seen to exit.
    pub(crate) fn read_exit(&mut self) -> Option<Exit> {
        match self {
            Parent::Kept { link, child, .. } => Some(match read_number(link) {
                Ok(status) => ExitStatus::from_raw(status).into(),
                Err(_) => {
                    // Someone killed the keeper, which leaves the child to us.
                    let _ = sys::kill_process_group(*child, Signal::KILL);
                    Exit::KILLED
                }
            }),
            Parent::Direct { child, exits } => {
                exits.drain();
                child.try_wait().map_or(Some(Exit::KILLED), |status| status.map(Exit::from))
            }
        }
    }

    /// For a child that has not been seen to exit.
    pub(crate) fn terminate(&mut self) {
        match self {
            Parent::Kept { link, .. } => drop(link.write_all(&[KeeperOrder::Terminate as u8])),
            Parent::Direct { .. } => drop(sys::kill_process(self.pid(), Signal::TERM)),
        }
    }

    /// Gives the last order, without waiting.
    pub(crate) fn dismiss(&mut self, order: KeeperOrder) {
        match self {
            Parent::Kept { link, .. } => drop(link.write_all(&[order as u8])),
            // It does not touch a child that has been collected.
            Parent::Direct { child, .. } => drop(child.kill()),
        }
    }

    /// Whether the last order has been carried out, so that [`collect`](Parent::collect) is quick.
    pub(crate) fn has_left(&mut self) -> bool {
        match self {
            Parent::Kept { link, .. } => loop {
                match rustix::net::recv(&*link, &mut [0u8; 8], RecvFlags::DONTWAIT) {
                    Err(Errno::AGAIN | Errno::INTR) => break false,
                    Ok((0, _)) | Err(_) => break true,
                    Ok(_) => {}
                }
            },
            Parent::Direct { .. } => true,
        }
    }

    /// Waits until the last order has been carried out.
    pub(crate) fn collect(&mut self) {
        match self {
            Parent::Kept { keeper, .. } => reap(*keeper),
            Parent::Direct { child, .. } => drop(child.wait()),
        }
    }
}

fn reap(keeper: Pid) {
    let _ = rustix::io::retry_on_intr(|| sys::waitpid(Some(keeper), WaitOptions::empty()));
}

impl AsFd for Parent {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Parent::Kept { link, .. } => link.as_fd(),
            Parent::Direct { exits, .. } => exits.as_fd(),
        }
    }
}
