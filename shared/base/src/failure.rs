//! Why a run did not succeed, as stderr and the next stage are told.

use std::fmt::{self, Display};

use signal_hook::consts::SIGPIPE;

use crate::{Json, Status, json};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Failure {
    pub status: Status,
    /// The `code` of the failure record.
    pub code: &'static str,
    /// One line: the cause, and what to do next where that is known.
    pub message: String,
    /// The request that it concerns, as JSON text.
    pub id: Option<Box<str>>,
    /// The end of a child's stderr, printed below the message.
    pub child_stderr: Option<Box<str>>,
    /// The output already shows it, so no failure record is needed.
    pub shown: bool,
    /// The signal that the tool is to die by.
    pub signal: Option<i32>,
}

impl Failure {
    pub fn new(status: Status, code: &'static str, message: impl Display) -> Self {
        let message = message.to_string();
        Failure { status, code, message, id: None, child_stderr: None, shown: false, signal: None }
    }

    pub fn usage(message: impl Display) -> Self {
        Failure::new(Status::Usage, "usage", message)
    }

    pub fn bad_data(message: impl Display) -> Self {
        Failure::new(Status::BadData, "bad_data", message)
    }

    pub fn timeout(message: impl Display) -> Self {
        Failure::new(Status::Timeout, "timeout", message)
    }

    pub fn empty_input() -> Self {
        let message = "the input is empty; did the stage before this one fail? \
                       (--allow-empty accepts it)";
        Failure::new(Status::BadData, "empty_input", message)
    }

    pub fn signalled(signal: i32) -> Self {
        let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
        let status = Status::from_code(128 + i64::from(signal));
        let stopped = Failure::new(status, "interrupted", format_args!("stopped by {name}"));
        Failure { signal: Some(signal), ..stopped }
    }

    /// The reader of our output has gone.
    pub fn is_closed_output(&self) -> bool {
        self.signal == Some(SIGPIPE)
    }

    /// Puts `place: ` before the message.
    pub fn at(self, place: impl Display) -> Self {
        Failure { message: format!("{place}: {}", self.message), ..self }
    }

    /// The same cause under another status. A signal stays a signal.
    pub fn with_status(self, status: Status) -> Self {
        if self.signal.is_some() { self } else { Failure { status, ..self } }
    }

    pub fn with_id(self, id: Option<Json<'_>>) -> Self {
        Failure { id: id.map(|id| id.raw().into()), ..self }
    }

    pub fn shown(self) -> Self {
        Failure { shown: true, ..self }
    }

    /// Keeps the worse of `kept` and `self`; the earlier if they rank alike.
    pub fn keep_worst(self, kept: &mut Option<Failure>) {
        if kept.as_ref().is_none_or(|kept| kept.status.worst(self.status) != kept.status) {
            *kept = Some(self);
        }
    }

    /// The failure record, without a newline.
    pub fn record(&self, tool: &str) -> String {
        format!(
            r#"{{"id":{},"error":{{"code":{},"message":{},"source":{},"exit_code":{}}}}}"#,
            self.id.as_deref().unwrap_or("null"),
            json::quote(self.code),
            json::quote(&self.message),
            json::quote(tool),
            self.status.code(),
        )
    }

    /// Reads a line that may be any text. `None` unless it is a failure record.
    pub fn from_record(line: &str) -> Option<Failure> {
        let [error] = line.contains("exit_code").then(|| json::members(line, ["error"]).ok())??;
        Failure::from_error_member(error?)
    }

    /// Reads the `error` member of a record. `None` unless it is a failure record's.
    pub fn from_error_member(error: Json<'_>) -> Option<Failure> {
        let [message, source, exit_code] = error.members(["message", "source", "exit_code"]);
        let (source, exit_code) = (source?.as_str()?, exit_code?);
        let status = Status::from_code(exit_code.as_i64().filter(|&code| code != 0).unwrap_or(1));
        let message = message.map(Json::text).unwrap_or_default();
        Some(Failure::new(status, "upstream_failed", format_args!("{source} failed: {message}")))
    }
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
