//! Questions, put to a decider or to a person. None of them holds up another request.

mod decider;
mod terminal;

use std::time::Instant;

use hf_base::{Poll, Result, earliest, has_passed};
use hf_child::{Departures, Ending};
use hf_gate::{Answer, By, Gate, Question};

use crate::settings::{Settings, TOOL};
use decider::DeciderProcess;
use terminal::ShownQuestion;

const MAX_DECIDERS: usize = 32;

struct Ask {
    question: Question,
    deadline: Option<Instant>,
    state: State,
}

enum State {
    Queued,
    Deciding(Box<DeciderProcess>),
    Prompting(Box<ShownQuestion>),
    Answered(Answer),
}

/// The open questions, oldest first, and whoever is being asked each.
pub struct Asks<'a> {
    settings: &'a Settings,
    asks: Vec<Ask>,
    /// Deciders that have answered, or are needed no longer.
    departures: Departures,
}

impl Ask {
    fn enter(&mut self, state: State, departures: &mut Departures) {
        if let State::Deciding(decider) = std::mem::replace(&mut self.state, state) {
            let ending =
                if decider.child.exit().is_some() { Ending::Clean } else { Ending::Abrupt };
            departures.add(decider.child, ending);
        }
    }
}

impl<'a> Asks<'a> {
    /// With no question open.
    pub fn new(settings: &'a Settings) -> Self {
        Asks { settings, asks: Vec::new(), departures: Departures::default() }
    }

    /// Follows the gate's questions as they open and close, and gives it the answers.
    pub fn advance(&mut self, gate: &mut Gate) -> Result<()> {
        let new = gate.take_questions();
        // An id that comes again names a new request, and an old answer must not reach it.
        let is_closed = |ask: &mut Ask| {
            let key = &ask.question.key;
            !gate.is_open(key) || new.iter().any(|question| question.key == *key)
        };
        for mut ask in self.asks.extract_if(.., is_closed) {
            ask.enter(State::Queued, &mut self.departures);
        }
        for question in new {
            let can_ask = self.settings.decider.is_some() || terminal::is_ours();
            let state =
                if can_ask { State::Queued } else { State::Answered(Answer::nobody_to_ask()) };
            self.asks.push(Ask { question, deadline: self.settings.ask_timeout.deadline(), state });
        }
        for ask in &mut self.asks {
            if has_passed(ask.deadline) && !matches!(ask.state, State::Answered(_)) {
                let answer = Answer::timed_out_after(self.settings.ask_timeout);
                ask.enter(State::Answered(answer), &mut self.departures);
            }
        }
        self.start_deciders();
        for ask in self.asks.extract_if(.., |ask| matches!(ask.state, State::Answered(_))) {
            if let State::Answered(answer) = ask.state {
                gate.answer(&ask.question.key, answer)?;
            }
        }
        Ok(())
    }

    fn start_deciders(&mut self) {
        let Some(script) = &self.settings.decider else { return };
        let running =
            self.asks.iter().filter(|ask| matches!(ask.state, State::Deciding(_))).count();
        let queued = self.asks.iter_mut().filter(|ask| matches!(ask.state, State::Queued));
        for ask in queued.take(MAX_DECIDERS - running) {
            ask.state = match DeciderProcess::start(script, &ask.question.line, self.settings.child)
            {
                Ok(decider) => State::Deciding(Box::new(decider)),
                Err(failure) => {
                    let why = failure.at("the decider failed").to_string();
                    State::Answered(Answer::no(why, By::Decider))
                }
            };
        }
    }

    /// The question that is on the terminal, or is to go there next.
    pub fn next_for_terminal(&self) -> Option<&Question> {
        match self.settings.decider {
            Some(_) => None,
            None => self.asks.first().map(|ask| &ask.question),
        }
    }

    /// Puts that question on the terminal, unless it is there.
    pub fn prompt(&mut self) {
        if let Some(ask @ Ask { state: State::Queued, .. }) = self.asks.first_mut() {
            ask.state = match ShownQuestion::show(ask.question.wording(TOOL)) {
                Some(prompt) => State::Prompting(Box::new(prompt)),
                None => State::Answered(Answer::nobody_to_ask()),
            };
        }
    }

    /// Names what to wait for, and returns when to look again whatever the poll says.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        let deadlines = self.asks.iter_mut().map(|ask| {
            match &mut ask.state {
                State::Deciding(decider) => decider.child.watch(poll, true),
                State::Prompting(prompt) => prompt.watch(poll),
                State::Answered(_) => return Some(Instant::now()),
                State::Queued => {}
            }
            ask.deadline
        });
        earliest([earliest(deadlines), self.departures.watch(poll)])
    }

    /// After the wait: notes the answers that have come.
    pub fn pump(&mut self, poll: &Poll) {
        self.departures.pump(poll);
        for ask in &mut self.asks {
            let answer = match &mut ask.state {
                State::Deciding(decider) => decider.pump(poll),
                State::Prompting(prompt) => prompt.pump(poll),
                _ => None,
            };
            if let Some(answer) = answer {
                ask.enter(State::Answered(answer), &mut self.departures);
            }
        }
    }
}
