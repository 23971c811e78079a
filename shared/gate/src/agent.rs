//! An agent that the gate starts itself, over a log and a FIFO in a private folder.
//!
//! The gate holds the lock on the log from before the start until the end, so every line that it
//! reads is its own agent's. `agent-pipe` learns all that it needs from a [`HandOver`].

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;
use std::time::Instant;

use hf_base::flags::Size;
use hf_base::{Code, Failure, Poll, Result, Status, earliest, files};
use hf_child::{Child, ChildFlags, Ending, Exit, Launch};
use hf_events::Follower;
use hf_policy::Policy;
use tempfile::TempDir;

use crate::{
    AgentCommand, AuditFile, FifoWriter, ForeignFormat, GATE_VARIABLE, Gate, GateFlags, HandOver,
    Hosting, Judge, Protocol, SandboxOrder,
};

/// The private log gives its disk space back in pieces of this size.
const RELEASED_AT_ONCE: u64 = 1 << 20;

/// What [`GatedAgent::start`] needs.
pub struct GatedAgentSetup<'a> {
    /// AGENT.
    pub command: &'a AgentCommand,
    /// Set if it is to serve control lines until its stdin ends.
    pub hosting: Option<Hosting>,
    /// From [`GateFlags::policy`].
    pub policy: Policy,
    /// For the audit file and the sandbox.
    pub flags: &'a GateFlags,
    /// Where AGENT is started. `None` is the current directory.
    pub folder: Option<PathBuf>,
    /// `None` is a pipe, fed through [`GatedAgent::child`].
    pub stdin: Option<Stdio>,
    /// Where the log is kept. `None` is a private one, which keeps nothing.
    pub log: Option<PathBuf>,
    /// Its stderr, and its time to end.
    pub child: ChildFlags,
    /// The longest line of the log.
    pub max_record: Size,
    /// Whether a denial makes the status 4.
    pub fail_on_deny: bool,
    /// The format of its lines, if they are not our events.
    pub format: Option<Rc<dyn ForeignFormat>>,
}

/// A running agent and its gate. Dropping it ends the agent at once.
pub struct GatedAgent {
    /// The process.
    pub child: Child,
    /// Its events, questions and warnings.
    pub gate: Gate,
    /// Locked for as long as it is open.
    log_file: File,
    /// How much of the log's space has been given back. `None` for a log that is kept.
    released: Option<u64>,
    _folder: TempDir,
    /// Dropped last, by when the kernel has freed its watches.
    log: Follower,
}

impl GatedAgent {
    /// Fails with status 2, 126 or 127 if nothing was started.
    pub fn start(start: GatedAgentSetup<'_>) -> Result<Self> {
        let GatedAgentSetup { command, hosting, mut policy, flags, .. } = start;
        let folder = tempfile::Builder::new()
            .prefix("fifo-verdict.")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .map_err(|error| Failure::usage(error).at("cannot make a private folder"))?;
        hf_child::remove_if_killed(folder.path());
        // Absolute, since the agent may change directory before it opens them.
        let private = absolute(folder.path())?;
        let fifo_path = private.join("verdicts");
        let log_path = start.log.as_deref().map_or(Ok(private.join("events.jsonl")), absolute)?;
        Judge::protect_channel(&mut policy, &fifo_path, Some(&log_path));

        if policy.confines() && start.format.is_some() {
            return Err(Failure::usage("an agent that needs --mapping cannot be confined"));
        }
        let mut outputs = hf_confine::files_behind_streams();
        outputs.extend(flags.audit_file.as_deref().map(absolute).transpose()?);
        // The hand-over is JSON, and a policy cannot name any other path either.
        outputs.retain(|path| path.to_str().is_some());
        let sandbox = policy.confines().then(|| SandboxOrder {
            policy: policy.clone(),
            flags: flags.sandbox.clone(),
            outputs,
        });
        let may_be_agent_pipe = command.is_agent_pipe() || start.format.is_none();
        let judge = if command.is_agent_pipe() {
            Judge::awaiting_reply(policy)
        } else {
            Judge::new(policy, flags)?
        };
        if log_path.metadata().is_ok_and(|found| !found.is_file()) {
            let cause =
                format_args!("cannot read {}: it is not a regular file", log_path.display());
            return Err(Failure::usage(cause));
        }
        let log_file = files::append_claimed(&log_path)?;
        let log = Follower::open_at_end(&log_path, start.max_record)?;
        let (fifo, audit) =
            (FifoWriter::make(&fifo_path)?, AuditFile::open(flags.audit_file.as_deref())?);
        let leaving_sandbox = judge.leaving_sandbox();
        let gate = Gate::new(Protocol::new(start.format), judge, fifo, audit, start.fail_on_deny)
            .of_own_agent();

        let hand_over =
            HandOver { log: log_path, fifo: fifo_path, hosting, sandbox, leaving_sandbox };
        HandOver::send(Some(&hand_over).filter(|_| may_be_agent_pipe), &hand_over.fifo)?;
        let mut launch = Launch::new(&command.connected(&hand_over), start.child)?;
        launch.command.env(GATE_VARIABLE, &hand_over.fifo);
        if let Some(folder) = &start.folder {
            launch.command.current_dir(folder);
        }
        let child = Launch { stdin: start.stdin, stdout: Some(Stdio::null()), ..launch }.spawn()?;
        let released = start.log.is_none().then_some(0);
        Ok(GatedAgent { child, gate, log, log_file, released, _folder: folder })
    }

