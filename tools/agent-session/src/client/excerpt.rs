//! One turn of a log, as a whole event stream of its own.

use std::time::SystemTime;

use hf_base::{Code, Failure, Json, Output, Result, Status, json, text};
use hf_events::{Event, EventRecord, EventType, Scanned, SessionFinished, telling};
use hf_held::Name;

use crate::flags::TOOL;
use crate::log::LogReader;
use crate::summary::SessionSummary;
use crate::wire::OpenRequest;

/// Picks a turn's events out of a log, and numbers them from 1.
pub struct Excerpt {
    turn: u64,
    /// The log's `session.started`, until it is printed in front of the turn's first event.
    opening: Option<String>,
    seq: u64,
}

impl Excerpt {
    /// Reads the opening of `log`, which must be at its start.
    pub fn new(turn: u64, log: &mut LogReader) -> Result<Self> {
        let opening = log.find(|event| {
            (event.event_type == EventType::SessionStarted).then(|| event.text.to_owned())
        })?;
        Ok(Excerpt { turn, opening, seq: 0 })
    }

    /// Prints `event` if it is the turn's. Gives the turn's outcome once that is known.
    pub fn take(&mut self, event: &Scanned<'_>, out: &mut Output) -> Option<Result<()>> {
        let [turn, control_id] =
            event.members(["turn", "control_id"]).map(|n| n.and_then(Json::as_u64));
        if turn != Some(self.turn) {
            return match event.event_type {
                // The caller came before the agent was ready.
                EventType::SessionStarted => {
                    self.opening = Some(event.text.to_owned());
                    None
                }
                EventType::Notice if control_id == Some(self.turn) => refusal(event).map(Err),
                _ => None,
            };
        }
        if let Some(opening) = self.opening.take() {
            Scanned::parse(&opening).iter().for_each(|opening| self.print(opening, out));
        }
        self.print(event, out);
        (event.event_type == EventType::TurnFinished).then(|| {
            let is_blocked = event.member("reason").is_some_and(|reason| reason.is("policy"));
            let failure = event.turn_failure(self.turn);
            self.close(
                failure.map(|failure| {
                    if is_blocked { failure.with_status(Status::Blocked) } else { failure }
                }),
                out,
            )
        })
    }

    /// The outcome of a turn that the log of an ended agent does not finish.
    pub fn cut_off(&mut self, summary: &SessionSummary, out: &mut Output) -> Result<()> {
        let turn = self.turn;
        if summary.was_never_sent(turn) {
            let unsent =
                Failure::new(Status::No, Code::NotSent, format_args!("turn {turn} was never sent"));
            return Err(unsent.quoting(summary.cause()).advising(summary.advice_to_resume()));
        }
        let cause = format_args!("turn {turn} has no known outcome");
        let lost = Failure::new(Status::Unknown, Code::OutcomeUnknown, cause)
            .quoting(summary.cause())
            .advising("the agent may have done some of the work, so inspect before a retry")
            .advising(summary.advice_to_resume());
        if self.seq == 0 { Err(lost) } else { self.close(Some(lost), out) }
    }

    /// Status 75, for a turn that cannot go on until `request` is answered.
    pub fn awaiting_approval(&self, name: &Name, request: &OpenRequest) -> Failure {
        let (turn, OpenRequest { id, turn: asking, .. }) = (self.turn, request);
        let cause = if *asking == turn {
            format!("turn {turn} waits for an answer to request {id}")
        } else {
            format!(
                "turn {turn} is queued behind turn {asking}, which waits for an answer to request {id}"
            )
        };
        Failure::new(Status::NotYet, Code::NotYet, cause)
            .quoting(subject(&request.event))
            .advising(format_args!(
                "`agent-session approve {name} {id}` or `deny` answers it, \
                 and `agent-session wait {name} --turn {turn}` goes on"
            ))
            .with_id(Json::parse(&json::quote(id)).ok())
    }

    fn print(&mut self, event: &Scanned<'_>, out: &mut Output) {
        self.seq += 1;
        let seq = event.member("seq").map(|seq| (seq.span_in(event.text), self.seq.to_string()));
        out.line(&telling::tell_lines(TOOL, &json::splice(event.text, seq)));
    }

    fn close(&mut self, failure: Option<Failure>, out: &mut Output) -> Result<()> {
        let event = Event::SessionFinished(SessionFinished::told(failure.as_ref()));
        let record = EventRecord {
            seq: self.seq + 1,
            time: SystemTime::now(),
            turn: None,
            control_id: None,
            event,
        };
        out.line(&serde_json::to_string(&record).map_err(Failure::bad_data)?);
        failure.map_or(Ok(()), |failure| Err(telling::unless_drawn(failure.shown())))
    }
}

/// The failure for a prompt that the agent would not take, if `notice` is an error.
fn refusal(notice: &Scanned<'_>) -> Option<Failure> {
    let [level, message] = notice.members(["level", "message"]);
    let refused = Failure::new(Status::BadData, Code::NotSent, "the agent refused the prompt");
    level?.is("error").then(|| refused.quoting(message.map(Json::text).unwrap_or_default()))
}

/// What a request is about, in a few words. Where they are not all of it, they say so.
fn subject(request: &str) -> String {
    const LENGTH: usize = 400;
    let keys = ["kind", "command", "url", "paths", "tool", "input"];
    let [kind, command, url, paths, tool, input] = json::members(request, keys).unwrap_or_default();
    let words = match command.or(url).or(paths) {
        Some(object) => [kind, Some(object)],
        None => [tool, input],
    };
    let whole = words.map(|word| word.map(Json::text).unwrap_or_default()).join(" ");
    match text::excerpt(&whole, LENGTH) {
        start if start == whole => whole,
        start => format!("{start} (cut short: `agent-session status` shows all of it)"),
    }
}
