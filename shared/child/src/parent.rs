//! Being a child's parent: directly, or through a keeper.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use rustix::process::{self as sys, Pid, Signal, WaitOptions};
use signal_hook::SigId;
use signal_hook::consts::{SIGCHLD, SIGKILL};

use crate::keeper::{self, Order};

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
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

/// Readable when a child of this process may have exited.
pub(crate) struct ChildExits {
    wake: UnixStream,
    /// Owned by the handler.
    waker: RawFd,
    handler: SigId,
}

impl ChildExits {
    pub(crate) fn new() -> io::Result<Self> {
        let (wake, waker) = UnixStream::pair()?;
        wake.set_nonblocking(true)?;
        let number = waker.as_raw_fd();
        let handler = signal_hook::low_level::pipe::register(SIGCHLD, waker)?;
        Ok(ChildExits { wake, waker: number, handler })
    }

    pub(crate) fn descriptors(&self) -> [RawFd; 2] {
        [self.wake.as_raw_fd(), self.waker]
    }

    pub(crate) fn drain(&mut self) {
        let _ = self.wake.read(&mut [0; 256]);
    }
}

impl Drop for ChildExits {
    fn drop(&mut self) {
        signal_hook::low_level::unregister(self.handler);
    }
}

impl AsFd for ChildExits {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wake.as_fd()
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
        let Some(keeper) = hf_os::process::fork()? else { keeper::keep(command, theirs) };
        drop((command, theirs));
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
            Parent::Kept { link, .. } => drop(link.write_all(&[Order::Terminate as u8])),
            Parent::Direct { .. } => drop(sys::kill_process(self.pid(), Signal::TERM)),
        }
    }

    /// Gives the last order, and returns when it has been carried out.
    pub(crate) fn dismiss(&mut self, order: Order) {
        match self {
            Parent::Kept { link, keeper, .. } => {
                let _ = link.write_all(&[order as u8]);
                reap(*keeper);
            }
            Parent::Direct { child, .. } => {
                // Neither call touches a child that has been collected.
                let _ = child.kill();
                let _ = child.wait();
            }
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
