//! What differs between the protocols: envelopes, handshakes and what a child may print.

use std::fmt::{self, Display, Write};

use hf_base::{Failure, Result, json, text};
use hf_rpc::{Frame, Kind, Receipts};
use serde::{Deserialize, Serialize};

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Harness,
    Jsonrpc,
    Mcp,
    Codex,
    /// Lines that are not read as frames at all.
    None,
}

/// The built-in handshake's id, which leaves 1 for the first step.
pub const HANDSHAKE_ID: i64 = 0;

const MCP_VERSION: &str = "2025-06-18";

pub struct Handshake {
    pub request: String,
    /// To send once the request has been answered.
    pub notification: &'static str,
}

/// A line of the child's stdout.
pub enum Incoming<'a> {
    Reply(Frame<'a>),
    Request(Frame<'a>),
    Notification(Frame<'a>),
    /// Not a frame of this dialect.
    Stray,
}

impl Dialect {
    /// Whether the child prints one reply for each line, in order, and nothing else.
    pub fn is_lockstep(self) -> bool {
        self == Dialect::Harness
    }

    pub fn receipts(self) -> Receipts {
        if self == Dialect::Harness { Receipts::Guarded } else { Receipts::Failures }
    }

    /// The opening brace of a frame, and the version member where there is one.
    pub fn opening(self) -> &'static str {
        match self {
            Dialect::Jsonrpc | Dialect::Mcp => r#"{"jsonrpc":"2.0","#,
            _ => "{",
        }
    }

    pub fn request(self, id: i64, method: &str, params: Option<&str>) -> String {
        let mut frame = String::with_capacity(64 + method.len() + params.map_or(0, str::len));
        let _ = write!(frame, r#"{}"id":{id},"method":{}"#, self.opening(), json::quote(method));
        let (key, default) = match self {
            Dialect::Harness => (r#","args":"#, Some("{}")),
            // Codex refuses a request without params.
            Dialect::Codex => (r#","params":"#, Some("{}")),
            _ => (r#","params":"#, None),
        };
        if let Some(params) = params.or(default) {
            frame.extend([key, params]);
        }
        frame + "}"
    }

    /// An MCP server sends requests only to a client that declares it can take them.
    pub fn handshake(self, answers_requests: bool) -> Option<Handshake> {
        let client = concat!(
            r#""clientInfo":{"name":"rpc-pipe","version":""#,
            env!("CARGO_PKG_VERSION"),
            r#""}"#
        );
        let (params, notification) = match self {
            Dialect::Mcp => {
                let can = if answers_requests {
                    r#""elicitation":{},"roots":{},"sampling":{}"#
                } else {
                    ""
                };
                (
                    format!(
                        r#"{{"protocolVersion":"{MCP_VERSION}","capabilities":{{{can}}},{client}}}"#
                    ),
                    r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
                )
            }
            Dialect::Codex => (format!("{{{client}}}"), r#"{"method":"initialized"}"#),
            _ => return None,
        };
        Some(Handshake {
            request: self.request(HANDSHAKE_ID, "initialize", Some(&params)),
            notification,
        })
    }

    #[inline]
    pub fn read(self, line: &[u8]) -> Incoming<'_> {
        let frame = std::str::from_utf8(line).ok().and_then(|text| Frame::parse(text).ok());
        match frame.map(|frame| (frame.kind(), frame)) {
            Some((Kind::Reply, frame)) => Incoming::Reply(frame),
            Some((Kind::Request, frame)) if !self.is_lockstep() => Incoming::Request(frame),
            Some((Kind::Notification, frame)) if !self.is_lockstep() => {
                Incoming::Notification(frame)
            }
            _ => Incoming::Stray,
        }
    }

    /// Refuses the first flag that was given and that needs the child to speak unasked.
    pub fn check_unprompted(self, flags: &[(&str, bool)]) -> Result<()> {
        let cannot = matches!(self, Dialect::Harness | Dialect::None);
        match flags.iter().find(|(_, is_given)| *is_given && cannot) {
            Some((flag, _)) => {
                Err(Failure::usage(format_args!("{flag} means nothing in the {self} dialect"))
                    .advising("it needs --dialect jsonrpc, mcp or codex"))
            }
            None => Ok(()),
        }
    }
}

impl Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A line that the child should not have printed, for a message.
pub fn describe_stray(line: &[u8]) -> String {
    text::excerpt(&String::from_utf8_lossy(&line[..line.len().min(512)]), 100).into_owned()
}

/// Why a lockstep child can no longer be believed.
pub fn broken_protocol(line: &[u8]) -> Failure {
    let line = describe_stray(line);
    let hint = if line.contains("jsonrpc") { " (is it --dialect jsonrpc or mcp?)" } else { "" };
    Failure::bad_data(format_args!("the child broke the harness protocol{hint}, printing {line}"))
}
