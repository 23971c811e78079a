//! `--decider`: one run of the command for one request.

use hf_base::{Poll, Result};
use hf_child::{Child, ChildFlags, Launch};
use hf_gate::{Answer, By};

/// How much of its stdout is kept, for the reason.
const KEPT: usize = 4096;

/// The command, while it runs.
pub struct DeciderProcess {
    pub child: Child,
    said: Vec<u8>,
}

impl DeciderProcess {
    /// Runs `script` under `sh`, with the line `request` as its stdin.
    pub fn start(script: &str, request: &str, flags: ChildFlags) -> Result<Self> {
        Ok(DeciderProcess { child: Launch::hook(script, request, flags)?, said: Vec::new() })
    }

    /// Gives the answer once the command has exited.
    pub fn pump(&mut self, poll: &Poll) -> Option<Answer> {
        let DeciderProcess { child, said } = self;
        child.pump(poll, |bytes| said.extend(bytes.iter().take(KEPT - said.len())));
        let exit = child.exit()?;
        let (said, stderr) = (String::from_utf8_lossy(said), child.stderr_tail());
        let why = match (said.trim().lines().next(), stderr.lines().last()) {
            (Some(said), _) => said.to_owned(),
            _ if exit.is_success() => "the decider allowed it".into(),
            (_, Some(last_words)) => format!("the decider {exit}: {last_words}"),
            _ => format!("the decider {exit}"),
        };
        Some(Answer { allows: exit.is_success(), why, by: By::Decider, is_lasting: false })
    }
}
