//! Binds, listens and connects for the command, so that it reaches only sockets of its own.
//!
//! The address is copied and checked, and the call is made from here with that copy. It is never let
//! go on, since another thread could rewrite the address or replace the descriptor meanwhile.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use hf_os::on_behalf;
use hf_os::seccomp::Answer;
use rustix::event::{Timespec, epoll};
use rustix::fs::{self as sys, AtFlags, FileType, StatxFlags};
use rustix::io::{Errno, Result};
use rustix::net::{
    self, AddressFamily, Protocol, SocketAddrUnix, SocketFlags, SocketType, sockopt,
};
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};
use rustix::time::{ClockId, clock_gettime};

use super::call::Span;
use super::caller::{Caller, FileId, file_id, locate, through};
use super::lock;
use super::rules::{self, Address, Listening};
use crate::link::{SupervisorLink, SupervisorMessage};
use crate::native::network::OpenPort;
use crate::proxy::Service;

/// How many more sockets are kept before those that the command has closed are looked for.
const SLACK: usize = 64;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// The command's sockets.
pub struct Sockets {
    link: &'static SupervisorLink,
    /// The TCP addresses that lead to the proxy. `None` if TCP is not ours to judge.
    open_ports: Option<Vec<OpenPort>>,
    /// The Unix sockets outside that are open.
    open_paths: Vec<PathBuf>,
    /// `None` where a socket can be taken from its process at any time.
    copies: Option<Mutex<Copies>>,
    listeners: Mutex<Listeners>,
    /// The socket files that were made inside. The descriptors keep their inodes from being reused.
    files: Mutex<HashMap<FileId, OwnedFd>>,
}

/// Docker refuses `pidfd_getfd`. There each socket is made here, and kept by its inode until it
/// listens or is connected. It cannot be kept for longer, since closing it must close it.
#[derive(Default)]
struct Copies {
    kept: HashMap<u64, OwnedFd>,
    limit: usize,
}

impl Copies {
    fn drop_closed(&mut self) {
        let inside = hf_os::tree::descendants(process::getpid());
        let listings =
            inside.iter().flat_map(|pid| fs::read_dir(format!("/proc/{}/fd", pid.as_raw_pid())));
        let inode = |entry: std::io::Result<fs::DirEntry>| {
            let target = fs::read_link(entry.ok()?.path()).ok()?;
            target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse::<u64>().ok()
        };
        let held: HashSet<u64> = listings.flatten().filter_map(inode).collect();
        self.kept.retain(|inode, _| held.contains(inode));
    }
}

/// What listens inside, by inode. An epoll set forgets a socket when that is closed and tells when
/// it is shut down, without keeping it open.
struct Listeners {
    set: OwnedFd,
    known: HashMap<u64, Listening>,
}

impl Listeners {
    fn add(&mut self, socket: &OwnedFd, inode: u64, listening: Listening) -> Result<()> {
        self.refresh();
        let (data, once) = (epoll::EventData::new_u64(inode), epoll::EventFlags::ONESHOT);
        epoll::add(&self.set, socket, data, once)
            .or_else(|_| epoll::modify(&self.set, socket, data, once))?;
        self.known.insert(inode, listening);
        Ok(())
    }

    fn refresh(&mut self) {
        let mut events = Vec::with_capacity(16);
        let now = Some(&Timespec { tv_sec: 0, tv_nsec: 0 });
        while epoll::wait(&self.set, rustix::buffer::spare_capacity(&mut events), now)
            .is_ok_and(|n| n > 0)
        {
            events
                .drain(..)
                .for_each(|event: epoll::Event| drop(self.known.remove(&{ event.data }.u64())));
        }
        let about = fs::read_to_string(format!("/proc/self/fdinfo/{}", self.set.as_raw_fd()));
        let about = about.unwrap_or_default();
        let data = about.split("data:").skip(1).filter_map(|rest| rest.split_whitespace().next());
        let open: HashSet<u64> = data.flat_map(|it| u64::from_str_radix(it, 16)).collect();
        self.known.retain(|inode, _| open.contains(inode));
    }

    fn any(&mut self, matches: impl Fn(&Listening) -> bool) -> bool {
        self.known.values().any(&matches) && {
            self.refresh();
            self.known.values().any(matches)
        }
    }
}

impl Sockets {
    pub fn new(
        link: &'static SupervisorLink,
        open_ports: Option<Vec<OpenPort>>,
        open_paths: Vec<PathBuf>,
        keeps_copies: bool,
    ) -> Result<Self> {
        let set = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        Ok(Sockets {
            link,
            open_ports,
            open_paths,
            copies: keeps_copies.then(Mutex::default),
            listeners: Mutex::new(Listeners { set, known: HashMap::new() }),
            files: Mutex::default(),
        })
    }

