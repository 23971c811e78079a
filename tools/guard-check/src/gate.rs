//! The plain mode: pass records on, and find the status of the run.

use hf_base::{Code, Failure, Json, Record, Result, Status};
use hf_query::{Checks, Document};
use hf_rpc::{Entry, Receipts, ReplyReader};

use crate::flags::Flags;
use crate::open_acts::{OpenActs, name};
use crate::reading::{self, HarnessAnswer};

/// What a run came to.
pub enum Finding {
    Passed,
    /// It only observed, and the checks do not hold, so another look would do no harm.
    NotYet(Failure),
    Failed(Failure),
}

impl Finding {
    /// For a run that is not repeated.
    pub fn into_result(self) -> Result<()> {
        match self {
            Finding::Passed => Ok(()),
            Finding::NotYet(failure) | Finding::Failed(failure) => Err(failure),
        }
    }
}

/// The most that the records so far have told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    None,
    Answer,
    Receipt,
}

/// Judges the records of one run, in order.
pub struct Checkpoint<'a> {
    flags: &'a Flags,
    checks: &'a Checks,
    judge: ReplyReader,
    open_acts: OpenActs,
    evidence: Evidence,
    /// For `--wait`: whether a record shows the request for an `act`, whatever came back.
    has_seen_act: bool,
    /// The last observation, if there are checks and no receipt has come since. Else empty.
    observation: String,
    /// The worst status that a receipt, a reply or a failure record gave.
    reported: Status,
    worst: Option<Failure>,
}

impl<'a> Checkpoint<'a> {
    /// `checks` are for the last observation.
    pub fn new(flags: &'a Flags, checks: &'a Checks) -> Self {
        Checkpoint {
            flags,
            checks,
            judge: ReplyReader::new(Receipts::Nested),
            open_acts: OpenActs::default(),
            evidence: Evidence::None,
            has_seen_act: false,
            observation: String::new(),
            reported: Status::Success,
            worst: None,
        }
    }

    /// Hands the record to `print`, unless it is malformed. Fails where the reading is to stop.
    #[inline]
    pub fn take(&mut self, record: Result<Record<'_>>, print: impl FnOnce(&str)) -> Result<()> {
        match record.and_then(|record| self.pass(&record, print)) {
            Err(failure)
                if (self.flags.keep_going || self.flags.exec) && failure.code != Code::TooLarge =>
            {
                self.note(failure);
                Ok(())
            }
            passed => passed,
        }
    }

    #[inline]
    fn pass(&mut self, record: &Record<'_>, print: impl FnOnce(&str)) -> Result<()> {
        let entry = Entry::of(record)?;
        if !self.flags.quiet {
            print(record.text);
        }
        if self.flags.wait.is_some() {
            self.has_seen_act |= reading::act(&entry).is_some();
        }
        if let Entry::Traced { .. } = entry
            && let Some(id) = reading::act(&entry).and_then(|act| act.id)
        {
            return self.open_acts.open(id).map_err(|failure| record.locate(failure));
        }
        let Some(HarnessAnswer { id, shape, verdict }) = reading::answer(&entry, &mut self.judge)
        else {
            return Ok(());
        };
        let evidence = if shape.receipt.is_some() { Evidence::Receipt } else { Evidence::Answer };
        self.evidence = self.evidence.max(evidence);
        self.open_acts.close(id);
        if shape.receipt.or(shape.observation).is_some() && !self.checks.is_empty() {
            self.observation.clear();
            self.observation.push_str(shape.observation.map_or("", Json::raw));
        }
        verdict.map_err(|failure| {
            self.reported = self.reported.worst(failure.status);
            match id.filter(|id| !id.is_null()) {
                Some(id) => record.locate(failure.at(name(id))),
                None => record.locate(failure),
            }
        })
    }

    /// The failure that the records themselves report, if they do.
    pub fn reported_status(&self) -> Option<Status> {
        (!self.reported.is_success()).then_some(self.reported)
    }

    /// Adds a failure that is not a record's.
    pub fn note(&mut self, failure: Failure) {
        failure.keep_worst(&mut self.worst);
    }

    /// `read` says whether the input was read to its end.
    pub fn finish(mut self, read: Result<()>) -> Finding {
        if let Err(failure) = read.and_then(|()| self.conclude()) {
            let has_only_observed = self.evidence == Evidence::Answer
                && !self.has_seen_act
                && !self.observation.is_empty();
            if has_only_observed && self.worst.is_none() && failure.code == Code::CheckFailed {
                return Finding::NotYet(failure);
            }
            self.note(failure);
        }
        self.worst.map_or(Finding::Passed, |worst| Finding::Failed(self.judge.settle(worst)))
    }

    fn conclude(&self) -> Result<()> {
        if let Some(id) = self.open_acts.lowest() {
            let unanswered =
                hf_rpc::unanswered("no reply came").at(format_args!("act, {}", name(id)));
            return Err(Failure { id: Some(id.to_string().into()), ..unanswered });
        }
        if self.evidence == Evidence::None && !self.flags.allow_empty && self.worst.is_none() {
            return Err(reading::no_evidence());
        }
        // Where nothing took effect there is no postcondition, and 3 must stay 3.
        let is_retryable = self.worst.as_ref().is_some_and(|worst| worst.status == Status::Stale)
            && !self.judge.has_executed();
        if self.checks.is_empty() || is_retryable { Ok(()) } else { self.check_postcondition() }
    }

    fn check_postcondition(&self) -> Result<()> {
        if self.observation.is_empty() {
            let unchecked = |cause| Failure::new(Status::No, Code::CheckFailed, cause);
            return Err(match self.evidence {
                Evidence::Receipt => unchecked(
                    "no observation follows the last receipt, and executed means only dispatched",
                )
                .advising("end with observe or settle"),
                _ => unchecked("the input has no observation to check"),
            });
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
