//! The one reading of an event stream: where its runs begin, and how each of them ended.
//!
//! Every consumer passes each line through a [`Reader`], so one stream has one meaning. A run
//! succeeded only if it ends in a `session.finished` with `exit_code` 0, and nothing in it says
//! otherwise: no turn that failed or never finished, no malformed line and no failure record.
//!
//! A line that begins like an object and does not parse is *torn* if its writer may have died in
//! it, which is so when it is the last line or another run follows. Its run was then cut off.
//! Anywhere else it is malformed. What differs between consumers is only which run decides:
//! [`Reader::outcome`] is the current one, and [`Reader::worst`] takes in all of them.

use hf_base::{Code, Failure, Record, Result, Status};

use crate::boundary::after_torn_line;
use crate::{EventType, Scanned, TurnStatus, foreign};

/// Takes the lines of a stream in order. It does no I/O.
#[derive(Default)]
pub struct Reader {
    run: Run,
    /// The worst outcome of the runs before this one.
    earlier: Option<Failure>,
    /// The outcome of the run just before this one.
    previous: Option<Result<()>>,
}

#[derive(Default)]
struct Run {
    stage: Stage,
    /// Whether any of its lines has parsed.
    has_object: bool,
    /// Why the last line did not parse, while it is unknown whether it was torn.
    unparsed: Option<Failure>,
    malformed: Option<Failure>,
    /// The worst of the failure records.
    upstream: Option<Failure>,
    /// Whose own log this looks like, as long as nothing has shown that it is ours.
    resembles: Option<&'static str>,
    turns: u64,
    turn_is_open: bool,
    failed_turn: Option<Failure>,
}

#[derive(Default)]
enum Stage {
    #[default]
    NoLine,
    NoEvent,
    /// There were events, but no `session.started`.
    Starting,
    Started,
    /// With the failure that `session.finished` reports.
    Finished(Option<Failure>),
}

impl Reader {
    /// Takes the next line, or the failure in its place. `None` is a line that cannot be used,
    /// which counts against its run.
    #[inline]
    pub fn read<'a>(&mut self, record: Result<Record<'a>>) -> Option<Scanned<'a>> {
        if matches!(self.run.stage, Stage::NoLine) {
            self.run.stage = Stage::NoEvent;
        }
        let mut line = self.scan(record)?;
        line.starts_run |= match self.run.stage {
            Stage::Finished(_) => line.event_type != EventType::Unknown,
            Stage::Started => line.event_type == EventType::SessionStarted,
            _ => false,
        };
        if line.starts_run && (self.run.has_event() || self.run.unparsed.is_some()) {
            self.next_run();
        }
        self.run.settle_unparsed();
        self.run.take(&line);
        Some(line)
    }

    #[inline]
    fn scan<'a>(&mut self, record: Result<Record<'a>>) -> Option<Scanned<'a>> {
        let (failure, may_be_torn) = match record {
            Ok(record) => match Scanned::parse_object(record.text) {
                Ok(Ok(line)) => return Some(line),
                Ok(Err(invalid)) => (record.locate(invalid), false),
                Err(unparsed) => {
                    if let Some(first) = after_torn_line(record.text.as_bytes()) {
                        self.run.settle_unparsed();
                        self.run.unparsed = Some(record.locate(unparsed));
                        return Some(first);
                    }
                    (record.locate(unparsed), record.text.starts_with('{'))
                }
            },
            // A cut may fall inside a character.
            Err(unread) => {
                let may_be_torn = unread.code != Code::TooLarge && self.run.has_object;
                (unread, may_be_torn)
            }
        };
        self.run.settle_unparsed();
        if may_be_torn {
            self.run.unparsed = Some(failure);
        } else if failure.code == Code::NoRequestId || self.run.malformed.is_none() {
            self.run.malformed = Some(failure);
        }
        None
    }

    /// Fails once the current run has a malformed line or a failure record. A filter stops there.
    #[inline]
    pub fn check(&self) -> Result<()> {
        match self.run.upstream.as_ref().or(self.run.malformed.as_ref()) {
            Some(failure) => Err(failure.clone()),
            None => Ok(()),
        }
    }

    /// The current run's first malformed line, or a request in it that has no id.
    pub fn malformed(&self) -> Option<&Failure> {
        self.run.malformed.as_ref()
    }

    /// Why the last line did not parse, if it may have been torn. The caller then answers for it.
    pub fn take_torn_line_failure(&mut self) -> Option<Failure> {
        self.run.unparsed.take()
    }

    /// The failure for a stream that is an agent's own log, and so holds none of our events.
    pub fn foreign(&self) -> Option<Failure> {
        self.run.resembles.map(foreign::failure)
    }

    /// Whether no line of the current run has come. Unknown objects after a run are part of none.
    pub fn is_empty(&self) -> bool {
        let Run { stage, unparsed, malformed, upstream, .. } = &self.run;
        let has_fault = unparsed.is_some() || malformed.is_some() || upstream.is_some();
        match stage {
            Stage::NoLine => true,
            Stage::NoEvent => self.previous.is_some() && !has_fault && self.run.resembles.is_none(),
            _ => false,
        }
    }

    /// Whether the current run has had its `session.finished`, or a failure record.
    pub fn has_finished(&self) -> bool {
        matches!(self.run.stage, Stage::Finished(_)) || self.run.upstream.is_some()
    }

    /// How the current run ended, if the stream ends here.
    pub fn outcome(&self) -> Result<()> {
        self.run.failure().map_or(Ok(()), Err)
    }

    /// How the run before the current one ended, if there was one.
    pub fn previous(&self) -> Option<&Result<()>> {
        self.previous.as_ref()
    }

    /// The worst outcome of all the runs that have a line, if the stream ends here.
    pub fn worst(&self) -> Result<()> {
        let mut worst = self.earlier.clone();
        if let (false, Some(failure)) = (self.is_empty(), self.run.failure()) {
            failure.keep_worst(&mut worst);
        }
        worst.map_or(Ok(()), Err)
    }

    /// Closes the current run as it stands. The next line belongs to another.
    pub fn next_run(&mut self) {
        self.earlier = self.worst().err();
        self.previous = Some(self.outcome());
        self.run = Run::default();
    }
}

