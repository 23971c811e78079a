//! The protocol's side of a server, with no I/O: frames in, and frames to hand over or to send.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Instant;

use hf_base::json::with_member;
use hf_base::{Failure, Json, Result, has_passed, json};
use hf_rpc::{Frame, Id, Kind, Recovered, Skim, is_logged, params, recover};

use super::handshake::{AfterReply, Handshake};
use super::rounds::{Rounds, Routing};
use super::setup::ServerSetup;
use crate::heard::{PARSE_ERROR, oversized};
use crate::mcp::{self, Revision};
use crate::{Aside, Dialect, Heard, UnusableKind, describe_stray};

/// How many cancelled requests to remember, so that their late replies are no stray output.
const MOST_CANCELLED: usize = 1024;
const SHUTDOWN_ID: &str = r#""shutdown""#;

/// Gets each thing that is heard. Its failure ends the reading.
pub type Take<'a> = dyn FnMut(Heard<'_>) -> Result<()> + 'a;

enum Stage {
    /// No handshake has begun, or it failed.
    Unopened,
    Greeting(Handshake),
    /// With the revision of MCP that was agreed, if one was.
    Open(Option<Revision>),
    /// A language server has been sent our `shutdown`.
    ShuttingDown,
    /// It has answered that, or a step has sent its own.
    ShutDown,
    /// It has been sent `exit`.
    Closed,
}

/// What the two sides have said so far, as far as it matters to what comes next.
pub struct Dialogue {
    pub setup: ServerSetup,
    stage: Stage,
    rounds: Rounds,
    cancelled: VecDeque<Id>,
    has_heard_a_frame: bool,
    /// Frames of our own that are to be sent.
    pub outbox: Vec<String>,
    /// Calls that ended while something was being sent, when nobody was listening.
    failed: Vec<(Id, Failure)>,
}

impl Dialogue {
    /// Nothing has been said yet.
    pub fn new(setup: ServerSetup) -> Self {
        Dialogue {
            setup,
            stage: Stage::Unopened,
            rounds: Rounds::default(),
            cancelled: VecDeque::new(),
            has_heard_a_frame: false,
            outbox: Vec::new(),
            failed: Vec::new(),
        }
    }

    /// Begins the handshake, and says whether there is one to wait for.
    pub fn greet(&mut self, is_left_to_steps: bool) -> bool {
        if is_left_to_steps || !self.setup.dialect.has_handshake() {
            self.stage = Stage::Open(None);
            return false;
        }
        let (request, handshake) = Handshake::start(&self.setup);
        self.outbox.push(request);
        self.stage = Stage::Greeting(handshake);
        true
    }

    /// The revision of MCP that the handshake agreed on.
    pub fn revision(&self) -> Option<&Revision> {
        if let Stage::Open(revision) = &self.stage { revision.as_ref() } else { None }
    }

