//! What became of a job and of each attempt, as text, Markdown or JSON.

use std::time::Duration;

use hf_base::{Result, text};
use hf_events::Usage;
use hf_render::markdown;
use serde::Serialize;
use serde_json::{Value, json};

use crate::TOOL;
use crate::attempt::{Attempt, Outcome};
use crate::flags::SummaryForm;
use crate::job::Job;

/// How much of a failed check's output a person is shown.
const SHOWN_LINES: usize = 10;
const SAW_IGNORED: &str = "The check saw changes to ignored files, which are not delivered.";

/// What was done with the winner's change.
#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    Applied,
    Branch,
    Kept,
}

/// A job that has ended.
pub struct Account {
    pub result: Result<()>,
    attempts: Vec<Attempt>,
    winner: Option<usize>,
    delivery: Option<Delivery>,
    branch: Option<String>,
    elapsed: Duration,
}

impl Account {
    pub fn new(
        job: &Job,
        attempts: Vec<Attempt>,
        winner: Option<usize>,
        end: Result<Delivery>,
    ) -> Self {
        let delivery = end.as_ref().ok().copied();
        let branch = job.flags.branch.clone().filter(|_| delivery.is_some());
        Account {
            result: end.map(drop),
            attempts,
            winner,
            delivery,
            branch,
            elapsed: job.start.elapsed(),
        }
    }

    /// The winner's last answer, if its change was delivered.
    pub fn answer(&self) -> Option<&str> {
        self.delivery.and(self.winner()).map(|winner| &*winner.answer)
    }

    /// Lines for stderr: why checks failed, and how to look at each copy that stays.
    pub fn advice(&self, job: &Job) -> Vec<String> {
        let mut lines =
            Vec::from_iter(self.saw_ignored().then(|| format!("{TOOL}: {SAW_IGNORED}")));
        let is_delivered =
            |index| self.winner == Some(index) && self.delivery.is_some() && !job.flags.keep;
        for (index, attempt) in self.attempts.iter().enumerate() {
            let name = &attempt.name;
            if let Some(output) = failed_output(attempt).filter(|_| self.winner.is_none()) {
                lines.push(format!("{TOOL}: {name}: the end of the check's output:"));
                lines.extend(
                    output.lines().map(|line| format!("  | {}", line.replace('\t', "    "))),
                );
            }
            if attempt.has_copy && !is_delivered(index) {
                let [diff, log] = ["diff", "log"].map(|verb| job.commands.advice(verb, name));
                lines.push(format!(
                    "{TOOL}: {name} is kept: see `{diff}` and `{log} | event-render -v`"
                ));
            }
        }
        lines
    }

    pub fn render(&self, form: SummaryForm) -> String {
        match form {
            SummaryForm::Text => self.text(),
            SummaryForm::Markdown => self.markdown(),
            SummaryForm::Json => format!("{}\n", self.json()),
        }
    }

    fn text(&self) -> String {
        let mut lines = vec![self.headline(|words| words.to_owned())];
        lines.extend(self.attempts.iter().map(|it| format!("  {}: {}", it.name, describe(it))));
        lines.extend(self.saw_ignored().then(|| SAW_IGNORED.to_owned()));
        lines.iter().map(|line| format!("{}\n", text::one_line(line))).collect()
    }

    fn markdown(&self) -> String {
        let mut page = format!("### {}\n\n", self.headline(markdown::span));
        page += "| Attempt | Outcome | Check | Changes | Time | Cost |\n| --- | --- | --- | --- | --- | --- |\n";
        for attempt in &self.attempts {
            let outcome = match &attempt.outcome {
                Some(Outcome::Failed { reason, .. }) => {
                    format!("failed ({})", markdown::cell(reason))
                }
                _ => outcome_word(attempt).to_owned(),
            };
            let cells = details(attempt).map(Option::unwrap_or_default).join(" | ");
            page += &format!("| {} | {outcome} | {cells} |\n", markdown::cell(&attempt.name));
        }
        if self.saw_ignored() {
            page += &format!("\n{SAW_IGNORED}\n");
        }
        for attempt in &self.attempts {
            let name = markdown::span(&attempt.name);
            if let Some(Outcome::Failed { failure, .. }) = &attempt.outcome {
                let output =
                    failed_output(attempt).map(|it| format!("\n\n{it}")).unwrap_or_default();
                page += &format!(
                    "\nWhy {name} failed:\n\n{}\n",
                    markdown::block(&format!("{failure}{output}"))
                );
            }
        }
        if let Some(answer) = self.answer().filter(|answer| !answer.is_empty()) {
            page += &format!("\nThe answer:\n\n{}\n", markdown::block(answer));
        }
        page
    }

