//! The plain mode: pass records on, and find the status of the run.

use hf_base::{Code, Failure, Json, Output, Record, Result, Status};
use hf_query::{Checks, Document};
use hf_rpc::{Entry, Judge, Receipts};

use crate::flags::Flags;
use crate::open_acts::{OpenActs, name};
use crate::reading::{self, Answer};

pub struct Gate<'a> {
    flags: &'a Flags,
    checks: Checks,
    judge: Judge,
    open_acts: OpenActs,
    has_evidence: bool,
    has_receipt: bool,
    /// The last observation, if there are checks and no receipt has come since. Else empty.
    observation: String,
    worst: Option<Failure>,
}

impl<'a> Gate<'a> {
    pub fn new(flags: &'a Flags, checks: Checks) -> Self {
        Gate {
            flags,
            checks,
            judge: Judge::new(Receipts::Guarded),
            open_acts: OpenActs::default(),
            has_evidence: false,
            has_receipt: false,
            observation: String::new(),
            worst: None,
        }
    }

    /// Fails where the reading is to stop.
    #[inline]
    pub fn take(&mut self, record: Result<Record<'_>>, out: &mut Output) -> Result<()> {
        match record.and_then(|record| self.pass(&record, out)) {
            Err(failure) if self.flags.keep_going && failure.code != Code::TooLarge => {
                failure.keep_worst(&mut self.worst);
                Ok(())
            }
            passed => passed,
        }
    }

    #[inline]
    fn pass(&mut self, record: &Record<'_>, out: &mut Output) -> Result<()> {
        let entry = Entry::of(record)?;
        if !self.flags.quiet {
            out.line(record.text);
        }
        if let Entry::Traced { .. } = entry
            && let Some(id) = reading::act(&entry).and_then(|act| act.id)
        {
            return self.open_acts.open(id).map_err(|failure| record.locate(failure));
        }
        let Some(Answer { id, shape, verdict }) = reading::answer(&entry, &mut self.judge) else {
            return Ok(());
        };
        self.has_evidence = true;
        self.open_acts.close(id);
        self.has_receipt |= shape.receipt.is_some();
        if shape.receipt.or(shape.observation).is_some() && !self.checks.is_empty() {
            self.observation.clear();
            self.observation.push_str(shape.observation.map_or("", Json::raw));
        }
        verdict.map_err(|failure| match id.filter(|id| !id.is_null()) {
            Some(id) => record.locate(failure.at(name(id))),
            None => record.locate(failure),
        })
    }

    pub fn finish(mut self, read: Result<()>) -> Result<()> {
        if let Err(failure) = read.and_then(|()| self.conclude()) {
            failure.keep_worst(&mut self.worst);
        }
        self.worst.map_or(Ok(()), |worst| Err(self.judge.settle(worst)))
    }

    fn conclude(&self) -> Result<()> {
        if let Some(id) = self.open_acts.lowest() {
            let unanswered =
                hf_rpc::unanswered("no reply came").at(format_args!("act, {}", name(id)));
            return Err(Failure { id: Some(id.to_string().into()), ..unanswered });
        }
        if !self.has_evidence && !self.flags.allow_empty && self.worst.is_none() {
            return Err(crate::no_evidence());
        }
        // Where nothing took effect there is no postcondition, and 3 must stay 3.
        let is_retryable = self.worst.as_ref().is_some_and(|worst| worst.status == Status::Stale)
            && !self.judge.has_executed();
        if self.checks.is_empty() || is_retryable { Ok(()) } else { self.check_postcondition() }
    }

    fn check_postcondition(&self) -> Result<()> {
        if self.observation.is_empty() {
            let message = if self.has_receipt {
                "no observation follows the last receipt, and executed means only dispatched; \
                 end with observe or settle"
            } else {
                "the input has no observation to check"
            };
            return Err(Failure::new(Status::No, Code::CheckFailed, message));
        }
        let observation = Json::parse(&self.observation)?;
        self.checks.verify(&Document::new(observation)).map_err(|failure| {
            let failure = failure.at("in the last observation");
            match observation.get("truncated").is_some_and(Json::is_true) {
                true => failure.advising("it is truncated, so what you want may be left out"),
                false => failure,
            }
        })
    }
}
