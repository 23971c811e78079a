//! A request that the policy leaves to someone else, and how it is put to a person.
//!
//! Everything in the wording comes from a model, so nothing in it may move the cursor, hide
//! itself or pass for our own words: it stands behind a bar, with every oddity spelled out.

use std::fmt::{Display, Write as _};

use hf_base::{Json, Result, json, text};
use hf_events::{LEAVE_SANDBOX, RequestedCall, Scanned, ToolKind};
use hf_policy::PolicyVerdict;

use crate::By;

/// How every wording ends.
pub const PROMPT: &str = "Allow? [y/N, or a reason to refuse] ";

/// A longer run of blanks, or of blank lines, could push the start of a command out of sight.
const MAX_BLANKS: usize = 16;
/// Past this, some of the question may have scrolled away, and its last line says so.
const SCREEN_LINES: usize = 20;
const SCREEN_WIDTH: usize = 80;

/// An open request that waits for an [`Answer`].
#[derive(Clone)]
pub struct Question {
    /// The request's id, in the form that equal ids share.
    pub key: String,
    /// The request's id, as text.
    pub id: String,
    /// The line that asks.
    pub line: String,
    /// Why the policy asks.
    pub verdict: PolicyVerdict,
    subject: String,
}

/// What someone says to a [`Question`].
#[derive(Clone, Debug)]
pub struct Answer {
    /// Whether the call may go ahead.
    pub allows: bool,
    /// The start of the verdict's reason.
    pub why: String,
    /// Who says so.
    pub by: By,
    /// It also allows each later request of this agent for exactly the same call.
    pub is_lasting: bool,
}

impl Answer {
    /// A line that a person typed after [`PROMPT`].
    pub fn typed(line: &str) -> Self {
        let (allows, why) = match &*line.trim().to_lowercase() {
            "y" | "yes" => (true, "the user allowed it".into()),
            "" | "n" | "no" => (false, "the user refused".into()),
            _ => (false, format!("the user refused, and said: {}", line.trim())),
        };
        Answer { allows, why, by: By::Terminal, is_lasting: false }
    }

    /// The refusal of a question that there is nobody to put to.
    pub fn nobody_to_ask() -> Self {
        Answer::no("there is no terminal or --decider to ask", By::Policy)
    }

    /// The refusal of a question that has been open for `limit`.
    pub fn timed_out_after(limit: impl Display) -> Self {
        Answer::no(format!("no answer came within {limit}"), By::Timeout)
    }

    /// A refusal.
    pub fn no(why: impl Into<String>, by: By) -> Self {
        Answer { allows: false, why: why.into(), by, is_lasting: false }
    }
}

impl Question {
    pub(crate) fn new(
        key: String,
        call: &RequestedCall,
        line: &str,
        verdict: PolicyVerdict,
    ) -> Self {
        let (id, subject) = (call.id.text().into_owned(), subject(call, line));
        Question { key, id, line: line.to_owned(), verdict, subject }
    }

    /// The question as `tool` puts it on a terminal, up to and with [`PROMPT`].
    pub fn wording(&self, tool: &str) -> String {
        frame(tool, &self.verdict.reason, &self.subject)
    }
}

/// As [`Question::wording`], from the line of a `permission.requested`.
pub fn wording(tool: &str, line: &str, reason: &str) -> Result<String> {
    Ok(frame(tool, reason, &subject(&RequestedCall::requested(&Scanned::parse(line)?)?, line)))
}

fn frame(tool: &str, reason: &str, subject: &str) -> String {
    // Resets the colour and the character set that earlier output may have left.
    let mut question = format!("\x1b[0m\x0f\n{tool}: {}\n{subject}", visible(reason));
    let height: usize = question.lines().map(|line| 1 + line.chars().count() / SCREEN_WIDTH).sum();
    if height > SCREEN_LINES {
        let _ = writeln!(question, "That is {height} lines: scroll up to read it all.");
    }
    question + PROMPT
}

