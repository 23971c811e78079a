//! Where the events go: stdout, the log, or under `-p` the renderer.

use std::fs::File;
use std::io::IsTerminal;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use hf_base::{Failure, Output, Poll, Result};
use hf_events::Record;
use hf_render::Renderer;

use crate::flags::Flags;
use crate::session::closing_event;

/// The flags that decide where the events go.
pub struct Destination {
    print: bool,
    log: Option<PathBuf>,
    fifo: Option<PathBuf>,
}

impl Destination {
    pub fn of(flags: &Flags) -> Self {
        let (log, fifo) = (flags.log_file.clone(), flags.response_fifo.clone());
        Destination { print: flags.print.is_some(), log, fifo }
    }

    /// For a command line that does not parse: whoever follows the log must still see the end.
    pub fn guess() -> Self {
        let words = std::env::args_os().skip(1).take_while(|word| word != "--");
        let words: Vec<String> = words.filter_map(|word| word.into_string().ok()).collect();
        let value = |flag: &str| {
            let at = words.iter().position(|word| word.split('=').next() == Some(flag))?;
            let attached = words.get(at)?.split_once('=').map(|(_, value)| value);
            let next = words.get(at + 1).map(String::as_str).filter(|next| !next.starts_with("--"));
            attached.or(next).map(PathBuf::from)
        };
        let print = value("-p").or_else(|| value("--print")).is_some();
        Destination { print, log: value("--log-file"), fifo: value("--response-fifo") }
    }
}

pub struct Sink {
    out: Output,
    renderer: Option<Renderer>,
}

impl Sink {
    pub fn stdout() -> Self {
        Sink { out: Output::stdout(), renderer: None }
    }

    /// A log in a combination that will be refused is left alone.
    pub fn open(destination: Destination) -> Result<Self> {
        let mut sink = Sink::stdout();
        match destination {
            Destination { print: true, .. } => {
                sink.renderer = Some(Renderer::new(hf_render::Options::default(), &sink.out));
            }
            Destination { log: Some(log), fifo: Some(fifo), .. } if log != fifo => {
                sink.out = Output::append_private(&log)?;
                if ends_mid_line(&log) {
                    sink.out.push("\n");
                }
            }
            _ => {}
        }
        Ok(sink)
    }

    pub fn write(&mut self, record: &Record) {
        if let Some(renderer) = &mut self.renderer {
            return renderer.show(&record.event, Some(record.time), &mut self.out);
        }
        // A record holds only strings and JSON values, and a Vec takes every byte.
        let _ = serde_json::to_writer(self.out.buffer(), record);
        self.out.push("\n");
    }

    /// Writes what the reader takes now, and returns when to call it again.
    pub fn try_flush(&mut self) -> Result<Option<Instant>> {
        self.out.try_flush()?;
        Ok(self.renderer.as_mut().and_then(|renderer| renderer.tick(&mut self.out)))
    }

    pub fn is_backed_up(&self) -> bool {
        self.out.is_backed_up()
    }

    pub fn watch(&self, poll: &mut Poll) {
        self.out.watch(poll);
    }

    pub fn check_reader(&mut self, poll: &Poll) -> Result<()> {
        self.out.check_reader(poll)
    }

    /// The last flush, and the run's outcome with that taken into account.
    pub fn close(mut self, mut failure: Option<Failure>) -> Result<()> {
        if let Some(renderer) = &mut self.renderer {
            renderer.close(&mut self.out);
            failure = failure.map(|failure| renderer.without_repeating(failure));
        }
        if let Err(unwritten) = self.out.flush_closing() {
            unwritten.keep_worst(&mut failure);
        }
        failure.map_or(Ok(()), Err)
    }

    /// Ends a stream that has had no event, so that the next stage sees why.
    pub fn close_unstarted(mut self, failure: Option<Failure>) -> Result<()> {
        if !self.out.as_fd().is_terminal() {
            let (time, event) = (SystemTime::now(), closing_event(failure.as_ref()));
            self.write(&Record { seq: 1, time, turn: None, control_id: None, event });
        }
        self.close(failure)
    }
}

/// Whether an earlier run was killed in the middle of an event, which our first must not join.
fn ends_mid_line(log: &Path) -> bool {
    let length = log.metadata().ok().filter(|log| log.is_file()).map_or(0, |log| log.len());
    let mut last = [0];
    length > 0
        && File::open(log).and_then(|log| log.read_exact_at(&mut last, length - 1)).is_ok()
        && last != *b"\n"
}
