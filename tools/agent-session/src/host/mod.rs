//! The host: a detached process that keeps one conversation, and serves its callers from one loop.
//!
//! It ends with its agent, and restarts nothing. Unless it was stopped it leaves its socket
//! behind, so the name is still listed, and `status` reads the cause from the log.

mod caller;
mod journal;
mod orders;

use std::time::{Duration, Instant};

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Poll, Result, Status, earliest, has_passed, signals};
use hf_events::{Event, EventType, Level};
use hf_held::{Claim, Name};
use hf_policy::Policy;

use crate::conversation::{Conversation, News, Settled};
use crate::log::{LogWriter, SessionPaths};
use crate::setup::{ConversationSetup, Particulars};
use crate::summary;
use crate::wire::{HostReport, OpenRequest, Origin};
use caller::{CallerWait, SessionCaller};
use journal::Journal;

/// How long a host that is leaving waits for its callers to take their reports.
const CLOSING_TIME: Duration = Duration::from_millis(500);
/// The warnings of the gate and of AGENT come as the agent starts. Any more than this are not kept.
const MAX_WARNINGS: usize = 32;

/// How long a host stays if nobody stops it.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    /// Until it has been idle for this long.
    Idle(TimeLimit),
    /// Until its creator leaves. Its files go with it.
    Tied,
}

/// What a host is to do.
pub struct HostSettings<'a> {
    pub name: &'a Name,
    pub paths: SessionPaths,
    pub setup: &'a ConversationSetup,
    pub policy: Policy,
    pub origin: Origin,
    pub lifetime: Lifetime,
}

/// Why the host has told its agent to end.
#[derive(Clone, Copy, PartialEq)]
enum StopReason {
    Stopped,
    Expired(TimeLimit),
    /// Its socket is gone, so nobody could stop it.
    Unreachable,
}

struct Host<'a> {
    settings: &'a HostSettings<'a>,
    conversation: Conversation,
    journal: Journal,
    callers: Vec<SessionCaller>,
    warnings: Vec<String>,
    stop_reason: Option<StopReason>,
    /// When the TTL runs out, while the agent is idle.
    expiry: Option<Instant>,
}

/// Runs in the creator's fork, once that has `detached`.
pub fn run(settings: &HostSettings<'_>, mut claim: Claim, detached: Result<()>) {
    // The creator connected as it claimed the name, and so is the first in the queue.
    let mut callers =
        Vec::from_iter(claim.listener.accept(0).map(|stream| SessionCaller::new(stream, true)));
    let (keeps_name, cause) = match detached.and_then(|()| Host::start(settings)) {
        Ok(mut host) => {
            host.callers = callers;
            let served = host.serve(&mut claim);
            let (has_started, stop_reason) = (host.journal.summary.has_started(), host.stop_reason);
            let cause;
            (callers, cause) = host.end(served);
            (
                has_started
                    && !matches!(stop_reason, Some(StopReason::Stopped | StopReason::Unreachable)),
                cause,
            )
        }
        Err(cause) => (false, cause),
    };
    if settings.lifetime == Lifetime::Tied {
        settings.paths.remove();
    }
    // Before anybody is told, so that whoever hears of the end can start the name again.
    if !keeps_name || settings.lifetime == Lifetime::Tied {
        claim.release();
    }
    drop(claim);
    report_end_to_callers(callers, &cause, !keeps_name);
}

impl<'a> Host<'a> {
    fn start(settings: &'a HostSettings<'a>) -> Result<Self> {
        signals::catch()?;
        let journal = Journal::new(LogWriter::create(&settings.paths)?);
        let own_files = vec![settings.paths.log.clone(), settings.paths.count.clone()];
        let particulars = Particulars { own_files, ..Particulars::default() };
        Ok(Host {
            settings,
            conversation: settings.setup.start(settings.policy.clone(), particulars)?,
            journal,
            callers: Vec::new(),
            warnings: Vec::new(),
            stop_reason: None,
            expiry: None,
        })
    }

    /// Returns once the agent has exited.
    fn serve(&mut self, claim: &mut Claim) -> Result<()> {
        let mut poll = Poll::new();
        loop {
            self.listen()?;
            if self.conversation.is_over() {
                return Ok(());
            }
            // An order may end a wait, and the end of a wait lets the next order be read.
            loop {
                self.end_waits();
                if !self.take_orders()? {
                    break;
                }
            }
            self.drop_finished_callers(&poll);
            self.check_expiry();
            if claim.is_lost() && self.stop_reason.is_none() {
                self.stop_agent(StopReason::Unreachable);
            }

            poll.clear();
            let (length, requests) = (self.journal.log.length(), self.open_requests());
            for caller in &mut self.callers {
                caller.update(length, &requests);
                caller.socket.watch(&mut poll, true);
            }
            let accepting = claim.watch(&mut poll, self.callers.len());
            let agent = self.conversation.watch(&mut poll, true);
            poll.wait(earliest([accepting, agent, self.expiry]))?;

            self.conversation.pump(&poll);
            for caller in &mut self.callers {
                caller.socket.pump(&poll);
            }
            while claim.listener.has_caller(&poll)
                && let Some(stream) = claim.listener.accept(self.callers.len())
            {
                self.callers.push(SessionCaller::new(stream, false));
            }
        }
    }

