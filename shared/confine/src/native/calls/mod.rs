//! The seccomp supervisor: threads of init that answer the calls which this kernel cannot judge.
//!
//! [`call`] decodes a call and [`rules`] decides, both without I/O. The other modules gather the
//! facts and act. They have no more rights than init, which has no capability and is held by
//! Landlock itself. If init dies, the supervised calls fail.

pub mod call;
mod caller;
mod devices;
mod metadata;
mod processes;
mod rules;
mod sockets;
mod watch;

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use hf_os::seccomp::{Answer, Listener};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, Result, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::kernel::Duties;
use super::network::OpenPort;
use crate::layout::Layout;
use crate::link::SupervisorLink;
use call::{Call, Change, Span};
use caller::Caller;
use devices::Devices;
use sockets::Sockets;
use watch::Watcher;

/// With this many calls of `connect` waiting, the next call waits for one of them.
const MAX_THREADS: usize = 256;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct CallSupervisor {
    duties: Duties,
    layout: &'static Layout,
    listener: OnceLock<Listener>,
    sockets: Sockets,
    devices: Devices,
    watcher: Watcher,
    threads: AtomicUsize,
    /// How many of the threads are in a call that may wait.
    waiting: AtomicUsize,
}

impl CallSupervisor {
    /// Starts to answer, as soon as the listener has come over `socket`. TCP may reach `open_ports`.
    pub fn start(
        duties: Duties,
        layout: &'static Layout,
        link: &'static SupervisorLink,
        open_ports: Vec<OpenPort>,
        socket: OwnedFd,
    ) -> io::Result<&'static Self> {
        let open_ports = duties.tcp.then_some(open_ports);
        let this: &'static Self = Box::leak(Box::new(CallSupervisor {
            duties,
            layout,
            listener: OnceLock::new(),
            sockets: Sockets::new(link, open_ports, layout.sockets.clone(), duties.socket_copies)?,
            devices: Devices::default(),
            watcher: Watcher::new(layout, link),
            threads: AtomicUsize::new(1),
            waiting: AtomicUsize::new(0),
        }));
        thread::Builder::new().spawn(move || {
            if let Some(listener) = receive_descriptor(&socket) {
                this.serve(this.listener.get_or_init(|| Listener::new(listener)));
            }
        })?;
        Ok(this)
    }

    /// For when the command has ended: removes what it made outside its folders.
    pub fn clear(&self) {
        self.devices.clear();
    }

    fn serve(&'static self, listener: &'static Listener) {
        // A handler's signal would interrupt a call that is made for the command.
        hf_os::signal::block_all();
        loop {
            match listener.receive() {
                Ok(call) => {
                    listener.answer(&call, self.answer(&Caller { listener, call: &call }, listener))
                }
                Err(_) => {
                    let mut state = [PollFd::new(listener, PollFlags::IN)];
                    if poll(&mut state, None).is_ok() && state[0].revents().contains(PollFlags::HUP)
                    {
                        return;
                    }
                }
            }
        }
    }

    fn answer(&'static self, caller: &Caller<'_>, listener: &'static Listener) -> Result<Answer> {
        let (duties, tree) = (self.duties, &self.layout.tree);
        let call = match call::decode(caller.call.number, caller.call.arguments) {
            Some(Call::OpenHow { name, how }) => {
                let flags = caller.read(Span { address: how, length: 8 }).unwrap_or_default();
                let flags = flags.try_into().map_or(0, u64::from_ne_bytes) as i32;
                // Only watched: Landlock alone judges it, since its rules of resolving are not ours.
                self.watcher.before(caller, Call::Open { name, flags, mode: 0, flags_at: None })?;
                return Ok(Answer::GoOn);
            }
            call => call.ok_or(Errno::NOSYS)?,
        };
        if duties.watch.writes || duties.watch.denials || duties.watch.absent {
            self.watcher.before(caller, call)?;
        }
        match call {
            Call::Socket { family, kind, protocol } => self.sockets.make(family, kind, protocol),
            Call::Bind { socket, address } => self.sockets.bind(caller, socket, address),
            Call::Listen { socket, backlog } => self.sockets.listen(caller, socket, backlog),
            Call::Connect { socket, address } => self
                .while_another_serves(listener, || self.sockets.connect(caller, socket, address)),
            Call::SharePort | Call::TurnUndumpable => Ok(Answer::Return(0)),
            Call::Kill { target, signal } => processes::kill(caller, target, signal),
            Call::Signal { target } | Call::Adjust { target } => processes::aim_at(target),
            Call::GetIpc { kind, key, size, flags } => self.devices.get_ipc(kind, key, size, flags),
            Call::UseIpc { kind, id, removes } => self.devices.use_ipc(kind, id, removes),
            _ if !duties.shared_system => Ok(Answer::GoOn),
            Call::Change(_, Change::Length(_)) if !duties.truncation => Ok(Answer::GoOn),
            Call::Change(name, change) => {
                metadata::change(caller, tree, &self.devices, name, change)
            }
            Call::Open { name, flags, mode, .. } if flags & libc::O_PATH == 0 => {
                self.devices.open(caller, tree, name, flags, mode)
            }
            Call::Link { from, to } => self.devices.link(caller, from, to),
            Call::Remove(name) => self.devices.remove(caller, name),
            _ => Ok(Answer::GoOn),
        }
    }

    /// Runs `wait`, which may last until another of the command's calls has been answered.
    fn while_another_serves<T>(
        &'static self,
        listener: &'static Listener,
        wait: impl FnOnce() -> T,
    ) -> T {
        let waiting = self.waiting.fetch_add(1, Ordering::SeqCst) + 1;
        let one_more =
            |threads| (threads <= waiting && threads < MAX_THREADS).then_some(threads + 1);
        if self.threads.fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_more).is_ok()
            && thread::Builder::new().spawn(move || self.serve(listener)).is_err()
        {
            self.threads.fetch_sub(1, Ordering::SeqCst);
        }
        let result = wait();
        self.waiting.fetch_sub(1, Ordering::SeqCst);
        result
    }
}

fn receive_descriptor(socket: &OwnedFd) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| {
        recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)
    })
    .ok()?;
    control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    })
}
