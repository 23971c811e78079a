//! The agent's own flags, among the words that the user gave after `--`.
//!
//! An adapter adds flags of its own, and an agent keeps the last of two or ignores one in the mode
//! that we start it in. So each flag that could be lost is either taken out and merged, or refused.
//! COMMAND may begin with a wrapper, as in `docker run -i IMAGE codex`, whose flags are left alone.

use hf_base::{Failure, Result};

use super::options::Options;

/// Spellings of a flag, and what to do instead of giving it.
pub type RefusedFlag = (&'static [&'static str], &'static str);

/// COMMAND after its program, split where the agent's own words begin.
pub struct Words {
    agent: &'static str,
    wrapper: Vec<String>,
    own: Vec<String>,
    /// Where no word names the agent, a short flag such as the `-c` of `sh` may be anyone's.
    names_agent: bool,
}

impl Words {
    /// `agent` is the usual name of the program.
    pub fn of(options: &Options, agent: &'static str) -> Self {
        let start = if file_name(&options.program).contains(agent) {
            Some(0)
        } else {
            options.words.iter().position(|word| names(word, agent)).map(|at| at + 1)
        };
        let mut wrapper = options.words.clone();
        let own = wrapper.split_off(start.unwrap_or(0));
        Words { agent, wrapper, own, names_agent: start.is_some() }
    }

    /// Fails if one of these flags is there.
    pub fn refuse(&self, refusals: &[RefusedFlag]) -> Result<()> {
        if self.names_agent && self.own.iter().any(|word| word == "--") {
            return Err(self.refusal("--", "the protocol's flags would be taken for a prompt"));
        }
        for (spellings, advice) in refusals {
            if let Some((_, flag)) = self.find(spellings) {
                return Err(self.refusal(flag, advice));
            }
        }
        Ok(())
    }

    /// The failure for a flag that cannot be passed on.
    pub fn refusal(&self, flag: &str, advice: &str) -> Failure {
        Failure::usage(format_args!("{}'s own {flag} cannot be used here", self.agent))
            .advising(advice)
    }

    /// Whether this flag is there.
    pub fn has(&self, spellings: &[&'static str]) -> bool {
        self.find(spellings).is_some()
    }

    /// Takes out each use of a flag that has no value, and says whether there was one.
    pub fn take_switch(&mut self, spellings: &[&'static str]) -> bool {
        let before = self.own.len();
        while let Some((at, _)) = self.find(spellings) {
            self.own.remove(at);
        }
        self.own.len() < before
    }

    /// Takes out each use of a flag that has one value, and returns the values.
    pub fn take(&mut self, spellings: &[&'static str]) -> Result<Vec<String>> {
        let mut values = Vec::new();
        while let Some((at, flag)) = self.find(spellings) {
            values.push(match self.own.remove(at).strip_prefix(flag).unwrap_or_default() {
                "" if at < self.own.len() => self.own.remove(at),
                "" => return Err(self.refusal(flag, "it has no value")),
                attached => attached.strip_prefix('=').unwrap_or(attached).to_owned(),
            });
        }
        Ok(values)
    }

    /// Takes out a flag that says the same thing as our option `flag`, and makes the two one.
    pub fn merge(
        &mut self,
        spellings: &[&'static str],
        ours: &mut Option<String>,
        flag: &str,
    ) -> Result<()> {
        for theirs in self.take(spellings)? {
            let ours = ours.get_or_insert_with(|| theirs.clone());
            if *ours != theirs {
                let advice = format!("it says {theirs}, and {flag} is already {ours}");
                return Err(self.refusal(spellings.first().unwrap_or(&flag), &advice));
            }
        }
        Ok(())
    }

    /// What is left, for [`Launch::words`](super::AgentLaunch::words).
    pub fn rest(self) -> Vec<String> {
        [self.wrapper, self.own].concat()
    }

    fn find(&self, spellings: &[&'static str]) -> Option<(usize, &'static str)> {
        self.own.iter().enumerate().find_map(|(at, word)| {
            let flag = spellings.iter().find(|flag| match word.strip_prefix(**flag) {
                Some(rest) if flag.starts_with("--") => rest.is_empty() || rest.starts_with('='),
                Some(_) => self.names_agent,
                None => false,
            })?;
            Some((at, *flag))
        })
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a wrapper's word is the agent's program or its package, as `@openai/codex@latest` is.
fn names(word: &str, agent: &str) -> bool {
    let name = file_name(word).split('@').next().unwrap_or_default();
    let name = name.strip_prefix("open").unwrap_or(name);
    matches!(name.strip_prefix(agent), Some("" | "-code" | "-cli" | ".js"))
}
