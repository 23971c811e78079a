//! Moving frames between the callers and the child.

use hf_base::{Code, Failure, Poll, Result, Status};
use hf_engine::held::{FINISH, HolderMessage, Interests, PAYLOAD};
use hf_engine::{
    Aside, Dialect, Heard, Link, Server, UnusableKind, broken_protocol, describe_stray,
};
use hf_rpc::{Frame, Id};

use super::Holder;
use super::caller::{Caller, CallerRole};
use super::catalog::Catalog;
use super::phase::Phase;

impl Holder<'_> {
    pub(super) fn send_answers(&mut self) -> Result<()> {
        let Some(server) = &mut self.server else { return Ok(()) };
        while let Some(answer) = self.answerer.next_answer(server.backlog()) {
            server.send(&answer)?;
            server.flush();
        }
        Ok(())
    }

    /// The caller whose line the child gets next. Only one line is ever half
    /// written, so all the others can still be dropped.
    pub(super) fn next_sender(&self) -> Option<u64> {
        let (Phase::Running, Some(child)) = (&self.phase, self.child()) else { return None };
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
        let (Some(queued), Some(server)) = (caller.take_queued(), &mut self.server) else {
            return Ok(());
        };
        let payload = queued.strip_prefix(PAYLOAD);
        if !server.child().takes_input() && (payload.is_some() || was_cut_off) {
            self.refuse_for_closed_stdin(caller);
            return Ok(());
        }
        match (payload, caller.interests()) {
            (Some(line), Some(wants)) => self.forward_frame(number, caller, line, wants),
            (Some(line), None) => self.hand_over(caller, line, false),
            (None, _) => {
                if queued == FINISH && matches!(caller.role, CallerRole::Writing { closes: true }) {
                    server.close_stdin();
                }
                caller.dismiss(Ok(()));
                Ok(())
            }
        }
    }

    fn forward_frame(
        &mut self,
        number: u64,
        caller: &mut Caller,
        line: &str,
        wants: Interests,
    ) -> Result<()> {
        let dialect = self.flags.server.dialect;
        let can_answer = wants.requests || self.answerer.has_hook();
        let is_stateless =
            self.server.as_ref().and_then(Server::revision).is_some_and(|r| r.is_stateless());
        if dialect == Dialect::Mcp
            && caller.handed_over == 0
            && !is_stateless
            && !self.answerer.has_hook()
            && wants.requests
        {
            caller.tell(HolderMessage::Warning(format!(
                "{} was opened without --on-request, so its server was told that nobody answers; \
                 stop it, and add --on-request false to open",
                self.flags.name
            )));
        }
        let frame = Frame::parse(line)?;
        let page = if dialect == Dialect::Mcp { Catalog::key(&frame, can_answer) } else { None };
        if page.is_some() && !wants.cached_tools {
            self.catalog.clear();
        }
        if let (Some(id), Some(result)) =
            (frame.id, page.as_ref().and_then(|key| self.catalog.page(key)))
        {
            caller.deliver(&dialect.envelope().result(id, result));
            caller.handed_over += 1;
            return Ok(());
        }
        let Some(line) = self.router.outbound(number, &frame) else {
            caller.dismiss(Err(Failure::usage("a held harness takes no notifications")));
            return Ok(());
        };
        if let (Some(key), Some(_), true) = (page, frame.id, wants.cached_tools) {
            self.catalog.note_request(self.router.last_id(), key);
        }
        self.hand_over(caller, &line, can_answer)?;
        if self.child().is_some_and(|child| !child.takes_input()) {
            self.refuse_for_closed_stdin(caller);
        }
        Ok(())
    }

    fn hand_over(&mut self, caller: &mut Caller, line: &str, can_answer: bool) -> Result<()> {
        let Some(server) = &mut self.server else { return Ok(()) };
        let mark = server.send_for(line, can_answer)?;
        server.flush();
        caller.last_line = Some(mark..server.child().queued());
        caller.handed_over += 1;
        Ok(())
    }

    fn refuse_for_closed_stdin(&self, caller: &mut Caller) {
        let program = self.child().map_or("", |child| child.program());
        self.discount_unwritten(caller);
        caller.dismiss(Err(Failure::new(
            Status::No,
            Code::NotSent,
            format_args!("the stdin of {program} is closed"),
        )));
    }

    /// For a child that takes no more: whether it lacks the end of the caller's last line.
    pub(super) fn was_cut_off(&self, caller: &Caller) -> bool {
        let written = self.child().map_or(0, |child| child.written());
        caller.last_line.as_ref().is_some_and(|line| line.end > written)
    }

    /// For a child that takes no more: a line of which it got no byte was not sent.
    pub(super) fn discount_unwritten(&self, caller: &mut Caller) {
        let written = self.child().map_or(0, |child| child.written());
        if caller.last_line.take().is_some_and(|line| line.start >= written) {
            caller.handed_over -= 1;
        }
    }

    /// Fails if the child can no longer be believed, or its trace no longer kept.
    pub(super) fn read_child(&mut self, poll: &Poll) -> Result<()> {
        let Some(mut server) = self.server.take() else { return Ok(()) };
        // `read` and `watch` see lines, so a language server's headers are left out.
        let is_lsp = self.flags.server.dialect == Dialect::Lsp;
        let mut output = Vec::new();
        let tap = |bytes: &[u8]| output.extend_from_slice(if is_lsp { &[] } else { bytes });
        let heard = server.hear_with(poll, tap, |heard| {
            if let (true, Some(text)) = (is_lsp, heard.text()) {
                self.window.push(text.as_bytes());
                self.window.push(b"\n");
            }
            if self.phase.is_live() { self.take(heard) } else { Ok(()) }
        });
        self.window.push(&output);
        self.window.has_ended |= server.child().output_has_ended();
        self.server = Some(server);
        heard
    }

    fn take(&mut self, heard: Heard<'_>) -> Result<()> {
        match heard {
            Heard::Greeted { reply, verdict } => {
                verdict?;
                self.handshake_reply = Some(reply.to_owned());
                self.begin_running();
            }
            Heard::Reply(reply) => {
                self.has_lost_last_reply = false;
                self.catalog.note_reply(&reply);
                match self.router.inbound(&reply) {
                    Some((number, reply)) => {
                        self.with_caller(number, |caller| caller.deliver(&reply))
                    }
                    None => self.skip(reply.text.as_bytes(), None)?,
                }
            }
            Heard::Request { frame, caused_by } => self.take_request(&frame, caused_by),
            Heard::Notification(notification) => {
                if notification
                    .method
                    .is_some_and(|method| method.is("notifications/tools/list_changed"))
                {
                    self.catalog.clear();
                }
                self.callers_that(|wants| wants.notifications)
                    .for_each(|caller| caller.deliver(notification.text));
            }
            Heard::Stray(line) => self.skip(line, std::str::from_utf8(line).ok())?,
            Heard::Aside(aside) => self.take_aside(aside),
        }
        Ok(())
    }

    /// `text` is the line itself, where no caller could take that for a reply of its own.
    fn skip(&mut self, line: &[u8], text: Option<&str>) -> Result<()> {
        if self.flags.server.dialect.is_lockstep() {
            return Err(broken_protocol(line));
        }
        let skipped =
            text.map_or_else(|| format!("stray: {}", describe_stray(line)), str::to_owned);
        self.callers_that(|wants| wants.skipped_lines).for_each(|caller| caller.deliver(&skipped));
        Ok(())
    }

    fn take_aside(&mut self, aside: Aside) {
        let (id, failure) = match &aside {
            Aside::Missing(UnusableKind::Reply(id), failure) => (Some(id), failure),
            Aside::Missing(UnusableKind::Unknown, failure) if self.router.has_open_requests() => {
                (None, failure)
            }
            _ => {
                let callers = self.callers_that(|_| true);
                return callers.for_each(|caller| caller.tell(HolderMessage::Aside(aside.clone())));
            }
        };
        for (number, id) in self.router.give_up(id) {
            self.has_lost_last_reply = true;
            let missing = Aside::Missing(UnusableKind::Reply(id), failure.clone());
            self.with_caller(number, |caller| caller.tell(HolderMessage::Aside(missing)));
        }
    }

    /// A request seldom says whose call caused it. Then a caller's `--on-request` answers only
    /// while no other caller is there, so that it can approve nothing for another.
    fn take_request(&mut self, request: &Frame<'_>, caused_by: Option<&Id>) {
        let mut calling = self.callers.iter().filter(|(_, caller)| caller.interests().is_some());
        let number = match (caused_by, calling.next(), calling.next()) {
            (Some(id), ..) => self.router.caller_of(id),
            (None, Some((number, _)), None) => Some(*number),
            (None, ..) => None,
        };
        match number.and_then(|number| Some((number, self.callers.get_mut(&number)?))) {
            Some((number, caller))
                if caller.interests().is_some_and(|wants| wants.requests)
                    && !self.answerer.is_built_in(request) =>
            {
                self.router.delegate(request, number);
                caller.deliver(request.text);
            }
            _ => self.answerer.take(request),
        }
    }

    fn with_caller(&mut self, number: u64, act: impl FnOnce(&mut Caller)) {
        if let Some(caller) = self.callers.get_mut(&number) {
            act(caller);
        }
    }

    fn callers_that(
        &mut self,
        is_wanted: fn(Interests) -> bool,
    ) -> impl Iterator<Item = &mut Caller> {
        self.callers.values_mut().filter(move |caller| caller.interests().is_some_and(is_wanted))
    }
}
