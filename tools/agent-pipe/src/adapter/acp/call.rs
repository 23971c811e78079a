//! One tool call, which an agent describes bit by bit.
//!
//! What is known of a call only grows: an empty member erases nothing, every path that any frame
//! named counts, and a later kind replaces an earlier one only if it can do more. What stays
//! unknown is left out, so that a policy takes it for a maybe.

use hf_base::Json;
use hf_calls::{patch_paths, search_paths};
use hf_events::{Raw, ToolCall, ToolKind};
use serde_json::{Value, json};

use super::frames::{CallStatus, CallUpdate};
use super::profile::{CallWays, CommandAt, ExitAt, NameAt};
use crate::adapter::CallFolder;
use crate::adapter::reading::{Lenient, shell_line, without_wrapper};
use crate::history;

/// The members of an input that may name a file, or a list of files.
const PATH_MEMBERS: [&str; 7] =
    ["path", "paths", "file_path", "filePath", "filepath", "absolute_path", "notebook_path"];

/// The members of a search's input that may hold a file pattern.
const PATTERN_MEMBERS: [&str; 3] = ["pattern", "glob", "include"];

/// All that the frames so far have said about a call.
pub struct AcpCall {
    ways: &'static CallWays,
    id: String,
    /// The protocol's own `name`.
    name: Option<String>,
    /// The name that the profile finds elsewhere.
    found_name: Option<String>,
    title: Option<String>,
    kind: Option<String>,
    pub status: CallStatus,
    input: Raw,
    paths: Vec<String>,
    /// The latest changes that its content showed.
    diffs: Vec<Value>,
    /// The texts of the latest content.
    texts: Vec<String>,
    /// They came with a permission request, and so are no output.
    texts_are_question: bool,
    noted_folder: Option<String>,
    raw_output: Value,
    pieces: String,
    meta_exit: Option<i64>,
}

/// How much a call of this ACP kind can do.
fn reach(kind: &str) -> u8 {
    match kind {
        "execute" => 4,
        "edit" | "delete" | "move" => 3,
        "fetch" => 2,
        "read" | "search" => 1,
        _ => 0,
    }
}

fn is_empty(json: Json<'_>) -> bool {
    json.is_null()
        || matches!(json.raw(), "\"\"" | "[]")
        || (json.is_object() && json.entries().is_empty())
}

/// The members of `new` over those of `old`, each as it was written.
fn overlaid(old: Json<'_>, new: Json<'_>) -> Raw {
    let old: Vec<_> = old.entries().into_iter().map(|(key, value)| (key.text(), value)).collect();
    let missing = old.iter().filter(|(key, _)| new.get(key).is_none_or(is_empty));
    let kept: Vec<_> = missing.map(|(key, value)| (&**key, Some(value.raw()))).collect();
    Raw::from_text(hf_base::json::with_members(&new.one_line(), &kept))
}

impl AcpCall {
    /// A call of which only the id is known.
    pub fn new(id: &str, ways: &'static CallWays) -> AcpCall {
        let found_name = match ways.name {
            NameAt::IdBefore(separator) => {
                id.split_once(separator).map(|(name, _)| name.to_owned())
            }
            _ => None,
        };
        AcpCall {
            ways,
            id: id.into(),
            name: None,
            found_name,
            title: None,
            kind: None,
            status: CallStatus::Pending,
            input: Raw::default(),
            paths: Vec::new(),
            diffs: Vec::new(),
            texts: Vec::new(),
            texts_are_question: false,
            noted_folder: None,
            raw_output: Value::Null,
            pieces: String::new(),
            meta_exit: None,
        }
    }

