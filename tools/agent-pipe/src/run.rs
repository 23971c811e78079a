//! The event loop: moves bytes between the session and everything outside it.

use std::time::Instant;

use hf_base::{Failure, Poll, Result, Status, earliest};
use hf_child::Ending;
use hf_rpc::Trace;

use crate::adapter::Order;
use crate::fifo::Fifo;
use crate::flags::Flags;
use crate::history::Recorder;
use crate::input::{Controls, Input};
use crate::machine::Machine;
use crate::process::Process;
use crate::session::{Action, Session};
use crate::settings::Settings;
use crate::sink::Sink;

pub struct Run {
    session: Session,
    process: Process,
    _host: Machine,
    controls: Option<Controls>,
    fifo: Option<Fifo>,
    recorder: Option<Recorder>,
}

impl Run {
    /// Everything that can fail before an agent is started. `None` if there is nothing to do.
    pub fn prepare(flags: &Flags) -> Result<Option<Run>> {
        let Settings { agent, program, options, rules, recorder } = Settings::new(flags)?;
        let fifo = flags.response_fifo.as_deref().map(Fifo::open).transpose()?;
        let host = Machine::default();
        let process = Process::new(program, Trace::open(flags.trace.as_deref())?);
        let Input { prompt, mut controls } = Input::gather(flags)?;
        if prompt.is_none() && controls.is_none() {
            return if flags.allow_empty { Ok(None) } else { Err(Failure::empty_input()) };
        }
        let mut session = Session::open(agent, options, rules, &host, Instant::now())?;
        if let Some(text) = prompt {
            session.prompt(text, Vec::new());
        }
        match &mut controls {
            Some(controls) => controls.deliver(&mut session),
            None => session.end_input(),
        }
        Ok(Some(Run { _host: host, session, process, controls, fifo, recorder }))
    }

    /// Runs to the end. The agent has gone by the time that `session.finished` is written,
    /// except after a signal, when the stream cannot wait for it.
    pub fn complete(mut self, mut sink: Sink) -> Result<()> {
        if let Err(failure) = self.serve(&mut sink) {
            self.session.abort(failure);
        }
        let status = self.session.failure().map_or(Status::Success, |failure| failure.status);
        let ending = match status {
            Status::Success => Ending::Clean,
            _ if status == Status::Timeout || self.session.was_aborted() => Ending::Abrupt,
            _ => Ending::Failed,
        };
        if ending == Ending::Abrupt {
            self.process.terminate();
        }
        if hf_base::signals::caught().is_none()
            && let Err(failure) = self.process.end(ending)
        {
            self.session.note_failure(failure);
        }
        if let Err(failure) = hf_base::signals::check() {
            self.session.abort(failure);
        }

        let (rest, failure) = self.session.finish();
        for action in rest {
            if let Action::Emit(record) = action {
                sink.write(&record);
            }
        }
        sink.close(failure.map(|failure| match failure.status {
            // Only the agent's stderr may say why it hung.
            Status::Timeout => self.process.explain(failure),
            _ => failure,
        }))
    }

    fn serve(&mut self, sink: &mut Sink) -> Result<()> {
        let mut poll = Poll::new();
        loop {
            // Events are written before frames are, so nothing is allowed off the record.
            self.act(sink)?;
            let redraw = sink.try_flush()?;
            if self.session.is_over() {
                return Ok(());
            }
            let wants_output = !sink.is_backed_up();
            poll.clear();
            sink.watch(&mut poll);
            let look_again = self.process.watch(&mut poll, wants_output);
            if let Some(controls) =
                self.controls.as_ref().filter(|_| wants_output && self.session.wants_input())
            {
                poll.read(controls);
            }
            if let Some(fifo) = self.fifo.as_ref().filter(|_| wants_output) {
                poll.read(fifo);
            }
            poll.wait(earliest([self.session.deadline(), look_again, redraw]))?;
            sink.check_reader(&poll)?;

            let now = Instant::now();
            if !wants_output {
                self.session.set_time(now);
                self.session.restart_idle_clock();
            }
            self.session.advance(now);
            if let Some(controls) =
                self.controls.as_mut().filter(|controls| poll.is_readable(controls))
            {
                controls.read()?;
                controls.deliver(&mut self.session);
            }
            if let Some(fifo) = self.fifo.as_mut().filter(|fifo| poll.is_readable(fifo)) {
                fifo.deliver(&mut self.session);
            }
            self.process.deliver(&poll, wants_output, &mut self.session)?;
        }
    }

    fn act(&mut self, sink: &mut Sink) -> Result<()> {
        while let Some(action) = self.session.next_action() {
            match action {
                Action::Emit(record) => {
                    // The history is saved first: whoever sees the turn finish can rely on it.
                    if let Some(Err(failure)) =
                        self.recorder.as_mut().map(|r| r.observe(&record.event))
                    {
                        self.session.note_failure(failure);
                    }
                    sink.write(&record);
                }
                Action::Order(order) => {
                    // Ending a process takes a moment, for which no event should wait.
                    if !matches!(order, Order::Send(_)) {
                        sink.try_flush()?;
                    }
                    self.process.obey(order)?;
                }
            }
        }
        Ok(())
    }
}
