//! What a line means to the gate, and how a verdict is spelled.
//!
//! The live gate, `--dry-run` and `policy-draft` all read through a [`Protocol`], so none of them
//! sees a request that another overlooks. Our own events go through the one [`Reader`]; another
//! program's lines go through a [`ForeignFormat`].

use std::rc::Rc;

use hf_base::{Code, Failure, Json, Record, Result};
use hf_events::{Boundary, By, EventType, Reader, RequestedCall, Scanned};
use hf_policy::{PolicyDecision, PolicyVerdict};

use crate::spelling;
use crate::unasked::{Unasked, WatchedCalls};

/// The harness mode of a program that does not write our events.
pub trait ForeignFormat {
    /// One of `Request`, `Resolved`, `End` and `Other`.
    fn read<'a>(&self, line: Json<'a>) -> Result<LineMeaning<'a>>;

    /// The verdict on the request in the line `request`, without a newline.
    fn verdict(&self, request: &str, id: Json, allows: bool, reason: &str) -> Result<String>;

    /// Whether some line marks the end of a run.
    fn marks_end(&self) -> bool;
}

/// A line that could be read.
pub struct GateLine<'a> {
    /// As it is passed on.
    pub text: &'a str,
    /// Its place in its run, if it is one of our events.
    pub seq: Option<u64>,
    /// Whether the requests before it belong to a run that is over.
    pub starts_run: bool,
    /// What it means.
    pub message: LineMeaning<'a>,
}

/// What the gate has to do with a line.
pub enum LineMeaning<'a> {
    /// `session.started`.
    Started(Scanned<'a>),
    /// A call waits for a verdict.
    Request(RequestedCall<'a>),
    /// The request waits no longer.
    Resolved {
        /// The request's.
        id: Json<'a>,
        /// Whoever denied it.
        denied: bool,
    },
    /// A call has run without a verdict.
    Unasked(Box<Unasked<'a>>),
    /// `turn.finished`.
    TurnEnd(Scanned<'a>),
    /// The run's last line, with the failure that it reports.
    End(Option<Failure>),
    /// A line of an audit file, which only the readers of old runs have a use for.
    Audited(RequestedCall<'a>),
    /// An event that decides nothing.
    Event,
    /// Any other object.
    Other,
}

/// The reading of one stream.
pub struct Protocol(Dialect);

enum Dialect {
    Events { reader: Box<Reader>, calls: WatchedCalls },
    Foreign { format: Rc<dyn ForeignFormat>, run: Box<ForeignRun> },
}

#[derive(Default)]
struct ForeignRun {
    has_line: bool,
    end: Option<Result<()>>,
    malformed: Option<Failure>,
}

impl Protocol {
    /// For our events, or else for lines in `format`.
    pub fn new(format: Option<Rc<dyn ForeignFormat>>) -> Self {
        Protocol(match format {
            Some(format) => Dialect::Foreign { format, run: Box::default() },
            None => Dialect::Events { reader: Box::default(), calls: WatchedCalls::default() },
        })
    }

    /// The reader of our events, unless the lines have another format.
    pub fn reader(&mut self) -> Option<&mut Reader> {
        match &mut self.0 {
            Dialect::Events { reader, .. } => Some(reader),
            Dialect::Foreign { .. } => None,
        }
    }

    /// Whether the lines are our events.
    pub fn has_events(&self) -> bool {
        matches!(self.0, Dialect::Events { .. })
    }

    /// Whether a run that ends says so.
    pub fn marks_end(&self) -> bool {
        !matches!(&self.0, Dialect::Foreign { format, .. } if !format.marks_end())
    }

    /// Takes the next line. `None` is one that cannot be used, which counts against its run.
    #[inline]
    pub fn read<'a>(&mut self, record: Result<Record<'a>>) -> Option<GateLine<'a>> {
        match &mut self.0 {
            Dialect::Events { reader, calls } => {
                let line = reader.read(record)?;
                let Scanned { text, seq, starts_run, .. } = line;
                Some(GateLine { text, seq, starts_run, message: meaning(line, calls) })
            }
            Dialect::Foreign { format, run } => {
                run.has_line = true;
                match record.and_then(|record| run.read(&record, &**format)) {
                    Ok(line) => return Some(line),
                    Err(failure) if failure.code == Code::NoRequestId => {
                        run.malformed = Some(failure)
                    }
                    Err(failure) => drop(run.malformed.get_or_insert(failure)),
                }
                None
            }
        }
    }

    /// The call in a line that was read as a request.
    pub fn call<'a>(&self, line: &'a str) -> Result<RequestedCall<'a>> {
        match &self.0 {
            Dialect::Events { .. } => RequestedCall::requested(&Scanned::parse(line)?),
            Dialect::Foreign { format, .. } => match format.read(Json::parse(line)?)? {
                LineMeaning::Request(call) => Ok(call),
                _ => Err(Failure::bad_data("it is not a request")),
            },
        }
    }

    /// Whether no line of the current run has come.
    pub fn is_empty(&self) -> bool {
        match &self.0 {
            Dialect::Events { reader, .. } => reader.is_empty(),
            Dialect::Foreign { run, .. } => !run.has_line,
        }
    }

    /// The current run's first malformed line, or a request in it that has no id.
    pub fn malformed(&self) -> Option<&Failure> {
        match &self.0 {
            Dialect::Events { reader, .. } => reader.malformed(),
            Dialect::Foreign { run, .. } => run.malformed.as_ref(),
        }
    }

    /// Fails once the current run has a malformed line or a failure record.
    #[inline]
    pub fn check(&self) -> Result<()> {
        match &self.0 {
            Dialect::Events { reader, .. } => reader.check(),
            Dialect::Foreign { run, .. } => match (&run.end, &run.malformed) {
                (Some(Err(failure)), _) if failure.code == Code::UpstreamFailed => {
                    Err(failure.clone())
                }
                (_, malformed) => malformed.clone().map_or(Ok(()), Err),
            },
        }
    }

    /// How the current run ended, if it has.
    pub fn outcome(&self) -> Option<Result<()>> {
        match &self.0 {
            Dialect::Events { reader, .. } => reader.has_finished().then(|| reader.outcome()),
            Dialect::Foreign { run, .. } => run.end.clone(),
        }
    }

    /// Closes the current run as it stands.
    pub fn next_run(&mut self) {
        match &mut self.0 {
            Dialect::Events { reader, .. } => reader.next_run(),
            Dialect::Foreign { run, .. } => **run = ForeignRun::default(),
        }
    }

    /// A line's place in its run, for skipping the runs that have ended.
    pub fn boundary(&self, line: &[u8]) -> Boundary {
        let Dialect::Foreign { format, .. } = &self.0 else { return Boundary::of_event(line) };
        let line = std::str::from_utf8(line).ok().and_then(|line| Json::parse(line).ok());
        match line.map(|line| format.read(line)) {
            Some(Ok(LineMeaning::End(_))) => Boundary::Last,
            _ => Boundary::Neither,
        }
    }

    /// The verdict's line, with its newline.
    pub(crate) fn verdict_line(
        &self,
        request: &str,
        id: Json,
        verdict: &PolicyVerdict,
        by: By,
    ) -> Result<String> {
        let allows = verdict.decision == PolicyDecision::Allow;
        spelling::fitting(&verdict.reason, |reason| match &self.0 {
            Dialect::Events { .. } => Ok(spelling::verdict(id, verdict, by, reason)),
            Dialect::Foreign { format, .. } => format.verdict(request, id, allows, reason),
        })
    }
}

