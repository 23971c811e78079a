//! `--confine-policy`: the agent runs inside a sandbox, and this process stays outside.

use std::cell::Ref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use hf_base::{Failure, Poll, Result};
use hf_confine::{
    AgentState, Confinement, Coverage, Engine, Needs, Plan, RunWorkspace, Surroundings,
    WorkspaceRequest,
};
use hf_events::{Level, Notice, Topic};
use hf_policy::{AssumedSandbox, Policy, Workspace};

use crate::delivery::Deliverer;
use crate::flags::{Flags, TOOL};

/// The policy that confines the agent, from the gate or from a file whose relative paths start at
/// `cwd`. Any fault is status 2.
pub fn policy(flags: &Flags, cwd: &Path) -> Result<Option<Policy>> {
    let Some(path) = &flags.confine_policy else {
        return Ok(flags.sandbox_order().map(|order| order.policy.clone()));
    };
    let mut policy = Policy::new(Workspace::new(cwd).map_err(Failure::usage)?);
    policy.read_file(path).map_err(Failure::usage)?;
    Ok(Some(policy))
}

/// The sandbox around each process of the agent.
pub struct Sandbox {
    confined: Confinement,
    pub deliverer: Rc<Deliverer>,
    pub coverage: hf_events::Confined,
    /// What a gate may leave to the kernel.
    pub assumed: AssumedSandbox,
    /// What `--partial` gave up, and the rules that open nothing.
    pub warnings: Vec<String>,
}

impl Sandbox {
    /// Plans the sandbox. The run's own files must exist by now, or they would
    /// pass for the agent's doing.
    pub fn build(
        policy: &Policy,
        mut needs: Needs,
        flags: &Flags,
        private_folder: PathBuf,
    ) -> Result<Self> {
        needs.hidden.extend(flags.response_fifo.clone());
        needs.hidden.extend(flags.hand_over.iter().map(|gate| gate.folder().to_owned()));
        let own = flags.own_files().map(|(path, _)| path);
        let obeyed = [policy.files(), &flags.hard_stop_file, &flags.mcp_config];
        let files = own.chain(obeyed.into_iter().flatten().map(PathBuf::as_path));
        // A pipe or a device, such as /dev/stderr, has no place on the disk to guard.
        needs.guarded.extend(files.filter(|path| path.is_file()).map(Path::to_owned));
        needs.shown.push(private_folder.clone());
        needs.guarded.extend(flags.guard.iter().cloned().chain([private_folder]));
        let engine = Engine::choose(&flags.confine)?;
        let plan = Plan::new(policy, &needs, &flags.confine, &Surroundings::current(), engine)?;
        let (full, partial) = (plan.sandbox(), plan.sandbox_if_partial());
        let gates = flags.sandbox_order().into_iter().flat_map(|order| order.outputs.clone());
        let request = WorkspaceRequest {
            tool: TOOL,
            flags: &flags.confine,
            copies_by_default: true,
            resume: flags.resume.as_deref(),
            directory: policy.workspace().root().as_ref(),
            outputs: flags.own_files().map(|(path, _)| path.to_owned()).chain(gates).collect(),
        };
        let confined = Confinement::prepare(plan, request)?;
        let deliverer =
            Deliverer::new(confined.workspace().clone(), confined.failure_hint(), flags);
        let started = confined.admit()?;
        let (coverage, assumed) = match started.coverage {
            Coverage::Full => (hf_events::Confined::Full, full),
            Coverage::Partial => (hf_events::Confined::Partial, partial),
        };
        Ok(Sandbox {
            confined,
            deliverer: deliverer.into(),
            coverage,
            assumed,
            warnings: started.warnings,
        })
    }

    /// The real workspace, or its copy.
    pub fn workspace(&self) -> Ref<'_, RunWorkspace> {
        self.confined.workspace().borrow()
    }

    /// What to spawn in the place of `command`. Call [`confirm`](Sandbox::confirm) after that.
    pub fn wrap(&mut self, command: &Command) -> Result<Command> {
        self.confined.wrap(command)
    }

    /// Waits until the process runs, inside a sandbox that is as good as `session.started` says.
    pub fn confirm(&mut self) -> Result<()> {
        let is_partial = self.confined.started()?.coverage == Coverage::Partial;
        if is_partial && self.coverage == hf_events::Confined::Full {
            return Err(Failure::usage(
                "the system no longer gives the sandbox that it gave at the start",
            ));
        }
        Ok(())
    }

    /// The agent's stand-ins and conversations.
    pub fn agent(&mut self) -> &mut AgentState {
        self.confined.agent()
    }

    /// Names what to wait for.
    pub fn watch(&self, poll: &mut Poll) {
        self.confined.watch(poll);
    }

    /// A sentence for each host that has been refused since the last call.
    pub fn refusals(&mut self) -> Vec<String> {
        self.confined.refusals().iter().map(ToString::to_string).collect()
    }

    /// Once the agent has gone: closes the copy, and renames the denied paths that were made in
    /// place. It fails if there were any.
    pub fn close(&mut self, mut notify: impl FnMut(Notice)) -> Result<()> {
        if let Some(kept) = self.confined.keep_tmp() {
            notify(Notice::about(Topic::Sandbox, Level::Warning, kept));
        }
        let swept = self.confined.finish().map(|warning| {
            if let Some(warning) = warning {
                notify(Notice::about(Topic::Sandbox, Level::Warning, warning));
            }
        });
        // Each turn has told what became of its changes, so this decides no status.
        match self.confined.workspace().borrow_mut().close() {
            Ok(None) => {}
            Ok(Some(kept)) => notify(Notice::about(Topic::Copy, Level::Info, kept)),
            Err(failure) => notify(Notice::about(Topic::Copy, Level::Warning, failure.to_string())),
        }
        swept
    }
}

/// For a run that failed before its first turn, after its version was asked for.
impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.confined.finish();
    }
}
