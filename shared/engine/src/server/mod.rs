//! One child, with its framing, its handshake and its trace.
//!
//! This is the only place that writes to a server or reads from one. It never blocks before
//! [`Server::end`], and a loop that must not block even then has [`Server::begin_end`].

mod dialogue;
mod framing;
mod handshake;
mod rounds;
mod setup;

use std::borrow::Cow;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use hf_base::{Failure, Json, Poll, Result, earliest, has_passed};
use hf_child::{Child, Ending, Exit, Launch};
use hf_rpc::{Direction, Id, Trace};

use crate::mcp::Revision;
use crate::{Dialect, Heard, Link, WireFlags, is_url, lost, needs_bridge};
use dialogue::{Dialogue, Take};
use framing::{Framing, OutputPiece};
use setup::ServerSetup;

/// How long a child has between a cancellation and TERM, to pass it on or to clear up.
const CANCEL_TIME: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
enum Life {
    Serving,
    /// It has been sent `shutdown` or a cancellation, and may act on that until the deadline.
    Parting(Ending, Option<Instant>),
    /// The rest is up to [`Child`].
    Ending,
}

/// A child that takes JSON lines and gives frames, whatever its dialect.
pub struct Server {
    child: Child,
    reader: Reader,
    life: Life,
}

/// All that the child's output passes through.
struct Reader {
    framing: Framing,
    trace: Trace,
    dialogue: Dialogue,
}

impl Reader {
    fn drain(&mut self, has_ended: bool, take: &mut Take<'_>) -> Result<()> {
        let Reader { framing, trace, dialogue } = self;
        let dialect = dialogue.setup.dialect;
        framing.drain(has_ended, &mut |piece| match piece {
            OutputPiece::Whole(line) if dialect == Dialect::None => {
                trace.record(Direction::Recv, line)
            }
            OutputPiece::Oversized(_) if dialect == Dialect::None => Ok(()),
            OutputPiece::Oversized(skim) => dialogue.take_oversized(skim, take),
            OutputPiece::Whole(bytes) => {
                let line = if dialect == Dialect::Lsp { on_one_line(bytes) } else { bytes.into() };
                // Even if the trace cannot be written, a reply that we have is not lost.
                let traced = trace.record(Direction::Recv, &line);
                dialogue.take_line(&line, take).and(traced)
            }
        })
    }
}

/// A body behind a header may be printed over several lines.
fn on_one_line(body: &[u8]) -> Cow<'_, [u8]> {
    let text = body.find_byteset("\r\n").and_then(|_| body.to_str().ok());
    match text.and_then(|text| Json::parse(text).ok()) {
        Some(json) => json.compact().into_bytes().into(),
        None => body.into(),
    }
}

impl Server {
    /// Opens the trace and starts the child, and sends nothing yet. `tool` is our name, and
    /// `protocol` the only revision of MCP to accept.
    pub fn start(
        tool: &'static str,
        launch: Launch,
        dialect: Dialect,
        protocol: Option<Revision>,
        wire: &WireFlags,
    ) -> Result<Self> {
        if let Some(url) = launch.command.get_program().to_str().filter(|program| is_url(program)) {
            return Err(needs_bridge(url));
        }
        let (can_answer, limit) = (wire.on_request.is_some(), wire.limit.max_record);
        let setup = ServerSetup { tool, dialect, protocol, can_answer, limit };
        let trace = Trace::open(wire.trace.as_deref())?;
        let framing = Framing::new(setup.dialect, setup.limit);
        let reader = Reader { framing, trace, dialogue: Dialogue::new(setup) };
        Ok(Server { child: launch.spawn()?, reader, life: Life::Serving })
    }

    /// The process, to ask about.
    pub fn child(&self) -> &Child {
        &self.child
    }

    /// The revision of MCP that the handshake agreed on.
    pub fn revision(&self) -> Option<&Revision> {
        self.reader.dialogue.revision()
    }

    /// Closes the child's stdin once the queue is written.
    pub fn close_stdin(&mut self) {
        self.child.close_stdin();
    }

    /// As [`Link::send`], for a caller who may or may not answer questions.
    #[inline]
    pub fn send_for(&mut self, frame: &str, can_answer: bool) -> Result<u64> {
        let mark = self.child.queued();
        if let Some(frame) = self.reader.dialogue.outbound(frame, can_answer) {
            self.put(&frame)?;
        }
        Ok(mark)
    }

    /// Tells the child to drop a request, whose reply is then never heard.
    /// False if the protocol has no way to.
    pub fn cancel(&mut self, id: &Id) -> Result<bool> {
        let is_cancelled = self.reader.dialogue.cancel(id);
        self.send_outbox().map(|()| is_cancelled)
    }