#[inline]
fn meaning<'a>(line: Scanned<'a>, calls: &mut WatchedCalls) -> LineMeaning<'a> {
    if line.starts_run {
        calls.clear();
    }
    match line.event_type {
        EventType::SessionStarted => LineMeaning::Started(line),
        EventType::ToolStarted => {
            calls.describe(&line);
            LineMeaning::Event
        }
        EventType::PermissionRequested => {
            calls.describe(&line);
            RequestedCall::requested(&line).map_or(LineMeaning::Event, LineMeaning::Request)
        }
        EventType::PermissionResolved => {
            let [Some(id), decision] = line.members(["id", "decision"]) else {
                return LineMeaning::Event;
            };
            let denied = decision.is_some_and(|word| word.is("deny"));
            calls.resolve(id, denied);
            LineMeaning::Resolved { id, denied }
        }
        EventType::ToolFinished => {
            calls.finish(&line).map(Box::new).map_or(LineMeaning::Event, LineMeaning::Unasked)
        }
        EventType::TurnFinished => {
            calls.clear();
            LineMeaning::TurnEnd(line)
        }
        EventType::SessionFinished => LineMeaning::End(line.run_failure()),
        EventType::Unknown => match line.members(["type", "kind", "decision", "by"]) {
            [None, Some(_), Some(_), Some(_)] => {
                RequestedCall::requested(&line).map_or(LineMeaning::Other, LineMeaning::Audited)
            }
            _ => LineMeaning::Other,
        },
        _ => LineMeaning::Event,
    }
}

impl ForeignRun {
    fn read<'a>(
        &mut self,
        record: &Record<'a>,
        format: &dyn ForeignFormat,
    ) -> Result<GateLine<'a>> {
        let [name, error] = record.members(["type", "error"])?;
        let upstream =
            if name.is_none() { error.and_then(Failure::from_error_member) } else { None };
        let message = match upstream {
            Some(failure) => {
                self.end = Some(Err(failure));
                LineMeaning::Other
            }
            None => {
                let message = Json::parse(record.text).and_then(|line| format.read(line));
                let message = message.map_err(|failure| record.locate(failure))?;
                self.end = match &message {
                    LineMeaning::End(failure) => Some(failure.clone().map_or(Ok(()), Err)),
                    _ => None,
                };
                message
            }
        };
        Ok(GateLine { text: record.text, seq: None, starts_run: false, message })
    }
}
