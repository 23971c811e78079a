//! What is made of the events: the run as it happens, or an account of each run at its end.

use std::path::Path;
use std::time::Instant;

use hf_base::{Failure, Output, Result, files};
use hf_events::{EventType, Reader, Scanned, telling};
use hf_render::{Renderer, Summary};

/// `Summary` under `--summary`, and else `Live`.
pub enum View {
    Live(Box<Renderer>),
    Summary { summary: Box<Summary>, follows: bool },
}

impl View {
    /// The events that follow are those of the file `path`.
    pub fn begin(&mut self, path: &Path) {
        if let View::Summary { summary, .. } = self {
            summary.begin_file((!files::is_dash(path)).then(|| path.display().to_string()));
        }
    }

    /// Ends a summary of more than one run.
    pub fn show_totals(&self, has_several_files: bool, out: &mut Output) {
        if let View::Summary { summary, .. } = self {
            out.push_text(&summary.totals(has_several_files));
        }
    }

    /// `reader` has just given `line`.
    #[inline]
    pub fn show(&mut self, line: &Scanned<'_>, reader: &Reader, out: &mut Output) {
        match self {
            _ if line.event_type == EventType::Unknown => {}
            View::Live(renderer) => {
                let is_delta =
                    matches!(line.event_type, EventType::TextDelta | EventType::ThinkingDelta);
                if (!is_delta || renderer.wants_deltas())
                    && let Some(event) = line.event()
                {
                    renderer.show(&event, if is_delta { None } else { line.time() }, out);
                }
            }
            View::Summary { summary, .. } => {
                if let (true, Some(cut)) = (line.starts_run && summary.has_run(), reader.previous())
                {
                    out.push_text(&summary.finish(cut));
                }
                telling::tell_warning(crate::TOOL, line);
                summary.take(line);
                if reader.has_finished() {
                    out.push_text(&summary.finish(&reader.outcome()));
                }
            }
        }
    }

    /// Returns when to call it again.
    pub fn tick(&mut self, out: &mut Output) -> Option<Instant> {
        match self {
            View::Live(renderer) => renderer.tick(out),
            View::Summary { .. } => None,
        }
    }

    /// Ends a file, and gives its status: the last run's, or in a summary the worst run's.
    pub fn end(
        &mut self,
        read: Result<()>,
        reader: &Reader,
        allows_empty: bool,
        out: &mut Output,
    ) -> Result<()> {
        let was_read = read.is_ok();
        let is_excused = reader.is_empty() && allows_empty;
        let last = read.and_then(|()| if is_excused { Ok(()) } else { reader.outcome() });
        match self {
            View::Live(renderer) => {
                renderer.close(out);
                last.map_err(|failure| renderer.without_repeating(failure))
            }
            View::Summary { summary, follows } => {
                // The page must not end in a success where the stream does not.
                let is_told = |failure: &Failure| summary.last_status() == Some(failure.status);
                if summary.has_run() || last.as_ref().is_err_and(|failure| !is_told(failure)) {
                    out.push_text(&summary.finish(&last));
                }
                if was_read && !*follows { reader.worst().and(last) } else { last }
            }
        }
    }
}
