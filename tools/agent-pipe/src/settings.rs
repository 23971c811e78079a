//! Flags, checked against each other and against the files that they name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result, files};

use crate::adapter::{Agent, Options};
use crate::flags::{Flags, InputFormat};
use crate::history::{self, Recorder};
use crate::process::Program;
use crate::session::{Approver, Lifetime, Rules};
use crate::{hard_stop, workspace};

pub struct Settings {
    pub agent: Agent,
    pub program: Program,
    pub options: Options,
    pub rules: Rules,
    pub recorder: Option<Recorder>,
}

impl Settings {
    pub fn new(flags: &Flags) -> Result<Self> {
        refuse_combinations(flags)?;
        let cwd = workspace::directory(flags.directory.as_deref())?;
        let is_harness = flags.response_fifo.is_some();
        let saves_history = flags.save_history || flags.persistent;
        let history = flags.history_file.as_deref();
        let earlier = history.map(|path| history::load(path, saves_history)).transpose()?;

        let options = Options {
            model: flags.model.clone(),
            resume: flags.resume.clone(),
            // A session that is resumed has its conversation already.
            history: earlier.filter(|_| flags.resume.is_none()).unwrap_or_default(),
            ask_always: is_harness || has_hard_stops(flags),
            skip_permissions: flags.skip_permissions,
            trust_workspace: flags.trust_workspace,
            expand: flags.expand,
            sandbox: flags.sandbox.clone(),
            cwd,
            program: argv(flags)
                .first()
                .map(|word| word.to_string_lossy().into_owned())
                .unwrap_or_default(),
            words: flags
                .command
                .iter()
                .skip(1)
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
            ..Options::default()
        };
        if has_hard_stops(flags) {
            crate::session::check_offered(flags.agent, crate::adapter::Feature::Asking)?;
        }
        let rules = Rules {
            lifetime: match (flags.persistent, is_harness) {
                (true, _) => Lifetime::Persistent,
                (false, true) => Lifetime::Harness,
                (false, false) => Lifetime::Filter,
            },
            allow_empty: flags.allow_empty || flags.persistent,
            approver: match (flags.skip_permissions, is_harness) {
                (true, _) => Approver::Skip,
                (false, true) => Approver::Fifo,
                (false, false) => Approver::Nobody,
            },
            hard_stop: Some(hard_stop::load(flags, Path::new(&options.cwd))?),
            timeout: flags.timeout.unwrap_or_default(),
            idle_timeout: flags.idle_timeout.unwrap_or_default(),
            ask_timeout: flags.ask_timeout.unwrap_or_default(),
            grace: flags.child.grace,
            max_message: Some(flags.limit.max_record),
            ..Rules::default()
        };
        let program = Program {
            argv: argv(flags),
            cwd: options.cwd.clone().into(),
            flags: flags.child,
            max_record: flags.limit.max_record,
        };
        let recorder = history.filter(|_| saves_history).map(Recorder::new).transpose()?;
        Ok(Settings { agent: flags.agent, program, options, rules, recorder })
    }
}

fn has_hard_stops(flags: &Flags) -> bool {
    !flags.hard_stop.is_empty() || !flags.hard_stop_file.is_empty()
}

/// The files that the run writes or listens to.
pub fn own_files(flags: &Flags) -> impl Iterator<Item = (&Path, &'static str)> {
    let named = [
        (&flags.log_file, "the run's log"),
        (&flags.response_fifo, "the run's response FIFO"),
        (&flags.trace, "the run's trace"),
        (&flags.history_file, "the run's history"),
    ];
    let named = named.into_iter().filter_map(|(path, what)| Some((path.as_deref()?, what)));
    named.filter(|(path, _)| !files::is_dash(path))
}

fn refuse_combinations(flags: &Flags) -> Result<()> {
    let (has_log, has_fifo) = (flags.log_file.is_some(), flags.response_fifo.is_some());
    let is_dash = |path: &Option<PathBuf>| path.as_deref().is_some_and(files::is_dash);
    let reads_controls = flags.persistent || flags.input == Some(InputFormat::Jsonl);
    let mut own: Vec<_> =
        own_files(flags).filter_map(|(path, _)| std::path::absolute(path).ok()).collect();
    own.sort();
    let refusals = [
        (has_log && !has_fifo, "--log-file requires --response-fifo (harness mode needs both)"),
        (has_fifo && !has_log, "--response-fifo requires --log-file (harness mode needs both)"),
        (
            flags.persistent && !has_fifo,
            "--persistent requires harness mode (--log-file + --response-fifo)",
        ),
        (
            flags.print.is_some() && has_fifo,
            "-p cannot be used in harness mode (--log-file + --response-fifo); \
             give the prompt on stdin or with --prompt-file",
        ),
        (
            flags.ask_timeout.is_some() && !has_fifo,
            "--ask-timeout requires harness mode (--log-file + --response-fifo)",
        ),
        (
            has_hard_stops(flags) && flags.agent == Agent::Gemini,
            "gemini cannot ask, so no hard stop could hold; use `agent-pipe acp -- gemini --acp`",
        ),
        (
            has_hard_stops(flags) && !has_fifo && !flags.skip_permissions,
            "a hard stop requires harness mode or --skip-permissions; without them every request \
             is denied",
        ),
        (
            flags.agent == Agent::Acp && flags.command.is_empty(),
            "acp requires the agent's command, as in `agent-pipe acp -- gemini --acp`",
        ),
        (
            flags.agent == Agent::Acp && flags.trust_workspace,
            "ACP has no word for --trust-workspace; put the agent's own flag in its command",
        ),
        (flags.sandbox.is_some() && flags.agent != Agent::Codex, "--sandbox is only for codex"),
        (flags.resume.as_deref() == Some(""), "--resume was given an empty session"),
        (flags.print.is_some() && reads_controls, "-p is one turn, and reads no control lines"),
        (
            flags.persistent && flags.input == Some(InputFormat::Text),
            "--persistent reads control lines, so --input cannot be text",
        ),
        (
            reads_controls && flags.prompt_file.iter().any(|path| files::is_dash(path)),
            "stdin cannot be both a prompt file and control lines",
        ),
        (
            is_dash(&flags.response_fifo) || is_dash(&flags.history_file) || is_dash(&flags.trace),
            "the FIFO, the history and the trace need a path, not -",
        ),
        (
            own.windows(2).any(|pair| pair.first() == pair.last()),
            "the log, the FIFO, the trace and the history must be different files",
        ),
    ];
    match refusals.into_iter().find(|(applies, _)| *applies) {
        Some((_, message)) => Err(Failure::usage(message)),
        None => Ok(()),
    }
}

fn argv(flags: &Flags) -> Vec<OsString> {
    let mut argv = flags.command.clone();
    match argv.first_mut() {
        None => argv.push(flags.agent.definition().program.into()),
        // A path means what it meant where it was typed, not under -C.
        Some(program)
            if program.as_encoded_bytes().contains(&b'/') && flags.directory.is_some() =>
        {
            *program = std::path::absolute(&program).map_or(program.clone(), Into::into);
        }
        Some(_) => {}
    }
    argv
}