    /// Takes in what a `tool_call` or a `tool_call_update` says.
    pub fn update(&mut self, update: CallUpdate) {
        self.status = update.status.unwrap_or(self.status);
        if matches!(self.ways.name, NameAt::FirstTitle) && self.title.is_none() {
            self.found_name.clone_from(&update.title);
        }
        // What stood in the content before was the input or a description, and is no output.
        if self.is_over() && !self.ways.output.is_empty() {
            self.texts.clear();
        }
        self.learn(update, false);
        if self.ways.input_in_content
            && !self.is_over()
            && self.input.json().is_null()
            && let [text] = self.texts.as_slice()
            && text.trim_end().ends_with('}')
            && let Ok(input) = Json::parse(text.trim())
        {
            self.input = input.into();
        }
    }

    /// Takes in what any frame says, a request included, apart from how far the call has come.
    pub fn learn(&mut self, update: CallUpdate, is_request: bool) {
        let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
        self.name = filled(update.name).or(self.name.take());
        self.title = filled(update.title).or(self.title.take());
        if let Some(kind) = filled(update.kind)
            && self.kind.as_deref().is_none_or(|known| reach(&kind) > reach(known))
        {
            self.kind = Some(kind);
        }
        if let Some(input) = update.raw_input.filter(|input| !is_empty(input.json())) {
            let (old, new) = (self.input.json(), input.json());
            self.input =
                if old.is_object() && new.is_object() { overlaid(old, new) } else { input };
        }
        self.paths
            .extend(update.locations.into_iter().flatten().filter_map(|location| location.path));
        if let Some(content) = update.content.filter(|content| !content.is_empty()) {
            self.texts.clear();
            self.texts_are_question = is_request;
            let diffs = content.iter().filter(|part| part.path.is_some());
            let diffs = diffs
                .map(|it| json!({"path": it.path, "oldText": it.old_text, "newText": it.new_text}));
            let diffs: Vec<Value> = diffs.collect();
            if !diffs.is_empty() {
                self.diffs = diffs;
            }
            for part in content {
                self.paths.extend(part.path);
                self.texts.extend(part.content.map(|block| history::output_of(&json!([block]))));
            }
        }
        self.paths.sort();
        self.paths.dedup();
        if self.ways.folder_in_note && self.noted_folder.is_none() && !self.is_over() {
            self.noted_folder = self.texts.iter().find_map(|text| noted_folder(text));
        }
        if let Some(output) = update.raw_output {
            self.raw_output = output.to_value();
        }
        if let Some(meta) = update.meta {
            self.learn_meta(&meta.to_value());
        }
    }

    fn learn_meta(&mut self, meta: &Value) {
        if let NameAt::Meta(pointer) = self.ways.name {
            self.found_name =
                meta.pointer(pointer).and_then(Lenient::string).or(self.found_name.take());
        }
        self.pieces.extend(
            self.ways.output_pieces.iter().filter_map(|pointer| meta.pointer(pointer)?.as_str()),
        );
        for place in self.ways.exit {
            if let ExitAt::Meta(pointer) = place {
                self.meta_exit = meta.pointer(pointer).and_then(Value::as_i64).or(self.meta_exit);
            }
        }
    }

    /// Whether its status is a final one.
    pub fn is_over(&self) -> bool {
        !matches!(self.status, CallStatus::Pending | CallStatus::InProgress)
    }

    /// The name that the profile finds, where the protocol's own is missing.
    pub fn found_name(&self) -> Option<&str> {
        if self.name.is_none() { self.found_name.as_deref() } else { None }
    }