    /// Logs the agent's new events.
    fn listen(&mut self) -> Result<()> {
        let mut steers = Vec::new();
        self.conversation.advance(true, |news| match news {
            News::Event(event) => {
                if event.event_type == EventType::Notice
                    && self.warnings.len() < MAX_WARNINGS
                    && let Some(Event::Notice(notice)) = event.event()
                    && notice.level == Level::Warning
                {
                    self.warnings.push(notice.message);
                }
                self.journal.take(&event)
            }
            News::Settled(Settled::Steer(id, turn)) => steers.push((id, turn)),
            News::Warning(warning) if self.warnings.len() < MAX_WARNINGS => {
                self.warnings.push(warning)
            }
            _ => {}
        })?;
        self.journal.log.flush(self.conversation.turns().newest())?;
        for (id, turn) in steers {
            let report = self.steer_report(turn);
            let waiting =
                self.callers.iter_mut().filter(|caller| caller.awaited == CallerWait::Steer(id));
            waiting.for_each(|caller| caller.report(&report));
        }
        Ok(())
    }

    fn open_requests(&self) -> Vec<OpenRequest> {
        let turn = self.conversation.turns().current().unwrap_or_default();
        let open = self.conversation.questions().map(|question| OpenRequest {
            id: question.id.clone(),
            turn,
            event: question.line.clone(),
            reason: question.verdict.reason.clone(),
        });
        open.collect()
    }

    /// Forgets the callers that have gone. What they ordered stands.
    fn drop_finished_callers(&mut self, poll: &Poll) {
        let has_gone =
            |caller: &mut SessionCaller| caller.socket.has_ended() || caller.socket.is_dead(poll);
        let creators =
            self.callers.extract_if(.., has_gone).filter(|caller| caller.is_creator).count();
        if creators > 0 && self.settings.lifetime == Lifetime::Tied {
            self.stop_agent(StopReason::Stopped);
        }
    }

    fn check_expiry(&mut self) {
        let Lifetime::Idle(ttl) = self.settings.lifetime else { return };
        // An agent that never gets ready does no work either.
        let is_starting = !self.journal.summary.has_started() && self.stop_reason.is_none();
        if !self.conversation.is_idle() && !is_starting {
            self.expiry = None;
        } else if has_passed(self.expiry) {
            self.expiry = None;
            self.stop_agent(StopReason::Expired(ttl));
        } else {
            self.expiry = self.expiry.or_else(|| ttl.deadline());
        }
    }

    fn stop_agent(&mut self, stop_reason: StopReason) {
        self.stop_reason = Some(stop_reason);
        self.conversation.close();
    }

    /// Ends the agent and the log. Gives the callers, and why the session has ended.
    fn end(self, served: Result<()>) -> (Vec<SessionCaller>, Failure) {
        let Host { mut conversation, mut journal, callers, stop_reason, .. } = self;
        let (newest, unsent) = (conversation.turns().newest(), conversation.withdraw_queue());
        let run = conversation.end(served, |news| {
            if let News::Event(event) = news {
                journal.take(&event);
            }
        });
        let stopped = |cause: &str| Failure::new(Status::No, Code::Stopped, cause);
        // A signal was the host's own, and no caller is to die by it.
        let passed_on = |failure| Failure { signal: None, shown: false, told: false, ..failure };
        let run = stop_reason.and_then(|_| journal.summary.finding()).map_or(run, Err);
        let cause = match (stop_reason, run) {
            // What the sandbox finds as the agent ends must not pass for an ordinary stop.
            (_, Err(failure)) if failure.status == Status::Blocked => passed_on(failure),
            (Some(StopReason::Stopped), _) => stopped("it was stopped"),
            (Some(StopReason::Unreachable), _) => stopped("its socket was removed"),
            (Some(StopReason::Expired(ttl)), _) => {
                stopped(&format!("it was idle for {ttl} (--ttl)"))
            }
            (None, Err(failure)) => passed_on(failure),
            (None, Ok(())) => Failure::new(Status::No, Code::AgentEnded, "the agent exited"),
        };
        if let Some(finished) = journal.finished.take() {
            journal.log.line(&summary::with_ending(&finished, &cause, &unsent));
        }
        journal.log.close(newest);
        (callers, cause)
    }
}

/// Tells the callers that wait for the end. The others see the socket close, and turn to the log.
fn report_end_to_callers(mut callers: Vec<SessionCaller>, cause: &Failure, is_name_free: bool) {
    for caller in &mut callers {
        match caller.awaited {
            CallerWait::EndOfAgent if cause.status == Status::Blocked => {
                caller.report(&HostReport::Failed(cause.clone()));
            }
            CallerWait::EndOfAgent | CallerWait::EndOfTurn(_) => caller.report(&HostReport::Done),
            CallerWait::Readiness => caller.report(&HostReport::Failed(cause.clone())),
            CallerWait::Steer(_) => {
                let lost = Failure::new(
                    Status::Unknown,
                    Code::OutcomeUnknown,
                    "the agent ended with the steer sent",
                );
                caller.report(&HostReport::Failed(lost.quoting(cause)));
            }
            // Its order to start may not have been read yet.
            CallerWait::Nothing if caller.is_creator && is_name_free => {
                caller.report(&HostReport::Failed(cause.clone()));
            }
            CallerWait::Nothing | CallerWait::NewestTurn => {}
        }
    }
    let (mut poll, deadline) = (Poll::new(), Some(Instant::now() + CLOSING_TIME));
    loop {
        poll.clear();
        callers.iter_mut().for_each(|caller| caller.socket.watch(&mut poll, false));
        let is_said = callers.iter().all(|caller| caller.socket.backlog() == 0);
        if is_said || has_passed(deadline) || poll.wait_despite_signals(deadline).is_err() {
            return;
        }
    }
}
