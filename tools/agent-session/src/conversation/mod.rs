//! One gated agent and its queue of prompts. Only its start and its last step can block.

mod turns;

use std::time::Instant;

use hf_base::flags::Size;
use hf_base::{Code, Failure, Poll, Result, Status, earliest};
use hf_child::Ending;
use hf_events::{Control, EventType, Scanned};
use hf_gate::{Answer, GatedAgent, Question};

pub use turns::{Settled, SteerId, Turns};

/// Something that the owner of a conversation must know, in the order in which it happened.
pub enum News<'a> {
    /// An event, with our number for its turn.
    Event(Scanned<'a>),
    /// It follows the event that settled it.
    Settled(Settled),
    /// A request that no rule decides. It stays open until it is answered or withdrawn.
    Question(Question),
    Warning(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Ready,
    /// The agent has been told to end.
    Closing,
}

/// An event loop calls [`advance`](Conversation::advance), [`watch`](Conversation::watch), waits,
/// and calls [`pump`](Conversation::pump), until [`is_over`](Conversation::is_over).
pub struct Conversation {
    agent: GatedAgent,
    turns: Turns,
    phase: Phase,
    /// The turn that was last told to end.
    interrupted: Option<u64>,
}

impl Conversation {
    /// `agent` must have a pipe for its stdin, and take control lines of up to `limit`, unless it
    /// replies with a lower one.
    pub fn new(agent: GatedAgent, limit: Size) -> Self {
        Conversation { agent, turns: Turns::new(limit), phase: Phase::Starting, interrupted: None }
    }

    /// The turns that have not finished.
    pub fn turns(&self) -> &Turns {
        &self.turns
    }

    /// Whether it has started, and has no turn to work on.
    pub fn is_idle(&self) -> bool {
        self.phase == Phase::Ready && self.turns.current().is_none() && self.turns.queued() == 0
    }

    /// Queues a prompt, and gives the number of its turn. The agent gets it no sooner than the
    /// next [`watch`](Conversation::watch).
    pub fn prompt(&mut self, prompt: Control) -> Result<u64> {
        if self.phase == Phase::Closing {
            return Err(not_sent("the agent is ending"));
        }
        self.turns.push(prompt)
    }

    /// Redirects the current turn.
    pub fn steer(&mut self, text: String) -> Result<SteerId> {
        self.hand_over();
        if self.phase == Phase::Closing || self.turns.current().is_none() {
            return Err(not_sent("no turn is running, so there is none to steer"));
        }
        let (id, line) = self.turns.steer(text)?;
        self.agent.child.send_line(&line);
        Ok(id)
    }

    /// Tells the agent to end the current turn, if there is one, and gives its number. With
    /// `apply`, what the turn has changed in its copy reaches the workspace.
    pub fn interrupt(&mut self, apply: bool) -> Option<u64> {
        self.hand_over();
        let turn = self.turns.current()?;
        // A second would end the turn behind it.
        if self.interrupted.replace(turn) != Some(turn) {
            self.agent.child.send_line(&turns::control_line(Control::Interrupt { apply }, None));
        }
        Some(turn)
    }

    /// Takes back the prompts that the agent has not been given, and gives their numbers.
    pub fn withdraw_queue(&mut self) -> Vec<u64> {
        self.turns.withdraw_queue()
    }

    /// The requests that wait for an answer. Those of an interrupted turn are closed at once,
    /// since a verdict travels by the FIFO, and could overtake the interrupt.
    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.takes_answers().then(|| self.agent.gate.questions()).into_iter().flatten()
    }

    /// Answers the open request `id`. False if there is none, and then nothing is allowed.
    pub fn answer(&mut self, id: &str, answer: Answer) -> Result<bool> {
        let key = self.questions().find(|question| question.id == id).map(|open| open.key.clone());
        key.map_or(Ok(false), |key| self.agent.gate.answer(&key, answer))
    }

    /// Interrupts the current turn, and tells the agent to end. Queued prompts are never sent.
    pub fn close(&mut self) {
        if std::mem::replace(&mut self.phase, Phase::Closing) != Phase::Closing {
            self.interrupt(false);
            // Not `Clean`, which would spare what the agent has left running.
            self.agent.child.begin_end(Ending::Failed);
        }
    }

    /// Sends the agent TERM, without waiting.
    pub fn terminate(&mut self) {
        self.phase = Phase::Closing;
        self.agent.child.terminate();
    }

    /// Reads the agent's new events, judges its requests, and tells `listen` of it all.
    pub fn advance(&mut self, wants_events: bool, mut listen: impl FnMut(News<'_>)) -> Result<()> {
        self.agent.advance(wants_events)?;
        if let Some(reply) = self.agent.gate.reply() {
            self.turns.lower_line_limit(Size(reply.max_control_line));
        }
        self.agent.gate.take_warnings().into_iter().map(News::Warning).for_each(&mut listen);
        tell(&self.agent.gate.take_events(), &mut self.turns, |news| {
            if matches!(&news, News::Event(event) if event.event_type == EventType::SessionStarted)
                && self.phase == Phase::Starting
            {
                self.phase = Phase::Ready;
            }
            listen(news);
        });
        let questions = self.agent.gate.take_questions();
        if self.takes_answers() {
            questions.into_iter().map(News::Question).for_each(listen);
        }
        Ok(())
    }

    /// Names what to wait for, and gives the time by which to advance whatever the poll says.
    pub fn watch(&mut self, poll: &mut Poll, wants_events: bool) -> Option<Instant> {
        self.hand_over();
        earliest([self.agent.watch(poll, wants_events), self.agent.child.end_deadline()])
    }

    /// After the wait.
    pub fn pump(&mut self, poll: &Poll) {
        self.agent.pump(poll);
    }

    /// Whether the agent has exited, so that it is time for [`end`](Conversation::end).
    pub fn is_over(&self) -> bool {
        self.agent.child.exit().is_some()
    }

    /// Tells `listen` of the last events, and gives the run's failure. If `served` is a failure
    /// of ours, the agent is ended at once.
    pub fn end(mut self, served: Result<()>, mut listen: impl FnMut(News<'_>)) -> Result<()> {
        self.agent.end(served, |events: &str| {
            tell(events, &mut self.turns, &mut listen);
            Ok(())
        })
    }

    fn takes_answers(&self) -> bool {
        self.interrupted.is_none() || self.interrupted != self.turns.current()
    }

    fn hand_over(&mut self) {
        if self.phase == Phase::Ready
            && let Some(line) = self.turns.hand_over()
        {
            self.agent.child.send_line(&line);
        }
    }
}

fn tell(events: &str, turns: &mut Turns, mut listen: impl FnMut(News<'_>)) {
    // The gate has checked each line, and fails the run for one that is malformed.
    for event in events.lines().filter_map(|line| Scanned::parse(line).ok()) {
        let (line, settled) = turns.follow(&event);
        listen(News::Event(match &line {
            std::borrow::Cow::Owned(renumbered) => Scanned::parse(renumbered).unwrap_or(event),
            std::borrow::Cow::Borrowed(_) => event,
        }));
        settled.into_iter().map(News::Settled).for_each(&mut listen);
    }
}

fn not_sent(cause: &str) -> Failure {
    Failure::new(Status::No, Code::NotSent, cause).advising("nothing was sent")
}
