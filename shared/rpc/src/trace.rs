//! `--trace`: every line to and from a child, as it crossed.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use hf_base::{Json, Output, Result, files, json};

/// Which way a line went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// To the child.
    Send,
    /// From the child.
    Recv,
}

impl Direction {
    /// Reads the `dir` of a trace record.
    pub fn of(dir: Json<'_>) -> Option<Direction> {
        [Direction::Send, Direction::Recv].into_iter().find(|direction| dir.is(direction.name()))
    }

    /// The way in which an answer goes.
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

/// Appends a record for each line. Does nothing without a file.
pub struct Trace {
    file: Option<Output>,
    started: Instant,
    /// Gone once the first record is written.
    heading: Option<Heading>,
}

/// What the first record of a run also says, for `trace-replay`.
#[derive(Default)]
struct Heading {
    cwd: Option<PathBuf>,
    version: Option<String>,
}

impl Heading {
    fn members(self) -> String {
        let cwd = std::path::absolute(self.cwd.as_deref().unwrap_or(Path::new("."))).ok();
        let cwd = cwd.map(|cwd| cwd.to_string_lossy().into_owned());
        let member = |(key, text): (&str, Option<String>)| {
            Some(format!(r#""{key}":{},"#, json::quote(&text?)))
        };
        [("cwd", cwd), ("version", self.version)].into_iter().filter_map(member).collect()
    }
}

impl Trace {
    /// One that records nothing.
    pub fn none() -> Self {
        Trace { file: None, started: Instant::now(), heading: Some(Heading::default()) }
    }

    /// Appends to `path`, if there is one. A file that another run is writing is status 2, since
    /// their mixed frames could not be played.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            let is_shared = files::is_dash(path) || path.parent() == Some(Path::new("/dev"));
            if is_shared {
                return Output::append_private(path);
            }
            Ok(Output::owning(files::append_claimed(path)?, path.display().to_string()))
        };
        Ok(Trace { file: path.map(open).transpose()?, ..Trace::none() })
    }

    /// Whether there is a file.
    pub fn is_kept(&self) -> bool {
        self.file.is_some()
    }

    /// Names the child's folder on the first record, where that is not ours.
    pub fn set_cwd(&mut self, cwd: &Path) {
        if let Some(heading) = &mut self.heading {
            heading.cwd = Some(cwd.to_owned());
        }
    }

    /// Names the child's version on the first record.
    pub fn set_version(&mut self, version: &str) {
        if let Some(heading) = &mut self.heading {
            heading.version = Some(version.to_owned());
        }
    }

    /// Writes the record at once. If this fails for a frame to send, do not send it.
    #[inline]
    pub fn record(&mut self, direction: Direction, line: &[u8]) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let text = String::from_utf8_lossy(line);
        let is_json = matches!(text, std::borrow::Cow::Borrowed(text) if Json::parse(text).is_ok());
        let (dir, ms) = (direction.name(), self.started.elapsed().as_millis());
        let _ = write!(file.buffer(), r#"{{"dir":"{dir}","ms":{ms},"#);
        if let Some(heading) = self.heading.take() {
            file.push(&heading.members());
        }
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

/// Whether `program` is `trace-replay`, whose exit status says if the run followed its trace.
pub fn is_replay(program: &str) -> bool {
    Path::new(program).ends_with("trace-replay")
}
