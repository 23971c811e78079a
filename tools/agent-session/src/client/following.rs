//! Reaching a held agent, and following its log.

use std::time::Instant;

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Output, Poll, Result, Status, has_passed};
use hf_events::Scanned;
use hf_held::{Folder, Name};

use super::connection::HostConnection;
use super::excerpt::Excerpt;
use crate::log::{LogReader, SessionPaths};
use crate::summary::SessionSummary;
use crate::wire::{self, HostOrder, HostReport, OpenRequest, TurnPlace};

/// A name, whose agent may be running, may have ended, or may never have been.
#[derive(Clone, Copy)]
pub struct NamedSession<'a> {
    pub folder: &'a Folder,
    pub name: &'a Name,
}

/// Why the reading of a log stopped.
enum Stop {
    /// The reader had what it wanted.
    Outcome(Result<()>),
    /// The log will have no more until this is answered.
    Asking(OpenRequest),
    /// The log will have no more.
    End,
    Deadline,
}

/// Whether a reader stops for an open request.
#[derive(Clone, Copy, PartialEq)]
enum Questions {
    Stop,
    Ignore,
}

/// The failure for a name that is free.
pub fn absent() -> Failure {
    Failure::new(Status::No, Code::NotSent, "no agent has this name")
        .advising("`agent-session start` starts one")
}

impl NamedSession<'_> {
    /// The host's report on `order`. `None` if there is no host, or it went without acting.
    pub fn try_order(
        self,
        order: &HostOrder,
        deadline: Option<Instant>,
    ) -> Result<Option<(HostConnection, HostReport)>> {
        let Some(mut connection) =
            HostConnection::for_order(self.folder, self.name, order, deadline)?
        else {
            return Ok(None);
        };
        Ok(connection.ask(order, deadline)?.map(|report| (connection, report)))
    }

    /// As [`try_order`](NamedSession::try_order), and without a host it fails with the cause.
    pub fn order(
        self,
        order: &HostOrder,
        deadline: Option<Instant>,
    ) -> Result<(HostConnection, HostReport)> {
        let Some(mut connection) =
            HostConnection::for_order(self.folder, self.name, order, deadline)?
        else {
            return Err(self.ended()?);
        };
        match connection.ask(order, deadline)? {
            Some(report) => Ok((connection, report)),
            // These are passed on before they are reported on.
            None if matches!(order, HostOrder::Steer { .. } | HostOrder::Answer { .. }) => {
                let lost = Failure::new(
                    Status::Unknown,
                    Code::OutcomeUnknown,
                    "its host went without a word",
                );
                Err(lost.advising("the agent may have been told; see `agent-session log`"))
            }
            None => Err(self.ended()?),
        }
    }

    /// The failure of an order that found no host.
    fn ended(self) -> Result<Failure> {
        let Some(summary) = self.summary()? else { return Ok(absent()) };
        let ended =
            Failure::new(Status::No, Code::NotSent, "the agent has ended, so nothing was sent");
        Ok(ended.quoting(summary.cause()).advising(summary.advice_to_resume()))
    }

    /// What the log adds up to. `None` if there is none.
    pub fn summary(self) -> Result<Option<SessionSummary>> {
        LogReader::open(self.folder, self.name)?.map(|mut log| summarize(&mut log)).transpose()
    }

    /// The log that `place` is in, from its start.
    pub fn log_of(self, place: TurnPlace) -> Result<LogReader> {
        LogReader::open(self.folder, self.name)?.filter(|log| log.is(place.log)).ok_or_else(|| {
            Failure::new(
                Status::Unknown,
                Code::OutcomeUnknown,
                "its log has been removed or replaced",
            )
        })
    }

    /// `agent-session wait`.
    pub fn wait(self, turn: Option<u64>, limit: TimeLimit, out: &mut Output) -> Result<()> {
        let deadline = hf_base::deadline::start(limit, "--timeout");
        if let Some((connection, HostReport::Turn(place))) =
            self.try_order(&HostOrder::Find(turn), deadline)?
        {
            return self.print_turn(connection, place, (limit, deadline), out);
        }
        let log = LogReader::open(self.folder, self.name)?.ok_or_else(absent)?;
        let newest = SessionPaths::of(self.folder, self.name).newest_turn()?;
        let turn = turn.unwrap_or(newest);
        wire::check_turn(turn, newest)?;
        self.print_excerpt(log, None, (turn, 0), (limit, None), out)
    }

    /// Prints the turn at `place` as its events come, and ends as it does.
    pub fn print_turn(
        self,
        connection: HostConnection,
        place: TurnPlace,
        time: (TimeLimit, Option<Instant>),
        out: &mut Output,
    ) -> Result<()> {
        self.print_excerpt(
            self.log_of(place)?,
            Some(connection),
            (place.turn, place.offset),
            time,
            out,
        )
    }

    fn print_excerpt(
        self,
        mut log: LogReader,
        connection: Option<HostConnection>,
        (turn, offset): (u64, u64),
        (limit, deadline): (TimeLimit, Option<Instant>),
        out: &mut Output,
    ) -> Result<()> {
        let mut excerpt = Excerpt::new(turn, &mut log)?;
        log.seek(offset);
        let take = |event: &Scanned<'_>, out: &mut Output| excerpt.take(event, out);
        match read(&mut log, connection, Questions::Stop, deadline, out, take)? {
            Stop::Outcome(outcome) => outcome,
            Stop::Asking(request) => Err(excerpt.awaiting_approval(self.name, &request)),
            Stop::End => excerpt.cut_off(&summarize(&mut log)?, out),
            Stop::Deadline => {
                let late = Failure::timeout(format_args!(
                    "turn {turn} has not finished within {limit} (--timeout)"
                ));
                Err(late.advising(format_args!(
                    "it goes on, and `agent-session wait {} --turn {turn}` finds it",
                    self.name
                )))
            }
        }
    }

    /// `agent-session log`.
    pub fn print_log(self, follows: bool, out: &mut Output) -> Result<()> {
        let following = if follows { self.try_order(&HostOrder::Follow, None)? } else { None };
        let (mut log, connection) = match following {
            Some((connection, HostReport::Turn(place))) => (self.log_of(place)?, Some(connection)),
            _ => (LogReader::open(self.folder, self.name)?.ok_or_else(absent)?, None),
        };
        let mut summary = SessionSummary::default();
        read(&mut log, connection, Questions::Ignore, None, out, |event, out| {
            summary.take(event);
            out.line(event.text);
            None
        })?;
        if follows && !summary.is_complete() {
            summary.log_failure = log.write_failure();
            return Err(Failure::new(Status::Unknown, Code::OutcomeUnknown, summary.cause()));
        }
        Ok(())
    }
}

