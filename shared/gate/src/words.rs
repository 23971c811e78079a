//! AGENT's command line, and how the gate's channel gets into it.
//!
//! Only `agent-pipe` knows which of its words are flags and which are a prompt, so none of them is
//! read or changed here. Any other program gets the flags or placeholders that the manual names.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::{GATE_FLAG, HandOver};

const PLACEHOLDERS: [(&str, &str); 2] = [("{log}", "--log-file"), ("{fifo}", "--response-fifo")];

/// AGENT, as it was typed.
#[derive(Clone)]
pub struct AgentCommand {
    words: Vec<OsString>,
    /// Where `agent-pipe` stands: first, or behind a wrapper such as `timeout 1h`.
    agent_pipe: Option<usize>,
}

impl AgentCommand {
    /// `words` begins with a program.
    pub fn new(words: Vec<OsString>) -> Self {
        let agent_pipe = words.iter().map(Path::new).position(|word| {
            word.file_name() == Some(OsStr::new("agent-pipe"))
                && (word.as_os_str() == "agent-pipe" || word.is_file())
        });
        AgentCommand { words, agent_pipe }
    }

    /// The program and its arguments.
    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    /// Whether it is known to run `agent-pipe`. A script may do so too.
    pub fn is_agent_pipe(&self) -> bool {
        self.agent_pipe.is_some()
    }

    /// Whether it takes `agent-pipe`'s flags. One with `{log}` or `{fifo}` spells its own.
    pub fn takes_flags(&self) -> bool {
        let has = |placeholder| self.words.iter().any(|word| holding(word, placeholder).is_some());
        self.is_agent_pipe() || !PLACEHOLDERS.iter().any(|(placeholder, _)| has(placeholder))
    }

    /// The words to run.
    pub(crate) fn connected(&self, hand_over: &HandOver) -> Vec<OsString> {
        let mut words = self.words.clone();
        let gate = [GATE_FLAG.into(), hand_over.fifo.clone().into()];
        if let Some(at) = self.agent_pipe {
            words.splice(at + 1..at + 1, gate);
            return words;
        }
        let mut flags = Vec::new();
        for ((placeholder, flag), path) in
            PLACEHOLDERS.iter().zip([&hand_over.log, &hand_over.fifo])
        {
            let mut is_placed = false;
            for word in &mut words {
                let Some(text) = holding(word, placeholder) else { continue };
                let parts: Vec<_> = text.split(placeholder).map(OsStr::new).collect();
                (*word, is_placed) = (parts.join(path.as_os_str()), true);
            }
            if !is_placed {
                flags.extend([flag.into(), path.into()]);
            }
        }
        if hand_over.hosting.is_some() && self.takes_flags() {
            flags.push("--persistent".into());
        }
        // Only `agent-pipe` can serve these, so the program is a wrapper that passes flags on.
        let has_servers = hand_over.hosting.as_ref().is_some_and(|it| it.mcp_config.is_some());
        if hand_over.sandbox.is_some() || has_servers {
            flags.extend(gate);
        }
        let at = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(at..at, flags);
        words
    }
}

fn holding<'a>(word: &'a OsStr, placeholder: &str) -> Option<&'a str> {
    word.to_str().filter(|text| text.contains(placeholder))
}
