//! Filters the formats that have a key and a value on each line: INI, properties and simple YAML.

use super::Filter;
use crate::inside::toolchains::Format;
use crate::secrets;

/// `text` with only what `filter` keeps.
pub fn filter(text: &str, filter: &mut Filter<'_>) -> String {
    let is_git = filter.settings.format == Format::Git;
    let joined = text.replace("\r\n", "\n").replace("\\\n", "");
    let mut out = String::new();
    let mut section = String::new();
    // The keys that later lines may be indented under, each with its own indentation.
    let mut above: Vec<(usize, String)> = Vec::new();
    for line in joined.lines() {
        let mut rest = line.trim();
        let indent = &line[..line.len() - line.trim_start().len()];
        if let Some((header, after)) = split_header(rest) {
            let clean = secrets::without_logins(header);
            filter.lost_value |= clean != header;
            section = clean.replacen(' ', ".", 1).replace('"', "");
            out.extend(["[", &clean, "]\n"]);
            above.clear();
            rest = after.trim();
        }
        let (rest, comment) = split_comment(rest, is_git);
        filter.comment(comment);
        if rest.is_empty() {
            continue;
        }
        let is_item = rest.starts_with("- ");
        above.retain(|(depth, _)| {
            !is_git && (*depth < indent.len() || (is_item && *depth == indent.len()))
        });
        let (lead, name, value) = split_entry(rest, is_item, !above.is_empty());
        let parents = above.iter().map(|(_, key)| &**key);
        let parts = [&*section].into_iter().chain(parents).chain([name]);
        let key = Vec::from_iter(parts.filter(|part| !part.is_empty())).join(".");
        if !name.is_empty() {
            above.push((indent.len(), name.to_owned()));
        }
        if value.is_empty() {
            // A switch or the start of a list, unless it is a token on a line of its own.
            let is_key = lead.ends_with([':', '=', ' '])
                || name.split(['-', '.']).all(|it| is_git || secrets::is_plain_word(it));
            filter.lost_value |= !is_key;
            if is_key && !filter.drops(&key.to_ascii_lowercase()) {
                out.extend([indent, &secrets::without_logins(lead), "\n"]);
            }
            continue;
        }
        let quote = ["\"", "'"]
            .into_iter()
            .find(|it| value.len() > 1 && value.starts_with(it) && value.ends_with(it));
        let quote = quote.unwrap_or_default();
        let kept = filter.value(&key, &value[quote.len()..value.len() - quote.len()]);
        match kept {
            Some(kept) => {
                out.extend([indent, &secrets::without_logins(lead), quote, &kept, quote, "\n"])
            }
            // The lines under it would otherwise go on the key before.
            None if !is_git && !name.is_empty() => {
                above.last_mut().into_iter().for_each(|it| it.1 = "secret".into())
            }
            None => {}
        }
    }
    out
}

/// What is between the brackets of a section's header, and what follows them.
fn split_header(line: &str) -> Option<(&str, &str)> {
    let inner = line.strip_prefix('[')?;
    let end = inner.find("\"]").map(|quote| quote + 1).or_else(|| inner.find(']'))?;
    Some((&inner[..end], &inner[end + 1..]))
}

/// A comment begins a line, or follows a space outside quotes. In git's files it needs no space.
fn split_comment(line: &str, is_git: bool) -> (&str, &str) {
    let (mut is_quoted, mut before) = (false, ' ');
    for (at, character) in line.char_indices() {
        match character {
            '"' if before != '\\' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted && (is_git || before.is_whitespace()) => {
                return (line[..at].trim_end(), &line[at..]);
            }
            _ => {}
        }
        before = character;
    }
    (line, "")
}

/// A line's text up to its value, its key, and its value. A line that only goes on with a value
/// has no key.
fn split_entry(line: &str, is_item: bool, is_nested: bool) -> (&str, &str, &str) {
    if is_item {
        return (&line[..2], "", line[2..].trim());
    }
    let is_url = line
        .split([' ', '='])
        .next()
        .is_some_and(|word| word.contains("://") && !word.ends_with(':'));
    if is_nested && is_url {
        return ("", "", line);
    }
    let end = line.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(line.len());
    let (name, rest) = line.split_at(end);
    if is_nested && rest.is_empty() && !name.ends_with(':') {
        return ("", "", line);
    }
    let rest = rest.trim_start();
    let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
    (&line[..line.len() - value.len()], name.trim_matches([':', '"', '\'']), value)
}
