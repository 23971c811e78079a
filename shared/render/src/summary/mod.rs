//! A short account of each run, as text, Markdown or JSON.
//!
//! Text and Markdown share one outline, and differ in how they set off what a model or an agent
//! wrote. In Markdown all of that stands in code spans and fences, where nothing is markup.

mod facts;

use std::fmt::Write as _;
use std::time::Duration;

use hf_base::{Result, Status, text};
use hf_events::{Raw, Scanned, ToolKind, ToolStatus};

use crate::{markdown, wording};
use facts::{CommandFact, DenialFact, Facts, Gathering, Totals};

/// The most characters of a command or a reason that text and Markdown show.
const WIDTH: usize = 400;

/// How a summary is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SummaryLayout {
    /// For a terminal or a log.
    Text,
    /// For a CI job's page.
    Markdown,
    /// One line for each run.
    Json,
}

/// Takes the events of one run after another.
pub struct Summary {
    form: SummaryLayout,
    run: Option<Gathering>,
    file: Option<String>,
    totals: Totals,
    last_status: Option<Status>,
}

impl Summary {
    /// One that has seen no event.
    pub fn new(form: SummaryLayout) -> Self {
        Summary { form, run: None, file: None, totals: Totals::default(), last_status: None }
    }

    /// The runs that follow are those of this file, or of stdin.
    pub fn begin_file(&mut self, file: Option<String>) {
        (self.file, self.last_status) = (file, None);
    }

    /// What the runs add up to, if there were several. One file's JSON has a line for each run
    /// and no other, since scripts count and sum those lines.
    pub fn totals(&self, has_several_files: bool) -> String {
        match self.form {
            SummaryLayout::Json if has_several_files => {
                format!("{{\"totals\":{}}}\n", Raw::of(&self.totals))
            }
            form if form == SummaryLayout::Json || self.totals.runs < 2 => String::new(),
            form => Page { form, text: String::new() }.write_totals(&self.totals),
        }
    }

    /// Takes an event of the current run.
    pub fn take(&mut self, line: &Scanned<'_>) {
        self.run.get_or_insert_default().take(line);
    }

    /// Whether it has taken an event since the last [`finish`](Summary::finish).
    pub fn has_run(&self) -> bool {
        self.run.is_some()
    }

    /// The status in the last account that it gave.
    pub fn last_status(&self) -> Option<Status> {
        self.last_status
    }

    /// The account of the current run, in whole lines. The next event begins another.
    pub fn finish(&mut self, outcome: &Result<()>) -> String {
        let facts = self.run.take().unwrap_or_default().finish(outcome);
        let facts = Facts { file: self.file.clone(), ..facts };
        self.totals.add(&facts);
        self.last_status = Some(Status::from_code(facts.exit_code.into()));
        match self.form {
            // Strings and numbers always serialize.
            SummaryLayout::Json => serde_json::to_string(&facts).unwrap_or_default() + "\n",
            form => Page { form, text: String::new() }.write(self.totals.runs, &facts),
        }
    }
}

struct Page {
    form: SummaryLayout,
    text: String,
}

impl Page {
    fn write(mut self, number: u64, facts: &Facts) -> String {
        let gap = if number > 1 { "\n" } else { "" };
        let (heading, below) = if self.is_markdown() { ("### ", "\n") } else { ("", "") };
        let _ =
            writeln!(self.text, "{gap}{heading}Run {number} {}{below}", status(facts.exit_code));
        let agent =
            [&facts.agent, &facts.model].into_iter().flatten().map(|name| self.quoted(name));
        let sandbox = facts.confined.map(wording::sandbox);
        let [input, output, cost] = wording::usage(facts.usage);
        let prompt = facts.prompt.as_deref().map(|prompt| self.quoted(&wording::brief(prompt)));
        let reason = facts.reason.map(|reason| Raw::of(&reason).json().text().into_owned());
        let fields = [
            ("File", joined(facts.file.as_deref().map(|file| self.quoted(file)))),
            ("Prompt", joined(prompt)),
            ("Reason", joined(reason)),
            ("Error", joined(facts.error.as_deref().map(|error| self.quoted(error)))),
            ("Agent", joined(agent.chain(sandbox))),
            ("Session", joined(facts.session.as_deref().map(|session| self.quoted(session)))),
            ("Copy", joined(facts.copy.as_deref().map(|copy| self.quoted(copy)))),
            ("Time", joined(facts.ms.map(Duration::from_millis).map(wording::duration))),
            ("Turns", facts.turns.to_string()),
            ("Tokens", joined(input.into_iter().chain(output))),
            ("Cost", joined(cost)),
        ];
        self.fields(&fields);
        let commands = facts.commands.iter().map(|command| self.command(command)).collect();
        self.section("Commands", commands);
        self.changes(facts);
        self.section("Denied", facts.denials.iter().map(|denial| self.denial(denial)).collect());
        if !facts.text.trim().is_empty() {
            self.title("Answer");
            self.block(facts.text.trim_end());
        }
        self.text
    }