impl Run {
    fn has_event(&self) -> bool {
        !matches!(self.stage, Stage::NoLine | Stage::NoEvent)
    }

    /// The same run goes on, so the line before was not cut by its writer's death.
    #[inline]
    fn settle_unparsed(&mut self) {
        if let Some(unparsed) = self.unparsed.take() {
            self.malformed.get_or_insert(unparsed);
        }
    }

    #[inline]
    fn take(&mut self, line: &Scanned<'_>) {
        self.has_object = true;
        match line.event_type {
            EventType::Unknown => return self.take_other(line),
            EventType::SessionStarted => self.stage = Stage::Started,
            EventType::SessionFinished => {
                self.abandon_turn();
                self.stage = Stage::Finished(line.run_failure());
            }
            EventType::TurnStarted => {
                self.abandon_turn();
                self.turn_is_open = true;
            }
            EventType::TurnFinished => {
                (self.turns, self.turn_is_open) = (self.turns + 1, false);
                // In a persistent run an interrupt is no failure, and `exit_code` says which it is.
                if line.turn_status() != TurnStatus::Interrupted
                    && let Some(failure) = line.turn_failure(self.turns)
                {
                    failure.keep_worst(&mut self.failed_turn);
                }
            }
            _ => {}
        }
        if !self.has_event() {
            self.stage = Stage::Starting;
        }
        // Codex's own log has a `turn.started` too.
        if line.seq.is_some() || line.event_type != EventType::TurnStarted {
            self.resembles = None;
        }
    }

    fn take_other(&mut self, line: &Scanned<'_>) {
        if let Some(failure) = line.failure_record() {
            failure.keep_worst(&mut self.upstream);
        } else if !self.has_event() && self.resembles.is_none() {
            self.resembles = foreign::recognise(line);
        }
    }

    fn abandon_turn(&mut self) {
        if std::mem::take(&mut self.turn_is_open) {
            self.turns += 1;
            if let Some(lost) = TurnStatus::Unknown.failure(self.turns, Some("it never finished")) {
                lost.keep_worst(&mut self.failed_turn);
            }
        }
    }

    fn failure(&self) -> Option<Failure> {
        let mut worst = match (&self.stage, &self.unparsed) {
            _ if self.upstream.is_some() => self.upstream.clone(),
            _ if self.resembles.is_some() => self.resembles.map(foreign::failure),
            (Stage::Finished(reported), None) => reported.clone().or(self.failed_turn.clone()),
            (Stage::NoEvent, _) if self.malformed.is_some() => None,
            (_, torn) => Some(cut_off(torn.as_ref())),
        };
        if let Some(malformed) = self.malformed.clone() {
            malformed.keep_worst(&mut worst);
        }
        worst
    }
}

fn cut_off(torn: Option<&Failure>) -> Failure {
    let torn = torn.map(|cause| format!(" ({cause})")).unwrap_or_default();
    let cause = format_args!("the events end without session.finished{torn}");
    Failure::new(Status::Unknown, Code::OutcomeUnknown, cause)
        .advising("the agent may have done some of the work, so inspect before a retry")
}
