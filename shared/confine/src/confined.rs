//! Confinement for a tool that stays outside, and has a loop of its own.
//!
//! The supervisor is then a child of that tool: the same binary, started again with a private first
//! argument. To its parent it looks like the command, since it passes signals on and ends with the
//! command's status. It reports on a [`SupervisorLink`].

use std::cell::RefCell;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hf_base::{Failure, Poll, Result};
use hf_os::confine::{copy_inherited, hand_down};
use hf_proxy::Refusal;

use crate::additions::Additions;
use crate::agent::AgentState;
use crate::link::{SupervisorLink, SupervisorMessage};
use crate::plan::Plan;
use crate::report::{Denial, SandboxReport, Started};
use crate::run_folder::RunFolder;
use crate::survey::Survey;
use crate::workspace::{RunWorkspace, WorkspaceRequest};
use crate::{signals, supervisor};

const SUPERVISOR_ARGUMENT: &str = "--as-supervisor";

/// A survey that is older than this is taken again, since the person may have changed the files.
const FRESH_TIME: Duration = Duration::from_secs(1);

enum Stage {
    /// Nothing has run since the survey was taken, at this time.
    Surveyed(Instant),
    /// A process may have run since the survey.
    Used,
    /// What that process left has been dealt with.
    Swept,
}

/// The sandbox for a run, which may be several processes one after another.
pub struct Confinement {
    survey: Survey,
    agent: AgentState,
    workspace: Rc<RefCell<RunWorkspace>>,
    folder: RunFolder,
    stage: Stage,
    link: Option<SupervisorLink>,
    refusals: Vec<Refusal>,
    /// How many of `refusals` have been handed out.
    told: usize,
    pid: Option<i32>,
    made: Vec<PathBuf>,
    denials: Vec<Denial>,
}

impl Confinement {
    /// Searches the disk. The files that are to be guarded must exist by now.
    pub fn prepare(plan: Plan, request: WorkspaceRequest) -> Result<Self> {
        let folder = RunFolder::create(&plan)?;
        let mut additions = Additions::standard(&plan, &folder)?;
        let workspace = RunWorkspace::open(&plan, request, &mut additions)?;
        let agent = AgentState::add(&plan, &folder, &mut additions)?;
        let survey = Survey::take(plan, additions)?;
        Ok(Confinement {
            survey,
            agent,
            workspace: Rc::new(workspace.into()),
            folder,
            stage: Stage::Surveyed(Instant::now()),
            link: None,
            refusals: Vec::new(),
            told: 0,
            pid: None,
            made: Vec::new(),
            denials: Vec::new(),
        })
    }

    /// What [`Self::started`] will say, or why nothing may start.
    pub fn admit(&self) -> Result<Started> {
        let layout = &self.survey.layout;
        let mut started = layout.engine.admit(layout)?;
        started.warnings.extend_from_slice(self.survey.warnings());
        Ok(started)
    }

    /// A command that runs the program of `command` inside the sandbox, with its arguments, its
    /// additions to the environment and its directory. Spawn it, drop it and call [`Self::started`].
    /// If an earlier process ran, this first does as [`Self::finish`], so that the next one cannot
    /// obey what that one wrote.
    pub fn wrap(&mut self, command: &Command) -> Result<Command> {
        if !matches!(self.stage, Stage::Surveyed(time) if time.elapsed() < FRESH_TIME) {
            self.finish()?;
            self.survey = self.survey.retake()?;
        }
        let mut supervisor = self.supervisor()?;
        let mut workspace = self.workspace.borrow_mut();
        workspace.follow(None);
        let words = [command.get_program()].into_iter().chain(command.get_args());
        supervisor.args(words.map(|word| self.agent.conceal_word(&workspace.relocate(word))));
        self.survey.fit_to(command);
        self.stage = Stage::Used;
        Ok(supervisor)
    }

    /// Waits until the wrapped command runs. After a failure nothing has run.
    pub fn started(&mut self) -> Result<Started> {
        let link = self.link.as_ref().ok_or_else(|| SupervisorMessage::unexpected(None))?;
        link.send(&SupervisorMessage::Enforce(Box::new(self.survey.layout.clone())));
        let mut started = match link.receive() {
            Some(SupervisorMessage::Report(SandboxReport::Sandboxed(started))) => started,
            other => return Err(SupervisorMessage::unexpected(other)),
        };
        started.warnings.extend_from_slice(self.survey.warnings());
        loop {
            match self.link.as_ref().and_then(SupervisorLink::receive) {
                Some(SupervisorMessage::Report(SandboxReport::Running(pid))) => {
                    self.pid = pid;
                    self.workspace.borrow_mut().follow(pid);
                    return Ok(started);
                }
                Some(SupervisorMessage::Report(report)) => self.note(report),
                other => return Err(SupervisorMessage::unexpected(other)),
            }
        }
    }

