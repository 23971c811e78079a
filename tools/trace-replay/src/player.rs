//! Playing a recording against the live run.
//!
//! Calls must come in the recorded order, but an answer is found by the id of the request that
//! it answers. So the live run may send a call early, or answer open requests in another order,
//! as timing makes it do, and still be the same run.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fmt::Display;

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Json, Result, Status};
use hf_rpc::Direction;

use crate::protocol::{self, Sent, key};
use crate::recording::RecordedLine;
use crate::rewriting::Rewriting;
use crate::wire::{Received, Wire};

/// A recording, and how far the live run has followed it.
pub struct Player<'a> {
    entries: &'a [RecordedLine],
    rewriting: Rewriting,
    timeout: TimeLimit,
    /// The recorded calls that the live run has yet to make.
    calls: VecDeque<&'a RecordedLine>,
    /// The recorded answers that it has yet to give, by the request's id.
    answers: HashMap<String, VecDeque<&'a RecordedLine>>,
    /// The lines of the trace whose like has come, and that have not been played past.
    matched: HashSet<u64>,
    /// The recorded calls that have been played past and have no reply yet, by id.
    unanswered: BTreeMap<String, &'a RecordedLine>,
    is_in_turn: bool,
}

impl<'a> Player<'a> {
    /// `timeout` bounds the wait for a call while the live run is itself waiting.
    pub fn new(entries: &'a [RecordedLine], rewriting: Rewriting, timeout: TimeLimit) -> Self {
        let (mut calls, mut answers) = (VecDeque::new(), HashMap::<_, VecDeque<_>>::new());
        for entry in entries.iter().filter(|entry| entry.direction == Direction::Send) {
            match Sent::read(&entry.line) {
                Sent::Answer { to, .. } => answers.entry(to).or_default().push_back(entry),
                _ => calls.push_back(entry),
            }
        }
        let (matched, unanswered) = (HashSet::new(), BTreeMap::new());
        Player {
            entries,
            rewriting,
            timeout,
            calls,
            answers,
            matched,
            unanswered,
            is_in_turn: false,
        }
    }

    /// Plays to the end of the recording and of the live run. Fails where they differ.
    pub fn play(mut self, wire: &mut Wire<'_>) -> Result<()> {
        for entry in self.entries {
            match entry.direction {
                Direction::Recv => wire.write(&self.rewriting.apply(&entry.line))?,
                Direction::Send => self.wait_for(entry, wire)?,
            }
            self.pass(entry);
        }
        // The recorded child died here, or was ended. Staying would leave the live run waiting.
        if let Some(call) = self.unanswered.values().next() {
            let cause = format_args!("the trace has no reply to {}", Sent::read(&call.line));
            return Err(difference(call, cause));
        }
        if self.is_in_turn {
            return Err(mismatch("the trace ends in the middle of a turn"));
        }
        if self.entries.iter().any(|entry| entry.direction == Direction::Send) {
            while let Received::Frame(line) = wire.read(None)? {
                self.take(&line, wire)?;
            }
        }
        Ok(())
    }

    fn wait_for(&mut self, entry: &RecordedLine, wire: &mut Wire<'_>) -> Result<()> {
        let awaited = Sent::read(&entry.line);
        // An answer may wait for a person, and the next call of an idle run for anything.
        let is_stuck = !matches!(awaited, Sent::Answer { .. })
            && (self.is_in_turn || !self.unanswered.is_empty());
        let deadline = if is_stuck { self.timeout.deadline() } else { None };
        while !self.matched.remove(&entry.number) {
            let instead = match wire.read(deadline)? {
                Received::Frame(line) => {
                    self.take(&line, wire)?;
                    continue;
                }
                Received::End => "ended".to_owned(),
                Received::Nothing => format!("sent nothing for {} (--timeout)", self.timeout),
            };
            let cause = format_args!("the trace has {awaited}, and the live run {instead}");
            return Err(difference(entry, cause));
        }
        Ok(())
    }

    /// Matches a frame of the live run with its like in the recording.
    fn take(&mut self, line: &str, wire: &mut Wire<'_>) -> Result<()> {
        let live = Sent::read(line);
        let queue = match &live {
            Sent::Answer { to, .. } => self.answers.entry(to.clone()).or_default(),
            _ => &mut self.calls,
        };
        let expected = (queue.front().copied())
            .map(|entry| (entry, Sent::read(&self.rewriting.with_live_folder(&entry.line))));
        if let Some((entry, recorded)) = &expected
            && *recorded == live
        {
            queue.pop_front();
            self.matched.insert(entry.number);
            if let (Sent::Call { .. }, Ok(recorded), Ok(live)) =
                (recorded, Json::parse(&entry.line), Json::parse(line))
            {
                self.rewriting.learn(recorded, live);
            }
            return Ok(());
        }
        if let Some(reply) = Json::parse(line).ok().and_then(protocol::stock_reply) {
            return wire.write(&reply);
        }
        Err(match (expected, &live) {
            (Some((entry, recorded)), _) => difference(
                entry,
                format_args!("the trace has {recorded}, and the live run sent {live}"),
            ),
            (None, Sent::Answer { to, .. }) => mismatch(format_args!(
                "the trace has no answer to request {to}, and the live run sent {live}"
            )),
            (None, _) => {
                mismatch(format_args!("the trace has no more calls, and the live run sent {live}"))
            }
        })
    }

    /// Keeps track of what the live run is waiting for.
    fn pass(&mut self, entry: &'a RecordedLine) {
        let Ok(frame) = Json::parse(&entry.line) else { return };
        let settled = match entry.direction {
            Direction::Recv => {
                self.is_in_turn = protocol::starts_turn(frame).unwrap_or(self.is_in_turn);
                protocol::replied_id(frame)
            }
            Direction::Send => {
                if let (Some(id), Sent::Call { .. }) =
                    (protocol::call_id(frame), Sent::read(&entry.line))
                {
                    self.unanswered.insert(key(Some(id)), entry);
                }
                if protocol::gives_up_on_replies(frame) {
                    self.unanswered.clear();
                }
                protocol::cancelled_id(frame)
            }
        };
        self.unanswered.remove(&key(settled));
    }
}

/// The live run is not the one that was recorded.
fn mismatch(cause: impl Display) -> Failure {
    Failure::new(Status::No, Code::CheckFailed, cause)
}

/// A [`mismatch`] at one line of the trace.
fn difference(entry: &RecordedLine, cause: impl Display) -> Failure {
    mismatch(cause).at(format_args!("line {}", entry.number))
}