    /// Reads the log if the host `wants_events`, judges, and sends the verdicts that are ready.
    pub fn advance(&mut self, wants_events: bool) -> Result<()> {
        if wants_events {
            self.log.fill()?;
            self.gate.take_from(&mut self.log, false)?;
        }
        if self.child.exit().is_some() {
            self.gate.close_requests();
        }
        self.gate.judge_new()?;
        let done = self.log.done_with() / RELEASED_AT_ONCE * RELEASED_AT_ONCE;
        if let Some(released) = self.released.as_mut().filter(|released| **released != done) {
            // Where the file system has no holes, the log only takes more room.
            let _ = hf_os::descriptor::release_space(&self.log_file, done);
            *released = done;
        }
        Ok(())
    }

    /// Returns when to [`advance`](GatedAgent::advance) even if `poll` shows nothing.
    pub fn watch(&mut self, poll: &mut Poll, wants_events: bool) -> Option<Instant> {
        self.child.watch(poll, true);
        earliest([wants_events.then(|| self.log.watch(poll)), self.gate.watch(poll)])
    }

    /// After the wait.
    pub fn pump(&mut self, poll: &Poll) {
        self.child.pump(poll, |_| {});
        self.gate.pump(poll);
    }

    /// Ends the agent, at once if `served` is a failure, and gives `pass` its last events. They end
    /// in a `session.finished` that shows the result, if there were any events.
    pub fn end(
        mut self,
        served: Result<()>,
        mut pass: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        self.log.stop_watching();
        self.gate.close_requests();
        let ending = match self.child.exit() {
            _ if served.is_err() => Ending::Abrupt,
            Some(exit) if !exit.is_success() => Ending::Failed,
            _ => Ending::Clean,
        };
        let exit = self.child.end(ending, |_| {});
        let drained = self.drain(&mut pass);
        let result = served.and(drained).and_then(|()| self.judge_exit(exit));
        let result = self.gate.finish(result.map_err(|failure| self.child.explain(failure)));
        let passed = pass(&self.gate.take_events());
        result.and(passed)
    }

    /// Passes on what the agent wrote last. Nobody is left to answer.
    fn drain(&mut self, pass: &mut impl FnMut(&str) -> Result<()>) -> Result<()> {
        loop {
            self.log.fill()?;
            if self.log.is_caught_up() {
                self.log.close();
                return self.gate.take_from(&mut self.log, false);
            }
            self.gate.take_from(&mut self.log, false)?;
            self.gate.close_requests();
            pass(&self.gate.take_events())?;
        }
    }

    /// A success needs both the log and the exit to show one.
    fn judge_exit(&mut self, exit: Exit) -> Result<()> {
        let status = Status::from_code(exit.shell_code().into());
        let ended = |status, detail| {
            let cause = format_args!("{} {exit}{detail}", self.child.program());
            Failure::new(status, Code::AgentFailed, cause)
        };
        match self.gate.protocol().outcome() {
            Some(Err(failure)) if status.is_success() || status == failure.status => Err(failure),
            _ if !status.is_success() => Err(ended(status, "")),
            None if self.gate.protocol().marks_end() => {
                let cut =
                    ended(Status::Unknown, ", but its log does not show that the run finished");
                Err(self.gate.unfinished(cut))
            }
            _ => Ok(()),
        }
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(Failure::usage)
}
