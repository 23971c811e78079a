//! The agent's process: carries out a session's orders, and gives it what comes back.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{Code, Failure, Json, Lines, Poll, Result, Status};
use hf_child::{Child, ChildFlags, Ending};
use hf_rpc::{Direction, Trace};

use crate::adapter::{Exit, Launch, Order};
use crate::session::Session;

/// A regular file cannot be polled, so it is read this often.
const SPOOL_INTERVAL: Duration = Duration::from_millis(10);
const SPOOL_READ: usize = 64 * 1024;
/// An agent that asks and never reads would fill our memory with answers. It may fall behind by
/// one record, or by this much.
const MIN_UNREAD: usize = 16 << 20;
const MAX_STDERR_LINE: Size = Size(8 * 1024);

pub struct Program {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    pub flags: ChildFlags,
    pub max_record: Size,
}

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

pub struct Process {
    program: Program,
    trace: Trace,
    running: Option<Running>,
}

impl Process {
    pub fn new(program: Program, trace: Trace) -> Self {
        Process { program, trace, running: None }
    }

    pub fn obey(&mut self, order: Order) -> Result<()> {
        match (order, &mut self.running) {
            (Order::Launch(launch), _) => self.running = Some(self.launch(launch)?),
            (_, None) | (Order::Conceal(_), _) => {}
            (Order::Send(frame), Some(running)) => {
                let limit = Size(self.program.max_record.0.max(MIN_UNREAD));
                if running.child.backlog() > limit.0 {
                    let message =
                        format_args!("the agent left more unread than the limit of {limit}");
                    return Err(Failure::new(Status::BadData, Code::TooLarge, message));
                }
                let line = frame.to_string();
                self.trace.record(Direction::Send, line.as_bytes())?;
                running.child.send_line(&line);
            }
            (Order::Feed(text), Some(running)) => {
                // A prompt that happens to be JSON is traced as a frame, and so on one line.
                let traced = Json::parse(&text).map_or(text.as_str().into(), Json::one_line);
                self.trace.record(Direction::Send, traced.as_bytes())?;
                running.child.send(text.as_bytes());
                running.child.close_stdin();
            }
            (Order::Dismiss, Some(running)) => running.end(Ending::Clean),
            (Order::Terminate, Some(running)) => running.end(Ending::Abrupt),
        }
        Ok(())
    }

    fn launch(
        &self,
        Launch { words, arguments, environment, unset, stdout_to_file }: Launch,
    ) -> Result<Running> {
        let Program { argv, cwd, flags, max_record } = &self.program;
        let mut argv = argv.clone();
        if let Some(words) = words {
            argv.splice(1.., words.into_iter().map(OsString::from));
        }
        let mut launch = hf_child::Launch::new(&argv, *flags)?;
        unset.iter().for_each(|name| _ = launch.command.env_remove(name));
        launch.command.args(arguments).envs(environment).current_dir(cwd).env("PWD", cwd);
        let mut spool = None;
        if stdout_to_file {
            let files = tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
            let (theirs, file) = files.map_err(|error| {
                Failure::new(Status::CannotRun, Code::CannotRun, error)
                    .at("cannot make a temporary file")
            })?;
            launch.stdout = Some(theirs.into());
            spool = Some(Spool { file, offset: 0, is_drained: true });
        }
        let (stdout, stderr) = (Lines::new(*max_record), Lines::new(MAX_STDERR_LINE));
        Ok(Running { child: launch.spawn()?, spool, stdout, stderr })
    }

    /// Names what to wait for, and returns when to look again whatever the poll says.
    pub fn watch(&mut self, poll: &mut Poll, wants_output: bool) -> Option<Instant> {
        let running = self.running.as_mut()?;
        running.child.watch(poll, wants_output);
        let has_exited = running.child.exit().is_some();
        let pause = match &running.spool {
            Some(spool) if spool.is_drained && !has_exited => Some(SPOOL_INTERVAL),
            Some(_) => Some(Duration::ZERO),
            None => has_exited.then_some(Duration::ZERO),
        };
        pause.filter(|_| wants_output).map(|pause| Instant::now() + pause)
    }

    /// After the wait: gives `session` the agent's new lines, and after the last of them its exit.
    pub fn deliver(
        &mut self,
        poll: &Poll,
        wants_output: bool,
        session: &mut Session,
    ) -> Result<()> {
        let Some(running) = &mut self.running else { return Ok(()) };
        let has_ended = running.read(poll, wants_output)?;
        while let Some(line) = running.stderr.next_line() {
            if let Ok(line) = line {
                session.agent_stderr_line(&String::from_utf8_lossy(line.bytes));
            }
        }
        while let Some(line) = running.stdout.next_line() {
            let line = line.map_err(|failure| failure.at("the agent's output"))?;
            self.trace.record(Direction::Recv, line.bytes)?;
            session.agent_line(line.bytes);
        }
        if has_ended {
            // Unless the session has what it wanted, nothing that the agent started may stay.
            running.end(if session.awaits_agent() { Ending::Failed } else { Ending::Clean });
            session.agent_exited(&running.exit());
            self.running = None;
        }
        Ok(())
    }

    /// Sends TERM, without waiting.
    pub fn terminate(&mut self) {
        self.running.iter_mut().for_each(|running| running.child.terminate());
    }

    /// Ends the agent. What it still says goes to the trace alone.
    pub fn end(&mut self, ending: Ending) -> Result<()> {
        let Some(running) = &mut self.running else { return Ok(()) };
        running.end(ending);
        while let Some(Ok(line)) = running.stdout.next_line() {
            self.trace.record(Direction::Recv, line.bytes)?;
        }
        Ok(())
    }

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

    fn end(&mut self, ending: Ending) {
        // An agent that floods its stdout as it goes must not fill our memory.
        let mut room = 1usize << 20;
        self.child.end(ending, |bytes| {
            room = room.saturating_sub(bytes.len());
            if room > 0 {
                self.stdout.push(bytes);
            }
        });
    }

    fn exit(&self) -> Exit {
        let program = self.child.program();
        let exit = self.child.exit().filter(|_| !self.child.was_terminated());
        Exit {
            code: exit.map(hf_child::Exit::shell_code),
            how: exit
                .map_or(format!("{program} closed its output"), |exit| format!("{program} {exit}")),
            stderr: self.child.stderr_tail(),
        }
    }
}
