//! What each order asks, and answering those that have waited for it.

use hf_base::{Failure, Poll, Status};
use hf_child::Child;
use hf_engine::Dialect;
use hf_engine::held::{Message, Order, PAYLOAD};

use super::caller::{Caller, Role};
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
                Role::Reading { offset, max } if has_left => {
                    caller.answer(Ok(self.window.page(offset, max).0))
                }
                Role::Stopping => {}
                _ if has_left => caller.dismiss(Ok(())),
                _ => {}
            }
        }
        self.callers = callers;
    }

    fn take_order(&self, caller: &mut Caller, order: Order) {
        let server = &self.flags.server;
        let command =
            || server.command.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>();
        caller.renews_ttl = !matches!(order, Order::Status);
        caller.role = match order {
            Order::Open(opening) => {
                match reopening::compare(server, &self.cwd, &opening) {
                    Ok(Some(doubt)) => {
                        caller.tell(Message::Warning(format!("{}: {doubt}", self.flags.name)))
                    }
                    Ok(None) => {}
                    Err(taken) => return caller.dismiss(Err(taken)),
                }
                Role::Opening { shows_handshake: opening.shows_handshake }
            }
            Order::Call(interests) => Role::Calling(interests),
            Order::Write { .. } if server.dialect != Dialect::None => {
                let advice = format_args!("use call for {}", server.dialect);
                return caller
                    .dismiss(Err(Failure::usage("write is for --dialect none").advising(advice)));
            }
            Order::Write { closes } => Role::Writing { closes },
            Order::Read { offset, max, waits: false } => {
                return caller.answer(Ok(self.window.page(offset, max).0));
            }
            Order::Read { offset, max, waits: true } => Role::Reading { offset, max },
            Order::Watch { literal, offset } => Role::Watching(self.window.search(literal, offset)),
            Order::Wait => Role::Waiting,
            Order::Stop => Role::Stopping,
            Order::Status => {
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
                (Role::Opening { .. }, _) if self.phase.is_stopping() => {}
                (Role::Opening { .. }, None) if !self.phase.is_live() => {}
                (Role::Opening { .. }, Some(cause)) if !caller.saw_the_start => {
                    caller.dismiss(refusal(
                        cause,
                        "it is never restarted; stop it, then open it again",
                    ));
                }
                (&mut Role::Opening { shows_handshake }, _) if self.has_started => {
                    if shows_handshake && let Some(reply) = &self.handshake_reply {
                        caller.deliver(reply);
                    }
                    caller.dismiss(Ok(()));
                }
                (Role::Calling(_), Some(cause)) => {
                    self.discount_unwritten(caller);
                    caller.dismiss(refusal(cause, ""));
                }
                // A child may well exit on a writer's last line.
                (Role::Writing { .. }, Some(cause)) => match caller.next_queued() {
                    Some(line) if line.starts_with(PAYLOAD) || self.was_cut_off(caller) => {
                        let unsent = refusal(cause, "it did not get all of the lines");
                        caller.dismiss(unsent);
                    }
                    Some(_) => caller.dismiss(Ok(())),
                    None => {}
                },
                (&mut Role::Reading { offset, max }, _) => {
                    if let (page, true) = self.window.page(offset, max) {
                        caller.answer(Ok(page));
                    }
                }
                (Role::Watching(search), _) => match (self.window.find(search), &ended) {
                    (Some(found), _) => caller.answer(found),
                    (None, Some(cause)) => {
                        caller.dismiss(refusal(cause, "it printed no such line"))
                    }
                    (None, None) => {}
                },
                (Role::Waiting, Some(_)) => caller.answer(Ok(self.state().to_string())),
                _ => {}
            }
        }
        self.callers = callers;
    }
}
