//! A caller's conversation with a holder.

use std::os::unix::net::UnixStream;
use std::time::Instant;

use hf_base::{Code, Failure, Output, Poll, Result, Status, has_passed};
use hf_held::{Folder, Name, Socket};

use super::wire::{HolderMessage, HolderOrder, HolderReport, PAYLOAD, Welcome};
use crate::{Aside, lost, warn};

/// One order, from the holder's welcome to its report.
pub struct HolderConnection {
    /// For sending, and for waiting.
    pub socket: Socket,
    pub(super) welcome: Welcome,
    pub(super) report: Option<HolderReport>,
    tool: &'static str,
}

/// What a holder has for its caller.
pub(super) enum Delivery<'a> {
    Line(&'a str),
    Aside(Aside),
}

/// The failure for a name that nothing is held under.
pub fn absent(name: &Name) -> Failure {
    Failure::new(Status::No, Code::NotSent, format_args!("no process is held as {name}"))
        .advising("`rpc-pipe open` starts one")
}

pub(super) fn holder_died() -> Failure {
    lost("the holder has gone, and its child with it")
}

impl HolderConnection {
    /// `None` if nothing is held under `name`. Fails with 124 at `deadline`.
    pub fn open(
        tool: &'static str,
        folder: &Folder,
        name: &Name,
        order: &HolderOrder,
        deadline: Option<Instant>,
    ) -> Result<Option<Self>> {
        let connect = if order.is_urgent() { Folder::connect_urgently } else { Folder::connect };
        let Some(stream) = connect(folder, name, deadline)? else { return Ok(None) };
        HolderConnection::over(tool, stream, order, deadline).map_err(|failure| failure.at(name))
    }

    /// `None` if the holder was just leaving.
    pub fn over(
        tool: &'static str,
        stream: UnixStream,
        order: &HolderOrder,
        deadline: Option<Instant>,
    ) -> Result<Option<Self>> {
        let mut socket = Socket::new(stream);
        socket.send(&order.line());
        while !socket.has_ended() {
            wait(&mut socket, deadline)?;
            if let Some(line) = socket.next_line() {
                let welcome = Welcome::parse(line)?;
                return Ok(Some(HolderConnection { socket, welcome, report: None, tool }));
            }
        }
        Ok(None)
    }

    /// Hands over what has been read so far. Warnings are shown, and the report is kept.
    pub(super) fn deliver(
        &mut self,
        mut take: impl FnMut(Delivery<'_>) -> Result<()>,
    ) -> Result<()> {
        while let Some(line) = self.socket.next_line() {
            if let Some(payload) = line.strip_prefix(PAYLOAD) {
                take(Delivery::Line(payload))?;
                continue;
            }
            match HolderMessage::parse(line) {
                Some(HolderMessage::Warning(words)) => {
                    warn(self.tool, format_args!("warning: {words}"))
                }
                Some(HolderMessage::Aside(aside)) => take(Delivery::Aside(aside))?,
                Some(HolderMessage::Report(report)) => self.report = Some(report),
                None => {}
            }
        }
        Ok(())
    }

    /// Reads past what has come so far, and says whether the holder is done with us.
    pub fn skip_to_end(&mut self) -> bool {
        let _ = self.deliver(|_| Ok(()));
        self.is_over()
    }

    pub(super) fn is_over(&self) -> bool {
        self.report.is_some() || self.socket.has_ended()
    }

    /// Prints what the holder sends, and gives the outcome that it reports.
    /// Fails by itself if the holder dies, at a signal, and with 124 at `deadline`.
    pub fn relay(&mut self, out: &mut Output, deadline: Option<Instant>) -> Result<Result<()>> {
        loop {
            self.deliver(|delivery| {
                if let Delivery::Line(line) = delivery {
                    out.line(line);
                }
                Ok(())
            })?;
            if self.is_over() {
                return self
                    .report
                    .as_ref()
                    .map(|report| report.outcome.clone())
                    .ok_or_else(holder_died);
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
