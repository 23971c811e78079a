//! Warnings about steps that are legal, and are likely not what was meant. Each is given once.

use hf_base::Json;
use hf_rpc::Kind;

use super::step::Step;
use crate::{Dialect, warn};

const UNEXPANDED: &str =
    "a JSON object is sent as it is, \"@get\" included; write METHOD JSON to fill it in";
const IN_A_STRING: &str =
    r#""@get" inside a string is only text; write {"@get":QUERY} as the whole value"#;
const NO_ID: &str = "this is sent as a notification and looks like a request, so no reply is \
                     awaited; write METHOD JSON, or give the object an id";
const HAS_ID: &str = "this is sent as a request and looks like a notification; write ! METHOD JSON";

/// Remembers which hints were given.
pub struct Hints {
    tool: &'static str,
    dialect: Dialect,
    given: Vec<&'static str>,
}

impl Hints {
    /// `tool` starts each warning.
    pub fn new(tool: &'static str, dialect: Dialect) -> Self {
        Hints { tool, dialect, given: Vec::new() }
    }

    /// Warns about `step`, whose text is `text`, if there is reason to.
    #[inline]
    pub fn consider(&mut self, step: &Step<'_>, text: &str, line: u64) {
        let knows_methods = matches!(self.dialect, Dialect::Mcp | Dialect::Lsp | Dialect::Codex);
        if knows_methods && let Some(hint) = self.about_kind(step) {
            self.give(hint, line);
        }
        if !text.contains('@') {
            return;
        }
        match step {
            Step::Object { .. } if text.contains(r#"{"@get""#) => self.give(UNEXPANDED, line),
            Step::Shorthand { .. } | Step::Notification { .. }
                if text.contains(r#":"@get "#) || text.contains(r#""{\"@get\":"#) =>
            {
                self.give(IN_A_STRING, line);
            }
            _ => {}
        }
    }

    fn about_kind(&self, step: &Step<'_>) -> Option<&'static str> {
        let (method, is_notification) = match step {
            Step::Comment => return None,
            Step::Object { frame, .. } => {
                (frame.method.and_then(Json::as_str)?, frame.kind() == Kind::Notification)
            }
            Step::Shorthand { method, .. } => ((*method).into(), false),
            Step::Notification { method, .. } => ((*method).into(), true),
        };
        let should_be = self.dialect.is_notification(&method)?;
        (should_be != is_notification).then_some(if is_notification { NO_ID } else { HAS_ID })
    }

    fn give(&mut self, hint: &'static str, line: u64) {
        if !self.given.contains(&hint) {
            self.given.push(hint);
            let place = if line == 0 { String::new() } else { format!("line {line}: ") };
            warn(self.tool, format_args!("warning: {place}{hint}"));
        }
    }
}