fn subject(call: &RequestedCall, line: &str) -> String {
    let input = json::members(line, ["input"]).ok().and_then(|[input]| input);
    let (verb, object) = match (call.kind, &call.command, &call.url) {
        (_, Some(command), _) if call.tool == LEAVE_SANDBOX => {
            ("leave its sandbox to run", command.to_string())
        }
        (ToolKind::Run, Some(command), _) => ("run", command.to_string()),
        (ToolKind::Fetch, _, Some(url)) => ("fetch", text::one_line(url).into_owned()),
        (kind @ (ToolKind::Read | ToolKind::Write), ..) if !call.paths.is_empty() => {
            let paths: Vec<_> = call.paths.iter().map(|path| text::one_line(path)).collect();
            (if kind == ToolKind::Read { "read" } else { "write" }, paths.join("\n"))
        }
        _ => ("call", format!("{} {}", text::one_line(&call.tool), input.map_or(line, Json::raw))),
    };
    let mut subject = String::new();
    // The change comes first, so that the file's name is never what scrolls away.
    if let ("write", Some(input)) = (verb, input.filter(|input| input.check_depth().is_ok())) {
        show_change("input", input, &call.paths, &mut subject);
    }
    let _ = match call.cwd.as_deref() {
        Some("") => {
            writeln!(subject, "The agent asks to {verb}, in a folder that it does not name:")
        }
        Some(cwd) => writeln!(subject, "The agent asks to {verb}, in {}:", visible(cwd)),
        None => writeln!(subject, "The agent asks to {verb}:"),
    };
    quote("", &object, &mut subject);
    subject
}

/// Every value in a writing tool's input but the paths, since each agent has its own members.
fn show_change(name: &str, value: Json<'_>, paths: &[String], shown: &mut String) {
    if value.is_object() {
        let members = value.entries().into_iter();
        members.for_each(|(key, value)| show_change(&key.text(), value, paths, shown));
    } else if value.is_array() {
        value.elements().into_iter().for_each(|value| show_change(name, value, paths, shown));
    } else if !value.is_null() && !paths.iter().any(|path| value.is(path)) {
        let mark = match name {
            _ if name.starts_with("old") => "- ",
            _ if name.starts_with("new") => "+ ",
            "content" | "file_text" => "+ ",
            _ => "",
        };
        let text = value.text();
        let _ = writeln!(shown, "  {}:", visible(name));
        quote(mark, text.strip_suffix('\n').unwrap_or(&text), shown);
    }
}

fn quote(mark: &str, text: &str, shown: &mut String) {
    let lines: Vec<_> = text.split('\n').map(visible).collect();
    for run in lines.chunk_by(|first, second| first.trim().is_empty() && second.trim().is_empty()) {
        let _ = match run {
            [line] => writeln!(shown, "  | {mark}{line}"),
            blank => writeln!(shown, "  [{} blank lines]", blank.len()),
        };
    }
}

/// `text` with everything that would not show as itself spelled out.
fn visible(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let mut shown = String::new();
    for run in characters.chunk_by(|first, second| *first == ' ' && *second == ' ') {
        match run {
            [' ', ..] if run.len() > MAX_BLANKS => {
                shown.push_str(&format!(" [{} spaces] ", run.len()))
            }
            [' ' | '\'' | '"' | '\\', ..] => shown.extend(run),
            // These fillers are letters to Unicode, and blank on a screen.
            [filler @ ('\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}')] => {
                shown.extend(filler.escape_unicode())
            }
            _ => shown.extend(run.iter().flat_map(|character| character.escape_debug())),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_shows_its_change_and_ends_in_its_path() {
        let line = r#"{"type":"permission.requested","id":"a","kind":"write","paths":["f"],
            "input":{"file_path":"f","old_string":"a\n","new_string":"b\u001b[2J\nc"}}"#;
        let expected = "t: why\n  old_string:\n  | - a\n  new_string:\n  | + b\\u{1b}[2J\n  | + c\n\
                        The agent asks to write:\n  | f\n";
        assert_eq!(wording("t", line, "why").unwrap(), format!("\x1b[0m\x0f\n{expected}{PROMPT}"));
    }
}
