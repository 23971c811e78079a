//! A client's end of a host's socket.

use std::os::unix::net::UnixStream;
use std::time::Instant;

use hf_base::{Failure, Poll, Result, earliest, has_passed};
use hf_held::{ANSWER_TIME, Folder, Name, Socket};

use crate::wire::{self, HostOrder, HostReport};

/// Orders out, and reports in.
pub struct HostConnection {
    pub socket: Socket,
}

impl HostConnection {
    /// `None` if the name has no living host.
    pub fn open(folder: &Folder, name: &Name, deadline: Option<Instant>) -> Result<Option<Self>> {
        Ok(folder.connect(name, deadline)?.map(HostConnection::over))
    }

    /// A connection for `order`. An urgent one gets past the callers that wait, and fails with 124,
    /// before it is sent, if the host is suspended or stuck.
    pub fn for_order(
        folder: &Folder,
        name: &Name,
        order: &HostOrder,
        deadline: Option<Instant>,
    ) -> Result<Option<Self>> {
        use HostOrder::{Answer, Interrupt, Status, Stop};
        if !matches!(order, Status | Interrupt | Answer { .. } | Stop) {
            return HostConnection::open(folder, name, deadline);
        }
        let deadline = earliest([deadline, Some(Instant::now() + ANSWER_TIME)]);
        let Some(stream) = folder.connect_urgently(name, deadline)? else { return Ok(None) };
        let mut connection = HostConnection::over(stream);
        let is_there = matches!(order, Status)
            || connection.ask(&Status, deadline).map_err(Failure::without_advice)?.is_some();
        Ok(is_there.then_some(connection))
    }

    /// Speaks over a stream that is connected already.
    pub fn over(stream: UnixStream) -> Self {
        HostConnection { socket: Socket::new(stream) }
    }

    /// Queues an order.
    pub fn send(&mut self, order: &HostOrder) {
        self.socket.send(&wire::encode(order));
    }

    /// The next report among those read so far.
    pub fn next_report(&mut self) -> Result<Option<HostReport>> {
        self.socket.next_line().map(wire::decode).transpose()
    }

    /// Gives an order, and waits for its report. `None` if the host went without one, and so
    /// had not acted. Fails as the host says, or with 124 at `deadline`.
    pub fn ask(
        &mut self,
        order: &HostOrder,
        deadline: Option<Instant>,
    ) -> Result<Option<HostReport>> {
        self.send(order);
        let mut poll = Poll::new();
        loop {
            match self.next_report()? {
                Some(HostReport::Failed(failure)) => return Err(failure),
                Some(HostReport::Grown | HostReport::Asking(_)) => continue,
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
