//! What the agents are told: the task, which is read once for all of them, and what follows it.

use std::io::IsTerminal;

use hf_base::flags::Size;
use hf_base::{Code, Failure, Result, Source, Status, exit, files};
use rustix::fs::FileType;

use crate::flags::Flags;

/// After a rate limit that cut a turn in which tools had run.
pub const CARRY_ON: &str = "A rate limit interrupted you. What you did before it has taken \
    effect, so do not do it again. Carry on from where you stopped.";

const EMPTY_PIPE: &str = "stdin is empty, so nothing was added to the task; --require-stdin \
    makes that a failure, and -n leaves stdin unread";

/// PROMPT, each `--prompt-file` and stdin. `agent-pipe` refuses one that ends in a failure record.
pub fn task(flags: &Flags) -> Result<String> {
    let mut parts = Vec::from_iter(flags.prompt.clone());
    for path in &flags.prompt_file {
        parts.push(files::read_text(path)?);
    }
    let is_free = !flags.no_stdin && !flags.prompt_file.iter().any(|path| files::is_dash(path));
    let is_wanted =
        flags.require_stdin || parts.is_empty() || (flags.prompt.is_some() && is_piped());
    if is_free && is_wanted {
        if std::io::stdin().is_terminal() {
            return Err(Failure::usage(
                "no task: give PROMPT or --prompt-file FILE, or pipe one in",
            ));
        }
        let text = Source::stdin().read_text(Size::MAX_RECORD)?;
        if text.trim().is_empty() && flags.require_stdin {
            return Err(empty("stdin is empty (--require-stdin)"));
        } else if text.trim().is_empty() && !parts.is_empty() {
            exit::warn(crate::TOOL, EMPTY_PIPE);
        }
        parts.push(text);
    }
    let parts = parts.iter().map(|part| part.trim_end_matches(['\r', '\n']));
    let task = Vec::from_iter(parts.filter(|part| !part.trim().is_empty())).join("\n\n");
    if task.is_empty() { Err(empty("the task is empty")) } else { Ok(task) }
}

fn empty(cause: &str) -> Failure {
    Failure::new(Status::BadData, Code::EmptyInput, cause)
        .advising("did the stage before this one fail?")
}

fn is_piped() -> bool {
    let kind = rustix::fs::fstat(std::io::stdin()).map(|it| FileType::from_raw_mode(it.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket | FileType::RegularFile))
}

/// The prompt of the round after a failed check.
pub fn after_check(command: &str, status: i32, output: &str) -> String {
    format!(
        "The task is not done yet. This check ended with status {status}:\n\n{command}\n\n\
         The end of its output:\n\n{output}\n\n\
         Fix the cause, and do not weaken the check. What the check itself wrote has been undone."
    )
}
