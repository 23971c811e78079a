//! The open requests, from the line that asks to the verdict on the FIFO.

use std::collections::HashMap;

use hf_base::{Failure, Json, Result, Status, json};
use hf_events::{Raw, RequestedCall, ToolKind};
use hf_policy::{PolicyDecision, PolicyVerdict};

use crate::judge::refusal;
use crate::spelling::stop_line;
use crate::{Answer, AuditFile, By, FifoWriter, Judge, Protocol, Question, Unasked, closing};

/// How many requests may be without a sent verdict. An agent has a handful.
const MAX_OPEN: usize = 10_000;

/// A request that has not been judged yet.
struct Unjudged {
    /// Its id, in the form that equal ids share.
    key: String,
    line: String,
}

pub(crate) struct Requests {
    pub(crate) judge: Judge,
    pub(crate) fifo: FifoWriter,
    audit: AuditFile,
    unjudged: Vec<Unjudged>,
    pub(crate) questions: Vec<Question>,
    /// The keys of the questions that the host has not seen.
    pub(crate) new_questions: Vec<String>,
    /// The answers that last, by the [`identity`] of their calls.
    lasting: HashMap<String, Answer>,
    pub(crate) denials: usize,
    /// What kept a verdict from being recorded.
    pub(crate) unrecorded: Option<Failure>,
    /// The first call that ran unasked against the policy. Nothing is allowed after it.
    pub(crate) breach: Option<Failure>,
}

impl Requests {
    pub(crate) fn new(judge: Judge, fifo: FifoWriter, audit: AuditFile) -> Self {
        let (unjudged, questions, new_questions) = Default::default();
        let (lasting, denials, unrecorded, breach) = Default::default();
        Requests {
            judge,
            fifo,
            audit,
            unjudged,
            questions,
            new_questions,
            lasting,
            denials,
            unrecorded,
            breach,
        }
    }

    pub(crate) fn open(&mut self, call: &RequestedCall, line: &str) -> Result<()> {
        if self.count() >= MAX_OPEN {
            let cause = format_args!("more requests are open than the limit of {MAX_OPEN}");
            return Err(Failure::bad_data(cause));
        }
        self.unjudged.push(Unjudged { key: call.id.canonical()?, line: line.to_owned() });
        Ok(())
    }

    pub(crate) fn count(&self) -> usize {
        self.unjudged.len() + self.questions.len() + self.fifo.unsent()
    }

    /// Forgets the requests that `is_closed` picks by key: the agent waits for them no longer.
    pub(crate) fn close(&mut self, is_closed: impl Fn(&str) -> bool) {
        self.unjudged.retain(|request| !is_closed(&request.key));
        self.questions.retain(|question| !is_closed(&question.key));
        self.fifo.withdraw(&is_closed);
    }

    /// Judges the new requests, and sends every verdict that is ready.
    pub(crate) fn judge_new(&mut self, protocol: &Protocol) -> Result<()> {
        for Unjudged { key, line } in std::mem::take(&mut self.unjudged) {
            let call = protocol.call(&line)?;
            let verdict = self.judge.asked(&call, &mut self.judge.disk());
            if verdict.decision != PolicyDecision::Ask || self.breach.is_some() {
                self.conclude(protocol, key, &line, &call, verdict, By::Policy)?;
            } else if let Some(answer) = self.lasting.get(&identity(&call, &line, &verdict)?) {
                self.conclude(protocol, key, &line, &call, answered(verdict, answer), answer.by)?;
            } else {
                self.new_questions.push(key.clone());
                self.questions.push(Question::new(key, &call, &line, verdict));
            }
        }
        self.fifo.flush()
    }

    /// False if no question has that key.
    pub(crate) fn answer(
        &mut self,
        protocol: &Protocol,
        key: &str,
        answer: Answer,
    ) -> Result<bool> {
        let Some(at) = self.questions.iter().position(|question| question.key == key) else {
            return Ok(false);
        };
        let Question { key, line, verdict, .. } = self.questions.remove(at);
        let call = protocol.call(&line)?;
        if answer.is_lasting {
            self.lasting.insert(identity(&call, &line, &verdict)?, answer.clone());
        }
        self.conclude(protocol, key, &line, &call, answered(verdict, &answer), answer.by)?;
        Ok(true)
    }

    fn conclude(
        &mut self,
        protocol: &Protocol,
        key: String,
        line: &str,
        call: &RequestedCall,
        mut verdict: PolicyVerdict,
        by: By,
    ) -> Result<()> {
        if self.breach.is_some() {
            verdict = refusal("the run is being stopped, so nothing is allowed");
        }
        let spell = |verdict: &PolicyVerdict| {
            // The agent would wait for ever for a verdict that cannot be spelled.
            protocol.verdict_line(line, call.id, verdict, by).map_err(|failure| {
                failure.with_status(Status::BadData).at("cannot answer a request")
            })
        };
        let mut spelled = spell(&verdict)?;
        if !self.record(call, &verdict, by) {
            verdict = refusal("the audit record cannot be written, so nothing is allowed");
            spelled = spell(&verdict)?;
        }
        self.denials += usize::from(verdict.decision != PolicyDecision::Allow);
        self.fifo.send(key, spelled);
        self.fifo.flush()
    }

    /// Lets the run go on after a call that ran unasked, or stops it.
    pub(crate) fn review(&mut self, protocol: &Protocol, unasked: &Unasked) -> Result<()> {
        let call = unasked.call()?;
        let verdict = unasked.verdict(&call, &self.judge, &mut self.judge.disk());
        let key = call.id.canonical()?;
        if verdict.decision != PolicyDecision::Allow {
            self.record(&call, &verdict, By::Unasked);
            let breach = closing::breach(&call, &verdict);
            self.fifo.send(key, stop_line(&breach.to_string())?);
            self.breach.get_or_insert(breach);
        } else if let Some(id) = unasked.id {
            self.fifo.send(key, protocol.verdict_line("", id, &verdict, By::Unasked)?);
        }
        Ok(())
    }

    /// Returns whether the record was written.
    fn record(&mut self, call: &RequestedCall, verdict: &PolicyVerdict, by: By) -> bool {
        let Err(failure) = self.audit.record(call, verdict, by) else { return true };
        failure.at("denied everything that could not be audited").keep_worst(&mut self.unrecorded);
        false
    }
}

fn answered(asked: PolicyVerdict, answer: &Answer) -> PolicyVerdict {
    let decision = if answer.allows { PolicyDecision::Allow } else { PolicyDecision::Deny };
    PolicyVerdict { decision, reason: format!("{} ({})", answer.why, asked.reason), ..asked }
}

/// What two requests share if the person would be shown the same question. Beside a command, a
/// tool's input holds the model's description of it, which may differ.
fn identity(call: &RequestedCall, line: &str, asked: &PolicyVerdict) -> Result<String> {
    let [input] = json::members(line, ["input"])?;
    let input = input.filter(|_| call.kind != ToolKind::Run || call.command.is_none());
    let call = RequestedCall { id: Json::parse("null")?, ..call.clone() };
    Ok(Raw::of(&(call, input, &asked.reason)).to_string())
}
