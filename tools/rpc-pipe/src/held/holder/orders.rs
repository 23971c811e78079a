//! What each order asks, and answering those that have waited for it.

use hf_base::{Code, Failure, Poll, Status};
use hf_child::Child;
use hf_engine::Dialect;
use hf_engine::held::{HolderMessage, HolderOrder, PAYLOAD};

use super::caller::{Caller, CallerRole};
use super::phase::Phase;
use super::{Holder, reopening};

impl Holder<'_> {
    pub(super) fn take_orders(&mut self, poll: &Poll) {
        let mut callers = std::mem::take(&mut self.callers);
        for caller in callers.values_mut().filter(|caller| !caller.is_dismissed()) {
            if let Some(order) = caller.receive(poll) {
                self.take_order(caller, order);
            }
            let has_left = caller.socket.has_ended() || caller.socket.is_dead(poll);
            match caller.role {
                CallerRole::Reading { offset, max } if has_left => {
                    caller.answer(Ok(self.window.page(offset, max).0))
                }
                CallerRole::Stopping => {}
                _ if has_left => caller.dismiss(Ok(())),
                _ => {}
            }
        }
        self.callers = callers;
    }

    fn take_order(&self, caller: &mut Caller, order: HolderOrder) {
        let server = &self.flags.server;
        let command =
            || server.command.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>();
        let only_uses = matches!(
            order,
            HolderOrder::Call(_)
                | HolderOrder::Write { closes: false }
                | HolderOrder::Read { .. }
                | HolderOrder::Watch { .. }
                | HolderOrder::Wait
        );
        if caller.is_confined && !only_uses {
            let cause = "a sandbox may use it, and not open, list, close or stop it";
            return caller.dismiss(Err(Failure::new(Status::Blocked, Code::Denied, cause)));
        }
        caller.renews_ttl = !matches!(order, HolderOrder::Status);
        caller.role = match order {
            HolderOrder::Open(opening) => {
                match reopening::compare(server, &self.cwd, &opening) {
                    Ok(Some(doubt)) => {
                        caller.tell(HolderMessage::Warning(format!("{}: {doubt}", self.flags.name)))
                    }
                    Ok(None) => {}
                    Err(taken) => return caller.dismiss(Err(taken)),
                }
                CallerRole::Opening { shows_handshake: opening.shows_handshake }
            }
            HolderOrder::Call(interests) => CallerRole::Calling(interests),
            HolderOrder::Write { .. } if server.dialect != Dialect::None => {
                let advice = format_args!("use call for {}", server.dialect);
                return caller
                    .dismiss(Err(Failure::usage("write is for --dialect none").advising(advice)));
            }
            HolderOrder::Write { closes } => CallerRole::Writing { closes },
            HolderOrder::Read { offset, max, waits: false } => {
                return caller.answer(Ok(self.window.page(offset, max).0));
            }
            HolderOrder::Read { offset, max, waits: true } => CallerRole::Reading { offset, max },
            HolderOrder::Watch { literal, offset } => {
                CallerRole::Watching(self.window.search(literal, offset))
            }
            HolderOrder::Wait => CallerRole::Waiting,
            HolderOrder::Stop => CallerRole::Stopping,
            HolderOrder::Status => {
                let mut state = self.state();
                state["dialect"] = server.dialect.to_string().into();
                state["command"] = command().into();
                state["pid"] = self.child().map(Child::pid).into();
                state["holder_pid"] = std::process::id().into();
                state["cwd"] = self.cwd.to_string_lossy().into();
                return caller.answer(Ok(state.to_string()));
            }
        };
    }

    pub(super) fn serve_waiting(&mut self) {
        let ended =
            if let Phase::Ended { cause, .. } = &self.phase { Some(cause.clone()) } else { None };
        let mut callers = std::mem::take(&mut self.callers);
        for caller in callers.values_mut() {
            let refusal = |cause: &Failure, sequel: &str| {
                Err(Failure { status: Status::No, ..cause.clone().advising(sequel) })
            };
            match (&mut caller.role, &ended) {
                // It is told when the name is free, and then starts its own.
                (CallerRole::Opening { .. }, _) if self.phase.is_stopping() => {}
                (CallerRole::Opening { .. }, None) if !self.phase.is_live() => {}
                (CallerRole::Opening { .. }, Some(cause)) if !caller.saw_the_start => {
                    caller.dismiss(refusal(
                        cause,
                        "it is never restarted; stop it, then open it again",
                    ));
                }
                (&mut CallerRole::Opening { shows_handshake }, _) if self.has_started => {
                    if shows_handshake && let Some(reply) = &self.handshake_reply {
                        caller.deliver(reply);
                    }
                    caller.dismiss(Ok(()));
                }
                (CallerRole::Calling(_), Some(cause)) => {
                    self.discount_unwritten(caller);
                    caller.dismiss(refusal(cause, ""));
                }
                // A child may well exit on a writer's last line.
                (CallerRole::Writing { .. }, Some(cause)) => match caller.next_queued() {
                    Some(line) if line.starts_with(PAYLOAD) || self.was_cut_off(caller) => {
                        let unsent = refusal(cause, "it did not get all of the lines");
                        caller.dismiss(unsent);
                    }
                    Some(_) => caller.dismiss(Ok(())),
                    None => {}
                },
                (&mut CallerRole::Reading { offset, max }, _) => {
                    if let (page, true) = self.window.page(offset, max) {
                        caller.answer(Ok(page));
                    }
                }
                (CallerRole::Watching(search), _) => match (self.window.find(search), &ended) {
                    (Some(found), _) => caller.answer(found),
                    (None, Some(cause)) => {
                        caller.dismiss(refusal(cause, "it printed no such line"))
                    }
                    (None, None) => {}
                },
                (CallerRole::Waiting, Some(_)) => caller.answer(Ok(self.state().to_string())),
                _ => {}
            }
        }
        self.callers = callers;
    }
}
