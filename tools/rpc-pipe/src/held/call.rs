//! `rpc-pipe call`: the engine over a holder, which stands for a child of the caller's own.

use std::time::{Duration, Instant};

use hf_base::flags::Size;
use hf_base::{Failure, Json, Line, Lines, Output, Poll, Result, has_passed};

use super::connection::{Connection, absent, holder_died};
use super::folder::{Folder, Name};
use super::wire::{FINISH, Interests, Order, Report};
use crate::dialect::Dialect;
use crate::engine::step::is_method;
use crate::engine::{Engine, Link, Settings, lost};
use crate::flags::CallFlags;

/// How long to wait for the holder to say what it had sent. Without its word, all counts as sent.
const REPORT_TIME: Duration = Duration::from_millis(150);

pub fn run(folder: &Folder, flags: CallFlags, out: &mut Output) -> Result<()> {
    let CallFlags { name, method, json, steps, wire } = flags;
    let only_step = method.map(|method| one_step(&method, json.as_deref())).transpose()?;
    let order = Order::Call(Interests {
        notifications: steps.notifications || steps.until.is_some() || wire.trace.is_some(),
        skipped_lines: steps.strict || wire.trace.is_some(),
        requests: wire.on_request.is_some(),
    });
    let limit = wire.limit.max_record;
    let settings = Settings::new(steps, wire)?;
    let connection = Connection::open(folder, &name, &order, settings.next_deadline())?;
    let dialect = connection.as_ref().map_or(Dialect::Jsonrpc, |held| held.welcome.dialect);
    if dialect == Dialect::None {
        return Err(Failure::usage(format_args!(
            "{name} is held with --dialect none: use write, read and watch"
        )));
    }
    settings.check(dialect)?;
    let mut link = Held::new(name, connection, limit);
    let mut engine = Engine::new(settings, dialect, out);
    if engine.run(&mut link, only_step) && engine.needs_confirmation() {
        link.finish(engine.settings().next_deadline());
        engine.confirm(link.cut());
    }
    engine.verdict()
}

fn one_step(method: &str, json: Option<&str>) -> Result<String> {
    if !is_method(method) {
        let message = format_args!(
            "{method:?} is not a METHOD; give the JSON as the next argument, or steps on stdin"
        );
        return Err(Failure::usage(message));
    }
    let params = json.map(Json::parse).transpose()?.map(Json::one_line);
    Ok(format!("{method} {}", params.unwrap_or_default()))
}

struct Held {
    name: Name,
    connection: Option<Connection>,
    lines: Lines,
    sent: u64,
}

impl Held {
    fn new(name: Name, connection: Option<Connection>, limit: Size) -> Self {
        let mut held = Held { name, connection, lines: Lines::new(limit), sent: 0 };
        held.pump(&Poll::new());
        held
    }

    fn report(&self) -> Option<&Report> {
        self.connection.as_ref()?.report.as_ref()
    }

    /// Waits until all that was sent has reached the child.
    fn finish(&mut self, deadline: Option<Instant>) {
        if let Some(connection) = &mut self.connection {
            connection.socket.send(FINISH);
        }
        self.await_report(deadline, Poll::wait);
    }

    fn await_report(
        &mut self,
        deadline: Option<Instant>,
        wait: fn(&mut Poll, Option<Instant>) -> Result<()>,
    ) {
        while !self.is_lost(None) && !has_passed(deadline) {
            let mut poll = Poll::new();
            self.watch(&mut poll, true);
            if wait(&mut poll, deadline).is_err() {
                return;
            }
            self.pump(&poll);
            while self.lines.next_line().is_some() {}
        }
    }
}

/// A mark is the number of lines before this one.
impl Link for Held {
    fn send(&mut self, line: &str) -> u64 {
        if let Some(connection) = &mut self.connection {
            connection.socket.send_payload(line);
        }
        self.sent += 1;
        self.sent - 1
    }

    fn flush(&mut self) {
        if let Some(connection) = &mut self.connection {
            connection.socket.flush();
        }
    }

    fn backlog(&self) -> usize {
        self.connection.as_ref().map_or(0, |connection| connection.socket.backlog())
    }

    fn watch(&mut self, poll: &mut Poll, wants_output: bool) {
        if let Some(connection) = &mut self.connection {
            connection.socket.watch(poll, wants_output);
        }
    }

    fn pump(&mut self, poll: &Poll) {
        let Some(connection) = &mut self.connection else { return };
        connection.socket.pump(poll);
        while let Some(line) = connection.next_payload() {
            self.lines.push(line.as_bytes());
            self.lines.push(b"\n");
        }
    }

    fn next_line(&mut self) -> Option<Result<Line<'_>>> {
        self.lines.next_line()
    }

    fn is_lost(&self, _: Option<u64>) -> bool {
        self.connection.as_ref().is_none_or(Connection::is_over)
    }

    fn cause_of_loss(&mut self) -> Failure {
        let cause = match self.report().map(Report::outcome) {
            Some(Err(failure)) => failure,
            _ if self.connection.is_none() => absent(&self.name),
            _ => holder_died(),
        };
        Failure { child_stderr: cause.child_stderr.clone(), ..lost(cause) }
    }

    fn cut(&mut self) -> u64 {
        let Some(connection) = &mut self.connection else { return 0 };
        connection.socket.shut();
        self.await_report(Some(Instant::now() + REPORT_TIME), Poll::wait_despite_signals);
        self.report().map_or(self.sent, |report| report.sent)
    }
}