    /// The frame that the child is to get for one of a caller's, if any.
    #[inline]
    pub fn outbound<'a>(&mut self, text: &'a str, can_answer: bool) -> Option<Cow<'a, str>> {
        if !matches!(self.setup.dialect, Dialect::Mcp | Dialect::Lsp) {
            return Some(text.into());
        }
        let Ok(frame) = Frame::parse(text) else { return Some(text.into()) };
        let is = |name| frame.method.is_some_and(|method| method.is(name));
        match (self.setup.dialect, frame.kind()) {
            (Dialect::Lsp, _) if is("shutdown") => self.stage = Stage::ShutDown,
            (Dialect::Lsp, _) if is("exit") => self.stage = Stage::Closed,
            (Dialect::Mcp, Kind::Request) => {
                let sent = match self.revision().filter(|revision| revision.is_stateless()) {
                    Some(revision) => {
                        mcp::stamped(text, revision, self.setup.tool, can_answer).into()
                    }
                    None => Cow::Borrowed(text),
                };
                self.rounds.open(&frame, &sent, can_answer);
                return Some(sent);
            }
            (Dialect::Mcp, Kind::Reply) => match self.rounds.take_answer(&frame) {
                Routing::Pass => {}
                Routing::Retry(request) => return Some(request.into()),
                Routing::Fail(id, failure) => {
                    self.failed.push((id, failure));
                    return None;
                }
                _ => return None,
            },
            (Dialect::Mcp, _) if is("notifications/cancelled") => {
                // The child may know the call by the id of a retry.
                if let Some(named) = params(text).and_then(|params| params.get("requestId")) {
                    let current = self.rounds.close(&Id::of(named))?;
                    return Some(json::with_value(text, named, &current.to_string()).into());
                }
            }
            _ => {}
        }
        Some(text.into())
    }

    /// Tells the child to drop a request, and says whether the protocol has a way to.
    pub fn cancel(&mut self, id: &Id) -> bool {
        if self.setup.dialect.cancel_method().is_none() {
            return false;
        }
        if let Some(current) = self.rounds.close(id) {
            self.outbox.extend(self.setup.dialect.cancellation(&current));
            if self.cancelled.len() == MOST_CANCELLED {
                self.cancelled.pop_front();
            }
            self.cancelled.push_back(current);
        }
        true
    }

    /// Asks a language server to shut down.
    pub fn begin_shutdown(&mut self) {
        if self.setup.dialect == Dialect::Lsp && matches!(self.stage, Stage::Open(_)) {
            self.outbox.push(Dialect::Lsp.request(SHUTDOWN_ID, "shutdown", None));
            self.stage = Stage::ShuttingDown;
        }
    }

    /// Whether our `shutdown` is still unanswered.
    pub fn awaits_shutdown(&self) -> bool {
        matches!(self.stage, Stage::ShuttingDown)
    }

    /// Tells a language server that was asked to shut down to exit.
    pub fn finish_shutdown(&mut self) {
        if matches!(self.stage, Stage::ShuttingDown | Stage::ShutDown) {
            self.outbox.push(Dialect::Lsp.notification("exit", None));
            self.stage = Stage::Closed;
        }
    }

    /// When [`tick`](Dialogue::tick) will have something to say.
    pub fn deadline(&self) -> Option<Instant> {
        match &self.stage {
            _ if !self.failed.is_empty() => Some(Instant::now()),
            Stage::Greeting(handshake) => handshake.deadline(),
            _ => None,
        }
    }

    /// Hands over what has happened without a word from the child.
    pub fn tick(&mut self, has_ended: bool, take: &mut Take<'_>) -> Result<()> {
        for (id, failure) in std::mem::take(&mut self.failed) {
            take(Heard::Aside(Aside::Missing(UnusableKind::Reply(id), failure)))?;
        }
        if let Stage::Greeting(handshake) = &mut self.stage
            && (has_ended || has_passed(handshake.deadline()))
            && let Some(next) = handshake.give_up()
        {
            return self.continue_handshake(next, "", take);
        }
        Ok(())
    }

    /// Takes a line of the child's, or the body behind a header.
    #[inline]
    pub fn take_line(&mut self, line: &[u8], take: &mut Take<'_>) -> Result<()> {
        match std::str::from_utf8(line).ok().and_then(|text| Frame::parse(text).ok()) {
            Some(frame) => self.take_frame(frame, take),
            None => self.take_damaged(line, take),
        }
    }

    #[cold]
    fn take_damaged(&mut self, line: &[u8], take: &mut Take<'_>) -> Result<()> {
        let dialect = self.setup.dialect;
        let unreadable = |cause| {
            Failure::bad_data("the child printed a frame that cannot be read").quoting(cause)
        };
        match recover(line) {
            Recovered::Frames { frames, is_altered } => {
                take(Heard::Aside(Aside::Mended { is_altered }))?;
                frames.iter().filter_map(|text| Frame::parse(text).ok()).try_for_each(|frame| {
                    if is_altered && frame.kind() == Kind::Request {
                        // An approval must not rest on words that the child did not say.
                        let cause = unreadable("it has NaN, or is not UTF-8".to_owned());
                        return self.take_unusable(&Skim::of(frame.text.as_bytes()), cause, take);
                    }
                    self.take_frame(frame, take)
                })
            }
            Recovered::Unusable { cause, skim } if !dialect.is_lockstep() && !is_logged(line) => {
                self.take_unusable(&skim, unreadable(cause), take)
            }
            // A header says that its body is a frame, whatever that looks like.
            _ if dialect == Dialect::Lsp => {
                self.take_unusable(&Skim::of(line), unreadable(describe_stray(line)), take)
            }
            _ if !self.has_heard_a_frame && is_lsp_header(line) => {
                Err(Failure::bad_data("the child frames its output with Content-Length")
                    .advising("use --dialect lsp"))
            }
            _ => take(Heard::Stray(line)),
        }
    }

    /// Takes what is known of a frame past the limit.
    pub fn take_oversized(&mut self, skim: &Skim, take: &mut Take<'_>) -> Result<()> {
        self.take_unusable(skim, oversized(self.setup.limit), take)
    }

    fn take_unusable(&mut self, skim: &Skim, cause: Failure, take: &mut Take<'_>) -> Result<()> {
        match (&self.stage, skim.id(), skim.method()) {
            (_, Some(id), Some(_)) if !self.setup.dialect.is_lockstep() => {
                self.outbox.push(self.setup.dialect.envelope().error(
                    id,
                    PARSE_ERROR,
                    &cause.to_string(),
                    None,
                ));
            }
            (Stage::Greeting(handshake), id, None) if id.is_none_or(|id| id == handshake.id()) => {
                return Err(cause);
            }
            _ => {}
        }
        let mut aside = Aside::unusable(skim, cause);
        match &mut aside {
            Aside::Missing(UnusableKind::Reply(id), _) => {
                *id = self.rounds.first_id(id);
                self.rounds.close(id);
            }
            Aside::Missing(UnusableKind::Unknown, _) => self.rounds.close_all(),
            _ => {}
        }
        take(Heard::Aside(aside))
    }

    #[inline]
    fn take_frame(&mut self, frame: Frame<'_>, take: &mut Take<'_>) -> Result<()> {
        self.has_heard_a_frame = true;
        match frame.kind() {
            Kind::Reply => self.take_reply(frame, take),
            Kind::Other if !self.setup.dialect.is_lockstep() && is_only_envelope(&frame) => {
                if frame.error.is_some() {
                    // MCP lets an error that names no request leave the id out.
                    return self
                        .take_line(with_member(frame.text, "id", Some("null")).as_bytes(), take);
                }
                let cause = Failure::bad_data("the reply has neither a result nor an error");
                self.take_unusable(&Skim::of(frame.text.as_bytes()), cause, take)
            }
            _ => take(Heard::of(frame, self.setup.dialect)),
        }
    }

    #[inline]
    fn take_reply(&mut self, reply: Frame<'_>, take: &mut Take<'_>) -> Result<()> {
        let id = || reply.id.map(Id::of);
        match &mut self.stage {
            Stage::Greeting(handshake)
                if reply.is_anonymous_error() || id().as_ref() == Some(handshake.id()) =>
            {
                let next = handshake.take(&reply, &self.setup);
                return self.continue_handshake(next, reply.text, take);
            }
            Stage::ShuttingDown | Stage::Closed
                if reply.id.is_some_and(|id| id.raw() == SHUTDOWN_ID) =>
            {
                self.finish_shutdown();
                return Ok(());
            }
            _ if self.cancelled.iter().any(|cancelled| id().as_ref() == Some(cancelled)) => {
                return Ok(());
            }
            _ => {}
        }
        match self.rounds.take_reply(&reply) {
            Routing::Pass => take(Heard::Reply(reply)),
            Routing::Wait => Ok(()),
            Routing::Reply(text) => take(Heard::Reply(Frame::parse(&text)?)),
            Routing::Ask(id, questions) => questions.iter().try_for_each(|question| {
                take(Heard::Request { frame: Frame::parse(question)?, caused_by: Some(&id) })
            }),
            Routing::Retry(request) => {
                self.outbox.push(request);
                Ok(())
            }
            Routing::Fail(id, failure) => {
                take(Heard::Aside(Aside::Missing(UnusableKind::Reply(id), failure)))
            }
        }
    }

    fn continue_handshake(
        &mut self,
        next: AfterReply,
        reply: &str,
        take: &mut Take<'_>,
    ) -> Result<()> {
        match next {
            AfterReply::Ask(request, handshake) => {
                self.outbox.push(request);
                self.stage = Stage::Greeting(handshake);
                Ok(())
            }
            AfterReply::Done { revision, notification } => {
                self.outbox.extend(notification);
                self.stage = Stage::Open(revision);
                take(Heard::Greeted { reply, verdict: Ok(()) })
            }
            AfterReply::Failed(reply, failure) => {
                self.stage = Stage::Unopened;
                take(Heard::Greeted {
                    reply: &reply,
                    verdict: Err(failure.at("the handshake failed")),
                })
            }
        }
    }
}

/// Whether an object that is no proper frame was meant as a reply, and is no line of a log.
fn is_only_envelope(frame: &Frame<'_>) -> bool {
    let entries = Json::parse(frame.text).map(Json::entries).unwrap_or_default();
    let has_version = entries.iter().any(|(key, _)| key.is("jsonrpc"));
    (frame.id.is_some() || (has_version && frame.error.is_some()))
        && (has_version || entries.iter().all(|(key, _)| key.is("id") || key.is("error")))
}

fn is_lsp_header(line: &[u8]) -> bool {
    line.get(..15).is_some_and(|name| name.eq_ignore_ascii_case(b"content-length:"))
}