    fn json(&self) -> Value {
        let attempt = |attempt: &Attempt| {
            let failed = match &attempt.outcome {
                Some(Outcome::Failed { failure, reason }) => Some((failure, reason)),
                _ => None,
            };
            json!({
                "name": attempt.name,
                "agent": attempt.agent,
                "outcome": outcome_word(attempt),
                "status": failed.map(|(failure, _)| failure.status.code()),
                "reason": failed.map(|(_, reason)| reason),
                "error": failed.map(|(failure, _)| failure.to_string()),
                "rounds": if attempt.began.is_some() { attempt.round } else { 0 },
                "steps": attempt.calls,
                "check": attempt.checked,
                "changes": attempt.changes,
                "seconds": seconds(attempt.elapsed),
                "cost_usd": attempt.usage.cost_usd,
            })
        };
        json!({
            "type": "task",
            "exit_code": self.result.as_ref().map_or_else(|failure| failure.status.code(), |()| 0),
            "error": self.result.as_ref().err().map(ToString::to_string),
            "winner": self.winner().map(|winner| &winner.name),
            "delivery": self.delivery,
            "branch": self.branch,
            "answer": self.answer(),
            "seconds": seconds(self.elapsed),
            "cost_usd": self.cost(),
            "attempts": Vec::from_iter(self.attempts.iter().map(attempt)),
        })
    }

    fn headline(&self, quote: impl Fn(&str) -> String) -> String {
        let name = self.winner().map(|winner| quote(&winner.name));
        let news = match (name, self.delivery, &self.branch) {
            (None, ..) => "No attempt passed".to_owned(),
            (Some(name), None, _) => format!("{name} passed, and was not delivered"),
            (Some(name), _, Some(branch)) => {
                format!("{name} passed, and is the branch {}", quote(branch))
            }
            (Some(name), Some(Delivery::Kept), _) => format!("{name} passed first, and is kept"),
            (Some(name), ..) => format!("{name} passed, and was applied"),
        };
        news + &hf_render::details([
            Some(hf_render::duration(self.elapsed)),
            self.cost().map(hf_render::cost),
        ])
    }

    fn winner(&self) -> Option<&Attempt> {
        self.attempts.get(self.winner?)
    }

    fn cost(&self) -> Option<f64> {
        self.attempts
            .iter()
            .map(|attempt| attempt.usage)
            .fold(Usage::default(), Usage::plus)
            .cost_usd
    }

    fn saw_ignored(&self) -> bool {
        self.winner().is_some_and(|it| {
            it.checked.is_some() && it.changes.is_some_and(|it| it.ignored_changed)
        })
    }
}

/// How an attempt ended, on one line.
pub fn describe(attempt: &Attempt) -> String {
    let [check, changes, time, cost] = details(attempt);
    match &attempt.outcome {
        Some(Outcome::Failed { failure, .. }) => {
            format!("failed: {failure}{}", hf_render::details([changes, time, cost]))
        }
        _ => {
            let check = check.map(|check| format!("check {check}"));
            outcome_word(attempt).to_owned() + &hf_render::details([check, changes, time, cost])
        }
    }
}

fn outcome_word(attempt: &Attempt) -> &'static str {
    match attempt.outcome {
        Some(Outcome::Passed) => "passed",
        Some(Outcome::Failed { .. }) => "failed",
        _ if attempt.began.is_some() => "stopped",
        _ => "skipped",
    }
}

/// The check, the changes, the time and the cost.
fn details(attempt: &Attempt) -> [Option<String>; 4] {
    let count =
        |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let check = attempt.checked.as_ref().map(|checked| match checked.status {
        0 => format!("ok in round {}", attempt.round),
        status => format!("status {status}"),
    });
    let changes = attempt.changes.map(|it| {
        let commits = (it.commits > 0).then(|| format!(", {}", count(it.commits, "commit")));
        let files = count(it.files, "file");
        format!("{files} +{} -{}{}", it.insertions, it.deletions, commits.unwrap_or_default())
    });
    let time = attempt.began.map(|_| hf_render::duration(attempt.elapsed));
    [check, changes, time, attempt.usage.cost_usd.map(hf_render::cost)]
}

/// The last lines of the check, if it failed and printed any.
fn failed_output(attempt: &Attempt) -> Option<String> {
    let checked = attempt.checked.as_ref().filter(|it| it.status != 0 && !it.output.is_empty())?;
    let lines = Vec::from_iter(checked.output.lines());
    Some(lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n"))
}

fn seconds(elapsed: Duration) -> f64 {
    elapsed.as_millis() as f64 / 1000.0
}
