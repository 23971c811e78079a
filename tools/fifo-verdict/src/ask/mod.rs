//! Requests that the policy leaves to a decider or to a person. None of them holds up another.

mod decider;
mod terminal;

use std::time::Instant;

use hf_base::{Poll, earliest, has_passed};
use hf_policy::{Decision, Verdict};

use crate::audit::By;
use crate::gate::Open;
use crate::protocol::Request;
use crate::settings::Settings;
use decider::Decider;
use terminal::Prompt;

const MAX_DECIDERS: usize = 32;

/// Whether it is allowed, and why.
type Answer = (bool, String);

struct Ask {
    open: Open,
    /// Why the policy asks.
    verdict: Verdict,
    question: String,
    deadline: Option<Instant>,
    state: State,
}

enum State {
    Queued,
    Deciding(Box<Decider>),
    Prompting(Prompt),
    Answered(Answer, By),
}

pub struct Asks<'a> {
    settings: &'a Settings,
    asks: Vec<Ask>,
}

impl<'a> Asks<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Asks { settings, asks: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.asks.len()
    }

    pub fn add(&mut self, open: Open, request: &Request, verdict: Verdict) {
        let question = terminal::question(request, &open.line, &verdict.reason);
        let deadline = self.settings.ask_timeout.deadline();
        self.asks.push(Ask { open, verdict, question, deadline, state: State::Queued });
    }

    pub fn withdraw(&mut self, is_closed: impl Fn(&str) -> bool) {
        self.asks.retain(|ask| !is_closed(&ask.open.key));
    }

    /// Ends what has run out of time, starts what there is room for, and gives out the verdicts.
    pub fn take_answers(&mut self) -> Vec<(Open, Verdict, By)> {
        for ask in &mut self.asks {
            if has_passed(ask.deadline) && !matches!(ask.state, State::Answered(..)) {
                let reason = format!("no answer came within {}", self.settings.ask_timeout);
                ask.state = State::Answered((false, reason), By::Timeout);
            }
        }
        self.start_queued();
        let answered = self.asks.extract_if(.., |ask| matches!(ask.state, State::Answered(..)));
        let verdicts = answered.filter_map(|Ask { open, verdict, state, .. }| {
            let State::Answered((allows, why), by) = state else { return None };
            let decision = if allows { Decision::Allow } else { Decision::Deny };
            Some((
                open,
                Verdict {
                    decision,
                    reason: format!("{why} ({})", verdict.reason),
                    rule: verdict.rule,
                },
                by,
            ))
        });
        verdicts.collect()
    }

    fn start_queued(&mut self) {
        let is_running = |ask: &Ask| matches!(ask.state, State::Deciding(_) | State::Prompting(_));
        let limit = if self.settings.decider.is_some() { MAX_DECIDERS } else { 1 };
        let mut running = self.asks.iter().filter(|ask| is_running(ask)).count();
        for ask in self.asks.iter_mut().filter(|ask| matches!(ask.state, State::Queued)) {
            if running == limit {
                break;
            }
            ask.state = match &self.settings.decider {
                Some(script) => match Decider::start(script, &ask.open.line, self.settings.child) {
                    Ok(decider) => State::Deciding(Box::new(decider)),
                    Err(failure) => State::Answered(
                        (false, failure.at("the decider failed").to_string()),
                        By::Decider,
                    ),
                },
                None => Prompt::show(&ask.question).map_or_else(
                    || {
                        State::Answered(
                            (false, "there is no terminal or --decider to ask".into()),
                            By::Policy,
                        )
                    },
                    State::Prompting,
                ),
            };
            running += usize::from(is_running(ask));
        }
    }

    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        for ask in &mut self.asks {
            match &mut ask.state {
                State::Deciding(decider) => decider.watch(poll),
                State::Prompting(prompt) => prompt.watch(poll),
                _ => {}
            }
        }
        earliest(self.asks.iter().map(|ask| ask.deadline))
    }

    pub fn pump(&mut self, poll: &Poll) {
        for ask in &mut self.asks {
            let answered = match &mut ask.state {
                State::Deciding(decider) => {
                    decider.pump(poll).map(|answer| State::Answered(answer, By::Decider))
                }
                State::Prompting(prompt) => {
                    prompt.pump(poll).map(|answer| State::Answered(answer, By::Terminal))
                }
                _ => None,
            };
            if let Some(answered) = answered {
                ask.state = answered;
            }
        }
    }
}