    fn write_totals(mut self, totals: &Totals) -> String {
        let (heading, below) = if self.is_markdown() { ("### ", "\n") } else { ("", "") };
        let _ = writeln!(self.text, "\n{heading}Total of {} runs{below}", totals.runs);
        let [input, output, cost] = wording::usage(totals.usage);
        let unpriced = match totals.unpriced {
            count if count == 0 || cost.is_none() => None,
            1 => Some("1 run gave none".into()),
            count => Some(format!("{count} runs gave none")),
        };
        self.fields(&[
            ("Succeeded", totals.succeeded.to_string()),
            ("Time", wording::duration(Duration::from_millis(totals.ms))),
            ("Turns", totals.turns.to_string()),
            ("Tokens", joined(input.into_iter().chain(output))),
            ("Cost", joined(cost.into_iter().chain(unpriced))),
        ]);
        self.text
    }

    fn fields(&mut self, fields: &[(&str, String)]) {
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
            self.item(&format!("{name}: {value}"));
        }
    }

    fn changes(&mut self, facts: &Facts) {
        let Some(changes) = &facts.changes else {
            let written = facts.files.iter().map(|path| self.quoted(path));
            return self.section("Files written", written.collect());
        };
        let noted =
            |subject: &str, note: String| self.quoted(subject) + &wording::details([Some(note)]);
        // A log may have been written by anything, so a word that we do not know is quoted.
        let word = |word: &str| match word.chars().all(|c| c.is_ascii_alphabetic() || c == ' ') {
            true => word.to_owned(),
            false => self.quoted(word),
        };
        let files = changes.files.iter().map(|it| noted(&it.path, word(&it.status))).collect();
        let commits = (changes.commits.iter())
            .map(|it| noted(it.id.get(..10).unwrap_or(&it.id), self.quoted(&it.subject)))
            .collect();
        let left_out =
            changes.left_out.iter().map(|it| noted(&it.path, word(&it.reason))).collect();
        let fate = if changes.applied { "" } else { ", not applied" };
        self.section(&format!("Files changed{fate}"), files);
        self.section(&format!("Commits{fate}"), commits);
        self.section("Left out", left_out);
    }

    fn is_markdown(&self) -> bool {
        self.form == SummaryLayout::Markdown
    }

    fn section(&mut self, title: &str, items: Vec<String>) {
        if !items.is_empty() {
            self.title(&format!("{title} ({})", items.len()));
            items.iter().for_each(|item| self.item(item));
        }
    }

    fn title(&mut self, title: &str) {
        let _ = match self.is_markdown() {
            true => writeln!(self.text, "\n**{title}**\n"),
            false => writeln!(self.text, "{title}"),
        };
    }

    fn item(&mut self, item: &str) {
        let _ = writeln!(self.text, "{} {item}", if self.is_markdown() { "-" } else { " " });
    }

    fn command(&self, command: &CommandFact) -> String {
        let outcome = match (command.exit_code, command.status) {
            (Some(code), _) if code != 0 => Some(format!("exit {code}")),
            (_, ToolStatus::Ok) => None,
            (_, ToolStatus::Error) => Some("failed".into()),
            _ => Some("outcome unknown".into()),
        };
        let unasked = (command.asked == Some(false)).then(|| "unasked".into());
        let words = command.command.as_deref().map(|words| self.quoted(words));
        words.unwrap_or("a command that the agent did not show".into())
            + &wording::details([outcome, unasked])
    }

    fn denial(&self, DenialFact { call, by, reason }: &DenialFact) -> String {
        let (verb, object) = match (call.kind, &call.command, &call.url) {
            (ToolKind::Run, Some(command), _) => ("run", command.clone()),
            (ToolKind::Fetch, _, Some(url)) => ("fetch", url.clone()),
            (ToolKind::Read, ..) if !call.paths.is_empty() => ("read", call.paths.join(" ")),
            (ToolKind::Write, ..) if !call.paths.is_empty() => ("write", call.paths.join(" ")),
            _ => ("call", call.tool.clone()),
        };
        let reason = wording::details([reason.as_deref().map(|reason| self.quoted(reason))]);
        format!("{verb} {}{}{reason}", self.quoted(&object), wording::decider(*by))
    }

    /// Another's words, on one line.
    fn quoted(&self, words: &str) -> String {
        let words = text::one_line(&text::excerpt(words, WIDTH)).into_owned();
        if self.is_markdown() { markdown::span(&words) } else { words }
    }

    /// Another's words, with their lines.
    fn block(&mut self, words: &str) {
        let words = text::for_terminal(words);
        if self.is_markdown() {
            let _ = writeln!(self.text, "{}", markdown::block(&words));
        } else {
            words.lines().for_each(|line| self.item(&format!("| {line}")));
        }
    }
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(" · ")
}

fn status(exit_code: u8) -> String {
    let word = match Status::from_code(exit_code.into()) {
        Status::Success => return "succeeded".into(),
        Status::Blocked => "was blocked",
        Status::Unknown => "has no known outcome",
        Status::Timeout => "timed out",
        _ => "failed",
    };
    format!("{word} (status {exit_code})")
}
