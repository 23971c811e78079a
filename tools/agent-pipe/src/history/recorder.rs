//! Saving each completed turn.
//!
//! The file belongs to one run, which holds a lock on it. So a missing file is made at the start,
//! and taken away again if nothing came to be saved in it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use hf_base::{Code, Failure, Result, Status, files};
use hf_events::{Event, InterjectionStatus, MessageStatus, ToolCall, TurnStatus};
use rustix::fs::OFlags;
use serde_json::{Value, json};

use super::file;
use crate::ids;

const EMPTY: &str = "[]\n";

/// Watches the events, and adds each completed turn to the file.
pub struct Recorder {
    path: PathBuf,
    /// Holds the lock.
    claimed: File,
    /// We made the file, and it has no turn yet.
    is_placeholder: bool,
    /// Keep the same file, where a rename would take a confined agent's guard off its name.
    writes_in_place: bool,
    turn: Vec<Value>,
    open_calls: HashMap<String, ToolCall>,
}

impl Recorder {
    /// Fails now, before any work is done, if the file is another run's or could never be replaced.
    pub fn claim(path: &Path, writes_in_place: bool) -> Result<Self> {
        let unusable = |error: std::io::Error| cannot_save(path, error).with_status(Status::Usage);
        let is_placeholder = !path.exists();
        if is_placeholder {
            let made = File::options().append(true).create(true).mode(files::PRIVATE).open(path);
            let mut made = made.map_err(unusable)?;
            files::claim(&made, path)?;
            if made.metadata().is_ok_and(|file| file.len() == 0) {
                let written = made.write_all(EMPTY.as_bytes());
                written.inspect_err(|_| drop(std::fs::remove_file(path))).map_err(unusable)?;
            }
        }
        let target = path.canonicalize().map_err(unusable)?;
        if target.is_file() {
            tempfile::tempfile_in(target.parent().unwrap_or(&target)).map_err(unusable)?;
        }
        Ok(Recorder {
            path: path.to_owned(),
            claimed: lock(path)?,
            is_placeholder,
            writes_in_place,
            turn: Vec::new(),
            open_calls: HashMap::new(),
        })
    }

    /// Fails if a completed turn cannot be saved.
    pub fn observe(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::TurnStarted(turn) => self.turn = vec![said("user", &turn.prompt)],
            Event::Interjection(steer) if steer.status == InterjectionStatus::Delivered => {
                self.turn.push(said("user", &steer.text));
            }
            Event::MessageFinished(message)
                if message.status != MessageStatus::Abandoned && !message.text.is_empty() =>
            {
                self.turn.push(said("assistant", &message.text));
            }
            Event::ToolStarted(call) => _ = self.open_calls.insert(call.call.clone(), call.clone()),
            // Written as a pair, since a result must come straight after its call.
            Event::ToolFinished(result)
                if let Some(call) = self.open_calls.remove(&result.call) =>
            {
                let id = format!("call_{}", ids::token());
                let function =
                    json!({"name": function_name(&call.tool), "arguments": arguments(&call)});
                let calls = json!([{"id": id, "type": "function", "function": function}]);
                let output =
                    result.output.as_ref().map_or(json!(result.status), |text| json!(text));
                self.turn.push(json!({"role": "assistant", "content": null, "tool_calls": calls}));
                self.turn.push(json!({"role": "tool", "tool_call_id": id, "content": output}));
            }
            Event::TurnFinished(turn) if turn.status == TurnStatus::Completed => {
                let messages = std::mem::take(&mut self.turn);
                return self.append(&messages).map_err(|error| cannot_save(&self.path, error));
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads the file afresh, since a person may have edited it.
    fn append(&mut self, messages: &[Value]) -> Result<()> {
        let old = if self.path.exists() { file::read(&self.path)? } else { EMPTY.into() };
        let text = file::extended(&old, messages)?;
        self.is_placeholder = false;
        if self.writes_in_place {
            return files::overwrite(&self.path, text.as_bytes()).map_err(Failure::bad_data);
        }
        files::replace(&self.path, text.as_bytes(), files::PRIVATE)?;
        // The name may still lead to the file that we have locked.
        let _ = self.claimed.unlock();
        self.claimed = lock(&self.path)?;
        Ok(())
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if self.is_placeholder
            && std::fs::read_to_string(&self.path).is_ok_and(|text| text == EMPTY)
        {
            let _ = self.path.canonicalize().and_then(std::fs::remove_file);
        }
    }
}

fn lock(path: &Path) -> Result<File> {
    let opened =
        File::options().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path);
    let file = opened.map_err(|error| cannot_save(path, error).with_status(Status::Usage))?;
    files::claim(&file, path)?;
    Ok(file)
}

fn cannot_save(path: &Path, cause: impl std::fmt::Display) -> Failure {
    let place = format_args!("cannot save the history in {}", path.display());
    Failure::new(Status::BadData, Code::WriteFailed, cause).at(place)
}

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

/// Model APIs refuse a name with other characters, or more of them.
fn function_name(tool: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if tool.is_empty() { "tool".into() } else { tool.chars().take(64).map(allowed).collect() }
}

fn arguments(call: &ToolCall) -> String {
    if call.input.json().is_object() {
        call.input.to_string()
    } else {
        format!(r#"{{"input":{}}}"#, call.input)
    }
}
