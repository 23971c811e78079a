//! The lines that cross a host's socket: a client's [`HostOrder`]s, and the host's [`HostReport`]s.
//!
//! Events do not cross it. The host says where in its log to read, and when the log has grown.

use std::ffi::OsString;

use hf_base::{Code, Failure, Status};
use serde::{Deserialize, Serialize};

/// Raised with every change that a running host would misread. It leads each line, in both directions.
const VERSION: &str = "1 ";

/// What a client wants. Each gets one report, and may then get `Grown` and `Asking`.
#[derive(Serialize, Deserialize)]
pub enum HostOrder {
    /// Report `Ready` once the agent is, if it was started in this way.
    Start(Origin),
    /// Report the new `Turn`.
    Prompt(String),
    /// Report the `Turn` that took it; without `waits`, at once, the one that it is aimed at.
    Steer {
        text: String,
        waits: bool,
    },
    /// Report this `Turn`, or the newest.
    Find(Option<u64>),
    /// Report the `Turn` that started last, or turn 0.
    Follow,
    /// Report `Done` once the current turn has ended.
    Interrupt,
    /// As `Interrupt`, for a person who has watched the turn: its changes are applied.
    InterruptAndApply,
    Answer {
        id: String,
        allows: bool,
        why: String,
        at_terminal: bool,
        #[serde(default)]
        is_lasting: bool,
    },
    Status,
    /// Report `Done` once the agent has gone and the name is free.
    Stop,
}

/// All that makes two starts of a name the same.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub arguments: Vec<OsString>,
    pub folder: OsString,
    /// The merged rules, since a file may have changed.
    pub policy: String,
}

/// What a host says.
#[derive(Serialize, Deserialize)]
pub enum HostReport {
    Ready {
        warnings: Vec<String>,
    },
    /// From here on the client gets `Grown` and `Asking`.
    Turn(TurnPlace),
    /// The log has more.
    Grown,
    /// These are now the open requests. The log has their events.
    Asking(Vec<OpenRequest>),
    /// The line for `status`.
    Status(String),
    Done,
    Failed(Failure),
}

/// Where to look for a turn.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TurnPlace {
    pub turn: u64,
    /// None of its events comes before this offset in the log.
    pub offset: u64,
    /// The log's inode. Another means that the name has been started again since.
    pub log: u64,
}

/// A request that waits for `approve` or `deny`.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenRequest {
    pub id: String,
    pub turn: u64,
    /// Its `permission.requested`.
    pub event: String,
    /// Why the policy asks.
    pub reason: String,
}

/// The line for an order or a report.
pub fn encode(message: &impl Serialize) -> String {
    VERSION.to_owned() + &serde_json::to_string(message).unwrap_or_default()
}

/// Fails on a line of another version.
pub fn decode<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, Failure> {
    line.strip_prefix(VERSION).and_then(|text| serde_json::from_str(text).ok()).ok_or_else(|| {
        Failure::usage("its host belongs to another release of agent-session")
            .advising("stop it with that release, or send its process TERM")
    })
}

/// Fails unless `turn` is among the `newest` that have been given a number.
pub fn check_turn(turn: u64, newest: u64) -> Result<(), Failure> {
    let cause = match newest {
        0 => "it has been sent no prompt".to_owned(),
        _ if turn > newest => format!("there is no turn {turn}: the newest is {newest}"),
        _ => return Ok(()),
    };
    Err(Failure::new(Status::No, Code::NotSent, cause))
}
