//! `--decider`: one run of the command for one request.

use hf_base::{Poll, Result};
use hf_child::{Child, ChildFlags, Ending, Launch};

use super::Answer;

/// How much of its stdout is kept, for the reason.
const KEPT: usize = 4096;

pub struct Decider {
    child: Child,
    said: Vec<u8>,
}

impl Decider {
    pub fn start(script: &str, request: &str, flags: ChildFlags) -> Result<Self> {
        Ok(Decider { child: Launch::hook(script, request, flags)?, said: Vec::new() })
    }

    pub fn watch(&mut self, poll: &mut Poll) {
        self.child.watch(poll, true);
    }

    pub fn pump(&mut self, poll: &Poll) -> Option<Answer> {
        let Decider { child, said } = self;
        child.pump(poll, |bytes| said.extend(bytes.iter().take(KEPT - said.len())));
        let exit = child.exit()?;
        child.finish(Ending::Clean, |_| {});
        let (said, complaint) = (String::from_utf8_lossy(said), child.stderr_tail());
        let reason = match (said.trim().lines().next(), complaint.lines().last()) {
            (Some(said), _) => said.to_owned(),
            _ if exit.is_success() => "the decider allowed it".into(),
            (_, Some(complaint)) => format!("the decider {exit}: {complaint}"),
            _ => format!("the decider {exit}"),
        };
        Some((exit.is_success(), reason))
    }
}

/// A decider that is no longer needed gets no grace: waiting for it would hold up other requests.
impl Drop for Decider {
    fn drop(&mut self) {
        self.child.finish(Ending::Abrupt, |_| {});
    }
}
