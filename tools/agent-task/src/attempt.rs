//! One agent's attempt in one copy: which command comes next, and what its end means.
//!
//! ```text
//! New ─ Locate ─ Turn ─ Measure ─ Mark ─ Check ─ Rollback ─ passed
//!                 ▲ │                               │
//!                 └─┴── a rate limit, or a failed check
//! ```

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant, SystemTime};

use bstr::ByteSlice;
use hf_base::{Code, Failure, Result, Status, files, text};
use hf_events::{Reason, Usage};
use serde::{Deserialize, Serialize};

use crate::commands::{Argv, Remaining};
use crate::job::Job;
use crate::prompt;
use crate::turn::Turn;

/// How much of the end of a command's output is kept.
const KEPT_OUTPUT: usize = 8 * 1024;
/// The wait after a rate limit that does not say when it lifts. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);
/// The status of `policy-exec` for a failure of its own.
const SANDBOX_FAILED: i32 = 125;

/// The command that runs, or is to run next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    New,
    /// Asks where the events are kept.
    Locate,
    Turn,
    /// Asks what the copy has changed.
    Measure,
    Mark,
    Check,
    /// Undoes what the check wrote.
    Rollback,
    /// Removes a copy in which no agent has worked.
    Drop,
}

/// How an attempt ended.
#[derive(Clone)]
pub enum Outcome {
    Passed,
    /// With a word that a script can branch on.
    Failed {
        failure: Failure,
        reason: String,
    },
    /// Another won, or the job ended.
    Stopped,
}

/// The row of `work-copy list`.
#[derive(Serialize, Deserialize, Clone, Copy, Default)]
pub struct Changes {
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
    pub commits: u64,
    pub denied: u64,
    pub ignored_changed: bool,
}

/// The latest run of the check.
#[derive(Serialize, Clone)]
pub struct Checked {
    pub status: i32,
    /// The end of it.
    pub output: String,
}

/// How a command ended.
pub struct Ended {
    /// As a shell reports it.
    pub status: i32,
    /// The end of it.
    pub stderr: String,
}

impl Ended {
    /// The failure of one of our own tools, in its own words.
    pub fn check(&self) -> Result<()> {
        let said = Some(&*self.stderr).filter(|it| !it.is_empty()).map(|it| it.replace('\n', "; "));
        let cause = said.unwrap_or_else(|| format!("a step ended with status {}", self.status));
        match Status::from_code(self.status.into()) {
            Status::Success => Ok(()),
            status => Err(Failure::new(status, Code::CommandFailed, cause)),
        }
    }
}

/// The state of an attempt. It starts no process itself.
pub struct Attempt {
    pub agent: String,
    /// The name of its copy.
    pub name: String,
    /// `None` once nothing is left to do.
    pub step: Option<Step>,
    /// It is set before the last steps, which only tidy up.
    pub outcome: Option<Outcome>,
    /// A rate limit holds the next turn back until then.
    pub not_before: Option<Instant>,
    pub has_copy: bool,
    pub round: u32,
    pub turn: Turn,
    pub calls: u64,
    pub usage: Usage,
    pub answer: String,
    pub changes: Option<Changes>,
    pub checked: Option<Checked>,
    pub began: Option<Instant>,
    pub elapsed: Duration,
    /// Lines for stderr that have not been shown yet.
    pub news: Vec<String>,
    prompt: String,
    session: Option<String>,
    has_worked: bool,
    wait: Duration,
    log: Option<File>,
    output: Vec<u8>,
}

impl Attempt {
    pub fn new(job: &Job, agent: &str) -> Result<Self> {
        let random = getrandom::u32().map_err(|it| Failure::usage(it).at("cannot name a copy"))?;
        Ok(Attempt {
            agent: agent.to_owned(),
            name: format!("{agent}-{:06x}", random >> 8),
            step: Some(Step::New),
            outcome: None,
            not_before: None,
            has_copy: false,
            round: 1,
            turn: Turn::new(),
            calls: 0,
            usage: Usage::default(),
            answer: String::new(),
            changes: None,
            checked: None,
            began: None,
            elapsed: Duration::ZERO,
            news: Vec::new(),
            prompt: job.task.clone(),
            session: None,
            has_worked: false,
            wait: FIRST_WAIT,
            log: None,
            output: Vec::new(),
        })
    }

