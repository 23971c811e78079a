//! A client's end of a host's socket.

use std::os::unix::net::UnixStream;
use std::time::Instant;

use hf_base::{Failure, Poll, Result, has_passed};
use hf_held::{Folder, Name, Socket};

use crate::wire::{self, Order, Report};

/// Orders out, and reports in.
pub struct Connection {
    pub socket: Socket,
}

impl Connection {
    /// `None` if the name has no living host.
    pub fn open(folder: &Folder, name: &Name, deadline: Option<Instant>) -> Result<Option<Self>> {
        Ok(folder.connect(name, deadline)?.map(Connection::over))
    }

    /// Speaks over a stream that is connected already.
    pub fn over(stream: UnixStream) -> Self {
        Connection { socket: Socket::new(stream) }
    }

    /// Queues an order.
    pub fn send(&mut self, order: &Order) {
        self.socket.send(&wire::encode(order));
    }

    /// The next report among those read so far.
    pub fn next_report(&mut self) -> Result<Option<Report>> {
        self.socket.next_line().map(wire::decode).transpose()
    }

    /// Gives an order, and waits for its report. `None` if the host went without one, and so
    /// had not acted. Fails as the host says, or with 124 at `deadline`.
    pub fn ask(&mut self, order: &Order, deadline: Option<Instant>) -> Result<Option<Report>> {
        self.send(order);
        let mut poll = Poll::new();
        loop {
            match self.next_report()? {
                Some(Report::Failed(failure)) => return Err(failure),
                Some(Report::Grown | Report::Asking(_)) => continue,
                Some(report) => return Ok(Some(report)),
                None if self.socket.has_ended() => return Ok(None),
                None => {}
            }
            poll.clear();
            self.socket.watch(&mut poll, true);
            poll.wait(deadline)?;
            if !self.socket.pump(&poll) && has_passed(deadline) {
                return Err(Failure::timeout("its host has not answered")
                    .advising("it may still act on this"));
            }
        }
    }
}