    /// `socket`, where copies are kept. The filter has judged its arguments.
    pub fn make(&self, family: i32, kind: i32, protocol: i32) -> Result<Answer> {
        let flags = SocketFlags::from_bits_truncate(kind.cast_unsigned());
        let fd = net::socket_with(
            AddressFamily::from_raw(family.try_into().map_err(|_| Errno::AFNOSUPPORT)?),
            SocketType::from_raw(kind.cast_unsigned() & !flags.bits()),
            flags | SocketFlags::CLOEXEC,
            protocol.cast_unsigned().try_into().ok().map(Protocol::from_raw),
        )?;
        if let Some(mut copies) = self.copies.as_ref().map(lock) {
            if copies.kept.len() >= copies.limit + SLACK {
                copies.drop_closed();
                copies.limit = 2 * copies.kept.len();
            }
            copies.kept.insert(sys::fstat(&fd)?.st_ino, rustix::io::fcntl_dupfd_cloexec(&fd, 0)?);
        }
        Ok(Answer::Descriptor { fd, closes_on_exec: flags.contains(SocketFlags::CLOEXEC) })
    }

    /// The caller's socket `fd`. `EISCONN` if it is one that we have let go of.
    fn take(&self, caller: &Caller<'_>, fd: i32) -> Result<OwnedFd> {
        let socket = match &self.copies {
            Some(copies) => {
                let about = sys::stat(caller.descriptor(fd)).map_err(|_| Errno::BADF)?;
                if !FileType::from_raw_mode(about.st_mode).is_socket() {
                    return Err(Errno::NOTSOCK);
                }
                let copies = lock(copies);
                rustix::io::fcntl_dupfd_cloexec(
                    copies.kept.get(&about.st_ino).ok_or(Errno::ISCONN)?,
                    0,
                )?
            }
            None => {
                let open = |pid| {
                    process::pidfd_open(Pid::from_raw(pid).ok_or(Errno::SRCH)?, PidfdFlags::empty())
                };
                let process = open(caller.call.thread)
                    .or_else(|_| open(caller.status("Tgid", 10)?.cast_signed()))?;
                process::pidfd_getfd(process, fd, PidfdGetfdFlags::empty())?
            }
        };
        caller.confirm().map(|()| socket)
    }

    fn let_go(&self, socket: &OwnedFd) {
        if let (Some(copies), Ok(about)) = (&self.copies, sys::fstat(socket)) {
            lock(copies).kept.remove(&about.st_ino);
        }
    }

    pub fn bind(&self, caller: &Caller<'_>, fd: i32, address: Span) -> Result<Answer> {
        let bytes = caller.read(address)?;
        let socket = self.take(caller, fd)?;
        let bind = || on_behalf::bind(socket.as_fd(), &bytes);
        match (Address::parse(&bytes)?, &self.copies) {
            (Address::Path(path), _) => self.bind_file(caller, &socket, path)?,
            (_, None) => bind()?,
            // The address may be held by our copy of a socket that the command has closed.
            (_, Some(copies)) => bind().or_else(|_| {
                lock(copies).drop_closed();
                bind()
            })?,
        }
        Ok(Answer::Return(0))
    }

    /// Landlock decides where the file may be made. The path stays as it was given, since programs
    /// read it back, so we take on the caller's directory, and its umask.
    fn bind_file(&self, caller: &Caller<'_>, socket: &OwnedFd, path: &Path) -> Result<()> {
        let translated = caller.translate(libc::AT_FDCWD, path);
        let path = if path.is_relative() { path } else { &translated };
        let mut files = lock(&self.files);
        if path.is_relative() {
            process::chdir(caller.descriptor(libc::AT_FDCWD))?;
        }
        let (name, began) = (SocketAddrUnix::new(path)?, clock_gettime(ClockId::RealtimeCoarse));
        let umask = process::umask(caller.umask()?);
        let bound = net::bind(socket, &name);
        process::umask(umask);
        bound?;
        // Another thread may have put an older socket, from outside, at that path since.
        let file = locate(path, false)?;
        let about =
            sys::statx(&file, "", AtFlags::EMPTY_PATH, StatxFlags::BTIME | StatxFlags::MTIME)?;
        let has_birth = about.stx_mask & StatxFlags::BTIME.bits() != 0;
        let made = if has_birth { about.stx_btime } else { about.stx_mtime };
        if (made.tv_sec, i64::from(made.tv_nsec)) >= (began.tv_sec, began.tv_nsec) {
            files.retain(|_, file| sys::fstat(file).is_ok_and(|it| it.st_nlink > 0));
            files.insert(file_id(&sys::fstat(&file)?), file);
        }
        Ok(())
    }

