//! The proxy's process, as its supervisor sees it.
//!
//! It is forked at the start, while there is one thread, and then does nothing until it is handed a
//! socket. A listener is handed over when its first client comes, so a command that uses no network
//! pays only for the fork. The process outlives a KILL of ours for as long as it is saving a token.

use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;

use hf_base::{Poll, Result};
use hf_os::process::{Forked, fork_into};
pub use hf_proxy::Service;
use hf_proxy::{MAX_CONNECTIONS, Socket};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, waitpid};

use crate::engine::cannot;
use crate::layout::Layout;
use crate::link::{SupervisorLink, SupervisorMessage};
use crate::report::{Reporter, SandboxReport};

/// The supervisor's loop calls [`Proxy::watch`], waits, and calls [`Proxy::accept`]. Dropping it
/// ends the process.
pub struct Proxy {
    pid: Pid,
    link: SupervisorLink,
    has_ended: bool,
    /// The listeners that have had no client yet.
    unused: Vec<(TcpListener, Service)>,
    reporter: Reporter,
}

impl Proxy {
    /// Forks the proxy for the hosts and secrets of `layout`.
    pub fn new(layout: &Layout, reporter: Reporter) -> Result<Self> {
        let (link, theirs) = SupervisorLink::pair().map_err(cannot("start the proxy"))?;
        let pid = fork_into(|forked| run(forked, layout, theirs).map_or(1, |()| 0));
        let pid = pid.map_err(cannot("start the proxy"))?;
        Ok(Proxy { pid, link, has_ended: false, unused: Vec::new(), reporter })
    }

    /// Serves the clients of `listener`.
    pub fn listen(&mut self, listener: TcpListener, service: Service) {
        let _ = rustix::net::listen(&listener, MAX_CONNECTIONS as i32);
        self.unused.push((listener, service));
    }

    /// Serves one client that is connected already.
    pub fn serve(&self, client: TcpStream, service: Service) {
        self.link.send_with(&SupervisorMessage::Client(service), Some(client.as_fd()));
    }

    /// Names what to wait for.
    pub fn watch(&self, poll: &mut Poll) {
        self.unused.iter().for_each(|(listener, _)| poll.read(listener));
        if !self.has_ended {
            poll.read(&self.link);
        }
    }

    /// Hands over each listener that has a client waiting, and passes a refusal on.
    pub fn accept(&mut self, poll: &Poll) {
        for (listener, service) in self.unused.extract_if(.., |(it, _)| poll.is_readable(it)) {
            self.link.send_with(&SupervisorMessage::Listener(service), Some(listener.as_fd()));
        }
        if poll.is_readable(&self.link) {
            self.receive();
        }
    }

    fn receive(&mut self) {
        match self.link.receive() {
            Some(SupervisorMessage::Refused(refusal)) => {
                (self.reporter)(SandboxReport::Refused(refusal))
            }
            _ => self.has_ended = true,
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // Not by closing, since other forks of ours may have a copy.
        let _ = rustix::net::shutdown(&self.link, rustix::net::Shutdown::Write);
        while !self.has_ended {
            self.receive();
        }
        let _ = retry_on_intr(|| waitpid(Some(self.pid), WaitOptions::empty()));
    }
}

/// What clients must log in with where other processes can reach the port, if it adds keys.
pub fn password_for_shared_port(layout: &Layout) -> Result<Option<String>> {
    let random = || getrandom::u64().map_err(cannot("make the proxy's password"));
    match layout.secrets.is_empty() {
        true => Ok(None),
        false => Ok(Some(format!("{:016x}{:016x}", random()?, random()?))),
    }
}

fn run(forked: &Forked, layout: &Layout, link: SupervisorLink) -> std::io::Result<()> {
    hf_base::signals::STOPPING.into_iter().for_each(hf_os::signal::ignore);
    rustix::process::setsid()?;
    forked.rename(c"hf-proxy");
    forked.release_descriptors(&[link.as_fd().as_raw_fd()])?;
    let link = Arc::new(link);
    let orders = Arc::clone(&link);
    let mut sockets = std::iter::from_fn(move || match orders.receive_with() {
        (Some(SupervisorMessage::Listener(service)), Some(fd)) => {
            Some((Socket::Listener(fd.into()), service))
        }
        (Some(SupervisorMessage::Client(service)), Some(fd)) => {
            Some((Socket::Client(fd.into()), service))
        }
        _ => None,
    });
    let Some(first) = sockets.next() else { return Ok(()) };

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = (4 * MAX_CONNECTIONS as u64).min(maximum.unwrap_or(u64::MAX));
    let _ =
        setrlimit(Resource::Nofile, Rlimit { current: current.map(|it| it.max(wanted)), maximum });
    let (hosts, secrets) = (layout.hosts.clone(), layout.secrets.clone());
    hf_proxy::serve(hosts, secrets, [first].into_iter().chain(sockets), move |refusal| {
        link.send(&SupervisorMessage::Refused(refusal.clone()))
    })
}
