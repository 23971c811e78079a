//! `--trace`: every line to and from a child, as it crossed.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use hf_base::{Json, Output, Result, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Send,
    Recv,
}

impl Direction {
    /// Reads the `dir` of a trace record.
    pub fn of(dir: Json<'_>) -> Option<Direction> {
        [Direction::Send, Direction::Recv].into_iter().find(|direction| dir.is(direction.name()))
    }

    pub fn opposite(self) -> Direction {
        match self {
            Direction::Send => Direction::Recv,
            Direction::Recv => Direction::Send,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Direction::Send => "send",
            Direction::Recv => "recv",
        }
    }
}

/// Does nothing without a file.
pub struct Trace {
    file: Option<Output>,
    started: Instant,
}

impl Trace {
    pub fn none() -> Self {
        Trace { file: None, started: Instant::now() }
    }

    pub fn open(path: Option<&Path>) -> Result<Self> {
        Ok(Trace { file: path.map(Output::append_private).transpose()?, started: Instant::now() })
    }

    /// Writes the record at once. If this fails for a frame to send, do not send it.
    #[inline]
    pub fn record(&mut self, direction: Direction, line: &[u8]) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let text = String::from_utf8_lossy(line);
        let is_json = matches!(text, std::borrow::Cow::Borrowed(text) if Json::parse(text).is_ok());
        let (dir, ms) = (direction.name(), self.started.elapsed().as_millis());
        let _ = write!(file.buffer(), r#"{{"dir":"{dir}","ms":{ms},"#);
        if is_json {
            file.push(r#""frame":"#);
            file.push(&text);
        } else {
            file.push(r#""text":"#);
            file.push(&json::quote(&text));
        }
        file.line("}");
        file.flush()
    }
}
