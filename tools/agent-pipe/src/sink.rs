//! Where the events go: stdout, the log, or under `-p` the renderer; and `--events`.

use std::io::IsTerminal;
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use hf_base::{Failure, Output, Poll, Result, files, text};
use hf_events::{
    Delta, Event, EventRecord, MessageFinished, MessageStatus, SessionFinished, TurnFinished,
    telling,
};
use hf_gate::{GATE_FLAG, HandOver};
use hf_render::Renderer;

use crate::flags::{Flags, TOOL};
use crate::session::closing_event;

/// The flags that decide where the events go.
pub struct Destination {
    print: bool,
    has_schema: bool,
    log: Option<PathBuf>,
    fifo: Option<PathBuf>,
    events: Option<PathBuf>,
    /// The FIFO of the gate that started us.
    pub gate: Option<PathBuf>,
}

impl Destination {
    /// For a command line that parses.
    pub fn of(flags: &Flags) -> Self {
        let (log, fifo) = (flags.log_file.clone(), flags.response_fifo.clone());
        Destination {
            print: flags.print.is_some(),
            has_schema: flags.schema.is_some(),
            log,
            fifo,
            events: flags.events.clone(),
            gate: flags.gate.clone(),
        }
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
        Destination {
            print,
            has_schema: false,
            log: value("--log-file"),
            fifo: value("--response-fifo"),
            events: value("--events"),
            gate: value(GATE_FLAG),
        }
    }

    /// Under a gate the events go to its log, whatever the flags say.
    pub fn follow(&mut self, gate: Option<&HandOver>) {
        self.gate = gate.map(|gate| gate.fifo.clone());
        if let Some(gate) = gate {
            (self.print, self.log, self.fifo) = (false, Some(gate.log.clone()), self.gate.clone());
        }
    }
}

/// The outputs of a run.
pub struct Sink {
    out: Output,
    renderer: Option<Renderer>,
    /// Under `-p` with a schema, the answer is the value that fits, and no message before it.
    shows_only_output: bool,
    /// `--events`.
    copy: Option<Output>,
    /// A gate reads the events, and tells the run's failure.
    is_gated: bool,
}

impl Sink {
    /// Events on stdout, and nowhere else.
    pub fn stdout() -> Self {
        Sink {
            out: Output::stdout(),
            renderer: None,
            shows_only_output: false,
            copy: None,
            is_gated: false,
        }
    }

    /// A log in a combination that will be refused is left alone.
    pub fn open(destination: Destination) -> Result<Self> {
        let mut sink = Sink::stdout();
        let is_own = |path: &&PathBuf| {
            !files::is_dash(path)
                && ![&destination.log, &destination.fifo].contains(&&Some((*path).clone()))
        };
        sink.copy =
            destination.events.as_ref().filter(is_own).map(|path| claimed(path)).transpose()?;
        sink.is_gated = destination.gate.is_some();
        match destination {
            Destination { print: true, has_schema, .. } => {
                sink.shows_only_output = has_schema;
                sink.renderer = Some(Renderer::new(hf_render::RenderOptions::default(), &sink.out));
            }
            Destination { log: Some(log), fifo: Some(fifo), .. } if log != fifo => {
                // A gate that started us holds the lock on the log.
                let needs_lock = !files::is_dash(&log) && !sink.is_gated;
                sink.out = if needs_lock { claimed(&log)? } else { Output::append_private(&log)? };
            }
            _ => {}
        }
        Ok(sink)
    }

    /// Queues an event.
    pub fn write(&mut self, record: &EventRecord) {
        self.copy.iter_mut().for_each(|copy| write_line(copy, record));
        let Some(renderer) = &mut self.renderer else {
            let event = match &record.event {
                Event::Notice(notice) if notice.about.is_some() && !self.is_gated => {
                    let mut notice = notice.clone();
                    if is_stdout(&self.out) {
                        notice.tell_and_mark(TOOL)
                    } else {
                        notice.tell(TOOL)
                    }
                    Event::Notice(notice)
                }
                _ => return write_line(&mut self.out, record),
            };
            return write_line(&mut self.out, &EventRecord { event, ..record.clone() });
        };
        let mut show = |event: &Event| renderer.show(event, Some(record.time), &mut self.out);
        match &record.event {
            event if !self.shows_only_output => show(event),
            Event::TextDelta(_) | Event::MessageFinished(_) => {}
            event @ Event::TurnFinished(TurnFinished { output: Some(value), .. }) => {
                let (message, text) = (String::from("output"), value.to_string());
                show(&Event::TextDelta(Delta { message: message.clone(), text: text.clone() }));
                show(&Event::MessageFinished(MessageFinished {
                    message,
                    text,
                    status: MessageStatus::Complete,
                }));
                show(event);
            }
            Event::TurnFinished(turn) => {
                show(&Event::TurnFinished(TurnFinished { text: String::new(), ..turn.clone() }))
            }
            event => show(event),
        }
    }

