//! One tool call in, the agent's answer out.
//!
//! The agents treat a hook that fails as one that has no objection, unless its status is 2. So
//! every failure here, a bad flag and a panic included, leaves with that status.

mod agent;
mod call;
mod flags;
mod settings;

use std::process::ExitCode;

use clap::CommandFactory;
use hf_base::flags::Size;
use hf_base::{Failure, Json, Output, Result, Source, Status, exit, files};
use hf_events::{LEAVE_SANDBOX, RequestedCall, ToolKind};
use hf_gate::{AuditFile, By};
use hf_policy::{Cause, Policy, PolicyDecision, Protect};

use flags::Flags;

const TOOL: &str = "policy-hook";

/// The flags, for the manual and the completions.
pub fn command() -> clap::Command {
    Flags::command()
}

/// Runs the tool.
pub fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        exit::report(TOOL, &Failure::usage(panic));
        std::process::exit(Status::Usage.code().into());
    }));
    match hf_base::flags::parse::<Flags>().and_then(|flags| run(&flags)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            exit::report(TOOL, &failure);
            ExitCode::from(Status::Usage.code())
        }
    }
}

fn run(flags: &Flags) -> Result<()> {
    let mut out = Output::stdout();
    if flags.print_settings {
        for warning in load_policy(flags)?.warnings() {
            exit::report(TOOL, &Failure::usage(warning).at("warning"));
        }
        out.line(&format!("{:#}", settings::of(flags)?));
    } else {
        out.line(&answer(flags)?.to_string());
    }
    out.flush()
}

fn answer(flags: &Flags) -> Result<serde_json::Value> {
    // Read first: an agent that cannot write the call may not look at our status.
    let text = Source::stdin().read_text(Size::MAX_RECORD)?;
    // Claude Code starts a hook wherever its last command went, and a policy file of the same
    // name may lie there.
    let root = flags.agent.project_root()?;
    std::env::set_current_dir(&root).map_err(|error| {
        Failure::usage(format_args!("cannot enter the project {}: {error}", root.display()))
    })?;
    let mut policy = load_policy(flags)?;
    // A hook that only denies opens nothing, wherever its agent was started.
    if policy.allows_anything() {
        policy.check_workspace()?;
    }
    let spare_id = format!("\"hook-{}\"", std::process::id());
    let call = call::read(flags.agent, &text, Json::parse(&spare_id)?)?;

    let has_default = policy.default_decision().is_some();
    // The agent's own prompt is a way of asking, and so the audit file records it.
    policy.assume_default(PolicyDecision::Ask);
    let verdict = policy.judge(&hf_gate::request(&call));
    let is_decided = has_default || verdict.cause != Cause::Default;
    let verdict = if is_decided { flags.agent.enforceable(verdict) } else { verdict };
    let mut audit = AuditFile::open(flags.audit_file.as_deref())?;
    audit.record(&call, &verdict, By::Policy)?;
    let leaves = call.kind == ToolKind::Run && call.input.is_some_and(hf_calls::leaves_sandbox);
    if leaves && verdict.decision != PolicyDecision::Deny {
        // The agent asks about that by itself, so only a denial needs saying.
        let call = RequestedCall { tool: LEAVE_SANDBOX.into(), kind: ToolKind::Other, ..call };
        let leave = policy.judge(&hf_gate::request(&call));
        audit.record(&call, &leave, By::Policy)?;
        if leave.decision == PolicyDecision::Deny {
            return Ok(flags.agent.answer(Some(&leave)));
        }
    }
    Ok(flags.agent.answer(is_decided.then_some(&verdict)))
}

fn load_policy(flags: &Flags) -> Result<Policy> {
    if flags.rules.reads_stdin() || flags.audit_file.as_deref().is_some_and(files::is_dash) {
        return Err(Failure::usage("stdin and stdout belong to the agent")
            .advising("give --policy and --audit-file the names of files"));
    }
    let mut policy = flags.rules.load()?;
    if policy.confines() {
        return Err(Failure::usage("this policy needs confinement, and a hook confines nothing")
            .advising("use --preset edit here, or run the agent under fifo-verdict"));
    }
    if let Some(path) = &flags.audit_file {
        policy.protect(path, "the audit file", Protect::PossibleWrites);
    }
    Ok(policy)
}
