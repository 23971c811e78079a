//! Flags that cannot be used together.

use std::path::PathBuf;

use hf_base::{Failure, Result, files};

use crate::adapter::Feature;
use crate::flags::{Flags, InputFormat};
use crate::mistakes::where_native_flags_go;
use crate::session::check_offered;

/// Fails, with status 2, on the first combination that makes no sense.
pub fn check(flags: &Flags) -> Result<()> {
    if let Some(flag) =
        flags.command.first().and_then(|word| word.to_str()).filter(|word| word.starts_with('-'))
    {
        let cause = "the first word after -- is the program to run";
        return Err(Failure::usage(cause).advising(where_native_flags_go(flags.agent, flag)));
    }
    if flags.has_hard_stops() {
        check_offered(flags.agent, Feature::Asking)?;
    }
    if !flags.image.is_empty() {
        check_offered(flags.agent, Feature::Image)?;
    }
    let (has_log, has_fifo) = (flags.log_file.is_some(), flags.response_fifo.is_some());
    let is_dash = |path: &Option<PathBuf>| path.as_deref().is_some_and(files::is_dash);
    let mut own: Vec<_> =
        flags.own_files().filter_map(|(path, _)| std::path::absolute(path).ok()).collect();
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
            "-p cannot be used in harness mode (--log-file + --response-fifo), as under \
             fifo-verdict; type --prompt in its place, and pipe the events to event-render",
        ),
        (
            flags.ask_timeout.is_some() && !has_fifo,
            "--ask-timeout requires harness mode (--log-file + --response-fifo)",
        ),
        (
            flags.await_judgement && !has_fifo,
            "--await-judgement requires harness mode (--log-file + --response-fifo)",
        ),
        (
            flags.has_hard_stops() && !has_fifo && !flags.skip_permissions,
            "a hard stop requires harness mode or --skip-permissions; without them every request \
             is denied",
        ),
        (
            flags.agent.program().is_none() && flags.command.is_empty(),
            "acp requires the agent's command, as in `agent-pipe acp -- gemini --acp`",
        ),
        (
            (flags.confine.is_given() || !flags.guard.is_empty())
                && flags.confine_policy.is_none()
                && flags.sandbox_order().is_none(),
            "--copy, --guard, --partial and the other flags of the sandbox require --confine-policy",
        ),
        (is_dash(&flags.confine_policy), "--confine-policy needs a path, not -"),
        (flags.resume.as_deref() == Some(""), "--resume was given an empty session"),
        (
            flags.print.is_some() && flags.reads_controls(),
            "-p is one turn, and reads no control lines",
        ),
        (
            flags.persistent && flags.input == Some(InputFormat::Text),
            "--persistent reads control lines, so --input cannot be text",
        ),
        (
            flags.reads_controls() && (flags.require_stdin || flags.has_stdin_as_prompt_file()),
            "stdin cannot be both part of the prompt and control lines",
        ),
        (
            flags.no_stdin && (flags.reads_controls() || !flags.has_prompt()),
            "-n requires -p, --prompt or --prompt-file, and no control lines",
        ),
        (
            [&flags.response_fifo, &flags.history_file, &flags.trace, &flags.events]
                .into_iter()
                .any(is_dash),
            "the FIFO, the history, the trace and --events need a path, not -",
        ),
        (
            own.windows(2).any(|pair| pair.first() == pair.last()),
            "the log, the FIFO, the trace, the history and --events must be different files",
        ),
    ];
    match refusals.into_iter().find(|(applies, _)| *applies) {
        Some((_, message)) => Err(Failure::usage(message)),
        None => Ok(()),
    }
}
