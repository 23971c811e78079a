//! Putting the live run's ids and folder in the place of the recorded ones.
//!
//! Lines are edited as text, so that all else stays byte for byte as it was recorded.

use std::collections::HashMap;

use hf_base::{Json, json};

use crate::protocol::{at, call_id, key, replied_id, text_at};

/// What the live run calls the things that the trace names.
#[derive(Default)]
pub struct Rewriting {
    /// The ids of calls, as keys, and the live ones as JSON.
    call_ids: HashMap<String, String>,
    /// The same for MCP's progress tokens.
    progress_tokens: HashMap<String, String>,
    /// Random ids, which are replaced wherever they are a whole string. Both are quoted.
    names: HashMap<String, String>,
    /// The folder, as a URI and as a path. Both are escaped as inside a JSON string.
    folders: Vec<(String, String)>,
    /// The permission profile that the live run asks of Codex, as a reply names it. An older
    /// release asked for none, and a replay runs nothing that a sandbox would hold.
    profile: Option<String>,
}

impl Rewriting {
    /// Replaces the string `recorded` wherever it is a whole value.
    pub fn rename(&mut self, recorded: &str, live: &str) {
        self.names.insert(json::quote(recorded), json::quote(live));
    }

    /// Replaces `recorded` wherever it is a whole path or the start of one.
    pub fn move_folder(&mut self, recorded: &str, live: &str) {
        let escaped = |path: &str| {
            let quoted = json::quote(path.trim_end_matches('/'));
            quoted[1..quoted.len() - 1].to_owned()
        };
        // The root is the start of every path.
        if recorded != live && !recorded.trim_end_matches('/').is_empty() {
            self.folders.insert(0, (escaped(recorded), escaped(live)));
        }
    }

    /// Takes note of how the `live` call differs from the `recorded` one.
    pub fn learn(&mut self, recorded: Json<'_>, live: Json<'_>) {
        if let (Some(recorded), Some(live)) = (call_id(recorded), call_id(live)) {
            self.call_ids.insert(key(Some(recorded)), live.raw().to_owned());
        }
        let token = |call| at(call, &["params", "_meta", "progressToken"]);
        if let (Some(recorded), Some(live)) = (token(recorded), token(live)) {
            self.progress_tokens.insert(key(Some(recorded)), live.raw().to_owned());
        }
        let both = |path: &[&str]| text_at(recorded, path).zip(text_at(live, path));
        if let Some((recorded, live)) = both(&["uuid"]) {
            self.rename(&recorded, &live);
        }
        if let Some((recorded, live)) = both(&["params", "rootUri"]) {
            self.move_folder(&recorded, &live);
        }
        if let Some(profile) = text_at(live, &["params", "permissions"]) {
            self.profile = Some(format!(r#"{{"id":{}}}"#, json::quote(&profile)));
        }
    }

    /// A recorded line of the child's, as it would be in the live run.
    pub fn apply(&self, line: &str) -> String {
        let mut line = self.with_live_folder(line);
        if let Ok(frame) = Json::parse(&line) {
            let token = at(frame, &["params", "progressToken"]);
            let edit = [(replied_id(frame), &self.call_ids), (token, &self.progress_tokens)]
                .into_iter()
                .find_map(|(id, live)| Some((id?.span_in(&line), live.get(&key(id))?)));
            if let Some((span, live)) = edit {
                line.replace_range(span, live);
            }
        }
        if let Some(profile) = &self.profile
            && let Ok(frame) = Json::parse(&line)
            && let Some(recorded) = at(frame, &["result", "activePermissionProfile"])
        {
            line = json::with_value(&line, recorded, profile);
        }
        if self.names.is_empty() { line } else { self.with_live_names(&line) }
    }

    /// `line`, with the live folder wherever it names the recorded one.
    pub fn with_live_folder(&self, line: &str) -> String {
        let (mut result, mut done) = (String::with_capacity(line.len()), 0);
        let mut found: Vec<_> = (self.folders.iter())
            .flat_map(|(recorded, live)| {
                line.match_indices(recorded).map(move |(start, _)| (start, recorded.len(), live))
            })
            .collect();
        found.sort_by_key(|(start, ..)| *start);
        for (start, length, live) in found {
            if start >= done
                && ends_before_path(&line[..start])
                && ends_name(&line[start + length..])
            {
                result.extend([&line[done..start], live]);
                done = start + length;
            }
        }
        result + &line[done..]
    }

    fn with_live_names(&self, line: &str) -> String {
        let (mut result, mut done) = (String::with_capacity(line.len()), 0);
        let quotes: Vec<usize> = line.match_indices('"').map(|(at, _)| at).collect();
        for pair in quotes.windows(2) {
            if let Some(live) = self.names.get(&line[pair[0]..=pair[1]])
                && pair[0] >= done
            {
                result.extend([&line[done..pair[0]], live]);
                done = pair[1] + 1;
            }
        }
        result + &line[done..]
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "._-~+@%".contains(character)
}

/// Whether a path that follows `before` starts there. `\n` and `\t` end in a letter too.
fn ends_before_path(before: &str) -> bool {
    !before.ends_with(is_in_name) || before.ends_with("\\n") || before.ends_with("\\t")
}

/// Whether the name before `after` ends there, as it does before a sentence's full stop.
fn ends_name(after: &str) -> bool {
    !after.strip_prefix('.').unwrap_or(after).starts_with(is_in_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folder_itself_moves() {
        let mut rewriting = Rewriting::default();
        rewriting.move_folder("/w", "/w/\"new");
        assert_eq!(
            rewriting.apply(r#"["/w","/w/a","in /w.","x\n/w","/work","/a/w","/w.old","../w"]"#),
            r#"["/w/\"new","/w/\"new/a","in /w/\"new.","x\n/w/\"new","/work","/a/w","/w.old","../w"]"#
        );
    }

    #[test]
    fn a_reply_takes_the_live_id_and_a_request_keeps_its_own() {
        let mut rewriting = Rewriting::default();
        let call = |text| Json::parse(text).unwrap();
        rewriting.learn(call(r#"{"id":1,"method":"a"}"#), call(r#"{"id":"x","method":"a"}"#));
        assert_eq!(rewriting.apply(r#"{"id":1, "result":1.0}"#), r#"{"id":"x", "result":1.0}"#);
        assert_eq!(rewriting.apply(r#"{"id":1,"method":"b"}"#), r#"{"id":1,"method":"b"}"#);
    }
}
