//! One rule: its kind, and the pattern that follows the colon.

pub mod host;
pub mod path;
pub mod words;

use crate::pattern::Name;
use crate::policy::Workspace;
use crate::programs;

/// Three-valued truth. Allowing needs a `Yes`; denying takes a `Maybe`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

pub struct Rule {
    pub text: String,
    pub reason: Option<String>,
    pub matcher: Matcher,
}

pub enum Matcher {
    Run(words::Words),
    /// As `Run`, but it allows a command only together with the files that its arguments touch.
    Checked(words::Words),
    Read(path::Paths),
    Write(path::Paths),
    Fetch(host::Hosts),
    Tool(Name),
}

impl Matcher {
    pub fn parse(rule: &str, allows: bool, workspace: &Workspace) -> Result<Self, String> {
        const KINDS: &str = "a rule begins with run:, checked:, read:, write:, fetch: or tool:";
        let (kind, pattern) = rule.split_once(':').ok_or(KINDS)?;
        let pattern = pattern.trim();
        Ok(match kind {
            "run" | "checked" | "read" | "write" | "fetch" | "tool" if pattern.is_empty() => {
                return Err("nothing follows the colon".into());
            }
            "run" => Self::Run(words::Words::parse(pattern, workspace)?),
            "checked" if !allows => {
                return Err("checked: can only allow; use run: to deny or ask".into());
            }
            "checked" => match words::Words::parse(pattern, workspace)? {
                words if words.program().is_some_and(programs::is_understood) => {
                    Self::Checked(words)
                }
                _ => return Err("the arguments of that program cannot be checked; use run:".into()),
            },
            "read" => Self::Read(path::Paths::parse(pattern, allows, workspace)?),
            "write" => Self::Write(path::Paths::parse(pattern, allows, workspace)?),
            "fetch" => Self::Fetch(host::Hosts::parse(pattern)?),
            "tool" => Self::Tool(Name::rule(pattern).ok_or("it is not a valid glob")?),
            _ => return Err(format!("unknown kind `{kind}`; {KINDS}")),
        })
    }
}
