//! Whether a second `open` of a name means the process that is held already.

use std::path::Path;

use hf_base::{Failure, Result};
use hf_engine::Dialect;
use hf_engine::held::Opening;

use crate::flags::ServerFlags;

/// Fails if it means another. Gives a warning if it may.
pub fn compare(held: &ServerFlags, cwd: &Path, asked: &Opening) -> Result<Option<String>> {
    let taken = |by: String| Failure::usage(by).advising("stop that first, or choose another name");
    let is_repinned = asked.protocol.is_some() && asked.protocol != held.protocol;
    if asked.command != held.command || asked.dialect != held.dialect || is_repinned {
        let words: Vec<_> = held.command.iter().map(|word| word.to_string_lossy()).collect();
        let pin =
            held.protocol.as_ref().map(|pin| format!(" --protocol {pin}")).unwrap_or_default();
        return Err(taken(format!(
            "the name is taken by `{}` (--dialect {}{pin})",
            words.join(" "),
            held.dialect
        )));
    }
    let other = Path::new(&asked.cwd);
    if other == cwd {
        return Ok(None);
    }
    let elsewhere = format!("it was opened in {}", cwd.display());
    if held.dialect == Dialect::Lsp {
        return Err(taken(format!("{elsewhere}, which is its workspace")));
    }
    let words = held.command.iter().map(|word| word.to_string_lossy().into_owned()).enumerate();
    // A program without a slash is looked up on PATH.
    for (_, word) in words.filter(|(at, word)| *at > 0 || word.contains('/')) {
        let value = word.split_once('=').map(|(_, value)| value);
        let mut paths = [Some(&*word), value]
            .into_iter()
            .flatten()
            .filter(|text| !text.is_empty())
            .map(Path::new);
        if paths.any(|path| {
            path.is_relative() && (cwd.join(path).exists() || other.join(path).exists())
        }) {
            return Err(taken(format!("{elsewhere}, where {word} means another path")));
        }
    }
    Ok(Some(format!("{elsewhere}, and still runs there")))
}
