//! The agent's process: carries out a session's orders, and gives it what comes back.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{Code, Failure, Json, Lines, Poll, Result, Status, earliest};
use hf_child::{Child, Ending};
use hf_events::{Level, Notice, Topic};
use hf_rpc::{Direction, Trace};

use crate::adapter::{AgentExit, AgentLaunch, ProcessOrder};
use crate::program::AgentProgram;
use crate::sandbox::Sandbox;
use crate::secrets::Secrets;
use crate::session::Session;

/// A regular file cannot be polled, so it is read this often.
const SPOOL_INTERVAL: Duration = Duration::from_millis(10);
const SPOOL_READ: usize = 64 * 1024;
/// An agent that asks and never reads would fill our memory with answers. It may fall behind by
/// one record, or by this much.
const MIN_UNREAD: usize = 16 << 20;
const MAX_STDERR_LINE: Size = Size(8 * 1024);
/// An agent that floods its stdout as it goes must not fill our memory.
const MAX_LAST_WORDS: usize = 1 << 20;

/// A nameless file that stands in for the stdout pipe.
struct Spool {
    file: File,
    offset: u64,
    is_drained: bool,
}

struct Running {
    child: Child,
    spool: Option<Spool>,
    stdout: Lines,
    stderr: Lines,
}

/// The trace, without the secrets.
pub struct Tracer {
    pub trace: Trace,
    pub secrets: Secrets,
}

impl Tracer {
    fn record(&mut self, direction: Direction, line: &[u8]) -> Result<()> {
        self.trace.record(direction, &self.secrets.mask(line))
    }
}

/// The agent's program, and its process if there is one.
pub struct Process {
    /// First, so that it has ended before anything that it uses is dropped.
    running: Option<Running>,
    program: AgentProgram,
    tracer: Tracer,
}

impl Process {
    /// Nothing is started until an order says so.
    pub fn new(program: AgentProgram, tracer: Tracer) -> Self {
        Process { program, tracer, running: None }
    }

    /// Carries out an order, without waiting for the agent.
    pub fn obey(&mut self, order: ProcessOrder) -> Result<()> {
        match (order, &mut self.running) {
            (ProcessOrder::Launch(launch), _) => self.running = Some(self.launch(launch)?),
            (ProcessOrder::Conceal(secret), _) => self.tracer.secrets.add(secret),
            (_, None) => {}
            (ProcessOrder::Send(frame), Some(running)) => {
                let limit = Size(self.program.max_record.0.max(MIN_UNREAD));
                if running.child.backlog() > limit.0 {
                    let message =
                        format_args!("the agent left more unread than the limit of {limit}");
                    return Err(Failure::new(Status::BadData, Code::TooLarge, message));
                }
                self.tracer.record(Direction::Send, frame.json().raw().as_bytes())?;
                running.child.send_line(frame.json().raw());
            }
            (ProcessOrder::Resend(frame), Some(running)) => {
                running.child.send_line(frame.json().raw());
            }
            (ProcessOrder::Feed(text), Some(running)) => {
                // A prompt that happens to be JSON is traced as a frame, and so on one line.
                let traced = Json::parse(&text).map_or(text.as_str().into(), Json::one_line);
                self.tracer.record(Direction::Send, traced.as_bytes())?;
                running.child.send(text.as_bytes());
                running.child.close_stdin();
            }
            (ProcessOrder::Dismiss, Some(running)) => running.child.begin_end(Ending::Clean),
            (ProcessOrder::Terminate, Some(running)) => running.child.begin_end(Ending::Abrupt),
        }
        Ok(())
    }

