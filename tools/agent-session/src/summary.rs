//! What `status` says. A host keeps it up as events come, and after its death a client gets the
//! same from the log.

use hf_base::{Code, Failure, Json, Status, json};
use hf_events::{Confined, Event, EventType, Level, Raw, Scanned, SessionStarted, Topic, Usage};
use hf_held::Name;
use serde::Serialize;

use crate::wire::OpenRequest;

/// The cause for a log that stops short of `session.finished`.
const HOST_DIED: &str = "its host process died, and the agent with it";

/// The `state` of a status line.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionState {
    Idle,
    Busy,
    Asking,
    Ended,
}

/// What only a living host knows.
pub struct Activity {
    pub state: SessionState,
    pub queued: usize,
    pub requests: Vec<OpenRequest>,
}

/// What the events of one run add up to. It does not grow with them.
#[derive(Default)]
pub struct SessionSummary {
    started: Option<SessionStarted>,
    turns: u64,
    usage: Usage,
    cause: Option<String>,
    /// Why the host could not write the end of the log.
    pub log_failure: Option<String>,
    stderr: Option<String>,
    unsent: Vec<u64>,
    was_blocked: bool,
    finding: Option<String>,
}

#[derive(Serialize)]
struct StatusLine<'a> {
    name: &'a str,
    state: SessionState,
    agent: Option<&'a str>,
    session: Option<&'a str>,
    cwd: Option<&'a str>,
    turns: u64,
    queued: usize,
    usage: Usage,
    requests: Vec<Raw>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confined: Option<Confined>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copy: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stderr: Option<&'a str>,
}

impl SessionSummary {
    /// Adds an event.
    pub fn take(&mut self, event: &Scanned<'_>) {
        let text = |key| Some(event.member(key)?.as_str()?.into_owned());
        match event.event_type {
            EventType::TurnStarted => self.turns += 1,
            EventType::SessionStarted | EventType::TurnFinished => match event.event() {
                Some(Event::SessionStarted(started)) => self.started = Some(started),
                Some(Event::TurnFinished(turn)) => {
                    self.usage = self.usage.plus(turn.usage.unwrap_or_default())
                }
                _ => {}
            },
            // An agent may go on under another id.
            EventType::Notice => {
                if let (Some(started), Some(session)) = (&mut self.started, text("session")) {
                    started.session = session;
                }
                if let Some(Event::Notice(notice)) = event.event()
                    && (notice.about, notice.level) == (Some(Topic::Sandbox), Level::Error)
                {
                    self.finding = Some(notice.message);
                }
            }
            EventType::SessionFinished => {
                (self.cause, self.stderr) = (text("cause"), text("stderr"));
                self.was_blocked =
                    event.run_failure().is_some_and(|it| it.status == Status::Blocked);
                let unsent = event.member("unsent").map(Json::elements).unwrap_or_default();
                self.unsent = unsent.into_iter().filter_map(Json::as_u64).collect();
            }
            _ => {}
        }
    }

    /// Whether the agent ever got ready.
    pub fn has_started(&self) -> bool {
        self.started.is_some()
    }

    /// Why the agent is no longer there.
    pub fn cause(&self) -> &str {
        self.cause.as_deref().or(self.log_failure.as_deref()).unwrap_or(HOST_DIED)
    }

    /// The breach of the policy that the run ended with, which `stop` must not pass over.
    pub fn blocked(&self) -> Option<Failure> {
        self.finding().or_else(|| self.was_blocked.then(|| blocked(self.cause())))
    }

    /// What the sandbox found at the end, if a worse failure has the run's status.
    pub fn finding(&self) -> Option<Failure> {
        self.finding.as_deref().map(blocked)
    }

    /// Whether the host lived to write the end of the log.
    pub fn is_complete(&self) -> bool {
        self.cause.is_some()
    }

    /// Whether it is certain that the agent never had the prompt of `turn`.
    pub fn was_never_sent(&self, turn: u64) -> bool {
        self.unsent.contains(&turn)
    }

    /// How to go on with the conversation, or nothing if it never began.
    pub fn advice_to_resume(&self) -> String {
        let advice = |started: &SessionStarted| {
            format!(
                "to go on, start it again with --resume {} among AGENT's flags",
                started.session
            )
        };
        self.started.as_ref().map(advice).unwrap_or_default()
    }

    /// The line of `status`. Without an `activity` the agent has ended.
    pub fn status_line(&self, name: &Name, activity: Option<Activity>) -> String {
        let (started, is_alive) = (self.started.as_ref(), activity.is_some());
        let Activity { state, queued, requests } = activity.unwrap_or(Activity {
            state: SessionState::Ended,
            queued: 0,
            requests: Vec::new(),
        });
        let line = StatusLine {
            name: name.as_str(),
            state,
            agent: started.map(|started| &*started.agent),
            session: started.map(|started| &*started.session),
            cwd: started.and_then(|started| started.cwd.as_deref()),
            turns: self.turns,
            queued,
            usage: self.usage,
            requests: requests.iter().map(describe).collect(),
            confined: started.and_then(|started| started.confined),
            copy: started.and_then(|started| started.copy.as_deref()),
            pid: is_alive.then(std::process::id),
            cause: (!is_alive).then(|| self.cause()),
            stderr: self.stderr.as_deref(),
        };
        serde_json::to_string(&line).unwrap_or_default()
    }
}

fn blocked(cause: &str) -> Failure {
    Failure::new(Status::Blocked, Code::Denied, cause)
}

/// A host's `session.finished`: the agent's, with why the session ended, and the turns whose
/// prompts the agent was never given.
pub fn with_ending(finished: &str, cause: &Failure, unsent: &[u64]) -> String {
    let tail = cause.child_stderr.as_deref().filter(|tail| !tail.is_empty()).map(json::quote);
    let (cause, unsent) = (json::quote(&cause.to_string()), Raw::of(&unsent));
    json::with_members(
        finished,
        &[("cause", Some(&cause)), ("unsent", Some(unsent.text())), ("stderr", tail.as_deref())],
    )
}

/// The request's own members, as they were written, with its turn and why it is asked.
fn describe(request: &OpenRequest) -> Raw {
    let (turn, reason) = (request.turn.to_string(), json::quote(&request.reason));
    Raw::from_text(json::with_members(
        &request.event,
        &[("type", None), ("seq", None), ("turn", Some(&turn)), ("reason", Some(&reason))],
    ))
}