    /// The call as a policy sees it. Without a `name`, the tool is called after its ACP kind.
    pub fn describe(&self) -> ToolCall {
        let input = self.input.to_value();
        let mut call = ToolCall {
            call: self.id.clone(),
            tool: self.name.as_deref().or(self.kind.as_deref()).unwrap_or("other").into(),
            input: match &self.diffs[..] {
                _ if !input.is_null() => self.input.clone(),
                [] => json!({"title": self.title}).into(),
                diffs => json!({"title": self.title, "edits": diffs}).into(),
            },
            ..ToolCall::default()
        };
        match self.kind.as_deref() {
            _ if self.is_opaque() => call.kind = ToolKind::Run,
            Some("execute") => (call.kind, call.command) = (ToolKind::Run, self.command(&input)),
            Some("read" | "search") => {
                (call.kind, call.paths) = (ToolKind::Read, self.read_paths(&input))
            }
            Some(kind @ ("edit" | "delete" | "move")) => {
                (call.kind, call.paths) = (ToolKind::Write, self.named_paths(&input));
                // One end of a move is not enough to judge it by.
                if kind == "move" && call.paths.len() < 2 {
                    call.paths.clear();
                }
            }
            Some("fetch") => (call.kind, call.url) = (ToolKind::Fetch, input["url"].string()),
            Some("other" | "think" | "switch_mode") => {}
            _ => self.guess_kind(&input, &mut call),
        }
        call
    }

    /// Whether the call only keeps the agent's own notes.
    pub fn is_bookkeeping(&self, described: &ToolCall) -> bool {
        let has_all =
            |members: &&[&str]| members.iter().all(|key| self.input.json().get(key).is_some());
        matches!(described.kind, ToolKind::Other | ToolKind::Read)
            && described.paths.is_empty()
            && self.ways.bookkeeping.iter().any(has_all)
    }

    fn is_opaque(&self) -> bool {
        self.found_name().is_some_and(|name| self.ways.opaque.contains(&name))
    }

    /// With no kind, a call could be anything. It is an unknown command unless it shows otherwise.
    fn guess_kind(&self, input: &Value, call: &mut ToolCall) {
        let paths = self.named_paths(input);
        let is_named = self.name.is_some() || self.found_name.is_some();
        if !input["command"].is_null() {
            (call.kind, call.command) = (ToolKind::Run, self.command(input));
        } else if !self.diffs.is_empty() {
            (call.kind, call.paths) = (ToolKind::Write, paths);
        } else if !is_named || input.is_null() || !paths.is_empty() || !input["url"].is_null() {
            call.kind = ToolKind::Run;
        }
    }

    /// Whether `described` has all that the call's kind is judged by.
    pub fn is_known(&self, described: &ToolCall) -> bool {
        match described.kind {
            _ if self.is_opaque() => !self.input.json().is_null(),
            ToolKind::Run => described.command.is_some(),
            ToolKind::Read | ToolKind::Write => !described.paths.is_empty(),
            ToolKind::Fetch => described.url.is_some(),
            ToolKind::Other => !self.input.json().is_null(),
        }
    }

    /// A command is a script or an array of words.
    fn command(&self, input: &Value) -> Option<String> {
        if self.ways.command == CommandAt::Title && input.is_null() {
            return self.title.clone();
        }
        let mut line =
            input["command"].string().or_else(|| shell_line(input["command"].items()))?;
        let has_args = !input["args"].is_null() && input["args"] != json!([]);
        if self.ways.command == CommandAt::InputAndArgs && has_args {
            line = format!("{line} {}", shell_line(input["args"].items())?);
        }
        // In `bash -c "echo '$(rm x)'"`, the shell that reads the line runs something too.
        let requoted =
            shlex::split(&line).and_then(|words| shlex::try_join(words.iter().map(|w| &**w)).ok());
        Some(if requoted.as_ref() == Some(&line) { without_wrapper(&line) } else { line })
    }

    /// The files that the agent names. Its input is read only if it names none.
    fn named_paths(&self, input: &Value) -> Vec<String> {
        if !self.paths.is_empty() {
            return self.paths.clone();
        }
        let members = PATH_MEMBERS.iter().map(|key| &input[key]);
        let mut paths: Vec<String> = members
            .flat_map(|value| std::iter::once(value).chain(value.items()))
            .filter_map(Lenient::string)
            .collect();
        paths.extend(patch_paths(input.as_str().unwrap_or(input["patchText"].text())));
        paths
    }

