//! One state machine for each agent protocol.
//!
//! An adapter does no I/O and keeps no promise about the stream: it turns frames into
//! [`Report`]s, and [`Session`](crate::session::Session) sees to it that they add up.

mod acp;
mod claude;
mod codex;
mod gemini;
mod reading;
mod rpc;

use hf_events::{Level, MessageStatus, ToolCall, ToolFinished, TurnStatus, Usage};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    Codex,
    Claude,
    Gemini,
    Acp,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Agent::Codex => "codex",
            Agent::Claude => "claude",
            Agent::Gemini => "gemini",
            Agent::Acp => "acp",
        }
    }

    pub(crate) fn adapter(self, options: Options) -> Box<dyn Adapter> {
        match self {
            Agent::Codex => Box::new(codex::Codex::new(options)),
            Agent::Claude => Box::new(claude::Claude::new(options)),
            Agent::Gemini => Box::new(gemini::Gemini::new(options)),
            Agent::Acp => Box::new(acp::Acp::new(options)),
        }
    }
}

/// How the agent is to be set up.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The working directory, as an absolute path.
    pub cwd: String,
    pub model: Option<String>,
    pub resume: Option<String>,
    /// The conversation to start from, as OpenAI messages.
    pub history: Vec<Value>,
    /// Make the agent ask about every call that it can.
    pub ask_always: bool,
    pub skip_permissions: bool,
    pub trust_workspace: bool,
    /// Let the agent act on a leading `/` and on `@file`.
    pub expand: bool,
    /// Codex: the sandbox mode.
    pub sandbox: Option<String>,
    /// Codex: the folders from the project's root down to `cwd`.
    pub project_folders: Vec<String>,
    /// Codex: the `AGENTS.md` files of those folders, which it skips when it does not trust them.
    pub instructions: Option<String>,
}

/// What to add to the agent's command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub environment: Vec<(&'static str, &'static str)>,
    /// The agent loses output on a pipe, so its stdout must be a regular file.
    pub stdout_to_file: bool,
}

impl Launch {
    fn add(&mut self, arguments: &[&str]) {
        self.arguments.extend(arguments.iter().map(|&argument| argument.to_owned()));
    }
}

/// Something to do to the agent's process.
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Launch(Launch),
    Send(Value),
    /// Write this text to its stdin, and close that.
    Feed(String),
    /// End it, after giving it time to leave by itself.
    Dismiss,
    /// End it now.
    Terminate,
}

/// How the agent's process ended.
#[derive(Clone, Debug, Default)]
pub struct Exit {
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
    Order(Order),
    /// The agent can take a prompt.
    Ready {
        session: String,
        model: Option<String>,
    },
    Text(String),
    Thinking(String),
    /// `whole` is the agent's own copy of the text, which outranks the deltas.
    MessageEnded {
        status: MessageStatus,
        whole: Option<String>,
    },
    /// May be repeated while the call is open.
    ToolStarted(ToolCall),
    ToolFinished(ToolFinished),
    Permission(Request),
    /// The agent no longer waits for the request with this id.
    Withdrawn(Value),
    Steered {
        text: String,
        delivered: bool,
    },
    Notice(Level, String),
    TurnEnded {
        status: TurnStatus,
        error: Option<String>,
        usage: Option<Usage>,
    },
    /// The session cannot go on, and no prompt is being worked on.
    Refused(String),
}

/// A permission request.
#[derive(Debug)]
pub(crate) struct Request {
    /// The agent's `id` for it, and whatever else the adapter needs to answer it.
    pub token: Value,
    pub cwd: Option<String>,
    pub call: ToolCall,
    /// False if the agent offers no way to allow this call alone.
    pub grantable: bool,
}

/// What stands for the reason of a denial that came without one.
pub(crate) const NO_REASON: &str = "the user denied this";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reply<'a> {
    Allow,
    Deny(&'a str),
    /// The turn is being interrupted.
    Cancel,
}

/// What becomes of a steer.
pub(crate) enum Steering {
    /// A [`Report::Steered`] may follow.
    Sent,
    NextTurn,
    Impossible,
}

/// Where an adapter puts its reports.
#[derive(Default)]
pub(crate) struct Reports(pub Vec<Report>);

impl Reports {
    fn push(&mut self, report: Report) {
        self.0.push(report);
    }

    fn order(&mut self, order: Order) {
        self.push(Report::Order(order));
    }

    fn send(&mut self, frame: Value) {
        self.order(Order::Send(frame));
    }

    fn notice(&mut self, level: Level, message: impl Into<String>) {
        self.push(Report::Notice(level, message.into()));
    }

    fn end_message(&mut self, status: MessageStatus) {
        self.push(Report::MessageEnded { status, whole: None });
    }

    fn end_turn(&mut self, status: TurnStatus, error: Option<String>, usage: Option<Usage>) {
        self.push(Report::TurnEnded { status, error, usage });
    }

    fn fail_turn(&mut self, error: impl Into<String>) {
        self.end_turn(TurnStatus::Failed, Some(error.into()), None);
    }

    /// `session.started` has been written, so only a notice can tell of another id.
    fn follow_session(&mut self, session: &mut String, current: &str) {
        if !current.is_empty() && current != session {
            self.notice(Level::Info, format!("the conversation goes on as session {current}"));
            *session = current.into();
        }
    }
}

/// The session calls `prompt` only when the agent is ready and idle, and `steer` and
/// `interrupt` only during a turn.
pub(crate) trait Adapter {
    fn open(&mut self, out: &mut Reports);
    fn prompt(&mut self, text: &str, out: &mut Reports);
    fn interrupt(&mut self, out: &mut Reports);
    fn frame(&mut self, frame: Value, out: &mut Reports);

    fn steer(&mut self, _text: &str, _out: &mut Reports) -> Steering {
        Steering::NextTurn
    }

    fn answer(&mut self, _token: &Value, _reply: Reply, _out: &mut Reports) {}

    fn stderr_line(&mut self, _line: &str, _out: &mut Reports) {}

    /// True if this end is part of the protocol, and the session can go on.
    fn exited(&mut self, _exit: &Exit, _out: &mut Reports) -> bool {
        false
    }

    /// What the agent does without asking, even when told to ask.
    fn unasked(&self) -> Option<&'static str>;
}
