//! What an adapter tells the session, and what it is told back.

use std::time::{Duration, SystemTime};

use hf_events::{Level, MessageStatus, Raw, Reason, ToolCall, ToolFinished, TurnStatus, Usage};
use serde::Serialize;
use serde_json::Value;

use super::offer::Feature;

/// How to change the agent's command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentLaunch {
    /// Stands for the user's own words after the program. `None` keeps them as typed.
    pub words: Option<Vec<String>>,
    /// Added after those.
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    /// The agent loses output on a pipe, so its stdout must be a regular file.
    pub stdout_to_file: bool,
}

impl AgentLaunch {
    pub(super) fn add(&mut self, arguments: &[&str]) {
        self.arguments.extend(arguments.iter().map(|&argument| argument.to_owned()));
    }

    pub(super) fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.environment.push((name.into(), value.into()));
    }
}

/// Something to do to the agent's process.
#[derive(Clone, Debug, PartialEq)]
pub enum ProcessOrder {
    Launch(AgentLaunch),
    Send(Raw),
    /// Send a new process the frame that the last one died on. It is traced once, so that the
    /// trace replays as one process.
    Resend(Raw),
    /// Write this text to its stdin, and close that.
    Feed(String),
    /// Keep this text out of the trace from now on.
    Conceal(String),
    /// End it, after giving it time to leave by itself.
    Dismiss,
    /// End it now.
    Terminate,
}

/// How the agent's process ended.
#[derive(Clone, Debug, Default)]
pub struct AgentExit {
    /// As a shell reports it; `None` if we ended it.
    pub code: Option<i32>,
    /// Such as "exited with status 1".
    pub how: String,
    /// The end of its stderr.
    pub stderr: String,
}

/// What an adapter has learned, or needs done. Call ids are the agent's own.
#[derive(Debug)]
pub(crate) enum Report {
    Order(ProcessOrder),
    /// Call the adapter's `timer` after this long. It replaces an earlier one.
    Timer(Duration),
    /// The agent's version, with the oldest that was tested and the first that can be made to ask.
    Version {
        found: String,
        oldest_tested: &'static str,
        asks_from: Option<&'static str>,
    },
    /// The agent can take a prompt.
    Ready {
        session: String,
        model: Option<String>,
    },
    /// The conversation goes on under this id.
    SessionChanged(String),
    /// This option turns out to have no native form, for the reason given: say it in words.
    InPrompt(Feature, String),
    Text(String),
    Thinking(String),
    /// `whole` is the agent's own copy of the text, which outranks the deltas.
    MessageEnded {
        status: MessageStatus,
        whole: Option<String>,
    },
    /// The turn's answer, where that is not its last message.
    Answer(String),
    /// The turn's answer as a JSON value.
    Output(Raw),
    /// Text that came after its turn had ended.
    LateText(String),
    /// May be repeated while the call is open. Only the first is written.
    ToolStarted(ToolCall),
    /// Where an open call runs.
    CallFolder {
        call: String,
        folder: CallFolder,
    },
    /// Its `asked` is `Some(true)` for a call that is known not to have run or to have no effect,
    /// `Some(false)` for one that is known to have run unasked, and else left to the session.
    ToolFinished(ToolFinished),
    Permission(PermissionRequest),
    /// The agent no longer waits for the request with this id.
    Withdrawn(Raw),
    Steered {
        text: String,
        delivered: bool,
    },
    Notice(Level, String),
    /// A warning about the agent's own sandbox, which must reach stderr.
    SandboxWarning(String),
    /// Whether the agent is at work in silence, as when it compacts its context.
    Busy(bool),
    /// What this prompt has used so far.
    Usage(Usage),
    TurnEnded(TurnEnd),
    /// The session cannot go on, and no prompt is being worked on.
    Refused(String),
    /// As `Refused`, for want of a login or a key.
    NeedsLogin(String),
    /// The agent cannot do what the flags ask.
    Unsupported(String),
    /// A frame that decides something cannot be used, so the agent's state is not known.
    Lost(String),
}