    /// The command for `step`, and its stdin.
    pub fn begin(&mut self, job: &Job, step: Step) -> (Argv, &str) {
        let (commands, name) = (&job.commands, &*self.name);
        self.began.get_or_insert_with(Instant::now);
        self.output.clear();
        let argv = match step {
            Step::New => commands.new_copy(name, job.flags.branch.is_some()),
            Step::Locate => commands.on_copy("log", name, &["--path"]),
            Step::Turn => {
                (self.turn, self.not_before) = (Turn::new(), None);
                let more = match &self.session {
                    Some(session) => Some(format!("--resume={session}")),
                    None => job.flags.require_stdin.then(|| "--require-stdin".into()),
                };
                return (commands.turn(&self.agent, name, self.remaining(job), more), &self.prompt);
            }
            Step::Measure => commands.on_copy("list", name, &["--json"]),
            Step::Mark => commands.on_copy("mark", name, &[]),
            Step::Check => commands.check(name, job.flags.check.as_deref().unwrap_or_default()),
            Step::Rollback => commands.on_copy("rollback", name, &[]),
            Step::Drop => commands.on_copy("drop", name, &[]),
        };
        (argv, "")
    }

    /// Takes what the running command writes to stdout.
    pub fn take_output(&mut self, bytes: &[u8]) {
        if self.step != Some(Step::Turn) {
            self.output.extend_from_slice(bytes);
            self.output.drain(..self.output.len().saturating_sub(KEPT_OUTPUT));
            return;
        }
        self.turn.push(bytes);
        if let Some(Err(error)) = self.log.as_mut().map(|log| log.write_all(bytes)) {
            self.log = None;
            self.fail(
                Failure::new(Status::BadData, Code::WriteFailed, error)
                    .at("cannot keep its events"),
            );
        }
    }

    /// Ends the attempt with `outcome`, unless it has one. The steps that tidy up still follow.
    pub fn settle(&mut self, outcome: Outcome) {
        if self.outcome.is_none() {
            self.elapsed = self.began.map(|began| began.elapsed()).unwrap_or_default();
            (self.outcome, self.not_before) = (Some(outcome), None);
        }
    }

    /// Whether `step` is still wanted. The others only tidy up, or tell what is in the copy.
    pub fn wants(&self, step: Step) -> bool {
        self.outcome.is_none() || matches!(step, Step::Measure | Step::Rollback | Step::Drop)
    }

    /// Passes over a step that is no longer wanted.
    pub fn skip(&mut self) {
        self.step = (self.has_copy && !self.has_worked).then_some(Step::Drop);
    }

    /// Takes the end of the running command, and chooses the next step.
    pub fn finish(&mut self, job: &Job, step: Step, ended: &Ended) {
        self.step = self.next(job, step, ended).unwrap_or_else(|failure| {
            match (&self.outcome, step) {
                (Some(_), Step::Measure | Step::Rollback | Step::Drop) => {
                    self.news.push(failure.to_string())
                }
                _ => self.fail(failure),
            }
            (step == Step::Locate).then_some(Step::Drop)
        });
    }

    fn next(&mut self, job: &Job, step: Step, ended: &Ended) -> Result<Option<Step>> {
        if !matches!(step, Step::Turn | Step::Check) {
            ended.check()?;
        }
        Ok(match step {
            Step::New => {
                self.has_copy = true;
                self.news.extend(ended.stderr.lines().map(str::to_owned));
                Some(Step::Locate)
            }
            Step::Locate => {
                let path = self.output.strip_suffix(b"\n").unwrap_or_default().to_path_lossy();
                self.log = Some(files::append_private(&path)?);
                Some(Step::Turn)
            }
            Step::Turn => Some(self.after_turn(job, ended)),
            Step::Measure => self.after_measuring(job)?,
            Step::Mark => Some(if self.outcome.is_none() { Step::Check } else { Step::Rollback }),
            Step::Check => {
                self.after_check(ended);
                Some(Step::Rollback)
            }
            Step::Rollback => self.judge(job),
            Step::Drop => {
                self.has_copy = false;
                None
            }
        })
    }

    fn after_turn(&mut self, job: &Job, ended: &Ended) -> Step {
        // Both the events and the status must say that it succeeded.
        let result = self.turn.close().map_or_else(
            || ended.check().and(Err(Failure::bad_data("the agent wrote no events"))),
            |said| said.and_then(|()| ended.check()),
        );
        let end = self.turn.end.take().unwrap_or_default();
        self.has_worked |= self.turn.has_started;
        self.calls += self.turn.calls;
        self.usage = self.usage.plus(end.usage.unwrap_or_default());
        self.answer = end.text;
        let is_limited = end.reason == Some(Reason::RateLimit);
        // A turn that did nothing can be asked for again. Any other must not be.
        if !is_limited || self.turn.calls > 0 {
            self.session = self.turn.session.take().or(self.session.take());
            self.prompt = prompt::CARRY_ON.into();
        }
        if let Err(failure) = result {
            if is_limited
                && self.outcome.is_none()
                && self.wait_for_limit(job, end.retry_at.as_deref())
            {
                return Step::Turn;
            }
            let reason = serde_json::to_value(end.reason).ok();
            match reason.as_ref().and_then(|reason| reason.as_str()) {
                Some(reason) => self.fail_for(reason, failure),
                None => self.fail(failure),
            }
        }
        if self.has_worked { Step::Measure } else { Step::Drop }
    }

