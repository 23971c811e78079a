//! The lines that cross a holder's socket.
//!
//! The holder speaks first, with a [`Welcome`]. The caller sends its version and a [`HolderOrder`],
//! and after `Call` or `Write` the lines for the child, each behind [`PAYLOAD`]. The holder
//! sends what the caller is to see behind [`PAYLOAD`] too. All else that it says is a
//! [`HolderMessage`], and the last of those a [`HolderReport`]. A caller that shuts its side withdraws what
//! is unsent.

use std::ffi::OsString;

use hf_base::{Code, Failure, Result};
use serde::{Deserialize, Serialize};

use crate::mcp::Revision;
use crate::{Aside, Dialect};

/// Raised with every change here. The first two words of a welcome never change.
const VERSION: u32 = 2;

/// Starts a line that is the child's, or is for the child.
pub const PAYLOAD: &str = ">";
/// From a caller: report once all that came before has reached the child.
pub const FINISH: &str = ".";
/// The same, from a writer whose input failed: `--close` is not carried out.
pub const FINISH_EARLY: &str = ",";

/// The holder's first line: `VERSION PID DIALECT`.
pub struct Welcome {
    /// The holder's own.
    pub pid: u32,
    /// What its child speaks.
    pub dialect: Dialect,
}

impl Welcome {
    /// As it is sent.
    pub fn line(&self) -> String {
        format!("{VERSION} {} {}", self.pid, self.dialect)
    }

    /// Fails with status 2 unless the holder speaks our version.
    pub(super) fn parse(line: &str) -> Result<Self> {
        let mut words = line.split(' ');
        let (version, pid) = (words.next().unwrap_or("?"), words.next().unwrap_or("?"));
        let dialect = words.next().and_then(|word| clap::ValueEnum::from_str(word, false).ok());
        if let (Ok(VERSION), Ok(pid), Some(dialect)) = (version.parse(), pid.parse(), dialect) {
            return Ok(Welcome { pid, dialect });
        }
        Err(Failure::usage(format_args!(
            "its holder speaks version {version} of the socket protocol, and this program version {VERSION}"
        ))
        .advising(format_args!("end it with `kill {pid}`, and open it again")))
    }
}

/// What a caller has come for. Each is a verb of `rpc-pipe`.
#[derive(Serialize, Deserialize)]
pub enum HolderOrder {
    Open(Opening),
    Call(Interests),
    Write {
        closes: bool,
    },
    /// Without `waits`, an empty page comes at once; with it, when the caller shuts its side.
    Read {
        offset: u64,
        max: usize,
        waits: bool,
    },
    Watch {
        literal: String,
        offset: u64,
    },
    Wait,
    Status,
    Stop,
}

/// What `open` was asked for, which a holder compares with what it has.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub command: Vec<OsString>,
    pub dialect: Dialect,
    pub protocol: Option<Revision>,
    /// The opener's folder.
    pub cwd: OsString,
    pub shows_handshake: bool,
}

/// What a caller wants besides its own replies.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Interests {
    pub notifications: bool,
    pub skipped_lines: bool,
    /// It has an `--on-request`.
    pub requests: bool,
    /// It takes the holder's copy of a `tools/list` reply.
    pub cached_tools: bool,
}

impl HolderOrder {
    pub(super) fn line(&self) -> String {
        format!("{VERSION} {}", serde_json::to_string(self).unwrap_or_default())
    }

    /// Whether it must get past the callers that wait.
    pub(super) fn is_urgent(&self) -> bool {
        matches!(
            self,
            HolderOrder::Status | HolderOrder::Stop | HolderOrder::Read { waits: false, .. }
        )
    }

    /// `None` for a caller of another version.
    pub fn parse(line: &str) -> Option<Self> {
        let (_, order) =
            line.split_once(' ').filter(|(version, _)| version.parse() == Ok(VERSION))?;
        serde_json::from_str(order).ok()
    }
}

/// What a holder says for itself.
#[derive(Serialize, Deserialize)]
pub enum HolderMessage {
    /// For the caller's stderr.
    Warning(String),
    /// About the child's output, under the caller's own ids.
    Aside(Aside),
    /// Its last word.
    Report(HolderReport),
}

/// How an order ended.
#[derive(Serialize, Deserialize)]
pub struct HolderReport {
    /// How many of the caller's lines reached the child.
    pub(super) sent: u64,
    pub(super) outcome: Result<()>,
}

impl HolderReport {
    /// Makes `outcome` the caller's: its output does not show the failure yet, it has had no
    /// signal, and what went wrong on this side has the one code `held_process`.
    pub fn new(sent: u64, outcome: Result<()>) -> Self {
        let outcome = outcome.map_err(|failure| {
            let is_own = matches!(failure.code, Code::Usage | Code::Timeout | Code::Stopped);
            let code = if is_own { failure.code } else { Code::HeldProcess };
            Failure { code, id: None, shown: false, signal: None, ..failure }
        });
        HolderReport { sent, outcome }
    }
}

impl HolderMessage {
    /// As it is sent.
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        serde_json::from_str(line).ok()
    }
}
