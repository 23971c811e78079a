//! Moving lines between the callers and the child.

use hf_base::{Code, Failure, Lines, Poll, Result, Status};
use hf_rpc::{Direction, Frame, Id};

use super::Holder;
use super::caller::{Caller, Role};
use super::lifecycle::Phase;
use crate::dialect::{Dialect, HANDSHAKE_ID, Incoming, broken_protocol, describe_stray};
use crate::held::wire::{FINISH, Interests, PAYLOAD};

impl Holder {
    /// Gives the line's offset in the child's stdin.
    pub(super) fn send(&mut self, line: &str) -> Result<u64> {
        self.trace.record(Direction::Send, line.as_bytes())?;
        let Some(child) = &mut self.child else { return Ok(0) };
        let mark = child.queued();
        child.send_line(line);
        child.flush();
        Ok(mark)
    }

    pub(super) fn send_answers(&mut self) -> Result<()> {
        while let Some(answer) =
            self.answerer.next_answer(self.child.as_ref().map_or(0, |c| c.backlog()))
        {
            self.send(&answer)?;
        }
        Ok(())
    }

    /// The caller whose line the child gets next. Only one line is ever half
    /// written, so all the others can still be dropped.
    pub(super) fn next_sender(&self) -> Option<u64> {
        let child = self.child.as_ref().filter(|_| matches!(self.phase, Phase::Running))?;
        let is_ready = |number: u64, caller: &Caller| match caller.next_queued() {
            Some(_) if !child.takes_input() => !self.router.is_awaited_by(number),
            Some(_) => child.backlog() == 0 && self.router.has_room() && !caller.is_behind(),
            None => false,
        };
        let ready = self.callers.iter().filter(|(number, caller)| is_ready(**number, caller));
        ready.min_by_key(|(_, caller)| caller.ticket).map(|(number, _)| *number)
    }

    pub(super) fn forward(&mut self) -> Result<()> {
        while let Some((number, mut caller)) =
            self.next_sender().and_then(|n| self.callers.remove_entry(&n))
        {
            let forwarded = self.forward_one(number, &mut caller);
            self.tickets += 1;
            caller.ticket = self.tickets;
            self.callers.insert(number, caller);
            forwarded?;
        }
        Ok(())
    }

    fn forward_one(&mut self, number: u64, caller: &mut Caller) -> Result<()> {
        let was_cut_off = self.was_cut_off(caller);
        let (Some(queued), Some(child)) = (caller.take_queued(), &mut self.child) else {
            return Ok(());
        };
        let payload = queued.strip_prefix(PAYLOAD);
        if !child.takes_input() && (payload.is_some() || was_cut_off) {
            let message = format!("the stdin of {} is closed", child.program());
            self.discount_unwritten(caller);
            caller.dismiss(Err(Failure::new(Status::No, Code::NotSent, message)));
            return Ok(());
        }
        let Some(line) = payload else {
            if queued == FINISH && matches!(caller.role, Role::Writing { closes: true }) {
                child.close_stdin();
            }
            caller.dismiss(Ok(()));
            return Ok(());
        };
        let line = match caller.role {
            Role::Writing { .. } => Some(line.into()),
            _ => self.router.outbound(number, line),
        };
        let Some(line) = line else {
            caller.dismiss(Err(Failure::usage("a held harness takes no notifications")));
            return Ok(());
        };
        let mark = self.send(&line)?;
        caller.last_line = Some(mark..mark + line.len() as u64 + 1);
        caller.handed_over += 1;
        if self.child.as_ref().is_some_and(|child| !child.takes_input())
            && caller.interests().is_some()
        {
            self.discount_unwritten(caller);
            caller.dismiss(Err(Failure::new(
                Status::No,
                Code::NotSent,
                "the child has closed its stdin",
            )));
        }
        Ok(())
    }

    /// For a child that takes no more: whether it lacks the end of the caller's last line.
    pub(super) fn was_cut_off(&self, caller: &Caller) -> bool {
        let written = self.child.as_ref().map_or(0, |child| child.written());
        caller.last_line.as_ref().is_some_and(|line| line.end > written)
    }

