//! Progress on stderr: a line for each thing that happened, and on a terminal a live line for each
//! attempt below those. A reader that stalls or leaves does not hold the job up.

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use hf_base::{Output, Poll, has_passed, text};

use crate::TOOL;
use crate::account::describe;
use crate::attempt::{Attempt, Step};
use crate::job::Job;

const REDRAW_TIME: Duration = Duration::from_millis(250);
/// More would scroll a small terminal, and could then not be erased.
const MAX_LIVE_LINES: usize = 12;

/// What stderr has been told.
pub struct Progress {
    stderr: Output,
    is_live: bool,
    live_lines: usize,
    next_redraw: Option<Instant>,
    /// By attempt: its latest line about what it is doing, or how it ended.
    states: HashMap<String, String>,
    warnings: HashSet<String>,
}

impl Progress {
    pub fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Progress {
            stderr: Output::stderr(),
            is_live: std::io::stderr().is_terminal() && !is_dumb,
            live_lines: 0,
            next_redraw: None,
            states: HashMap::new(),
            warnings: HashSet::new(),
        }
    }

    /// Shows what is new, and gives the time by which to be called again.
    pub fn show<'a>(
        &mut self,
        job: &Job,
        attempts: impl Iterator<Item = &'a mut Attempt>,
    ) -> Option<Instant> {
        let mut live = Vec::new();
        for attempt in attempts.filter(|attempt| attempt.began.is_some()) {
            for warning in std::mem::take(&mut attempt.turn.warnings) {
                if self.warnings.insert(warning.clone()) {
                    self.say(&format!("{}: warning: {warning}", attempt.name));
                }
            }
            for news in std::mem::take(&mut attempt.news) {
                // Each failed check would name the same withheld files and variables.
                let line = format!("{}: {news}", attempt.name);
                if self.warnings.insert(line.clone()) {
                    self.say(&line);
                }
            }
            let state = match attempt.step {
                None => Some(describe(attempt)),
                Some(_) if self.is_live => {
                    live.push(live_line(job, attempt));
                    None
                }
                Some(step) => activity(job, attempt, step),
            };
            if let Some(state) = state.filter(|it| self.states.get(&attempt.name) != Some(it)) {
                self.say(&format!("{}: {state}", attempt.name));
                self.states.insert(attempt.name.clone(), state);
            }
        }
        if self.is_live && (self.live_lines == 0 || has_passed(self.next_redraw)) {
            self.draw(&live);
        }
        let _ = self.stderr.try_flush();
        self.next_redraw
    }

    /// Wakes `poll` when stderr takes more.
    pub fn watch(&self, poll: &mut Poll) {
        if !self.stderr.is_flushed() {
            self.stderr.watch(poll);
        }
    }

    /// Shows a line of another tool's, which begins with that tool's name.
    pub fn pass_on(&mut self, line: &str) {
        self.erase();
        self.stderr.line(&text::one_line(line));
    }

    /// Shows the last lines, and waits until all is written.
    pub fn close(mut self, lines: Vec<String>) {
        self.erase();
        lines.iter().for_each(|line| self.pass_on(line));
        let _ = self.stderr.flush_closing();
    }

    fn say(&mut self, line: &str) {
        self.pass_on(&format!("{TOOL}: {line}"));
    }

    fn erase(&mut self) {
        if let count @ 1.. = std::mem::take(&mut self.live_lines) {
            self.stderr.push(&format!("\r\x1b[{count}A\x1b[J"));
        }
    }

    fn draw(&mut self, lines: &[String]) {
        self.next_redraw = Some(Instant::now() + REDRAW_TIME);
        if self.stderr.is_backed_up() {
            return;
        }
        self.erase();
        for line in lines.iter().take(MAX_LIVE_LINES) {
            // With wrapping off, a long line stays one line.
            self.stderr.push(&format!("\x1b[?7l{}\x1b[?7h\n", text::one_line(line)));
            self.live_lines += 1;
        }
    }
}

/// The steps that take long enough to be worth a line in a log.
fn activity(job: &Job, attempt: &Attempt, step: Step) -> Option<String> {
    let rounds = job.flags.check.as_ref().map(|_| job.flags.rounds);
    match (step, rounds) {
        _ if attempt.outcome.is_some() || attempt.not_before.is_some() => None,
        (Step::Turn, Some(rounds)) => Some(format!("working, round {} of {rounds}", attempt.round)),
        (Step::Turn, None) => Some("working".into()),
        (Step::Check, _) => Some("checking".into()),
        _ => None,
    }
}

fn live_line(job: &Job, attempt: &Attempt) -> String {
    let doing = match attempt.step {
        _ if attempt.outcome.is_some() => "stopping".into(),
        _ if attempt.not_before.is_some() => "waiting for a rate limit to lift".into(),
        Some(Step::New | Step::Locate) => "copying the workspace".into(),
        step => {
            step.and_then(|it| activity(job, attempt, it)).unwrap_or("reading its changes".into())
        }
    };
    let seconds = attempt.began.map_or(0, |began| began.elapsed().as_secs());
    let call = attempt.turn.last_call.as_ref().filter(|_| attempt.step == Some(Step::Turn));
    let call = call.map(hf_render::title).map(|(verb, subject)| format!(" · {verb} {subject}"));
    format!(
        "{}  {}:{:02}  {doing}{}",
        attempt.name,
        seconds / 60,
        seconds % 60,
        call.unwrap_or_default()
    )
}
