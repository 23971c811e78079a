//! The event loop: moves bytes between the session and everything outside it.

use std::path::Path;
use std::time::{Duration, Instant};

use hf_base::{Failure, Poll, Result, Status, earliest};
use hf_child::Ending;
use hf_events::{Level, Notice, Topic};
use hf_gate::HandOverReply;
use hf_rpc::Trace;

use crate::adapter::ProcessOrder;
use crate::fifo::FifoReader;
use crate::flags::Flags;
use crate::history::Recorder;
use crate::input::{Controls, RunInput};
use crate::machine::{Machine, PrivateFiles};
use crate::process::{Process, Tracer};
use crate::session::{LoopAction, Relocation, Session};
use crate::settings::Settings;
use crate::sink::Sink;

/// A wait that ends this much too late was suspended, and perhaps the agent with it.
const SUSPENSION: Duration = Duration::from_millis(500);

/// A session, and all that it is connected to.
pub struct Run {
    session: Session,
    process: Process,
    controls: Option<Controls>,
    leaves_stdin_unread: bool,
    fifo: Option<FifoReader>,
    recorder: Option<Recorder>,
    /// After `process`, so that the files outlast the agent.
    _private_files: PrivateFiles,
}

impl Run {
    /// Everything that can fail before an agent is started. `None` if there is nothing to do.
    pub fn prepare(flags: &Flags) -> Result<Option<Run>> {
        let Settings {
            program,
            mut options,
            mut rules,
            hard_stops,
            confine_policy,
            images,
            secrets,
            warnings,
            recorder,
        } = Settings::new(flags)?;
        let fifo = flags.response_fifo.as_deref().map(FifoReader::open).transpose()?;
        let mut trace = Trace::open(flags.trace.as_deref())?;
        let RunInput { prompt, mut controls, had_empty_pipe, leaves_stdin_unread } =
            RunInput::gather(flags)?;
        if prompt.is_none() && controls.is_none() {
            return if flags.allow_empty { Ok(None) } else { Err(Failure::empty_input()) };
        }

        let machine = Machine::new(program);
        let mut reply =
            HandOverReply { max_control_line: flags.limit.max_record.0, ..Default::default() };
        let mut about_sandbox = Vec::new();
        if let Some(policy) = &confine_policy {
            let sandbox = machine.confine(policy, &mut options, flags)?;
            let workspace = sandbox.workspace();
            let text = |path: &Path| path.to_string_lossy().into_owned();
            (rules.confined, about_sandbox) = (Some(sandbox.coverage), sandbox.warnings.clone());
            rules.copy = workspace.name().map(String::from);
            rules.relocation = (workspace.other_paths()).map(|(workspace, copy)| Relocation {
                workspace: text(workspace),
                copy: text(copy),
            });
            rules.workspace = Some(sandbox.deliverer.clone());
            (reply.sandbox, reply.view) =
                (Some(sandbox.assumed.clone()), workspace.view().as_deref().map(text));
        }
        if let Some(gate) = &flags.hand_over {
            gate.reply(&reply)?;
        }
        trace.set_cwd(Path::new(&options.cwd));
        let mut session = Session::open(flags.agent, options, rules, &machine, Instant::now())?;
        let private_files = machine.private.into_inner();
        session.set_hard_stop(hard_stops.into_check(
            &private_files.paths,
            session.own_denials(),
            reply.view,
        )?);
        if let Some(version) = machine.version.into_inner() {
            trace.set_version(&version);
        }
        let process = Process::new(machine.program.into_inner(), Tracer { trace, secrets });

        warnings.into_iter().for_each(|warning| session.warn(warning));
        for warning in about_sandbox {
            session.notify(Notice::about(Topic::Sandbox, Level::Warning, warning));
        }
        if had_empty_pipe {
            session.warn(
                "stdin is an empty pipe, so nothing was added to the prompt; --require-stdin \
                 makes that a failure, and -n leaves stdin unread",
            );
        }
        session.attach(images);
        if let Some(text) = prompt {
            session.prompt(text);
        }
        match &mut controls {
            Some(controls) => controls.deliver(&mut session),
            None => session.end_input(),
        }
        Ok(Some(Run {
            session,
            process,
            controls,
            leaves_stdin_unread,
            fifo,
            recorder,
            _private_files: private_files,
        }))
    }

    /// Runs to the end. The agent has gone by the time that `session.finished` is written,
    /// except after a signal, when the stream waits only for one whose sandbox must be searched.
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
        if (hf_base::signals::caught().is_none() || self.process.is_confined())
            && let Err(failure) = self.process.end(ending, &mut self.session)
        {
            self.session.note_failure(failure);
        }
        if let Err(failure) = self.process.close_sandbox(&mut self.session) {
            self.session.note_finding(failure);
        }
        if let Err(failure) = hf_base::signals::check() {
            self.session.abort(failure);
        }

        if self.leaves_stdin_unread && hf_base::Source::stdin().is_pipe_with_data() {
            self.session.warn(
                "stdin has data, which was not read; --require-stdin adds it to the prompt, and \
                 -n leaves it without this warning",
            );
        }

        let (rest, failure) = self.session.finish();
        let mut records = rest.filter_map(|action| match action {
            LoopAction::Emit(record) => Some(record),
            LoopAction::Order(_) => None,
        });
        let last = records.next_back();
        records.for_each(|record| sink.write(&record));
        let failure = failure.map(|failure| match failure.status {
            // Only the agent's stderr may say why it hung.
            Status::Timeout => self.process.explain(failure),
            _ => failure,
        });
        match last {
            Some(last) => sink.finish(last, failure),
            None => sink.close_unstarted(failure),
        }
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
            let next_check = self.process.watch(&mut poll, wants_output);
            if wants_output
                && self.session.wants_input()
                && let Some(controls) = &self.controls
            {
                poll.read(controls);
            }
            if wants_output && let Some(fifo) = &self.fifo {
                poll.read(fifo);
            }
            let (before, wake) =
                (Instant::now(), earliest([self.session.deadline(), next_check, redraw]));
            poll.wait(wake)?;
            sink.check_reader(&poll)?;

            let now = Instant::now();
            self.session.set_time(now);
            if !wants_output || wake.is_some_and(|wake| now > wake.max(before) + SUSPENSION) {
                self.session.restart_idle_clock();
            }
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
            // Only what was written before the wait is sure to have been read by now.
            self.session.advance(before);
        }
    }

    fn act(&mut self, sink: &mut Sink) -> Result<()> {
        while let Some(action) = self.session.next_action() {
            match action {
                LoopAction::Emit(record) => {
                    // The history is saved first: whoever sees the turn finish can rely on it.
                    if let Some(Err(failure)) =
                        self.recorder.as_mut().map(|r| r.observe(&record.event))
                    {
                        self.session.note_failure(failure);
                    }
                    if matches!(record.event, hf_events::Event::TurnFinished(_)) {
                        self.process.save_conversations(&mut self.session);
                    }
                    sink.write(&record);
                }
                LoopAction::Order(order) => {
                    // Starting a process takes a moment, for which no event should wait.
                    if matches!(order, ProcessOrder::Launch(_)) {
                        sink.try_flush()?;
                    }
                    self.process.obey(order)?;
                }
            }
        }
        Ok(())
    }
}
