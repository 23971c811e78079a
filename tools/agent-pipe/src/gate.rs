//! A run that a gate started: its hand-over, merged into the flags that were typed.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use hf_gate::HandOver;

use crate::flags::Flags;

/// Puts the run into the gate's harness mode. Fails for a flag that would defeat the gate.
pub fn join(flags: &mut Flags, gate: HandOver) -> Result<()> {
    let is_other = |typed: &Option<PathBuf>, placeholder: &str, gates: &Path| {
        typed.as_ref().is_some_and(|typed| typed != gates && typed.as_os_str() != placeholder)
    };
    let (is_confined, is_hosted) = (gate.sandbox.is_some(), gate.hosting.is_some());
    let refusals = [
        (
            flags.skip_permissions,
            "AGENT has --skip-permissions, so it would never ask",
            "remove that flag",
        ),
        (
            flags.print.is_some(),
            "agent-pipe -p prints text, and a gate needs its events",
            "write --prompt in place of -p, and end the line with `| event-render`",
        ),
        (
            is_other(&flags.log_file, "{log}", &gate.log)
                || is_other(&flags.response_fifo, "{fifo}", &gate.fifo),
            "the gate gives AGENT its --log-file and --response-fifo",
            "to keep the log, give --log-file to the gate",
        ),
        (
            is_confined && flags.directory.is_some(),
            "a confined agent works in the gate's workspace",
            "move -C in front of the first --",
        ),
        (
            is_confined && flags.confine_policy.is_some(),
            "the gate gives AGENT its own --confine-policy",
            "give that file to the gate, as --policy",
        ),
        (
            is_hosted && flags.has_prompt(),
            "AGENT cannot have --prompt or --prompt-file here",
            "a hosted agent gets its prompts one by one, as from `agent-session send`",
        ),
    ];
    if let Some((_, cause, advice)) = refusals.into_iter().find(|(applies, ..)| *applies) {
        return Err(Failure::usage(cause).advising(advice));
    }
    (flags.log_file, flags.response_fifo) = (Some(gate.log.clone()), Some(gate.fifo.clone()));
    flags.await_judgement = true;
    if let Some(hosting) = &gate.hosting {
        flags.persistent = true;
        flags.mcp_config.extend(hosting.mcp_config.clone());
    }
    if let Some(sandbox) = &gate.sandbox {
        flags.directory = Some(sandbox.policy.workspace().root().into());
        flags.confine.merge(sandbox.flags.clone());
    }
    let reads_stdin = flags.persistent || flags.input.is_some() || !flags.prompt_file.is_empty();
    if reads_stdin && std::io::stdin().is_terminal() {
        // The terminal is the gate's relay, which reads the keyboard only once it has this byte.
        let _ = rustix::io::write(std::io::stdin(), &[0]);
    }
    flags.hand_over = Some(gate);
    Ok(())
}