    fn read_paths(&self, input: &Value) -> Vec<String> {
        let folders = self.named_paths(input);
        // In a search of contents, `pattern` is no file's.
        let name = self.name.as_deref().or(self.found_name.as_deref()).unwrap_or_default();
        let is_grep = name.to_lowercase().contains("grep") || !input["output_mode"].is_null();
        let members = PATTERN_MEMBERS.iter().filter(|key| !(is_grep && **key == "pattern"));
        let patterns: Vec<&str> = members.filter_map(|key| input[key].as_str()).collect();
        let searches_workspace =
            self.ways.searches_workspace && self.kind.as_deref() == Some("search");
        if folders.is_empty() && (searches_workspace || input["pattern"].is_string()) {
            return search_paths(None, patterns);
        }
        folders.iter().flat_map(|folder| search_paths(Some(folder), &patterns)).collect()
    }

    /// Where a command runs. `None` if the call does not say.
    pub fn stated_folder(&self) -> Option<CallFolder> {
        let input = self.input.to_value();
        let mut stated = self
            .ways
            .folder
            .iter()
            .map(|key| &input[key])
            .filter(|value| !value.is_null() && *value != "");
        let Some(first) = stated.next() else {
            return self.noted_folder.clone().map(CallFolder::At);
        };
        Some(match first.as_str() {
            Some(folder) if !folder.starts_with('~') && stated.all(|other| other == first) => {
                CallFolder::At(folder.into())
            }
            _ => CallFolder::Unknown,
        })
    }

    /// What the tool gave, as near to its own words as the agent has them.
    pub fn output(&self) -> String {
        let own: Vec<&str> = self
            .ways
            .output
            .iter()
            .filter_map(|at| self.raw_output.pointer(at)?.as_str())
            .collect();
        if !own.is_empty() {
            own.concat()
        } else if !self.pieces.is_empty() {
            self.pieces.clone()
        } else {
            let shown = if self.texts_are_question { String::new() } else { self.texts.join("\n") };
            self.with_raw_output(shown)
        }
    }

    /// `shown`, and whatever `rawOutput` adds to it. Its shape is the agent's own.
    fn with_raw_output(&self, shown: String) -> String {
        let raw = &self.raw_output;
        let streams = [raw["stdout"].text(), raw["stderr"].text()].concat();
        let places = [raw, &raw["aggregated_output"], &raw["output"], &raw["message"]];
        let has_streams = raw["stdout"].is_string() || raw["stderr"].is_string();
        let words = places.into_iter().find_map(Value::as_str).or(has_streams.then_some(&streams));
        match words {
            Some(words) if shown.is_empty() => words.into(),
            // A profile knows where the output is, and the rest is about the call.
            _ if !shown.is_empty() && !self.ways.output.is_empty() => shown,
            Some(words) if hf_rpc::says_more(&words.into(), &shown) => format!("{shown}\n{words}"),
            None if hf_rpc::says_more(raw, &shown) => hf_rpc::with_structured(shown, raw),
            _ => shown,
        }
    }

    /// A command's exit status, given its [`output`](AcpCall::output).
    pub fn exit_code(&self, output: &str) -> Option<i64> {
        let number_after = |words: &str, line: Option<&str>| {
            let number = line?.strip_prefix(words)?.trim_end_matches('.').parse().ok()?;
            (self.status == CallStatus::Failed).then_some(number)
        };
        self.ways.exit.iter().find_map(|place| match *place {
            ExitAt::Output(pointer) => self.raw_output.pointer(pointer)?.as_i64(),
            ExitAt::Meta(_) => self.meta_exit,
            ExitAt::FirstLine(words) => number_after(words, output.lines().next()),
            ExitAt::LastLine(words) => number_after(words, output.lines().last()),
        })
    }
}

/// The folder in a note such as `[in DIR] (why)`.
fn noted_folder(text: &str) -> Option<String> {
    let note = text.strip_prefix("[in ")?.trim_end_matches(" [background]");
    note.split_once("] (").map(|(folder, _)| folder).or(note.strip_suffix(']')).map(str::to_owned)
}
