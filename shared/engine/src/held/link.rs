//! A holder, made to look like a server of the caller's own.

use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{Failure, Poll, Result, has_passed};
use hf_held::{Folder, Holding, Name};
use hf_rpc::{Direction, Frame, Id, Skim, Trace};

use super::connection::{Delivery, HolderConnection, absent, holder_died};
use super::wire::{FINISH, HolderOrder, HolderReport, Interests, PAYLOAD};
use crate::heard::{PARSE_ERROR, oversized};
use crate::{Aside, Dialect, Heard, Link, Settings, lost};

/// How long to wait for the holder to say what it had sent. Without its word, all counts as sent.
const REPORT_TIME: Duration = Duration::from_millis(150);

/// One call on a held process. If there is none, it is a link that is lost from the start.
pub struct HolderLink {
    name: Name,
    connection: Option<HolderConnection>,
    trace: Trace,
    limit: Size,
    sent: u64,
    /// What the child says unasked may have come with the welcome, and no descriptor will tell.
    may_have_lines: bool,
}

impl HolderLink {
    /// Connects to the holder of `name`, within the time for one reply.
    pub fn call(name: &Name, settings: &Settings, interests: Interests) -> Result<Self> {
        let folder = Folder::locate(Holding::Processes)?;
        let trace = Trace::open(settings.wire.trace.as_deref())?;
        let (order, deadline) = (HolderOrder::Call(interests), settings.next_deadline());
        let connection = HolderConnection::open(settings.tool, &folder, name, &order, deadline)?;
        let limit = settings.wire.limit.max_record;
        let may_have_lines =
            interests.notifications || interests.skipped_lines || interests.requests;
        Ok(HolderLink { name: name.clone(), connection, trace, limit, sent: 0, may_have_lines })
    }

    /// What the held process speaks, if there is one.
    pub fn dialect(&self) -> Option<Dialect> {
        self.connection.as_ref().map(|connection| connection.welcome.dialect)
    }

    /// Waits until all that was sent has reached the child, and gives the first mark that has not.
    pub fn finish(&mut self, deadline: Option<Instant>) -> u64 {
        if let Some(connection) = &mut self.connection {
            connection.socket.send(FINISH);
        }
        self.await_report(deadline, Poll::wait);
        self.cut(&[])
    }

    fn report(&self) -> Option<&HolderReport> {
        self.connection.as_ref()?.report.as_ref()
    }

    fn await_report(
        &mut self,
        deadline: Option<Instant>,
        wait: fn(&mut Poll, Option<Instant>) -> Result<()>,
    ) {
        let Some(connection) = &mut self.connection else { return };
        while !connection.skip_to_end() && !has_passed(deadline) {
            let mut poll = Poll::new();
            connection.socket.watch(&mut poll, true);
            if wait(&mut poll, deadline).is_err() {
                return;
            }
            connection.socket.pump(&poll);
        }
    }
}

/// A mark is the number of frames before this one.
impl Link for HolderLink {
    fn greet(&mut self, _: bool) -> Result<bool> {
        Ok(false)
    }

    fn send(&mut self, frame: &str) -> Result<u64> {
        self.trace.record(Direction::Send, frame.as_bytes())?;
        if let Some(connection) = &mut self.connection {
            connection.socket.send_tagged(PAYLOAD, frame);
        }
        self.sent += 1;
        Ok(self.sent - 1)
    }

    fn flush(&mut self) {
        if let Some(connection) = &mut self.connection {
            connection.socket.flush();
        }
    }

    fn backlog(&self) -> usize {
        self.connection.as_ref().map_or(0, |connection| connection.socket.backlog())
    }

    fn watch(&mut self, poll: &mut Poll, wants_output: bool) -> Option<Instant> {
        self.connection.as_mut()?.socket.watch(poll, wants_output);
        std::mem::take(&mut self.may_have_lines).then(Instant::now)
    }

    fn hear(&mut self, poll: &Poll, mut take: impl FnMut(Heard<'_>) -> Result<()>) -> Result<()> {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        let dialect = connection.welcome.dialect;
        connection.socket.pump(poll);
        let mut refusals = Vec::new();
        connection.deliver(|delivery| match delivery {
            Delivery::Aside(aside) => take(Heard::Aside(aside)),
            Delivery::Line(line) if line.len() > self.limit.0 => {
                let (skim, cause) = (Skim::of(line.as_bytes()), oversized(self.limit));
                if let (Some(id), Some(_)) = (skim.id(), skim.method()) {
                    refusals.push(dialect.envelope().error(
                        id,
                        PARSE_ERROR,
                        &cause.to_string(),
                        None,
                    ));
                }
                take(Heard::Aside(Aside::unusable(&skim, cause)))
            }
            Delivery::Line(line) => {
                // Even if the trace cannot be written, a reply that we have is not lost.
                let traced = self.trace.record(Direction::Recv, line.as_bytes());
                let frame = Frame::parse(line);
                take(frame.map_or(Heard::Stray(line.as_bytes()), |frame| Heard::of(frame, dialect)))
                    .and(traced)
            }
        })?;
        refusals.iter().try_for_each(|refusal| self.send(refusal).map(drop))
    }

    fn is_lost(&self, _: Option<u64>) -> bool {
        self.connection.as_ref().is_none_or(HolderConnection::is_over)
    }

    fn cause_of_loss(&mut self) -> Failure {
        let cause = match self.report() {
            Some(HolderReport { outcome: Err(failure), .. }) => failure.clone(),
            _ if self.connection.is_none() => absent(&self.name),
            _ => holder_died(),
        };
        Failure { child_stderr: cause.child_stderr.clone(), ..lost(cause) }
    }

    /// The holder cancels what a caller leaves open.
    fn cut(&mut self, _: &[Id]) -> u64 {
        let Some(connection) = &mut self.connection else { return 0 };
        connection.socket.shut();
        self.await_report(Some(Instant::now() + REPORT_TIME), Poll::wait_despite_signals);
        self.report().map_or(self.sent, |report| report.sent)
    }
}
