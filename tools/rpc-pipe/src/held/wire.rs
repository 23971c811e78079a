//! The lines that cross a holder's socket.
//!
//! The holder speaks first, with a [`Welcome`]. The caller sends its version and
//! an [`Order`], and after `Call` or `Write` the lines for the child, each behind
//! [`PAYLOAD`]. The holder sends what the caller is to see behind [`PAYLOAD`] too,
//! and ends with a [`Report`]. A caller that shuts its side withdraws what is unsent.

use std::ffi::OsString;

use hf_base::flags::Size;
use hf_base::{Code, Failure, Result, Status};
use serde::{Deserialize, Serialize};

use crate::dialect::Dialect;

/// Raised with every change here. The first two words of a welcome never change.
pub const VERSION: u32 = 1;

pub const PAYLOAD: &str = ">";
pub const REPORT: &str = "!";
/// From a caller: report once all that came before has reached the child.
pub const FINISH: &str = ".";
/// The same, from a writer whose input failed: `--close` is not carried out.
pub const FINISH_EARLY: &str = ",";

/// Each side has checked its own lines against its own `--max-record`.
pub const LINE_LIMIT: Size = Size(usize::MAX / 2);

/// `VERSION PID DIALECT`
pub struct Welcome {
    pub pid: u32,
    pub dialect: Dialect,
}

impl Welcome {
    pub fn line(&self) -> String {
        format!("{VERSION} {} {}", self.pid, self.dialect)
    }

    pub fn parse(line: &str) -> Result<Self> {
        let mut words = line.split(' ');
        let (version, pid) = (words.next().unwrap_or("?"), words.next().unwrap_or("?"));
        let dialect = words.next().and_then(|word| clap::ValueEnum::from_str(word, false).ok());
        match (version.parse(), pid.parse(), dialect) {
            (Ok(VERSION), Ok(pid), Some(dialect)) => Ok(Welcome { pid, dialect }),
            _ => Err(Failure::usage(format_args!("its holder speaks version {version} of the socket protocol, and this rpc-pipe version {VERSION}")).advising(format_args!("end it with `kill {pid}`, and open it again"))),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Open {
        command: Vec<OsString>,
        dialect: Dialect,
        shows_handshake: bool,
    },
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

/// What a caller wants besides its own replies.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Interests {
    pub notifications: bool,
    pub skipped_lines: bool,
    pub requests: bool,
}

impl Order {
    pub fn line(&self) -> String {
        format!("{VERSION} {}", serde_json::to_string(self).unwrap_or_default())
    }

    pub fn parse(line: &str) -> Option<Self> {
        let (_, order) =
            line.split_once(' ').filter(|(version, _)| version.parse() == Ok(VERSION))?;
        serde_json::from_str(order).ok()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// How many of the caller's lines reached the child.
    pub sent: u64,
    /// The status, the message and the child's stderr.
    failure: Option<(u8, String, Option<Box<str>>)>,
}

impl Report {
    pub fn line(sent: u64, outcome: Result<()>) -> String {
        let failure = outcome.err().map(|f| (f.status.code(), f.to_string(), f.child_stderr));
        format!("{REPORT}{}", serde_json::to_string(&Report { sent, failure }).unwrap_or_default())
    }

    pub fn outcome(&self) -> Result<()> {
        let Some((code, message, child_stderr)) = self.failure.clone() else { return Ok(()) };
        let failure = match Status::from_code(code.into()) {
            Status::Usage => Failure::usage(message),
            Status::Timeout => Failure::timeout(message),
            status => Failure::new(status, Code::HeldProcess, message),
        };
        Err(Failure { child_stderr, ..failure })
    }
}
