//! The filter form: the engine over a child that lives as long as the run.

use hf_base::{Code, Failure, Line, Lines, Output, Poll, Result, Status, signals};
use hf_child::{Child, Ending, Launch};

use crate::TOOL;
use crate::dialect::Dialect;
use crate::engine::{Engine, Link, Settings, lost};
use crate::flags::FilterFlags;

pub fn run(flags: FilterFlags, out: &mut Output) -> Result<()> {
    let FilterFlags { server, steps, wire } = flags;
    if server.dialect == Dialect::None {
        return Err(
            Failure::usage("--dialect none has no requests").advising("it is for `rpc-pipe open`")
        );
    }
    server.check_handshake()?;
    let (is_strict, lines) = (steps.strict, Lines::new(wire.limit.max_record));
    let settings = Settings::new(steps, wire)?;
    settings.check(server.dialect)?;
    signals::catch()?;
    let mut link = OwnChild { child: Launch::new(&server.command, server.child)?.spawn()?, lines };
    let mut engine = Engine::new(settings, server.dialect, out);
    engine.greet(server.show_handshake);
    let is_whole = engine.run(&mut link, None);
    let OwnChild { mut child, mut lines } = link;

    if let Err(signalled) = signals::check() {
        child.terminate();
        // Whoever sent it may follow with KILL, so the record comes before the clean-up.
        let failure = engine.verdict().err().unwrap_or(signalled);
        if !failure.shown {
            out.line(&failure.record(TOOL));
        }
        let _ = out.flush_closing();
        return Err(failure.shown());
    }
    let exit = child.end(if is_whole { Ending::Clean } else { Ending::Abrupt }, |bytes| {
        lines.push(bytes);
        hand_over(&mut lines, &mut engine);
    });
    lines.close();
    hand_over(&mut lines, &mut engine);
    engine.confirm(child.written());
    let mut worst = engine.verdict().err();
    if is_strict && !exit.is_success() && !child.was_terminated() {
        let message = format_args!("{} {exit} after its last reply (--strict)", child.program());
        Failure::new(Status::No, Code::ChildFailed, message).keep_worst(&mut worst);
    }
    worst.map_or(Ok(()), |failure| Err(child.explain(failure)))
}

fn hand_over(lines: &mut Lines, engine: &mut Engine<'_>) {
    while let Some(line) = lines.next_line() {
        engine.receive_last_words(line.map(|line| line.bytes));
    }
}

/// Ends a child that can answer no more, and says what became of it.
pub fn describe_loss(child: &mut Child) -> Failure {
    let stream = if child.output_has_ended() { "stdout" } else { "stdin" };
    let exit = child.end(Ending::Failed, |_| {});
    let how =
        if child.was_terminated() { format!("closed its {stream}") } else { exit.to_string() };
    child.explain(lost(format_args!("{} {how}", child.program())))
}

struct OwnChild {
    child: Child,
    lines: Lines,
}

/// A mark is the offset of a line in the child's stdin.
impl Link for OwnChild {
    fn send(&mut self, line: &str) -> u64 {
        let mark = self.child.queued();
        self.child.send_line(line);
        mark
    }

    fn flush(&mut self) {
        self.child.flush();
    }

    fn backlog(&self) -> usize {
        self.child.backlog()
    }

    fn watch(&mut self, poll: &mut Poll, wants_output: bool) {
        self.child.watch(poll, wants_output);
    }

    fn pump(&mut self, poll: &Poll) {
        self.child.pump(poll, |bytes| self.lines.push(bytes));
        if self.child.output_has_ended() {
            self.lines.close();
        }
    }

    fn next_line(&mut self) -> Option<Result<Line<'_>>> {
        self.lines.next_line()
    }

    fn is_lost(&self, mark: Option<u64>) -> bool {
        let cannot_arrive = mark.is_none_or(|mark| mark >= self.child.written());
        self.child.output_has_ended() || (!self.child.takes_input() && cannot_arrive)
    }

    fn cause_of_loss(&mut self) -> Failure {
        describe_loss(&mut self.child)
    }

    fn cut(&mut self) -> u64 {
        self.child.terminate();
        self.child.written()
    }
}