    /// False if the limit outlasts the deadline, or a budget is used up.
    fn wait_for_limit(&mut self, job: &Job, retry_at: Option<&str>) -> bool {
        let lifts = retry_at.and_then(|time| humantime::parse_rfc3339_weak(time).ok());
        let told = lifts.and_then(|time| time.duration_since(SystemTime::now()).ok());
        let wait = told.unwrap_or(self.wait);
        self.wait = LONGEST_WAIT.min(self.wait * 2);
        self.not_before = Instant::now().checked_add(wait).filter(|&then| {
            job.deadline.is_none_or(|deadline| then < deadline) && self.spent_budget(job).is_none()
        });
        if self.not_before.is_some() {
            self.news
                .push(format!("met a rate limit, and goes on in {}", hf_render::duration(wait)));
        }
        self.not_before.is_some()
    }

    fn after_measuring(&mut self, job: &Job) -> Result<Option<Step>> {
        let row = serde_json::from_slice(self.output.lines().next().unwrap_or_default());
        let mut changes: Changes =
            row.map_err(|error| Failure::bad_data(error).at("work-copy list"))?;
        // After a check, ignored files may be the check's doing.
        if let Some(before) = self.changes {
            changes.ignored_changed |= before.ignored_changed;
        }
        self.changes = Some(changes);
        if changes.denied > 0 {
            let cause = "it changed a path that the policy denies";
            self.fail_for("policy", Failure::new(Status::Blocked, Code::Denied, cause));
        }
        let needs_check = self.outcome.is_none() && job.flags.check.is_some();
        Ok(if needs_check { Some(Step::Mark) } else { self.judge(job) })
    }

    fn after_check(&mut self, ended: &Ended) {
        if self.outcome.is_some() {
            return;
        }
        if ended.status == SANDBOX_FAILED && self.output.is_empty() && !ended.stderr.is_empty() {
            return self.fail(
                Failure::usage(ended.stderr.replace('\n', "; ")).at("the check did not run"),
            );
        }
        // The first line of a cut output is only part of one.
        let cut =
            (self.output.len() == KEPT_OUTPUT).then(|| self.output.find_byte(b'\n')).flatten();
        let kept = self.output[cut.filter(|&at| at < KEPT_OUTPUT / 2).map_or(0, |at| at + 1)..]
            .to_str_lossy();
        let output = text::without_colour(kept.trim_end());
        self.checked = Some(Checked { status: ended.status, output });
        self.news.extend(ended.stderr.lines().map(str::to_owned));
    }

    /// With the turn completed and the check run: passes, fails, or goes another round.
    fn judge(&mut self, job: &Job) -> Option<Step> {
        if self.outcome.is_some() {
            return None;
        }
        let Some(Checked { status, output }) = self.checked.clone().filter(|it| it.status != 0)
        else {
            match self.changes.is_some_and(|it| it.files + it.commits > 0) || job.flags.allow_empty
            {
                true => self.settle(Outcome::Passed),
                false => self.fail_for("empty", Failure::check_failed("it changed nothing")),
            }
            return None;
        };
        let failed = format!("the check ended with status {status} in round {}", self.round);
        if self.round >= job.flags.rounds {
            self.fail_for("check", Failure::check_failed(failed));
        } else if let Some((reason, flag)) = self.spent_budget(job) {
            self.fail_for(
                reason,
                Failure::check_failed(format_args!("{failed}, and {flag} is used up")),
            );
        } else {
            let command = job.flags.check.as_deref().unwrap_or_default();
            self.prompt = prompt::after_check(command, status, &output);
            self.news.push(failed);
            self.round += 1;
            return Some(Step::Turn);
        }
        None
    }

    fn remaining(&self, job: &Job) -> Remaining {
        let spent = self.usage.cost_usd.unwrap_or_default();
        Remaining {
            cost: job.flags.max_cost.map(|limit| Usage::round_cost(limit - spent)),
            steps: job.flags.max_steps.map(|limit| limit.saturating_sub(self.calls)),
        }
    }

    /// The reason and the flag of a budget that leaves no room for another turn.
    fn spent_budget(&self, job: &Job) -> Option<(&'static str, &'static str)> {
        match self.remaining(job) {
            Remaining { cost: Some(..=0.0), .. } => Some(("max_cost", "--max-cost")),
            Remaining { steps: Some(0), .. } => Some(("max_steps", "--max-steps")),
            _ => None,
        }
    }

    /// Fails with the failure's own code as the reason.
    pub fn fail(&mut self, failure: Failure) {
        self.fail_for(failure.code.spelling(), failure);
    }

    fn fail_for(&mut self, reason: &str, failure: Failure) {
        self.settle(Outcome::Failed { failure, reason: reason.to_owned() });
    }
}
