//! The flags, checked. Whatever is wrong with them is found here, before anything starts.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use hf_base::flags::{Size, TimeLimit};
use hf_base::{Failure, Result, files};
use hf_child::ChildFlags;
use hf_gate::{ForeignFormat, GateFlags};
use hf_policy::{Policy, Protect};

use crate::flags::Flags;
use crate::mapping::Mapping;

/// The name in messages and failure records.
pub const TOOL: &str = "fifo-verdict";

/// Which form of the command line was given.
pub enum Mode {
    Run { agent: Vec<OsString>, log: Option<PathBuf> },
    Attach { fifo: PathBuf, log: Option<PathBuf> },
    Explain(String),
    DryRun(Vec<PathBuf>),
    PrintPolicy,
}

/// What the forms share, apart from the policy.
pub struct Settings {
    pub gate: GateFlags,
    /// From `--mapping`.
    pub format: Option<Rc<dyn ForeignFormat>>,
    pub decider: Option<String>,
    pub ask_timeout: TimeLimit,
    pub fail_on_deny: bool,
    pub allow_empty: bool,
    pub max_record: Size,
    pub child: ChildFlags,
}

impl Settings {
    /// Also loads the policy and the mapping.
    pub fn check(flags: Flags) -> Result<(Mode, Policy, Settings)> {
        check_files_differ(&flags)?;
        let mode = mode(&flags)?;
        let reads_stdin = match &mode {
            Mode::Run { .. } | Mode::Attach { log: None, .. } => true,
            Mode::DryRun(inputs) => inputs.is_empty() || inputs.iter().any(|it| files::is_dash(it)),
            _ => false,
        };
        let maps_stdin = flags.mapping.as_deref().is_some_and(files::is_dash);
        if reads_stdin && (flags.gate.rules.reads_stdin() || maps_stdin) {
            let cause = "stdin is already in use, so the policy and the mapping must be files";
            return Err(Failure::usage(cause));
        }
        if flags.decider.as_ref().is_some_and(|decider| decider.trim().is_empty()) {
            let cause = "--decider is empty, and an empty command would allow everything";
            return Err(Failure::usage(cause));
        }
        let mut policy = flags.gate.policy()?;
        if policy.confines() && matches!(mode, Mode::Attach { .. }) {
            let cause = "these rules need a confined agent, and one that is attached to cannot be";
            return Err(Failure::usage(cause).advising(
                "start it with `-- AGENT...`, or leave out --confine, the preset work and \
                 `confine = true`",
            ));
        }
        let mut format: Option<Rc<dyn ForeignFormat>> = None;
        if let Some(path) = &flags.mapping {
            format = Some(Rc::new(Mapping::load(path)?));
            if !maps_stdin {
                policy.protect(path, "the mapping file", Protect::PossibleWrites);
            }
        }
        let settings = Settings {
            gate: flags.gate,
            format,
            decider: flags.decider,
            ask_timeout: flags.ask_timeout,
            fail_on_deny: flags.fail_on_deny,
            allow_empty: flags.allow_empty,
            max_record: flags.limit.max_record,
            child: flags.child,
        };
        Ok((mode, policy, settings))
    }
}

fn log_file(flags: &Flags) -> Option<PathBuf> {
    flags.log_file.clone().filter(|log| !files::is_dash(log))
}

/// A file that is written must be no other file of the run.
fn check_files_differ(flags: &Flags) -> Result<()> {
    let absolute = |path: &PathBuf| std::path::absolute(path).ok();
    let mut seen: Vec<_> = flags.gate.rules.policy.iter().filter_map(absolute).collect();
    let written = [&log_file(flags), &flags.gate.audit_file, &flags.response_fifo];
    for path in written.into_iter().flatten().filter_map(absolute) {
        if seen.contains(&path) {
            let cause = format_args!("{} is given for two different files", path.display());
            return Err(Failure::usage(cause));
        }
        seen.push(path);
    }
    Ok(())
}

fn mode(flags: &Flags) -> Result<Mode> {
    if let (false, Some(stray)) = (flags.dry_run, flags.files.first()) {
        return Err(Failure::usage(format_args!("unexpected argument '{}'", stray.display()))
            .advising("a command goes after --, and only --dry-run takes a FILE (see --help)"));
    }
    let log = log_file(flags);
    Ok(match (&flags.explain, &flags.response_fifo) {
        _ if flags.print_policy => Mode::PrintPolicy,
        _ if flags.dry_run => Mode::DryRun(flags.files.clone()),
        (Some(request), _) => Mode::Explain(request.clone()),
        (_, Some(fifo)) => Mode::Attach { fifo: fifo.clone(), log },
        _ if flags.agent.is_empty() => {
            return Err(Failure::usage(
                "give `-- AGENT...`, --response-fifo, --explain, --dry-run or --print-policy \
                 (see --help)",
            ));
        }
        _ => Mode::Run { agent: flags.agent.clone(), log },
    })
}
