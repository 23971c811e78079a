//! The response FIFO, and its lines.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use hf_base::Failure;
use serde::{Deserialize, Serialize};

/// The most that every system writes to a FIFO in one piece: `PIPE_BUF` on macOS.
pub const MAX_VERDICT_LINE: usize = 512;

/// Makes the FIFO, with mode 0600, unless it is there: either side may start first.
pub fn make_fifo(path: &Path) -> hf_base::Result<()> {
    let made = hf_os::descriptor::make_fifo(path);
    match path.metadata().map(|found| found.file_type().is_fifo()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Failure::usage(format_args!("{} is not a FIFO", path.display()))),
        Err(missing) => Err(Failure::usage(made.err().unwrap_or(missing))
            .at(format_args!("cannot make the FIFO {}", path.display()))),
    }
}

/// A line of the FIFO.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum FifoLine {
    Verdict(Verdict),
    Stop(Stop),
}

/// Ends the run with status 4.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename = "stop")]
pub struct Stop {
    pub reason: String,
}

impl FifoLine {
    /// Any object whose `type` is `stop` stops, whatever else is wrong with it.
    pub fn parse(line: &[u8]) -> serde_json::Result<Self> {
        match hf_base::json::members(&String::from_utf8_lossy(line), ["type", "reason"]) {
            Ok([Some(kind), reason]) if kind.is("stop") => {
                let reason = reason.map_or("no reason was given".into(), |r| r.text().into());
                Ok(FifoLine::Stop(Stop { reason }))
            }
            _ => Verdict::parse(line).map(FifoLine::Verdict),
        }
    }
}

/// The answer to one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub id: String,
    pub decision: VerdictDecision,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grounds: Option<Grounds>,
}

/// What a gate's verdict rests on. Programs read this, and never the reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grounds {
    /// What made the policy allow, deny or ask.
    pub cause: Cause,
    /// The rule that decided, unless it is too long for a verdict's line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Who had the last word.
    pub by: By,
}

/// What made a policy allow, deny or ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// A rule matched.
    Rule,
    /// A part matched no rule.
    Default,
    /// It would write a file of the run itself.
    Protected,
    /// The gate could allow nothing, as without its audit record.
    #[serde(other)]
    Gate,
}

/// Who gave a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum By {
    /// The rules, or their default.
    Policy,
    /// The command of `--decider`.
    Decider,
    /// The person at the terminal.
    Terminal,
    /// Nobody, in time.
    Timeout,
    /// The rules, after the call had run without a request.
    Unasked,
    /// A caller of `agent-session`.
    #[serde(other)]
    Client,
}

/// A verdict's `decision`. Any other word makes the line malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum VerdictDecision {
    Allow,
    Deny,
}

/// Spelled out because a derived reader would also take `{"allow":null}`.
impl TryFrom<String> for VerdictDecision {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        match word.as_str() {
            "allow" => Ok(VerdictDecision::Allow),
            "deny" => Ok(VerdictDecision::Deny),
            _ => Err(r#"the decision must be "allow" or "deny""#),
        }
    }
}

impl Verdict {
    /// Fails unless the line is one object with an `id` and a known `decision`.
    pub fn parse(line: &[u8]) -> serde_json::Result<Self> {
        crate::from_object(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_allow_allows() {
        let verdict = Verdict::parse(br#"{"id":"a","decision":"allow","later":1}"#).unwrap();
        assert_eq!(verdict.decision, VerdictDecision::Allow);
        for line in [
            r#"["a","allow",null]"#,
            r#"{"id":"a","decision":"ALLOW"}"#,
            r#"{"id":"a","decision":{"allow":null}}"#,
            r#"{"id":"a","decision":"deny","decision":"allow"}"#,
            r#"{"id":"a","decision":"allow"} trailing"#,
            r#"{"id":"a"}"#,
        ] {
            assert!(Verdict::parse(line.as_bytes()).is_err(), "{line}");
        }
    }
}
