//! Where the events go: stdout, the log, or under `-p` a person.

use std::fs::File;
use std::io::IsTerminal;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Instant, SystemTime};

use hf_base::{Output, Poll, Result, text};
use hf_events::{Event, Level, MessageStatus, Record};

use crate::flags::Flags;
use crate::session::closing_event;

pub struct Sink {
    out: Output,
    as_text: bool,
}

impl Sink {
    pub fn stdout() -> Self {
        Sink { out: Output::stdout(), as_text: false }
    }

    pub fn open(flags: &Flags) -> Result<Self> {
        let as_text = flags.print.is_some();
        let Some(log) =
            flags.log_file.as_deref().filter(|_| flags.response_fifo.is_some() && !as_text)
        else {
            return Ok(Sink { as_text, ..Sink::stdout() });
        };
        if flags.response_fifo.as_deref() == Some(log) {
            return Ok(Sink::stdout());
        }
        let mut out = Output::append_private(log)?;
        if ends_mid_line(log) {
            out.push("\n");
        }
        Ok(Sink { out, as_text })
    }

    pub fn write(&mut self, record: &Record) {
        if self.as_text {
            return self.show(&record.event);
        }
        // A record holds only strings and JSON values, and a Vec takes every byte.
        let _ = serde_json::to_writer(self.out.buffer(), record);
        self.out.push("\n");
    }

    fn show(&mut self, event: &Event) {
        match event {
            Event::MessageFinished(message)
                if message.status != MessageStatus::Abandoned && !message.text.is_empty() =>
            {
                if std::io::stdout().is_terminal() {
                    message.text.lines().for_each(|line| self.out.line(&text::one_line(line)));
                } else {
                    self.out.line(message.text.strip_suffix('\n').unwrap_or(&message.text));
                }
            }
            Event::Notice(notice)
                if notice.level != Level::Info && std::io::stderr().is_terminal() =>
            {
                let mut stderr = Output::stderr();
                stderr.line(&text::one_line(&notice.message));
                let _ = stderr.try_flush();
            }
            _ => {}
        }
    }

    pub fn try_flush(&mut self) -> Result<()> {
        self.out.try_flush()
    }

    pub fn is_backed_up(&self) -> bool {
        self.out.is_backed_up()
    }

    /// Names what to wait for, and returns when to look again whatever the poll says.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        self.out.watch(poll);
        None
    }

    pub fn check_reader(&mut self, poll: &Poll) -> Result<()> {
        self.out.check_reader(poll)
    }

    pub fn close(&mut self) -> Result<()> {
        self.out.flush_closing()
    }

    /// Ends a stream that has had no event, so that the next stage sees why.
    pub fn close_unstarted(mut self, result: Result<()>) -> Result<()> {
        use std::os::fd::AsFd;
        if !self.as_text && !self.out.as_fd().is_terminal() {
            let event = closing_event(result.as_ref().err());
            self.write(&Record {
                seq: 1,
                time: SystemTime::now(),
                turn: None,
                control_id: None,
                event,
            });
        }
        let closed = self.close();
        result.and(closed)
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
