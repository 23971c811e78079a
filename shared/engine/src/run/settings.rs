//! What a run is told, and where its replies go.

use std::time::Instant;

use hf_base::{Output, Result, deadline, earliest};

use super::bindings::Bindings;
use crate::held::Interests;
use crate::{Dialect, StepFlags, WireFlags};

/// The checked flags of a run. Building them starts nothing.
pub struct Settings {
    /// Our name, for messages and failure records.
    pub tool: &'static str,
    /// How steps are sent.
    pub steps: StepFlags,
    /// How frames are read.
    pub wire: WireFlags,
    /// Whether the reply to a handshake that succeeds is printed.
    pub shows_handshake: bool,
    pub(super) bindings: Bindings,
    pub(super) deadline: Option<Instant>,
}

impl Settings {
    /// Starts the clock of `--deadline`.
    pub fn new(tool: &'static str, steps: StepFlags, wire: WireFlags) -> Result<Self> {
        let deadline = deadline::start(steps.deadline.unwrap_or_default(), "--deadline");
        let bindings = Bindings::from_flags(&steps, wire.limit.max_record)?;
        Ok(Settings { tool, steps, wire, shows_handshake: false, bindings, deadline })
    }

    /// When to give up on one answer that is asked for now.
    pub fn next_deadline(&self) -> Option<Instant> {
        earliest([self.wire.timeout.deadline(), self.deadline])
    }

    /// Refuses the flags that `dialect` has no use for.
    pub fn check(&self, dialect: Dialect) -> Result<()> {
        dialect.check_unprompted(&[
            ("--notifications", self.steps.notifications),
            ("--until", self.steps.until.is_some()),
            ("--on-request", self.wire.on_request.is_some()),
        ])?;
        dialect.check_mcp(&[
            ("--progress", self.steps.progress),
            ("--all-pages", self.steps.all_pages),
        ])
    }

    /// What this run needs from a holder, besides its own replies.
    pub fn interests(&self) -> Interests {
        let (steps, is_traced) = (&self.steps, self.wire.trace.is_some());
        Interests {
            notifications: steps.notifications
                || steps.until.is_some()
                || steps.progress
                || is_traced,
            skipped_lines: steps.strict || is_traced,
            requests: self.wire.on_request.is_some(),
            cached_tools: false,
        }
    }
}

/// Where replies, and the failure records in their places, go.
pub enum Replies<'a> {
    /// As they come, at the pace of their reader.
    Printed(&'a mut Output),
    /// For a tool that goes on to read them.
    Kept(Vec<String>),
}

impl Replies<'_> {
    #[inline]
    pub(super) fn line(&mut self, line: &str) {
        match self {
            Replies::Printed(out) => out.line(line),
            Replies::Kept(lines) => lines.push(line.to_owned()),
        }
    }

    #[inline]
    pub(super) fn is_backed_up(&self) -> bool {
        matches!(self, Replies::Printed(out) if out.is_backed_up())
    }

    /// Does something with the output, if there is one.
    #[inline]
    pub(super) fn with_output(
        &mut self,
        act: impl FnOnce(&mut Output) -> Result<()>,
    ) -> Result<()> {
        if let Replies::Printed(out) = self { act(out) } else { Ok(()) }
    }
}