    fn outputs(&mut self) -> impl Iterator<Item = &mut Output> {
        self.copy.iter_mut().chain([&mut self.out])
    }

    /// Writes what the reader takes now, and returns when to call it again.
    pub fn try_flush(&mut self) -> Result<Option<Instant>> {
        self.outputs().try_for_each(Output::try_flush)?;
        Ok(self.renderer.as_mut().and_then(|renderer| renderer.tick(&mut self.out)))
    }

    /// Whether a reader has fallen so far behind that the agent must wait.
    pub fn is_backed_up(&mut self) -> bool {
        self.outputs().any(|out| out.is_backed_up())
    }

    /// Names what to wait for.
    pub fn watch(&mut self, poll: &mut Poll) {
        self.outputs().for_each(|out| out.watch(poll));
    }

    /// Fails if a reader has gone.
    pub fn check_reader(&mut self, poll: &Poll) -> Result<()> {
        self.outputs().try_for_each(|out| out.check_reader(poll))
    }

    /// Writes `session.finished`, which is `record`, and closes.
    pub fn finish(mut self, record: EventRecord, failure: Option<Failure>) -> Result<()> {
        if self.renderer.is_some() || !is_stdout(&self.out) {
            self.write(&record);
            return self.close(failure);
        }
        self.copy.iter_mut().for_each(|copy| write_line(copy, &record));
        let event = Event::SessionFinished(SessionFinished::told(failure.as_ref()));
        write_line(&mut self.out, &EventRecord { event, ..record });
        self.close(failure.map(telling::unless_drawn))
    }

    /// The last flush, and the run's outcome with that taken into account.
    fn close(mut self, mut failure: Option<Failure>) -> Result<()> {
        if let Some(renderer) = &mut self.renderer {
            renderer.close(&mut self.out);
            failure = failure.map(|failure| renderer.without_repeating(failure));
        }
        for unwritten in self.outputs().filter_map(|out| out.flush_closing().err()) {
            unwritten.keep_worst(&mut failure);
        }
        if self.is_gated && self.out.is_flushed() && !self.out.is_broken() {
            failure = failure.map(leave_to_gate);
        }
        failure.map_or(Ok(()), Err)
    }

    /// Ends a stream that has had no event, so that the next stage sees why.
    pub fn close_unstarted(mut self, failure: Option<Failure>) -> Result<()> {
        let (time, event) = (SystemTime::now(), closing_event(failure.as_ref()));
        let record = EventRecord { seq: 1, time, turn: None, control_id: None, event };
        if !self.out.as_fd().is_terminal() {
            return self.finish(record, failure);
        }
        self.copy.iter_mut().for_each(|copy| write_line(copy, &record));
        self.close(failure)
    }
}

/// The gate prints the failure from the log, and below it our stderr, which is the agent's.
fn leave_to_gate(mut failure: Failure) -> Failure {
    let mut stderr = Output::stderr();
    for line in failure.child_stderr.take().iter().flat_map(|tail| tail.lines()) {
        stderr.line(&text::one_line(&text::without_colour(line)));
    }
    let _ = stderr.flush_closing();
    Failure { told: true, ..failure }
}

fn is_stdout(out: &Output) -> bool {
    out.as_fd().as_raw_fd() == 1
}

fn claimed(path: &Path) -> Result<Output> {
    Ok(Output::owning(files::append_claimed(path)?, path.display().to_string()))
}

fn write_line(out: &mut Output, record: &EventRecord) {
    // A record holds only strings and JSON values, so it always has a JSON form.
    out.line(&serde_json::to_string(record).unwrap_or_default());
}
