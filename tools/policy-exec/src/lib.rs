//! Runs a command inside the sandbox that a policy builds.

mod denials;
mod flags;
mod self_test;

use std::ffi::OsString;
use std::io::{IsTerminal, stderr, stdin};
use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::sync::mpsc;

use clap::CommandFactory;
use hf_base::{Failure, Output, Result, Status, exit, text};
use hf_confine::{
    Additions, AgentNeeds, AgentState, Engine, Needs, Plan, RunFolder, RunWorkspace, SandboxReport,
    Surroundings, Survey, WorkspaceRequest,
};
use hf_gate::AuditFile;

use denials::DenialLog;
use flags::Flags;

const TOOL: &str = "policy-exec";

/// As for `env` and `timeout`: the lower statuses are the command's.
const OWN_FAILURE: u8 = 125;

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// The whole tool.
pub fn main() -> ExitCode {
    let start =
        |flags: Flags| if flags.self_test { self_test::run(&flags.sandbox) } else { run(flags) };
    match hf_base::flags::parse::<Flags>().and_then(start) {
        Ok(status) => hf_confine::exit_like(status),
        Err(failure) => {
            let failure = match failure.status {
                Status::Blocked | Status::CannotRun | Status::NotFound => failure,
                _ => failure.with_status(Status::Other(OWN_FAILURE)),
            };
            exit::plain(TOOL, Err(failure))
        }
    }
}

fn run(flags: Flags) -> Result<ExitStatus> {
    if flags.command.is_empty() && !flags.print_plan {
        return Err(Failure::usage("no command was given after --"));
    }
    let policy = flags.rules.load()?;
    // It must exist before the search, to be guarded.
    let log = flags.log_denials.as_deref().map(|path| AuditFile::open(Some(path))).transpose()?;
    let mut needs = needs(&flags, policy.workspace().root().as_ref());
    needs.guarded.extend(flags.log_denials.clone().filter(|path| path.is_file()));
    let engine = Engine::choose(&flags.sandbox)?;
    let around = Surroundings::current();
    let plan = Plan::new(&policy, &needs, &flags.sandbox, &around, engine)?;
    let folder = RunFolder::create(&plan)?;
    let mut additions = Additions::standard(&plan, &folder)?;
    let request = WorkspaceRequest {
        tool: TOOL,
        flags: &flags.sandbox,
        copies_by_default: false,
        resume: None,
        directory: &around.directory,
        outputs: Vec::from_iter(flags.log_denials.clone()),
    };
    let workspace = RunWorkspace::open(&plan, request, &mut additions)?;
    let mut agent = AgentState::add(&plan, &folder, &mut additions)?;
    let log = log.map(|file| DenialLog::new(file, &plan, &mut additions));
    let survey = Survey::take(plan, additions)?;
    if flags.print_plan {
        let mut out = Output::stdout();
        out.line(&survey.to_json().to_string());
        return out.flush_closing().map(|()| ExitStatus::default());
    }
    survey.warnings().iter().for_each(|warning| say(warning));
    let command = Vec::from_iter(
        flags.command.iter().map(|word| agent.conceal_word(&workspace.relocate(word))),
    );
    // A line in the middle of an agent's screen would spoil it, and soon be drawn over.
    let owns_screen = needs.agent.is_some() && stdin().is_terminal() && stderr().is_terminal();
    let (hold, held) = mpsc::channel();
    let ended = survey.run(&command, move |report| {
        if let Some(log) = &log {
            log.take(&report);
        }
        match report {
            SandboxReport::Sandboxed(started) => {
                started.warnings.iter().for_each(|warning| say(warning))
            }
            SandboxReport::Refused(refusal) if owns_screen => _ = hold.send(refusal),
            SandboxReport::Refused(refusal) => say(&refusal.to_string()),
            SandboxReport::Running(_) | SandboxReport::Made(_) | SandboxReport::Denied(_) => {}
        }
    });
    held.try_iter().for_each(|refusal| say(&refusal.to_string()));
    agent.save_conversations().iter().for_each(|warning| say(warning));
    if ended.as_ref().is_ok_and(|status| status.code().is_some_and(|code| code != 0)) {
        say(&survey.failure_hint());
    }
    if let Some(kept) = folder.keep_tmp() {
        say(&kept);
    }
    let has_passed = ended.as_ref().is_ok_and(ExitStatus::success);
    let swept = survey
        .sweep(Vec::new())
        .map(|warning| warning.iter().for_each(|it| say(it)))
        .and(close(workspace, &flags.command, has_passed));
    if let (Err(failure), Err(_)) = (&ended, &swept) {
        exit::report(TOOL, failure);
    }
    swept.and(ended)
}

/// What COMMAND needs. If it is an agent, that is its whole record.
fn needs(flags: &Flags, workspace: &Path) -> Needs {
    let program = flags.command.first();
    let mut needs = Needs { programs: Vec::from_iter(program.cloned()), ..Needs::default() };
    let named = flags.agent.as_deref().and_then(hf_agents::by_name);
    if let Some(record) = named.or_else(|| hf_agents::by_program(program?)) {
        let words = flags.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let directory = std::env::current_dir().unwrap_or_default();
        needs.programs.extend(named.map(|it| it.program.into()));
        needs.add_agent(AgentNeeds { record, words, directory, is_by_hand: true }, workspace);
    }
    needs
}

/// Keeps the copy. Its record tells of `command`, unless an agent's work is what it is for.
fn close(mut workspace: RunWorkspace, command: &[OsString], has_passed: bool) -> Result<()> {
    // The command has gone, so a signal is now meant for us.
    hf_base::signals::catch()?;
    workspace.describe(|about| {
        if about.agent.is_none() {
            about.prompt = Some(command.join(" ".as_ref()).to_string_lossy().into());
            about.status = Some(if has_passed { "completed" } else { "failed" }.into());
        }
    })?;
    workspace.close().map(|kept| kept.iter().for_each(|line| say(line)))
}

fn say(message: &str) {
    let mut stderr = Output::stderr();
    stderr.line(&format!("{TOOL}: {}", text::one_line(message)));
    // There is nowhere left to report a stderr that fails.
    let _ = stderr.flush_closing();
}