fn summarize(log: &mut LogReader) -> Result<SessionSummary> {
    let mut summary = SessionSummary::default();
    log.seek(0);
    log.find(|event| {
        summary.take(event);
        None::<()>
    })?;
    summary.log_failure = log.write_failure();
    Ok(summary)
}

/// Gives `take` each event of `log`, waiting for more while the host is there.
fn read(
    log: &mut LogReader,
    mut host: Option<HostConnection>,
    questions: Questions,
    deadline: Option<Instant>,
    out: &mut Output,
    mut take: impl FnMut(&Scanned<'_>, &mut Output) -> Option<Result<()>>,
) -> Result<Stop> {
    let (mut poll, mut request) = (Poll::new(), None);
    loop {
        // The reports come first: what they tell of is in the log by then.
        while let Some(report) = host.as_mut().map_or(Ok(None), HostConnection::next_report)? {
            if let (HostReport::Asking(requests), Questions::Stop) = (report, questions) {
                request = requests.into_iter().next();
            }
        }
        host.take_if(|host| host.socket.has_ended());
        out.try_flush()?;
        let has_more = out.is_backed_up() || log.fill()?;
        while let Some(event) = log.next_event()? {
            if let Some(outcome) = take(&event, out) {
                return Ok(Stop::Outcome(outcome));
            }
        }
        match (has_more, &host, &request) {
            (false, None, _) => return Ok(Stop::End),
            (false, _, Some(open)) => return Ok(Stop::Asking(open.clone())),
            _ if has_passed(deadline) => return Ok(Stop::Deadline),
            _ => {}
        }
        out.try_flush()?;
        poll.clear();
        out.watch(&mut poll);
        host.iter_mut().for_each(|host| host.socket.watch(&mut poll, true));
        poll.wait(if has_more && !out.is_backed_up() { Some(Instant::now()) } else { deadline })?;
        out.check_reader(&poll)?;
        if let Some(host) = &mut host {
            host.socket.pump(&poll);
        }
    }
}