    fn launch(&mut self, launch: AgentLaunch) -> Result<Running> {
        let files = launch
            .stdout_to_file
            .then(|| tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file))));
        let files = files.transpose().map_err(|error| {
            Failure::new(Status::CannotRun, Code::CannotRun, error)
                .at("cannot make a temporary file")
        })?;
        let (theirs, ours) = files.unzip();
        Ok(Running {
            child: self.program.start(launch, theirs.map(Into::into))?,
            spool: ours.map(|file| Spool { file, offset: 0, is_drained: true }),
            stdout: Lines::new(self.program.max_record),
            stderr: Lines::new(MAX_STDERR_LINE),
        })
    }

    /// Names what to wait for, and returns when to look again whatever the poll says.
    pub fn watch(&mut self, poll: &mut Poll, wants_output: bool) -> Option<Instant> {
        self.program.sandbox.iter().for_each(|sandbox| sandbox.watch(poll));
        let Running { child, spool, .. } = self.running.as_mut()?;
        child.watch(poll, wants_output);
        let pause = match spool {
            _ if !wants_output => None,
            _ if child.has_ended() => Some(Duration::ZERO),
            Some(Spool { is_drained: true, .. }) => Some(SPOOL_INTERVAL),
            Some(_) => Some(Duration::ZERO),
            None => None,
        };
        earliest([pause.map(|pause| Instant::now() + pause), child.end_deadline()])
    }

    /// After the wait: gives `session` the agent's new lines, and after the last of them its exit.
    pub fn deliver(
        &mut self,
        poll: &Poll,
        wants_output: bool,
        session: &mut Session,
    ) -> Result<()> {
        self.tell_refusals(session);
        let Some(running) = &mut self.running else { return Ok(()) };
        let output_has_ended = running.read(poll, wants_output)?;
        while let Some(line) = running.stderr.next_line() {
            if let Ok(line) = line {
                session.agent_stderr_line(&String::from_utf8_lossy(line.bytes));
            }
        }
        while let Some(line) = running.stdout.next_line() {
            let line = line.map_err(|failure| failure.at("the agent's output"))?;
            self.tracer.record(Direction::Recv, line.bytes)?;
            session.agent_line(line.bytes);
        }
        if output_has_ended {
            // Unless the session has what it wanted, nothing that the agent started may stay.
            running.child.begin_end(if session.awaits_agent() {
                Ending::Failed
            } else {
                Ending::Clean
            });
            if running.child.has_ended() {
                session.agent_exited(&running.exit(&self.program.name()));
                self.running = None;
            }
        }
        Ok(())
    }

    fn tell_refusals(&mut self, session: &mut Session) {
        let refusals = self.program.sandbox.iter_mut().flat_map(Sandbox::refusals);
        refusals.for_each(|it| session.notify(Notice::about(Topic::Sandbox, Level::Warning, it)));
    }

    /// Whether the agent runs inside a sandbox.
    pub fn is_confined(&self) -> bool {
        self.program.sandbox.is_some()
    }

    /// After [`end`](Process::end): closes the sandbox. Fails if a path that is denied was made.
    pub fn close_sandbox(&mut self, session: &mut Session) -> Result<()> {
        self.tell_refusals(session);
        self.save_conversations(session);
        let Some(sandbox) = &mut self.program.sandbox else { return Ok(()) };
        let is_agents =
            |it: &Failure| matches!(it.code, Code::AgentEnded | Code::Refused | Code::NeedsLogin);
        if !sandbox.deliverer.has_turn() && session.failure().is_some_and(is_agents) {
            sandbox.deliverer.take_hint().into_iter().for_each(|hint| session.notify(hint));
        }
        sandbox.close(|notice| session.notify(notice))
    }

    /// Brings a confined agent's conversation out of its private folder.
    pub fn save_conversations(&mut self, session: &mut Session) {
        let warnings =
            self.program.sandbox.iter_mut().flat_map(|it| it.agent().save_conversations());
        warnings.for_each(|it| session.notify(Notice::about(Topic::Sandbox, Level::Warning, it)));
    }

    /// Sends TERM, without waiting.
    pub fn terminate(&mut self) {
        self.running.iter_mut().for_each(|running| running.child.terminate());
    }

    /// Ends the agent. `session` hears what it still says, which may be the end of an answer.
    pub fn end(&mut self, ending: Ending, session: &mut Session) -> Result<()> {
        let Some(Running { child, stdout, .. }) = &mut self.running else { return Ok(()) };
        let mut room = MAX_LAST_WORDS;
        let exit = child.end(ending, |bytes| {
            room = room.saturating_sub(bytes.len());
            if room > 0 {
                stdout.push(bytes);
            }
        });
        while let Some(Ok(line)) = stdout.next_line() {
            self.tracer.record(Direction::Recv, line.bytes)?;
            session.agent_line(line.bytes);
        }
        let is_judged = ending == Ending::Clean && hf_rpc::is_replay(&self.program.name());
        if is_judged && !exit.is_success() && !child.was_terminated() {
            let cause = format_args!("trace-replay {exit} after the last turn");
            return Err(child.explain(Failure::new(Status::No, Code::ChildFailed, cause)));
        }
        Ok(())
    }

    /// `failure`, with the end of the agent's stderr.
    pub fn explain(&self, failure: Failure) -> Failure {
        match &self.running {
            Some(running) => running.child.explain(failure),
            None => failure,
        }
    }
}

impl Running {
    /// True once there will be no more output.
    fn read(&mut self, poll: &Poll, wants_output: bool) -> Result<bool> {
        self.child.pump(poll, |bytes| self.stdout.push(bytes));
        self.stderr.push(&self.child.new_stderr());
        let has_ended = match &mut self.spool {
            None => self.child.output_has_ended(),
            Some(_) if !wants_output => false,
            Some(spool) => {
                let mut chunk = vec![0; SPOOL_READ];
                let count = spool.file.read_at(&mut chunk, spool.offset).map_err(|error| {
                    Failure::new(Status::Unknown, Code::System, error)
                        .at("cannot read the agent's output")
                })?;
                chunk.truncate(count);
                self.stdout.push(&chunk);
                spool.offset += count as u64;
                spool.is_drained = count == 0;
                spool.is_drained && self.child.exit().is_some()
            }
        };
        if has_ended {
            self.stdout.close();
        }
        Ok(has_ended)
    }

    fn exit(&self, program: &str) -> AgentExit {
        let exit = if self.child.was_terminated() { None } else { self.child.exit() };
        AgentExit {
            code: exit.map(hf_child::Exit::shell_code),
            how: exit
                .map_or(format!("{program} closed its output"), |exit| format!("{program} {exit}")),
            stderr: self.child.stderr_tail(),
        }
    }
}