    pub fn listen(&self, caller: &Caller<'_>, fd: i32, backlog: i32) -> Result<Answer> {
        let socket = match self.take(caller, fd) {
            // It listens already, and only its backlog would change.
            Err(Errno::ISCONN) => return Ok(Answer::Return(0)),
            taken => taken?,
        };
        let family = sockopt::socket_domain(&socket)?;
        let is_tcp = family != AddressFamily::UNIX && self.open_ports.is_some();
        if is_tcp {
            on_behalf::tie_to_loopback(socket.as_fd())?;
        }
        // Held from before, so that a client which sees it listen finds it known.
        let mut listeners = lock(&self.listeners);
        net::listen(&socket, backlog)?;
        let own = net::getsockname(&socket)?;
        let listening = if is_tcp {
            let takes_ipv4_too = sockopt::ipv6_v6only(&socket) == Ok(false);
            let address = SocketAddr::try_from(own)?;
            let takes_ipv4_too =
                takes_ipv4_too && address.is_ipv6() && address.ip().is_unspecified();
            Some(Listening::Tcp { address, takes_ipv4_too })
        } else {
            let kind = sockopt::socket_type(&socket)?.as_raw();
            let name = SocketAddrUnix::try_from(own)
                .ok()
                .and_then(|it| Some(it.abstract_name()?.to_vec()));
            name.map(|name| Listening::Abstract { name, kind })
        };
        if let Some(listening) = listening {
            listeners.add(&socket, sys::fstat(&socket)?.st_ino, listening)?;
        }
        self.let_go(&socket);
        Ok(Answer::Return(0))
    }

    /// It may wait for as long as the caller's own call would.
    pub fn connect(&self, caller: &Caller<'_>, fd: i32, address: Span) -> Result<Answer> {
        let bytes = caller.read(address)?;
        let socket = self.take(caller, fd)?;
        let connected = match (Address::parse(&bytes)?, &self.open_ports) {
            (Address::Internet(asked), Some(open)) => {
                let is_own = |to| lock(&self.listeners).any(|it| it.takes(to));
                let service = |to: SocketAddr| {
                    let to = SocketAddr::new(to.ip().to_canonical(), to.port());
                    open.iter().find(|(address, _)| *address == to).map(|(_, service)| service)
                };
                let to = rules::tcp_destination(asked, |to| service(to).is_some() || is_own(to))?;
                on_behalf::tie_to_loopback(socket.as_fd())?;
                match service(to) {
                    Some(service) => self.join_to_proxy(&socket, to, service),
                    None => net::connect(&socket, &to),
                }
            }
            (Address::Path(path), _) => {
                let file = locate(&caller.translate(libc::AT_FDCWD, path), true)?;
                self.check_file(&file)?;
                net::connect(&socket, &SocketAddrUnix::new(through(&file))?)
            }
            (Address::Abstract(name), _) => {
                let kind = sockopt::socket_type(&socket)?.as_raw();
                let wanted = Listening::Abstract { name: name.to_vec(), kind };
                if !lock(&self.listeners).any(|it| *it == wanted) {
                    return Err(Errno::CONNREFUSED);
                }
                on_behalf::connect(socket.as_fd(), &bytes)
            }
            (Address::Internet(_) | Address::Other, _) => {
                on_behalf::connect(socket.as_fd(), &bytes)
            }
        };
        // A datagram socket may be connected again.
        if matches!(connected, Ok(()) | Err(Errno::INPROGRESS))
            && self.copies.is_some()
            && sockopt::socket_type(&socket) != Ok(SocketType::DGRAM)
        {
            self.let_go(&socket);
        }
        connected.map(|()| Answer::Return(0))
    }

    /// Connects `socket` to a port that exists only for this, and hands the other end to the proxy.
    fn join_to_proxy(&self, socket: &OwnedFd, mut to: SocketAddr, service: &Service) -> Result<()> {
        let errno = |error| Errno::from_io_error(&error).unwrap_or(Errno::IO);
        let listener = TcpListener::bind((to.ip().to_canonical(), 0)).map_err(errno)?;
        sockopt::set_socket_timeout(&listener, sockopt::Timeout::Recv, Some(HANDSHAKE_TIME))?;
        to.set_port(listener.local_addr().map_err(errno)?.port());
        let connected = net::connect(socket, &to);
        if matches!(connected, Ok(()) | Err(Errno::INPROGRESS)) {
            let own = SocketAddr::try_from(net::getsockname(socket)?)?;
            let client = loop {
                let (client, peer) = listener.accept().map_err(|_| Errno::TIMEDOUT)?;
                if (peer.ip(), peer.port()) == (own.ip().to_canonical(), own.port()) {
                    break client;
                }
            };
            self.link.send_with(&SupervisorMessage::Client(service.clone()), Some(client.as_fd()));
        }
        connected
    }

    /// A socket file of an earlier run is refused as a stale one is, so that programs replace it.
    fn check_file(&self, file: &OwnedFd) -> Result<()> {
        let id = file_id(&sys::fstat(file)?);
        let is_open = || self.open_paths.iter().flat_map(sys::stat).any(|it| file_id(&it) == id);
        if lock(&self.files).contains_key(&id) || is_open() {
            Ok(())
        } else {
            Err(Errno::CONNREFUSED)
        }
    }
}
