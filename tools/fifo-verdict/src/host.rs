//! What this tool adds to a gate: the events on stdout, and somebody to put the questions to.

use std::time::Instant;

use hf_base::{Output, Poll, Result, earliest, exit};
use hf_gate::Gate;

use crate::ask::Asks;
use crate::holdback::Holdback;
use crate::settings::{Settings, TOOL};

/// Serves one gate, started or attached.
pub struct Host<'a> {
    out: &'a mut Output,
    asks: Asks<'a>,
    holdback: Holdback,
}

impl<'a> Host<'a> {
    /// `out` is stdout.
    pub fn new(settings: &'a Settings, out: &'a mut Output) -> Self {
        Host { holdback: Holdback::new(out), asks: Asks::new(settings), out }
    }

    /// Whether there is room for more events.
    pub fn wants_events(&self) -> bool {
        !self.out.is_backed_up() && !self.holdback.is_full()
    }

    /// Whether what is typed now is meant for a question.
    pub fn needs_keyboard(&self) -> bool {
        self.asks.next_for_terminal().is_some()
    }

    /// Takes the gate's events and questions, and gives it the answers that have come.
    pub fn serve(&mut self, gate: &mut Gate) -> Result<()> {
        gate.take_warnings().iter().for_each(|warning| exit::warn(TOOL, warning));
        self.asks.advance(gate)?;
        let question = self.asks.next_for_terminal().map(|question| &*question.line);
        self.holdback.pass(&gate.take_events(), question, self.out)?;
        if self.holdback.is_quiet() {
            self.asks.prompt();
        }
        Ok(())
    }

    /// Returns when to [`serve`](Host::serve) even if `poll` shows nothing.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        self.out.watch(poll);
        earliest([self.asks.watch(poll), self.holdback.next_check()])
    }

    /// After the wait. Fails if the reader of stdout has gone.
    pub fn pump(&mut self, poll: &Poll) -> Result<()> {
        self.asks.pump(poll);
        self.out.check_reader(poll)
    }

    /// Drops the open questions, and gives back stdout with all that was held queued on it.
    pub fn close(mut self) -> &'a mut Output {
        drop(self.asks);
        self.holdback.release(self.out);
        self.out
    }
}
