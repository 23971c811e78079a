//! `--audit`: did the caller of a recorded run keep to the guards?

use hf_base::{Code, Failure, Json, Output, Record, Result, Status, json};
use hf_rpc::{Entry, Frame, Id, Receipts, ReplyReader};

use crate::flags::Flags;
use crate::open_acts::{OpenActs, check_limit, name};
use crate::reading::{self, HarnessAnswer};

/// The one observation whose handles can work.
struct Live {
    observation: Id,
    /// The act that named it.
    spent_by: Option<Id>,
    /// False if only an act has named it, in a trace that begins after the observation.
    was_seen: bool,
}

/// What a recorded run has done so far.
pub struct RunAudit<'a> {
    flags: &'a Flags,
    judge: ReplyReader,
    open_acts: OpenActs,
    live: Option<Live>,
    /// Ids, as JSON, of receipts that no observation has followed yet.
    unknown: Option<String>,
    executed: Vec<String>,
    blocked: Option<String>,
    has_request: bool,
    has_answer: bool,
    breaches: u64,
}

impl<'a> RunAudit<'a> {
    /// Nothing has been observed yet.
    pub fn new(flags: &'a Flags) -> Self {
        RunAudit {
            flags,
            judge: ReplyReader::new(Receipts::Nested),
            open_acts: OpenActs::default(),
            live: None,
            unknown: None,
            executed: Vec::new(),
            blocked: None,
            has_request: false,
            has_answer: false,
            breaches: 0,
        }
    }

    /// Reads one record, and prints any breach that it shows.
    pub fn take(&mut self, record: Result<Record<'_>>, out: &mut Output) -> Result<()> {
        let record = record?;
        let entry = Entry::of(&record)?;
        self.has_request = self.has_request || reading::request(&entry).is_some();
        let acted = reading::act(&entry).map_or(Ok(()), |act| self.act(&act, out));
        let answer = reading::answer(&entry, &mut self.judge);
        acted
            .and_then(|()| answer.map_or(Ok(()), |answer| self.answer(answer, &entry)))
            .map_err(|failure| record.locate(failure))
    }

    fn act(&mut self, act: &Frame<'_>, out: &mut Output) -> Result<()> {
        let Some(id) = act.id else { return Ok(()) };
        self.open_acts.open(id)?;
        let [args, params] = json::members(act.text, ["args", "params"])?;
        if let Some(named) = args.or(params).and_then(|args| args.get("observationId"))
            && let Some(fault) = self.spend(Id::of(named), Id::of(id))
        {
            self.breach("stale_handle", id.raw(), &fault, out);
        }
        if let Some(unknown) = &self.unknown {
            let fault = format!("it follows the unknown outcome of {}, unobserved", name(unknown));
            self.breach("blind_replay", id.raw(), &fault, out);
        }
        if let Some(blocked) = &self.blocked {
            let fault = format!("it follows {}, which was blocked", name(blocked));
            self.breach("after_blocked", id.raw(), &fault, out);
        }
        Ok(())
    }

    /// Says what is wrong with the handle, if anything is.
    fn spend(&mut self, named: Id, act: Id) -> Option<String> {
        match &mut self.live {
            Some(live) if live.observation == named => match &live.spent_by {
                Some(first) => Some(format!("it names an observation that {} spent", name(first))),
                None => {
                    live.spent_by = Some(act);
                    None
                }
            },
            Some(live) if live.was_seen => {
                Some("it names an observation that is not the latest".to_owned())
            }
            _ => {
                self.live = Some(Live { observation: named, spent_by: Some(act), was_seen: false });
                None
            }
        }
    }

    fn answer(&mut self, answer: HarnessAnswer<'_>, entry: &Entry<'_>) -> Result<()> {
        let HarnessAnswer { id, shape, verdict } = answer;
        self.has_answer = true;
        let answers_act = self.open_acts.close(id);
        let status = match verdict {
            // The recording itself is incomplete, so a clean audit would prove nothing.
            Err(failure)
                if failure.code == Code::UpstreamFailed && matches!(entry, Entry::Bare(_)) =>
            {
                return Err(Failure { shown: false, ..failure });
            }
            Err(failure) => failure.status,
            Ok(()) => Status::Success,
        };
        let own_id = || id.map_or("null", Json::raw).to_owned();
        let may_have_run = matches!(status, Status::Unknown | Status::Timeout);
        match shape.receipt.and_then(Json::as_str).as_deref() {
            Some("executed") => {
                check_limit(self.executed.len(), "an observation")?;
                self.executed.push(own_id());
            }
            Some("blocked") => self.blocked = Some(own_id()),
            Some("outcome_unknown") => self.unknown = Some(own_id()),
            _ if answers_act && may_have_run => self.unknown = Some(own_id()),
            // An act that was refused before dispatch spends nothing.
            None if answers_act && !status.is_success() => {
                if let Some(live) = &mut self.live {
                    live.spent_by.take_if(|act| Some(&*act) == id.map(Id::of).as_ref());
                }
            }
            _ => {}
        }
        if let Some(observation) = shape.observation {
            self.observe(observation, status);
        }
        Ok(())
    }

    fn observe(&mut self, observation: Json<'_>, status: Status) {
        let id = observation.get("observationId").map(Id::of);
        self.live = id.map(|observation| Live { observation, spent_by: None, was_seen: true });
        // A refused observation shows nothing.
        if status != Status::Blocked {
            self.unknown = None;
            self.executed.clear();
        }
    }

    fn breach(&mut self, rule: &str, id: &str, message: &str, out: &mut Output) {
        self.breaches += 1;
        if !self.flags.quiet {
            let message = json::quote(message);
            out.line(&format!(r#"{{"rule":"{rule}","id":{id},"message":{message}}}"#));
        }
    }

    /// Prints the breaches that only the end shows, and fails if there was any.
    pub fn finish(mut self, out: &mut Output) -> Result<()> {
        match (self.has_request, self.has_answer) {
            (false, false) if !self.flags.allow_empty => return Err(reading::no_evidence()),
            (false, true) => {
                return Err(Failure::bad_data(
                    "the input has replies but no requests, so no act can be audited",
                )
                .advising("give it the file of rpc-pipe --trace"));
            }
            _ => {}
        }
        for id in std::mem::take(&mut self.executed) {
            self.breach("unverified", &id, "it was executed, and no observation follows", out);
        }
        let message = match self.breaches {
            0 => return Ok(()),
            1 => "1 breach of the guards".to_owned(),
            count => format!("{count} breaches of the guards"),
        };
        Err(Failure::new(Status::No, Code::Breach, message))
    }
}
