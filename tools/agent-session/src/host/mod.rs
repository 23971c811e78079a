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
const FAREWELL_TIME: Duration = Duration::from_millis(500);
/// The warnings of the gate and of AGENT come as the agent starts. Any more than this are not kept.
const MAX_WARNINGS: usize = 32;

/// How long a host stays if nobody stops it.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    /// Until it has been idle for this long.
    Idle(TimeLimit),
    /// Until its founder leaves. Its files go with it.
    Tied,
}

/// What a host is to do.
pub struct Charter<'a> {
    pub name: &'a Name,
    pub paths: SessionPaths,
    pub setup: &'a ConversationSetup,
    pub policy: Policy,
    pub origin: Origin,
    pub tenure: Tenure,
}

/// Why the host has told its agent to end.
#[derive(Clone, Copy, PartialEq)]
enum Dismissal {
    Stopped,
    Expired(TimeLimit),
}

struct Host<'a> {
    charter: &'a Charter<'a>,
    conversation: Conversation,
    journal: Journal,
    callers: Vec<SessionCaller>,
    warnings: Vec<String>,
    dismissal: Option<Dismissal>,
    /// When the TTL runs out, while the agent is idle.
    expiry: Option<Instant>,
}

/// Runs in the founder's fork, once that has `detached`.
pub fn run(charter: &Charter<'_>, mut claim: Claim, detached: Result<()>) {
    // The founder connected as it claimed the name, and so is the first in the queue.
    let mut callers =
        Vec::from_iter(claim.listener.accept(0).map(|stream| SessionCaller::new(stream, true)));
    let (keeps_name, cause) = match detached.and_then(|()| Host::start(charter)) {
        Ok(mut host) => {
            host.callers = callers;
            let served = host.serve(&mut claim);
            let (has_started, dismissal) = (host.journal.summary.has_started(), host.dismissal);
            let cause;
            (callers, cause) = host.end(served);
            (has_started && dismissal != Some(Dismissal::Stopped), cause)
        }
        Err(cause) => (false, cause),
    };
    if charter.tenure == Tenure::Tied {
        charter.paths.remove();
    }
    // Before anybody is told, so that whoever hears of the end can start the name again.
    if !keeps_name || charter.tenure == Tenure::Tied {
        claim.release();
    }
    drop(claim);
    report_end_to_callers(callers, &cause, !keeps_name);
}

impl<'a> Host<'a> {
    fn start(charter: &'a Charter<'a>) -> Result<Self> {
        signals::catch()?;
        let journal = Journal::new(LogWriter::create(&charter.paths)?);
        let own_files = vec![charter.paths.log.clone(), charter.paths.count.clone()];
        let particulars = Particulars { own_files, ..Particulars::default() };
        Ok(Host {
            charter,
            conversation: charter.setup.start(charter.policy.clone(), particulars)?,
            journal,
            callers: Vec::new(),
            warnings: Vec::new(),
            dismissal: None,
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

            poll.clear();
            let (length, requests) = (self.journal.log.length(), self.open_requests());
            for caller in &mut self.callers {
                caller.update(length, &requests);
                caller.socket.watch(&mut poll, true);
            }
            let accepting = claim.listener.watch(&mut poll, self.callers.len());
            let agent = self.conversation.watch(&mut poll, true);
            poll.wait(earliest([accepting, agent, self.expiry]))?;

            self.conversation.pump(&poll);
            for caller in &mut self.callers {
                caller.socket.pump(&poll);
            }
            while poll.is_readable(&claim.listener)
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
            let report = self.fate_of_steer(turn);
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
        let founders =
            self.callers.extract_if(.., has_gone).filter(|caller| caller.is_founder).count();
        if founders > 0 && self.charter.tenure == Tenure::Tied {
            self.dismiss(Dismissal::Stopped);
        }
    }

    fn check_expiry(&mut self) {
        let Tenure::Idle(ttl) = self.charter.tenure else { return };
        // An agent that never gets ready does no work either.
        let is_starting = !self.journal.summary.has_started() && self.dismissal.is_none();
        if !self.conversation.is_idle() && !is_starting {
            self.expiry = None;
        } else if has_passed(self.expiry) {
            self.expiry = None;
            self.dismiss(Dismissal::Expired(ttl));
        } else {
            self.expiry = self.expiry.or_else(|| ttl.deadline());
        }
    }

    fn dismiss(&mut self, dismissal: Dismissal) {
        self.dismissal = Some(dismissal);
        self.conversation.close();
    }

    /// Ends the agent and the log. Gives the callers, and why the session has ended.
    fn end(self, served: Result<()>) -> (Vec<SessionCaller>, Failure) {
        let Host { mut conversation, mut journal, callers, dismissal, .. } = self;
        let (newest, unsent) = (conversation.turns().newest(), conversation.withdraw_queue());
        let run = conversation.end(served, |news| {
            if let News::Event(event) = news {
                journal.take(&event);
            }
        });
        let stopped = |cause: &str| Failure::new(Status::No, Code::Stopped, cause);
        // A signal was the host's own, and no caller is to die by it.
        let passed_on = |failure| Failure { signal: None, shown: false, told: false, ..failure };
        let cause = match (dismissal, run) {
            // What the sandbox finds as the agent ends must not pass for an ordinary stop.
            (_, Err(failure)) if failure.status == Status::Blocked => passed_on(failure),
            (Some(Dismissal::Stopped), _) => stopped("it was stopped"),
            (Some(Dismissal::Expired(ttl)), _) => {
                stopped(&format!("it was idle for {ttl} (--ttl)"))
            }
            (None, Err(failure)) => passed_on(failure),
            (None, Ok(())) => Failure::new(Status::No, Code::AgentEnded, "the agent exited"),
        };
        if let Some(finished) = journal.finished.take() {
            journal.log.line(&summary::with_ending(&finished, &cause, &unsent));
        }
        // There is nobody to tell, and a log without its end reads as the death of its host.
        let _ = journal.log.flush(newest);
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
            CallerWait::Nothing if caller.is_founder && is_name_free => {
                caller.report(&HostReport::Failed(cause.clone()));
            }
            CallerWait::Nothing | CallerWait::NewestTurn => {}
        }
    }
    let (mut poll, deadline) = (Poll::new(), Some(Instant::now() + FAREWELL_TIME));
    loop {
        poll.clear();
        callers.iter_mut().for_each(|caller| caller.socket.watch(&mut poll, false));
        let is_said = callers.iter().all(|caller| caller.socket.backlog() == 0);
        if is_said || has_passed(deadline) || poll.wait_despite_signals(deadline).is_err() {
            return;
        }
    }
}
