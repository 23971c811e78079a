//! The flags, checked. Whatever is wrong with them is found here, before anything starts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hf_base::flags::{Size, TimeLimit};
use hf_base::{Failure, Result, files};
use hf_child::ChildFlags;
use hf_policy::{List, Policy, Protect, Workspace};

use crate::flags::Flags;
use crate::mapping::Mapping;
use crate::protocol::Protocol;

pub enum Mode {
    Run { agent: Vec<OsString>, log: Option<PathBuf> },
    Attach { fifo: PathBuf, log: Option<PathBuf> },
    Explain(String),
    DryRun,
    PrintPolicy,
}

pub struct Settings {
    pub policy: Policy,
    pub protocol: Protocol,
    pub audit_file: Option<PathBuf>,
    pub decider: Option<String>,
    pub ask_timeout: TimeLimit,
    pub fail_on_deny: bool,
    pub allow_empty: bool,
    pub max_record: Size,
    pub child: ChildFlags,
}

impl Settings {
    pub fn check(flags: Flags) -> Result<(Mode, Settings)> {
        let mode = mode(&flags)?;
        let reads_stdin =
            matches!(mode, Mode::Run { .. } | Mode::DryRun | Mode::Attach { log: None, .. });
        if reads_stdin && flags.policy.iter().chain(&flags.mapping).any(|path| files::is_dash(path))
        {
            return Err(Failure::usage(
                "stdin is already in use, so the policy and the mapping must be files",
            ));
        }
        if flags.audit_file.as_deref().is_some_and(files::is_dash) {
            return Err(Failure::usage("stdout is already in use, so --audit-file must be a file"));
        }
        if flags.decider.as_ref().is_some_and(|decider| decider.trim().is_empty()) {
            return Err(Failure::usage(
                "--decider is empty, and an empty command would allow everything",
            ));
        }
        let settings = Settings {
            policy: policy(&flags)?,
            protocol: match &flags.mapping {
                Some(path) => Protocol::Mapped(Box::new(Mapping::load(path)?)),
                None => Protocol::Events,
            },
            audit_file: flags.audit_file,
            decider: flags.decider,
            ask_timeout: flags.ask_timeout,
            fail_on_deny: flags.fail_on_deny,
            allow_empty: flags.allow_empty,
            max_record: flags.limit.max_record,
            child: flags.child,
        };
        Ok((mode, settings))
    }

    /// An agent that could write these could forge a request or a verdict.
    pub fn protect_channel(&mut self, fifo: &Path, log: Option<&Path>) {
        self.policy.protect(fifo, "the verdict FIFO", Protect::DefiniteWrites);
        log.into_iter()
            .for_each(|log| self.policy.protect(log, "the run's log", Protect::DefiniteWrites));
    }
}

fn mode(flags: &Flags) -> Result<Mode> {
    let log = flags.log_file.clone().filter(|log| !files::is_dash(log));
    let absolute =
        |path: &Option<PathBuf>| path.as_ref().and_then(|path| std::path::absolute(path).ok());
    let files = [absolute(&log), absolute(&flags.audit_file), absolute(&flags.response_fifo)];
    let policies: Vec<_> =
        flags.policy.iter().filter_map(|path| std::path::absolute(path).ok()).collect();
    let named: Vec<_> = files.iter().flatten().collect();
    if let Some((_, twice)) = named.iter().enumerate().find(|(at, path)| {
        policies.contains(path) || named.iter().skip(at + 1).any(|other| other == *path)
    }) {
        return Err(Failure::usage(format_args!(
            "{} is given for two different files",
            twice.display()
        )));
    }
    Ok(match (&flags.explain, &flags.response_fifo) {
        _ if flags.print_policy => Mode::PrintPolicy,
        _ if flags.dry_run => Mode::DryRun,
        (Some(request), _) => Mode::Explain(request.clone()),
        (_, Some(fifo)) => Mode::Attach { fifo: fifo.clone(), log },
        _ if flags.agent.is_empty() => {
            return Err(Failure::usage(
                "give `-- AGENT...`, --response-fifo, --explain, --dry-run or --print-policy (see --help)",
            ));
        }
        _ if flags.agent.iter().any(|word| word == "--skip-permissions") => {
            return Err(Failure::usage("AGENT has --skip-permissions, so it would never ask")
                .advising("remove that flag"));
        }
        _ => Mode::Run { agent: flags.agent.clone(), log },
    })
}

fn policy(flags: &Flags) -> Result<Policy> {
    let workspace = Workspace::new(flags.directory.as_deref().unwrap_or(Path::new(".")));
    let mut policy = Policy::new(workspace.map_err(Failure::usage)?);
    for name in &flags.preset {
        policy.add_preset(name).map_err(Failure::usage)?;
    }
    for path in &flags.policy {
        policy
            .add_file(&path.display().to_string(), &files::read_text(path)?)
            .map_err(Failure::usage)?;
    }
    for (list, rules) in
        [(List::Allow, &flags.allow), (List::Ask, &flags.ask), (List::Deny, &flags.deny)]
    {
        rules.iter().try_for_each(|rule| policy.add(list, rule)).map_err(Failure::usage)?;
    }
    let own_files = (flags.policy.iter().map(|path| (path, "the policy file")))
        .chain(flags.audit_file.iter().map(|path| (path, "the audit file")))
        .chain(flags.mapping.iter().map(|path| (path, "the mapping file")));
    for (path, what) in own_files.filter(|(path, _)| !files::is_dash(path)) {
        policy.protect(path, what, Protect::PossibleWrites);
    }
    Ok(policy)
}
