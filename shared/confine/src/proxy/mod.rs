//! The one way out to the network: an HTTP proxy, and the open ports of the real loopback.
//!
//! The listening sockets are made inside the sandbox and handed to the supervisor, which accepts on them
//! and connects from outside. Each connection gets two threads and two fixed buffers, so a slow
//! look-up or a stalled client holds up nobody else, and memory does not grow with what is sent.

mod connection;
mod request;

use std::collections::HashSet;
use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use hf_base::Poll;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::hosts::{HostTable, Refusal};
use crate::report::{Reporter, SandboxReport};

/// More clients than this wait in the listener's queue.
const MAX_CONNECTIONS: usize = 1024;
/// So that a command cannot fill stderr, or our memory, with names.
const MAX_TOLD: usize = 200;
/// How long to stop accepting when there is no room.
const PAUSE: Duration = Duration::from_millis(20);

/// What is done with the clients of a listener.
#[derive(Clone)]
pub enum Service {
    /// They speak HTTP to the proxy.
    Http,
    /// They are joined to the first of these that answers.
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "only the native engine forwards"))]
    Forward(Vec<SocketAddr>),
}

struct Shared {
    hosts: HostTable,
    reporter: Reporter,
    told: Mutex<HashSet<String>>,
}

impl Shared {
    fn tell(&self, refusal: &Refusal) {
        let Ok(mut told) = self.told.lock() else { return };
        if told.len() < MAX_TOLD && told.insert(refusal.host.clone()) {
            (self.reporter)(SandboxReport::Refused(refusal.clone()));
        }
    }
}

/// The listeners. The supervisor's loop calls [`Proxy::watch`], waits, and calls [`Proxy::accept`].
pub struct Proxy {
    listeners: Vec<(TcpListener, Service)>,
    /// Each connection holds a reference, which is how they are counted.
    shared: Arc<Shared>,
    is_full: bool,
}

impl Proxy {
    /// A proxy with no listener yet.
    pub fn new(hosts: HostTable, reporter: Reporter) -> Self {
        let shared = Arc::new(Shared { hosts, reporter, told: Mutex::default() });
        Proxy { listeners: Vec::new(), shared, is_full: false }
    }

    /// Serves on `listener` too.
    pub fn listen(&mut self, listener: TcpListener, service: Service) {
        let _ = listener.set_nonblocking(true);
        let _ = rustix::net::listen(&listener, MAX_CONNECTIONS as i32);
        self.listeners.push((listener, service));
    }

    /// Makes room for all the connections. The command must have started, or it would inherit that.
    pub fn raise_file_limit(&self) {
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = (4 * MAX_CONNECTIONS as u64).min(maximum.unwrap_or(u64::MAX));
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: current.map(|it| it.max(wanted)), maximum },
        );
    }

    /// Names what to wait for, and gives the time by which to be called again.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        if std::mem::take(&mut self.is_full) || Arc::strong_count(&self.shared) > MAX_CONNECTIONS {
            return Some(Instant::now() + PAUSE);
        }
        self.listeners.iter().for_each(|(listener, _)| poll.read(listener));
        None
    }

    /// Starts to serve one client of each listener that has one waiting.
    pub fn accept(&mut self, poll: &Poll) {
        for (listener, service) in self.listeners.iter().filter(|(it, _)| poll.is_readable(it)) {
            let (shared, service) = (Arc::clone(&self.shared), service.clone());
            let served = listener.accept().and_then(|(client, _)| {
                // On macOS a client inherits the listener's mode.
                client.set_nonblocking(false)?;
                thread::Builder::new().spawn(move || match service {
                    Service::Http => connection::serve(client, &shared.hosts, |it| shared.tell(it)),
                    Service::Forward(addresses) => connection::forward(client, &addresses),
                })
            });
            self.is_full |= served.is_err_and(|error| error.kind() != ErrorKind::WouldBlock);
        }
    }
}
