//! The words of AGENT: those that are refused, and those that the gate adds.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use hf_base::{Failure, Result};

/// Fails with status 2 for an AGENT that a gate cannot serve.
pub fn check_words(words: &[OsString]) -> Result<()> {
    if words.iter().any(|word| word == "--skip-permissions") {
        return Err(Failure::usage("AGENT has --skip-permissions, so it would never ask")
            .advising("remove that flag"));
    }
    if has_flag(words, "-p") || has_flag(words, "--print") {
        return Err(Failure::usage("agent-pipe -p prints text, and a gate needs its events")
            .advising("write --prompt in place of -p, and end the line with `| event-render`"));
    }
    Ok(())
}

/// Fails for an AGENT whose sandbox would not be those that the gate reckons with.
pub(crate) fn check_confined_words(words: &[OsString]) -> Result<()> {
    if has_flag(words, "-C") {
        return Err(Failure::usage("a confined agent works in the gate's workspace")
            .advising("move -C in front of the first --"));
    }
    if has_flag(words, "--confine-policy") {
        return Err(Failure::usage("the gate gives AGENT its own --confine-policy")
            .advising("give that file to the gate, as --policy"));
    }
    Ok(())
}

/// Whether AGENT may read a stdin that is a terminal. `agent-pipe` does only when it is told to.
pub fn may_read_terminal(words: &[OsString]) -> bool {
    let flags = ["--persistent", "--input", "--prompt-file", "--require-stdin"];
    !words.iter().any(is_agent_pipe) || flags.iter().any(|flag| has_flag(words, flag))
}

fn is_agent_pipe(word: &OsString) -> bool {
    Path::new(word).file_name() == Some(OsStr::new("agent-pipe"))
}

/// Whether `agent-pipe` is among the words, and has `flag`.
fn has_flag(words: &[OsString], flag: &str) -> bool {
    let own = words.iter().skip_while(|word| !is_agent_pipe(word)).take_while(|word| *word != "--");
    let is_short = !flag.starts_with("--");
    own.filter_map(|word| word.to_str()?.strip_prefix(flag))
        .any(|rest| is_short || rest.is_empty() || rest.starts_with('='))
}

/// The words with the log and the FIFO in place of `{log}` and `{fifo}`, or else as flags. Those
/// flags and `more` go before the first `--`.
pub(crate) fn with_channel(
    mut words: Vec<OsString>,
    log: &Path,
    fifo: &Path,
    more: Vec<OsString>,
) -> Vec<OsString> {
    let mut flags = Vec::new();
    for (placeholder, flag, path) in
        [("{log}", "--log-file", log), ("{fifo}", "--response-fifo", fifo)]
    {
        let mut is_placed = false;
        for word in &mut words {
            let Some(text) = word.to_str().filter(|text| text.contains(placeholder)) else {
                continue;
            };
            *word =
                text.split(placeholder).map(OsStr::new).collect::<Vec<_>>().join(path.as_os_str());
            is_placed = true;
        }
        if !is_placed {
            flags.extend([flag.into(), path.into()]);
        }
    }
    let at = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(at..at, flags.into_iter().chain(more));
    words
}