    /// The agent's stand-ins and conversations.
    pub fn agent(&mut self) -> &mut AgentState {
        &mut self.agent
    }

    /// The workspace, which the tool refreshes, applies and closes.
    pub fn workspace(&self) -> &Rc<RefCell<RunWorkspace>> {
        &self.workspace
    }

    /// The process id of the command that was last started, if the engine knows it.
    pub fn pid(&self) -> Option<i32> {
        self.pid
    }

    /// Each [`SandboxReport::Denied`] since the last call.
    pub fn denials(&mut self) -> Vec<Denial> {
        self.read_reports();
        std::mem::take(&mut self.denials)
    }

    fn note(&mut self, report: SandboxReport) {
        match report {
            SandboxReport::Refused(new) if !self.refusals.contains(&new) => self.refusals.push(new),
            SandboxReport::Made(path) => self.made.push(path),
            SandboxReport::Denied(denial) => self.denials.push(denial),
            _ => {}
        }
    }

    /// Names what to wait for, so that the loop wakes for [`Self::refusals`].
    pub fn watch(&self, poll: &mut Poll) {
        if let Some(link) = &self.link {
            poll.read(link);
        }
    }

    /// The hosts that were refused since the last call, each once in a run. It does not wait.
    pub fn refusals(&mut self) -> Vec<Refusal> {
        self.read_reports();
        let told = std::mem::replace(&mut self.told, self.refusals.len());
        self.refusals.iter().skip(told).cloned().collect()
    }

    /// For when the process has ended: does as [`Survey::sweep`], unless nothing has run since.
    pub fn finish(&mut self) -> Result<Option<String>> {
        self.read_reports();
        match std::mem::replace(&mut self.stage, Stage::Swept) {
            Stage::Used => self.survey.sweep(std::mem::take(&mut self.made)),
            Stage::Surveyed(_) | Stage::Swept => Ok(None),
        }
    }

    /// For when a turn has failed: as [`Survey::failure_hint`].
    pub fn failure_hint(&self) -> String {
        self.survey.failure_hint()
    }

    /// For the end of the run: as [`RunFolder::keep_tmp`].
    pub fn keep_tmp(&self) -> Option<String> {
        self.folder.keep_tmp()
    }

    fn read_reports(&mut self) {
        while let Some(link) = &self.link {
            let mut poll = Poll::new();
            poll.read(link);
            if poll.wait_despite_signals(Some(Instant::now())).is_err() || !poll.is_readable(link) {
                return;
            }
            match link.receive() {
                Some(SupervisorMessage::Report(report)) => self.note(report),
                Some(_) => {}
                None => self.link = None,
            }
        }
    }

    fn supervisor(&mut self) -> Result<Command> {
        self.read_reports();
        let cannot = |error| Failure::usage(error).at("cannot start a supervisor");
        // This path is still our own build after an upgrade has replaced the file.
        let program = if cfg!(target_os = "linux") {
            Ok("/proc/self/exe".into())
        } else {
            std::env::current_exe()
        };
        let mut supervisor = Command::new(program.map_err(cannot)?);
        let (ours, theirs) = SupervisorLink::pair().map_err(cannot)?;
        let number = hand_down(&mut supervisor, theirs.into());
        supervisor.arg0("hf-supervisor").arg(SUPERVISOR_ARGUMENT).arg(number.to_string());
        self.link = Some(ours);
        Ok(supervisor)
    }
}

/// Does a supervisor's work and gives its status, if [`Confinement`] started this process as one.
/// A tool that uses [`Confinement`] calls this before anything else.
pub fn run_as_supervisor() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == SUPERVISOR_ARGUMENT)?;
    let link =
        SupervisorLink::from(copy_inherited(arguments.next()?.to_str()?.parse().ok()?).ok()?);
    let command: Vec<OsString> = arguments.collect();
    let Some(SupervisorMessage::Enforce(layout)) = link.receive() else {
        return Some(ExitCode::from(2));
    };
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"hf-supervisor");
    let link = Mutex::new(link);
    let send = Arc::new(move |message| link.lock().iter().for_each(|link| link.send(&message)));
    let pass_on = Arc::clone(&send);
    let reporter = Arc::new(move |report| pass_on(SupervisorMessage::Report(report)));
    Some(match supervisor::run(&layout, &command, reporter) {
        Ok(status) => signals::exit_like(status),
        Err(failure) => {
            let code = failure.status.code();
            send(failure.into());
            ExitCode::from(code)
        }
    })
}