    /// For a child that takes no more: a line of which it got no byte was not sent.
    pub(super) fn discount_unwritten(&self, caller: &mut Caller) {
        let written = self.child.as_ref().map_or(0, |child| child.written());
        if caller.last_line.take().is_some_and(|line| line.start >= written) {
            caller.handed_over -= 1;
        }
    }

    /// Fails if the child can no longer be believed, or its trace no longer kept.
    pub(super) fn read_child(&mut self, poll: &Poll) -> Result<()> {
        let Some(child) = &mut self.child else { return Ok(()) };
        let needs_lines =
            self.flags.server.dialect != Dialect::None || self.flags.wire.trace.is_some();
        let mut lines =
            std::mem::replace(&mut self.lines, Lines::new(self.flags.wire.limit.max_record));
        child.pump(poll, |bytes| {
            self.window.push(bytes);
            if needs_lines {
                lines.push(bytes);
            }
        });
        if child.output_has_ended() {
            self.window.has_ended = true;
            lines.close();
        }
        while let Some(line) = lines.next_line() {
            self.take_line(line.map_err(|too_long| too_long.at("the child's output"))?.bytes)?;
        }
        self.lines = lines;
        Ok(())
    }

    fn take_line(&mut self, line: &[u8]) -> Result<()> {
        self.trace.record(Direction::Recv, line)?;
        let dialect = self.flags.server.dialect;
        let incoming = dialect.read(line);
        let is_frame = !matches!(incoming, Incoming::Stray);
        let was_taken = match incoming {
            _ if dialect == Dialect::None => true,
            Incoming::Reply(reply) => self.take_reply(&reply)?,
            Incoming::Request(request) => {
                self.take_request(&request);
                true
            }
            Incoming::Notification(notification) => {
                self.broadcast(notification.text, |wants| wants.notifications);
                true
            }
            Incoming::Stray => false,
        };
        if !was_taken && dialect.is_lockstep() {
            return Err(broken_protocol(line));
        }
        if !was_taken {
            let skipped = match std::str::from_utf8(line) {
                Ok(text) if !is_frame => text.to_owned(),
                // Behind a word, so that no caller takes a reply under a stray id for its own.
                _ => format!("stray: {}", describe_stray(line)),
            };
            self.broadcast(&skipped, |wants| wants.skipped_lines);
        }
        Ok(())
    }

    fn take_reply(&mut self, reply: &Frame<'_>) -> Result<bool> {
        if let Phase::Greeting { notification, .. } = self.phase {
            let is_ours = reply.is_anonymous_error()
                || reply.id.map(Id::of) == Some(Id::Integer(HANDSHAKE_ID));
            return if is_ours {
                self.take_handshake_reply(reply, notification).map(|()| true)
            } else {
                Ok(false)
            };
        }
        let Some((number, reply)) = self.router.inbound(reply) else { return Ok(false) };
        if let Some(caller) = self.callers.get_mut(&number) {
            caller.deliver(&reply);
        }
        Ok(true)
    }

    /// A request does not say whose call caused it. So a caller's `--on-request`
    /// answers only while no other caller is there, and can approve nothing for another.
    fn take_request(&mut self, request: &Frame<'_>) {
        let mut calling = self
            .callers
            .iter_mut()
            .filter_map(|(n, caller)| Some((*n, caller.interests()?, caller)));
        match (calling.next(), calling.next()) {
            (Some((number, wants, caller)), None)
                if wants.requests && !self.answerer.is_built_in(request) =>
            {
                self.router.delegate(request, number);
                caller.deliver(request.text);
            }
            _ => self.answerer.take(request),
        }
    }

    fn broadcast(&mut self, line: &str, is_wanted: fn(Interests) -> bool) {
        let listeners =
            self.callers.values_mut().filter(|caller| caller.interests().is_some_and(is_wanted));
        listeners.for_each(|caller| caller.deliver(line));
    }
}
