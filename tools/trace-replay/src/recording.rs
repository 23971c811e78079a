//! One run of a trace, read into memory.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::Path;

use hf_base::flags::Size;
use hf_base::{Code, Failure, Input, Json, Output, Record, Result, Status};
use hf_rpc::Direction;

use crate::protocol::{Sent, call_id, is_note, key, replied_id, text_at};

/// A line that crossed between the tool and its child.
pub struct RecordedLine {
    /// Where it is in the trace.
    pub number: u64,
    pub direction: Direction,
    pub line: String,
}

/// What one start of a tool wrote to a trace.
#[derive(Default)]
pub struct Recording {
    pub entries: Vec<RecordedLine>,
    /// The `cwd` of the first record. Early traces have none.
    stated_folder: Option<String>,
    /// The `version` of the first record.
    stated_version: Option<String>,
    last_ms: u64,
}

impl Recording {
    /// Reads the run with this number, or else the only one.
    pub fn load(path: &Path, run: Option<NonZeroUsize>, limit: Size) -> Result<Recording> {
        // A record holds a frame of up to the limit, and some members of its own.
        let mut input = Input::open(path, Size(limit.0.saturating_add(64 * 1024)))?;
        let (wanted, mut count) = (run.map_or(1, NonZeroUsize::get), 0);
        let mut latest = Recording::default();
        let _ = input.for_each(&mut Output::stderr(), None, |record, _| {
            let mut next = Recording::of_record(&record?)?;
            if count > 0 && !latest.is_over_before(&next) {
                latest.last_ms = next.last_ms;
                // Of another run, only the first line is needed, to tell where it ends.
                if count == wanted {
                    latest.entries.append(&mut next.entries);
                }
            } else if count == wanted && run.is_some() {
                return Ok(ControlFlow::Break(()));
            } else {
                (latest, count) = (next, count + 1);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let path = path.display();
        match count {
            0 => Err(Failure::new(Status::BadData, Code::EmptyInput, "it is empty").at(path)),
            _ if count == wanted => Ok(latest),
            _ => Err(Failure::usage(format_args!("{path} holds {count} run(s)"))
                .advising(format_args!("--trace appends; give --run 1 to {count} before TRACE"))),
        }
    }

    /// Leaves out the calls that are [notes](is_note), and their replies.
    pub fn without_notes(mut self) -> Recording {
        let mut notes = HashSet::new();
        self.entries.retain(|entry| match (entry.direction, Json::parse(&entry.line)) {
            (Direction::Send, Ok(call)) if is_note(call) => {
                notes.extend(call_id(call).map(|id| key(Some(id))));
                false
            }
            (Direction::Recv, Ok(frame)) => !notes.remove(&key(replied_id(frame))),
            _ => true,
        });
        self
    }

    /// A run of this one record.
    fn of_record(record: &Record<'_>) -> Result<Recording> {
        let [dir, frame, text, ms, cwd, version] =
            record.members(["dir", "frame", "text", "ms", "cwd", "version"])?;
        let line = frame.map(Json::one_line).or_else(|| text?.as_str());
        let (Some(direction), Some(line)) = (dir.and_then(Direction::of), line) else {
            let advice = "a trace is what --trace writes, and a log of events is none";
            return Err(record.malformed("not a record of a trace").advising(advice));
        };
        let string = |member: Option<Json>| Some(member?.as_str()?.into_owned());
        Ok(Recording {
            entries: vec![RecordedLine { number: record.line, direction, line: line.into_owned() }],
            stated_folder: string(cwd),
            stated_version: string(version),
            last_ms: ms.and_then(Json::as_u64).unwrap_or(0),
        })
    }

    /// Whether the record that `next` was made of cannot be part of this run.
    fn is_over_before(&self, next: &Recording) -> bool {
        next.stated_folder.is_some()
            || next.last_ms < self.last_ms
            || (self.stated_folder.is_none() && self.repeats_first_call(&next.entries[0]))
    }

    fn repeats_first_call(&self, entry: &RecordedLine) -> bool {
        let identity = |entry: &RecordedLine| {
            let id = call_id(Json::parse(&entry.line).ok()?)?;
            match Sent::read(&entry.line) {
                // Claude Code's has a fresh id each time.
                Sent::Call { method } if method == "initialize" => Some(method),
                Sent::Call { method } => Some(format!("{method} {}", key(Some(id)))),
                _ => None,
            }
        };
        entry.direction == Direction::Send
            && identity(entry)
                .is_some_and(|call| self.entries.first().and_then(identity) == Some(call))
    }

    /// The folder in which the child ran, if the trace shows it.
    pub fn folder(&self) -> Option<String> {
        let places: [&[&str]; 3] = [&["params", "cwd"], &["params", "rootPath"], &["cwd"]];
        self.stated_folder.clone().or_else(|| find(&self.entries, &places))
    }

    /// The version of the child, if the trace shows it.
    pub fn version(&self) -> Option<String> {
        let places: [&[&str]; 3] = [
            &["claude_code_version"],
            &["result", "agentInfo", "version"],
            &["result", "thread", "cliVersion"],
        ];
        self.stated_version.clone().or_else(|| find(&self.entries, &places))
    }

    /// Whether it is Gemini CLI's, whose processes each read one prompt to its end.
    pub fn has_a_process_for_each_turn(&self) -> bool {
        let mut frames = self.entries.iter().filter(|entry| entry.direction == Direction::Recv);
        frames.find_map(|entry| Json::parse(&entry.line).ok()).is_some_and(|first| {
            matches!(first.members(["type", "session_id"]), [Some(kind), Some(_)] if kind.is("init"))
        })
    }

    /// What the process that was given `prompt` wrote. A replay is a new process for each turn
    /// too, and remembers nothing, so only the prompt can tell it which turn it is to play.
    pub fn turn(&self, prompt: &str, is_resumed: bool) -> Result<&[RecordedLine]> {
        let turns: Vec<(&str, &[RecordedLine])> = (self.entries)
            .chunk_by(|_, next| next.direction == Direction::Recv)
            .map(|turn| match turn {
                [sent, rest @ ..] if sent.direction == Direction::Send => (&*sent.line, rest),
                _ => ("", turn),
            })
            .collect();
        if let ([(_, only)], false) = (&turns[..], is_resumed) {
            return Ok(only);
        }
        let prompt = Json::parse(prompt).map_or(prompt.into(), Json::one_line);
        let mut matching = turns.iter().filter(|(recorded, _)| *recorded == prompt);
        let cause = match (matching.next(), matching.next()) {
            (Some((_, turn)), None) => return Ok(turn),
            (None, _) => "no turn of the trace has this prompt",
            _ => "several turns of the trace have this prompt",
        };
        Err(Failure::new(Status::No, Code::CheckFailed, cause).advising(
            "each turn was a process of its own, so only its prompt can tell which to play",
        ))
    }
}

/// The session that the child was told to use, as its frames name it.
pub fn session_id(entries: &[RecordedLine]) -> Option<String> {
    find(entries, &[&["session_id"], &["data", "sessionId"]])
}

/// The first string that a frame has in one of these places.
fn find(entries: &[RecordedLine], places: &[&[&str]]) -> Option<String> {
    let mut frames = entries.iter().filter_map(|entry| Json::parse(&entry.line).ok());
    frames.find_map(|frame| places.iter().find_map(|place| text_at(frame, place)))
}
