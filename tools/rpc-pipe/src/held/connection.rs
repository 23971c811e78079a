//! A caller's conversation with a holder.

use std::os::unix::net::UnixStream;
use std::time::Instant;

use hf_base::{Code, Failure, Output, Poll, Result, Status, has_passed};

use super::folder::{Folder, Name};
use super::socket::Socket;
use super::wire::{Order, PAYLOAD, REPORT, Report, Welcome};

pub struct Connection {
    pub socket: Socket,
    pub welcome: Welcome,
    pub report: Option<Report>,
}

pub fn absent(name: &Name) -> Failure {
    let message = format_args!("no process is held as {name}; `rpc-pipe open` starts one");
    Failure::new(Status::No, Code::NotSent, message)
}

pub fn holder_died() -> Failure {
    Failure::new(
        Status::Unknown,
        Code::OutcomeUnknown,
        "the holder has gone, and its child with it",
    )
}

impl Connection {
    /// `None` if nothing is held under `name`. Fails with 124 at `deadline`.
    pub fn open(
        folder: &Folder,
        name: &Name,
        order: &Order,
        deadline: Option<Instant>,
    ) -> Result<Option<Self>> {
        folder
            .connect(name)?
            .map_or(Ok(None), |stream| Connection::over(stream, name, order, deadline))
    }

    /// `None` if the holder was just leaving.
    pub fn over(
        stream: UnixStream,
        name: &Name,
        order: &Order,
        deadline: Option<Instant>,
    ) -> Result<Option<Self>> {
        let mut socket = Socket::new(stream);
        socket.send(&order.line());
        while !socket.has_ended() {
            wait(&mut socket, deadline).map_err(|failure| failure.at(name))?;
            if let Some(line) = socket.next_line() {
                let welcome = Welcome::parse(line).map_err(|failure| failure.at(name))?;
                return Ok(Some(Connection { socket, welcome, report: None }));
            }
        }
        Ok(None)
    }

    /// The next line for the caller, among those read so far.
    pub fn next_payload(&mut self) -> Option<&str> {
        let line = self.socket.next_line()?;
        if let Some(report) = line.strip_prefix(REPORT) {
            self.report = serde_json::from_str(report).ok();
        }
        line.strip_prefix(PAYLOAD)
    }

    pub fn is_over(&self) -> bool {
        self.report.is_some() || self.socket.has_ended()
    }

    /// Prints what the holder sends, and ends as its report says. Fails with 124 at `deadline`.
    pub fn relay(&mut self, out: &mut Output, deadline: Option<Instant>) -> Result<()> {
        loop {
            while let Some(line) = self.next_payload() {
                out.line(line);
            }
            if self.is_over() {
                return self.report.as_ref().map_or_else(|| Err(holder_died()), Report::outcome);
            }
            wait(&mut self.socket, deadline)?;
        }
    }
}

fn wait(socket: &mut Socket, deadline: Option<Instant>) -> Result<()> {
    let mut poll = Poll::new();
    socket.watch(&mut poll, true);
    poll.wait(deadline)?;
    if !socket.pump(&poll) && has_passed(deadline) {
        return Err(Failure::timeout("its holder does not answer"));
    }
    Ok(())
}
