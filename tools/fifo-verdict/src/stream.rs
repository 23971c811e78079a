//! The agent's lines on their way through: each is passed on, and shown to the gate.

use std::mem::take;
use std::time::SystemTime;

use hf_base::{Code, Failure, Line, Output, Result, Status, json};
use hf_events::{Boundary, Event, Follower, Record, SessionFinished};

use crate::gate::{Gate, Open};
use crate::protocol::{Message, Protocol};
use crate::settings::Settings;

/// The line that ends a run. It is held back, since the run's status may yet change.
struct End {
    line: String,
    status: Status,
    error: Option<String>,
}

pub struct Stream<'a> {
    settings: &'a Settings,
    pub gate: Gate<'a>,
    /// No line of this run has come yet.
    pub is_empty: bool,
    /// Requests that the log has not shown resolved.
    pub unresolved: usize,
    /// Denials that the log shows, which takes in hard stops and those from before a restart.
    logged_denials: usize,
    seq: u64,
    end: Option<End>,
    /// A line that could not be read. It counts only against the run that it is in.
    malformed: Option<Failure>,
    upstream: Option<Failure>,
}

pub fn denied(count: usize) -> Failure {
    let requests = if count == 1 { "request was" } else { "requests were" };
    Failure::new(
        Status::Blocked,
        Code::Denied,
        format_args!("{count} {requests} denied (--fail-on-deny)"),
    )
}

impl<'a> Stream<'a> {
    pub fn new(settings: &'a Settings, gate: Gate<'a>) -> Self {
        Stream {
            settings,
            gate,
            is_empty: true,
            unresolved: 0,
            logged_denials: 0,
            seq: 0,
            end: None,
            malformed: None,
            upstream: None,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some() || self.upstream.is_some()
    }

    /// Takes the lines that `log` has read; with `one_run`, only up to the end of a run.
    pub fn take_from(&mut self, log: &mut Follower, one_run: bool, out: &mut Output) -> Result<()> {
        while !(one_run && self.has_ended())
            && let Some(line) = log.next_line()
        {
            let Line { number, bytes, .. } = line?;
            let text = std::str::from_utf8(bytes).map_err(|_| Failure::bad_data("not valid UTF-8"));
            self.take(number, text, out)?;
        }
        Ok(())
    }

    pub fn take(&mut self, number: u64, line: Result<&str>, out: &mut Output) -> Result<()> {
        self.is_empty = false;
        let read = line.and_then(|line| Ok((line, self.settings.protocol.read(line)?)));
        let (line, (message, seq)) = match read {
            Ok(read) => read,
            Err(failure) if failure.code == Code::NoRequestId => {
                return Err(failure.at(format_args!("line {number}")));
            }
            Err(failure) => {
                self.malformed.get_or_insert(failure.at(format_args!("line {number}")));
                return Ok(());
            }
        };
        if let Some(end) = self.end.take() {
            out.line(&end.line);
        }
        if seq == Some(1) && Boundary::of_event(line.as_bytes()) == Boundary::First {
            (self.malformed, self.unresolved) = (None, 0);
            self.gate.close(|_| true);
        }
        self.seq = seq.unwrap_or(self.seq);
        match message {
            Message::Request(request) => {
                self.unresolved += 1;
                self.gate.open(Open { key: request.id.canonical()?, line: line.to_owned() })?;
            }
            Message::Resolved { id, denied } => {
                let key = id.canonical()?;
                self.unresolved = self.unresolved.saturating_sub(1);
                self.logged_denials += usize::from(denied);
                self.gate.close(|open| open == key);
            }
            Message::End { status, error } => {
                self.gate.close(|_| true);
                self.end =
                    Some(End { line: line.to_owned(), status, error: error.map(Into::into) });
                return Ok(());
            }
            Message::Failed(failure) => failure.shown().keep_worst(&mut self.upstream),
            Message::Other => {}
        }
        out.line(line);
        Ok(())
    }

    /// The failure that the end of the run reports, if it has ended.
    pub fn outcome(&self) -> Option<Result<()>> {
        match (&self.upstream, &self.end) {
            (Some(failure), _) => Some(Err(failure.clone())),
            (_, Some(End { status: Status::Success, .. })) => Some(Ok(())),
            (_, Some(End { status, error, .. })) => {
                let message = error
                    .clone()
                    .unwrap_or_else(|| format!("the run ended with status {}", status.code()));
                Some(Err(Failure::new(*status, Code::AgentFailed, message)))
            }
            _ => None,
        }
    }

    /// Adds the gate's own failures to `result`, and ends the output in a line that shows the worst.
    /// Another run may follow.
    pub fn finish(&mut self, result: Result<()>, out: &mut Output) -> Result<()> {
        self.gate.close(|_| true);
        let denials = take(&mut self.gate.denials).max(take(&mut self.logged_denials));
        let (end, seq) = (self.end.take(), take(&mut self.seq));
        (self.is_empty, self.upstream) = (true, None);
        let refusal = (self.settings.fail_on_deny && denials > 0).then(|| denied(denials));
        let mut worst = result.err();
        for failure in
            [self.gate.failure.take(), self.malformed.take(), refusal].into_iter().flatten()
        {
            failure.keep_worst(&mut worst);
        }
        let status = worst.as_ref().map_or(Status::Success, |failure| failure.status);
        match (&end, &worst, &self.settings.protocol) {
            (Some(end), Some(failure), Protocol::Events) if end.status != status => {
                out.line(&restated(&end.line, failure)?)
            }
            (Some(end), ..) => out.line(&end.line),
            (None, Some(failure), Protocol::Events) if !failure.shown && seq > 0 => {
                let finished =
                    SessionFinished { exit_code: status.code(), error: Some(failure.to_string()) };
                let event = Event::SessionFinished(finished);
                let record = Record {
                    seq: seq.saturating_add(1),
                    time: SystemTime::now(),
                    turn: None,
                    control_id: None,
                    event,
                };
                out.line(&serde_json::to_string(&record).map_err(Failure::bad_data)?);
            }
            (None, ..) => return worst.map_or(Ok(()), Err),
        }
        let is_shown = matches!(self.settings.protocol, Protocol::Events);
        worst.map_or(Ok(()), |failure| Err(if is_shown { failure.shown() } else { failure }))
    }
}

/// `session.finished` with another `exit_code` and `error`, and its other members as they were.
fn restated(line: &str, failure: &Failure) -> Result<String> {
    let entries = hf_base::Json::parse(line)?.entries();
    let kept = entries.iter().filter(|(key, _)| !key.is("exit_code") && !key.is("error"));
    let kept: String = kept.map(|(key, value)| format!("{key}:{value},")).collect();
    Ok(format!(
        r#"{{{kept}"exit_code":{},"error":{}}}"#,
        failure.status.code(),
        json::quote(&failure.to_string())
    ))
}
