//! What comes from a server, once its framing and its handshake are out of the way.

use std::fmt::Display;

use bstr::ByteSlice;
use hf_base::flags::Size;
use hf_base::{Code, Failure, Output, Result, Status, text};
use hf_rpc::{Frame, INSPECT, Id, Kind, Skim};
use serde::{Deserialize, Serialize};

use crate::Dialect;

/// The error for a request of the child's that cannot be used.
pub(crate) const PARSE_ERROR: i32 = -32700;

/// One thing that the child said.
pub enum Heard<'a> {
    /// The handshake is over.
    Greeted {
        /// The reply that decided it.
        reply: &'a str,
        /// Whether requests may follow.
        verdict: Result<()>,
    },
    /// It may answer no request of ours.
    Reply(Frame<'a>),
    /// The child's own request, or a question out of an `input_required` result.
    Request {
        /// To be answered under its own id.
        frame: Frame<'a>,
        /// The request of ours that waits for the answer, where the protocol says.
        caused_by: Option<&'a Id>,
    },
    /// It has a method and no id.
    Notification(Frame<'a>),
    /// Not a frame of this dialect.
    Stray(&'a [u8]),
    /// Not the child's words, but ours about them.
    Aside(Aside),
}

/// What a server has to say about its child's output.
#[derive(Clone, Serialize, Deserialize)]
pub enum Aside {
    /// A frame will never be heard. Whoever waits for it fails with this.
    Missing(UnusableKind, Failure),
    /// The next frames were recovered from a line that was not one JSON object.
    Mended {
        /// Whether a value had to be changed.
        is_altered: bool,
    },
}

/// What a frame that cannot be used was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnusableKind {
    /// The reply to this request.
    Reply(Id),
    /// A notification with this method.
    Notification(String),
    /// It may have been the reply to any open request.
    Unknown,
}

impl<'a> Heard<'a> {
    /// Sorts a frame by its kind.
    #[inline]
    pub fn of(frame: Frame<'a>, dialect: Dialect) -> Self {
        match frame.kind() {
            Kind::Reply => Heard::Reply(frame),
            Kind::Request if !dialect.is_lockstep() => Heard::Request { frame, caused_by: None },
            Kind::Notification if !dialect.is_lockstep() => Heard::Notification(frame),
            _ => Heard::Stray(frame.text.as_bytes()),
        }
    }

    /// The frame's text, if it is one.
    pub fn text(&self) -> Option<&'a str> {
        match self {
            Heard::Greeted { reply, .. } => Some(reply),
            Heard::Reply(frame) | Heard::Request { frame, .. } | Heard::Notification(frame) => {
                Some(frame.text)
            }
            Heard::Stray(_) | Heard::Aside(_) => None,
        }
    }
}

impl Aside {
    /// For a frame that cannot be used because of `cause`. Nobody waits for a request of the
    /// child's, so that counts as a notification.
    pub(crate) fn unusable(skim: &Skim, cause: Failure) -> Aside {
        let subject = match (skim.id(), skim.method()) {
            (_, Some(method)) => {
                return Aside::Missing(UnusableKind::Notification(method.into()), cause);
            }
            (Some(id), None) => UnusableKind::Reply(id.clone()),
            (None, None) => UnusableKind::Unknown,
        };
        let unknown = Failure { status: Status::Unknown, code: Code::OutcomeUnknown, ..cause };
        Aside::Missing(subject, unknown.advising(INSPECT))
    }
}

/// Why a frame past `--max-record` cannot be used.
pub(crate) fn oversized(limit: Size) -> Failure {
    let cause = format_args!("a frame is longer than the limit of {limit} (--max-record)");
    Failure::new(Status::BadData, Code::TooLarge, cause).at("the child's output")
}

/// A line that the child should not have printed, for a message.
pub fn describe_stray(line: &[u8]) -> String {
    text::excerpt(&line[..line.len().min(512)].to_str_lossy(), 100).into_owned()
}

/// Why a lockstep child can no longer be believed.
pub fn broken_protocol(line: &[u8]) -> Failure {
    let line = describe_stray(line);
    let hint = if line.contains("jsonrpc") { "is it --dialect jsonrpc or mcp?" } else { "" };
    Failure::bad_data(format_args!("the child broke the harness protocol, printing {line}"))
        .advising(hint)
}

/// Writes `TOOL: words` to stderr, for what is no failure.
pub fn warn(tool: &str, words: impl Display) {
    let mut stderr = Output::stderr();
    stderr.line(&format!("{tool}: {}", text::one_line(&words.to_string())));
    // A stderr that is full or closed must not hold up the run.
    let _ = stderr.try_flush();
}