    /// As [`Link::hear`], with the child's output also given to `tap` as it is.
    #[inline]
    pub fn hear_with(
        &mut self,
        poll: &Poll,
        mut tap: impl FnMut(&[u8]),
        mut take: impl FnMut(Heard<'_>) -> Result<()>,
    ) -> Result<()> {
        let Reader { framing, trace, dialogue } = &mut self.reader;
        let needs_lines = dialogue.setup.dialect != Dialect::None || trace.is_kept();
        self.child.pump(poll, |bytes| {
            tap(bytes);
            if needs_lines {
                framing.push(bytes);
            }
        });
        let has_ended = self.child.output_has_ended();
        let heard = self.reader.drain(has_ended, &mut take);
        let heard = heard.and_then(|()| self.reader.dialogue.tick(has_ended, &mut take));
        let sent = heard.and_then(|()| self.send_outbox());
        self.advance_end();
        sent
    }

    /// Starts to end the child. The loop goes on as before, until the child `has_ended`.
    pub fn begin_end(&mut self, ending: Ending) {
        match self.life {
            Life::Serving if ending == Ending::Clean => {
                self.reader.dialogue.begin_shutdown();
                self.life = Life::Parting(ending, self.child.half_grace().deadline());
                self.advance_end();
            }
            Life::Parting(Ending::Abrupt, _) => {}
            _ => {
                self.life = Life::Ending;
                self.child.begin_end(ending);
            }
        }
    }

    fn advance_end(&mut self) {
        let Life::Parting(ending, deadline) = self.life else { return };
        let is_done = ending == Ending::Clean && !self.reader.dialogue.awaits_shutdown();
        if is_done || has_passed(deadline) || self.child.output_has_ended() {
            self.reader.dialogue.finish_shutdown();
            self.life = Life::Ending;
        }
        // A child that is not told to exit still sees its stdin close.
        let _ = self.send_outbox();
        if let Life::Ending = self.life {
            self.child.begin_end(ending);
        }
    }

    /// Ends the child, and waits for that. What it still says, or why that cannot be
    /// read, goes to `take`.
    pub fn end(&mut self, ending: Ending, mut take: impl FnMut(Result<Heard<'_>>)) -> Exit {
        self.begin_end(ending);
        let mut poll = Poll::new();
        while let Life::Parting(parting, _) = self.life {
            poll.clear();
            let deadline = self.watch(&mut poll, true);
            let wait =
                if parting == Ending::Abrupt { Poll::wait_despite_signals } else { Poll::wait };
            if wait(&mut poll, deadline).is_err() {
                break;
            }
            let heard = self.hear(&poll, |heard| {
                take(Ok(heard));
                Ok(())
            });
            heard.unwrap_or_else(|failure| take(Err(failure)));
        }
        let mut hand_over = |bytes: &[u8], has_ended| {
            self.reader.framing.push(bytes);
            let heard = self.reader.drain(has_ended, &mut |heard| {
                take(Ok(heard));
                Ok(())
            });
            heard.unwrap_or_else(|failure| take(Err(failure)));
        };
        let exit = self.child.end(ending, |bytes| hand_over(bytes, false));
        hand_over(&[], true);
        exit
    }

    /// For a child that closed `stream` and has been ended since: what became of it.
    pub fn describe_loss(&self, stream: &str) -> Failure {
        let how = match self.child.exit() {
            Some(exit) if !self.child.was_terminated() => exit.to_string(),
            _ => format!("closed its {stream}"),
        };
        self.child.explain(lost(format_args!("{} {how}", self.child.program())))
    }

    #[inline]
    fn put(&mut self, frame: &str) -> Result<()> {
        self.reader.trace.record(Direction::Send, frame.as_bytes())?;
        self.reader.framing.send(&mut self.child, frame);
        Ok(())
    }

    #[inline]
    fn send_outbox(&mut self) -> Result<()> {
        let frames = std::mem::take(&mut self.reader.dialogue.outbox);
        // As for any answer, a child that asks and never reads must not fill our memory.
        let is_heeded = self.child.takes_input() && self.child.backlog() <= self.most_unread();
        frames.iter().take_while(|_| is_heeded).try_for_each(|frame| self.put(frame))
    }

    fn most_unread(&self) -> usize {
        self.reader.dialogue.setup.limit.0.max(16 << 20)
    }
}

/// A mark is the offset of a frame in the child's stdin.
impl Link for Server {
    fn greet(&mut self, is_initialize: bool) -> Result<bool> {
        let dialogue = &mut self.reader.dialogue;
        if is_initialize && dialogue.setup.protocol.is_some() {
            let cause =
                "--protocol is for the built-in handshake, and the first step is initialize";
            return Err(Failure::usage(cause));
        }
        let is_greeting = dialogue.greet(is_initialize);
        self.send_outbox().map(|()| is_greeting)
    }

    #[inline]
    fn send(&mut self, frame: &str) -> Result<u64> {
        self.send_for(frame, self.reader.dialogue.setup.can_answer)
    }

    fn flush(&mut self) {
        self.child.flush();
    }

    fn backlog(&self) -> usize {
        self.child.backlog()
    }

    fn watch(&mut self, poll: &mut Poll, wants_output: bool) -> Option<Instant> {
        self.child.watch(poll, wants_output);
        let parting = if let Life::Parting(_, deadline) = self.life { deadline } else { None };
        earliest([self.reader.dialogue.deadline(), parting, self.child.end_deadline()])
    }

    #[inline]
    fn hear(&mut self, poll: &Poll, take: impl FnMut(Heard<'_>) -> Result<()>) -> Result<()> {
        self.hear_with(poll, |_| {}, take)
    }

    fn is_lost(&self, mark: Option<u64>) -> bool {
        let cannot_arrive = mark.is_none_or(|mark| mark >= self.child.written());
        self.child.output_has_ended() || (!self.child.takes_input() && cannot_arrive)
    }

    fn cause_of_loss(&mut self) -> Failure {
        let stream = if self.child.output_has_ended() { "stdout" } else { "stdin" };
        self.child.end(Ending::Failed, |_| {});
        self.describe_loss(stream)
    }

    fn cut(&mut self, open: &[Id]) -> u64 {
        let first_unsent = self.child.written();
        // Behind a backlog a cancellation could only follow requests that count as unsent.
        let can_hear = !open.is_empty() && self.child.takes_input() && self.child.backlog() == 0;
        if can_hear && open.iter().all(|id| self.cancel(id).unwrap_or(false)) {
            self.child.close_stdin();
            self.life = Life::Parting(Ending::Abrupt, Some(Instant::now() + CANCEL_TIME));
        } else {
            self.child.terminate();
        }
        first_unsent
    }
}