/// How the agent's work on a prompt ended.
#[derive(Clone, Debug, Default)]
pub(crate) struct TurnEnd {
    pub status: TurnStatus,
    pub error: Option<String>,
    pub reason: Option<Reason>,
    pub retry_at: Option<SystemTime>,
    pub usage: Option<Usage>,
}

impl TurnEnd {
    /// An end with no reason and no usage.
    pub fn new(status: TurnStatus, error: Option<String>) -> Self {
        TurnEnd { status, error, ..TurnEnd::default() }
    }

    /// A failure of a known kind.
    pub fn failed(reason: Reason, error: impl Into<String>) -> Self {
        TurnEnd { reason: Some(reason), ..TurnEnd::new(TurnStatus::Failed, Some(error.into())) }
    }
}

/// A permission request.
#[derive(Debug)]
pub(crate) struct PermissionRequest {
    pub token: Token,
    pub cwd: CallFolder,
    pub call: ToolCall,
    /// False if the agent offers no way to allow this call alone.
    pub grantable: bool,
    /// Allowed, it would run outside the agent's own sandbox.
    pub leaves_sandbox: bool,
}

/// What an adapter needs to answer a request.
#[derive(Clone, Debug, Default)]
pub(crate) struct Token {
    /// The agent's id for the request.
    pub id: Raw,
    /// What must go back untouched.
    pub echo: Raw,
    pub memo: Value,
}

impl Token {
    /// A token with nothing to echo.
    pub fn new(id: impl Into<Raw>, memo: Value) -> Self {
        Token { id: id.into(), echo: Raw::default(), memo }
    }
}

/// Where a call runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum CallFolder {
    /// The session's working directory.
    #[default]
    Session,
    /// A path, which may start from that.
    At(String),
    Unknown,
}

impl From<Option<String>> for CallFolder {
    fn from(path: Option<String>) -> Self {
        path.map_or(CallFolder::Session, CallFolder::At)
    }
}

/// What stands for the reason of a denial that came without one.
pub(crate) const NO_REASON: &str = "the user denied this";

/// The answer to a permission request.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reply<'a> {
    Allow,
    Deny(&'a str),
    /// The turn is being interrupted.
    Cancel,
}

/// Where an adapter puts its reports.
#[derive(Default)]
pub(crate) struct Reports(pub Vec<Report>);

impl Reports {
    /// Adds a report.
    pub fn push(&mut self, report: Report) {
        self.0.push(report);
    }

    /// Has something done to the process.
    pub fn order(&mut self, order: ProcessOrder) {
        self.push(Report::Order(order));
    }

    /// Sends a frame.
    pub fn send(&mut self, frame: impl Serialize) {
        self.order(ProcessOrder::Send(Raw::of(&frame)));
    }

    /// Keeps a text out of the trace.
    pub fn conceal(&mut self, secret: impl Into<String>) {
        self.order(ProcessOrder::Conceal(secret.into()));
    }

    /// Has a `notice` written.
    pub fn notice(&mut self, level: Level, message: impl Into<String>) {
        self.push(Report::Notice(level, message.into()));
    }

    /// Ends the open message, if there is one.
    pub fn end_message(&mut self, status: MessageStatus) {
        self.push(Report::MessageEnded { status, whole: None });
    }

    /// Ends the work on this prompt.
    pub fn end_turn(&mut self, status: TurnStatus, error: Option<String>, usage: Option<Usage>) {
        self.push(Report::TurnEnded(TurnEnd { usage, ..TurnEnd::new(status, error) }));
    }

    /// Fails this prompt, with the reason `other`.
    pub fn fail_turn(&mut self, error: impl Into<String>) {
        self.end_turn(TurnStatus::Failed, Some(error.into()), None);
    }

    /// `session.started` has been written, so only a notice can tell of another id.
    pub fn follow_session(&mut self, session: &mut String, current: &str) {
        if !current.is_empty() && current != session {
            self.push(Report::SessionChanged(current.into()));
            *session = current.into();
        }
    }
}
