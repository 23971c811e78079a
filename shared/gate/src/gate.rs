//! The agent's lines on their way through: each is passed on, and shown to the open requests.
//!
//! What is passed on is what came, byte for byte, except where the gate knows of a failure that
//! the agent does not report. The run's last line is held back for that, until [`Gate::finish`].

use std::mem::take;
use std::path::Path;
use std::time::Instant;

use hf_base::{Code, Failure, Poll, Record, Result, Status, text};
use hf_events::{Event, Follower, Scanned, TurnStatus};

use crate::requests::Requests;
use crate::{
    Answer, AuditFile, FifoWriter, HandOverReply, Judge, LineMeaning, Protocol, Question, closing,
};

/// Judges one agent's requests, over as many runs as its stream holds.
pub struct Gate {
    protocol: Protocol,
    requests: Requests,
    fail_on_deny: bool,
    events: String,
    warnings: Vec<String>,
    run: Run,
    /// We started the agent, so it may reply to the hand-over, and its stderr is ours.
    owns_agent: bool,
    reply: Option<HandOverReply>,
}

#[derive(Default)]
struct Run {
    seq: u64,
    /// The line that ended it, and the status which that reports.
    end: Option<(String, Status)>,
    /// Requests that the log has not shown resolved.
    unresolved: usize,
    /// Denials that the log shows, which takes in hard stops and those from before a restart.
    logged_denials: usize,
}

impl Gate {
    /// With `fail_on_deny`, a run in which anything was denied has status 4.
    pub fn new(
        protocol: Protocol,
        judge: Judge,
        fifo: FifoWriter,
        audit: AuditFile,
        fail_on_deny: bool,
    ) -> Self {
        let (requests, (events, warnings, run)) =
            (Requests::new(judge, fifo, audit), Default::default());
        Gate {
            protocol,
            requests,
            fail_on_deny,
            events,
            warnings,
            run,
            owns_agent: false,
            reply: None,
        }
    }

    pub(crate) fn of_own_agent(self) -> Self {
        Gate { owns_agent: true, ..self }
    }

    /// What `agent-pipe` has said of itself, once its session has started.
    pub fn reply(&self) -> Option<&HandOverReply> {
        self.reply.as_ref()
    }

    /// Takes the lines that `log` has read; with `one_run`, only up to the end of a run.
    pub fn take_from(&mut self, log: &mut Follower, one_run: bool) -> Result<()> {
        while !(one_run && self.protocol.outcome().is_some())
            && let Some(line) = log.next_line()
        {
            self.take(line?.into_record(None))?;
        }
        Ok(())
    }

    /// Takes one line. A malformed one only counts against its run, since the agent may be waiting
    /// on the next. It fails where the run cannot go on.
    pub fn take(&mut self, record: Result<Record<'_>>) -> Result<()> {
        let Some(line) = self.protocol.read(record) else {
            let unanswerable =
                self.protocol.malformed().filter(|bad| bad.code == Code::NoRequestId);
            return unanswerable.cloned().map_or(Ok(()), Err);
        };
        if let Some((end, _)) = self.run.end.take() {
            self.pass(&end);
        }
        if line.starts_run {
            self.run.unresolved = 0;
            self.requests.close(|_| true);
            self.requests.judge.take_sandbox(None, None);
        }
        self.run.seq = line.seq.unwrap_or(self.run.seq);
        match line.message {
            LineMeaning::Started(started) => {
                self.pass(line.text);
                return self.start(&started);
            }
            LineMeaning::Request(call) => {
                self.run.unresolved += 1;
                self.requests.open(&call, line.text)?;
            }
            LineMeaning::Resolved { id, denied } => {
                let key = id.canonical()?;
                self.run.unresolved = self.run.unresolved.saturating_sub(1);
                self.run.logged_denials += usize::from(denied);
                self.requests.close(|open| open == key);
            }
            LineMeaning::Unasked(unasked) => self.requests.review(&self.protocol, &unasked)?,
            LineMeaning::TurnEnd(turn) => {
                if let Some(breach) = &self.requests.breach
                    && turn.turn_status() == TurnStatus::Completed
                {
                    self.pass(&closing::failed_turn(line.text, breach)?);
                    return Ok(());
                }
            }
            LineMeaning::End(failure) => {
                self.requests.close(|_| true);
                let status = failure.map_or(Status::Success, |failure| failure.status);
                self.run.end = Some((line.text.to_owned(), status));
                return Ok(());
            }
            LineMeaning::Audited(_) | LineMeaning::Event | LineMeaning::Other => {}
        }
        self.pass(line.text);
        Ok(())
    }

    fn pass(&mut self, line: &str) {
        self.events.push_str(line);
        self.events.push('\n');
    }

    fn start(&mut self, line: &Scanned<'_>) -> Result<()> {
        let Some(Event::SessionStarted(started)) = line.event() else {
            self.requests.judge.take_sandbox(None, None);
            return self.requests.judge.check_sandbox();
        };
        if self.owns_agent {
            self.reply = HandOverReply::receive(self.requests.fifo.path());
        }
        let workspace = self.requests.judge.policy().workspace().root();
        if let Some(folder) = started.cwd.as_deref().filter(|folder| !folder.is_empty())
            && !Path::new(folder).canonicalize().unwrap_or(folder.into()).starts_with(workspace)
        {
            let warning = format!(
                "the agent works in {folder}, outside the workspace {workspace}, so path rules \
                 will miss; give the gate the same -C"
            );
            self.warnings.push(text::one_line(&warning).into_owned());
        }
        self.requests.judge.take_sandbox(started.confined, self.reply.as_ref());
        self.requests.judge.check_sandbox()
    }

    /// Judges the new requests, and sends every verdict that is ready.
    pub fn judge_new(&mut self) -> Result<()> {
        self.requests.judge_new(&self.protocol)
    }

    /// The lines to pass on that have come since the last call, each with its newline.
    pub fn take_events(&mut self) -> String {
        take(&mut self.events)
    }

    /// What the person should know, and the events do not say.
    pub fn take_warnings(&mut self) -> Vec<String> {
        take(&mut self.warnings)
    }

    /// The questions that have opened since the last call.
    pub fn take_questions(&mut self) -> Vec<Question> {
        let keys = take(&mut self.requests.new_questions);
        self.questions().filter(|question| keys.contains(&question.key)).cloned().collect()
    }

    /// The open questions, oldest first. One closes when the agent waits for it no longer.
    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.requests.questions.iter()
    }

    /// Whether the question with this key is open.
    pub fn is_open(&self, key: &str) -> bool {
        self.questions().any(|question| question.key == key)
    }

    /// Records and sends the answer. False, and nothing is allowed, if that question is not open.
    pub fn answer(&mut self, key: &str, answer: Answer) -> Result<bool> {
        self.requests.answer(&self.protocol, key, answer)
    }

    /// Forgets every open request: nobody is left to answer.
    pub fn close_requests(&mut self) {
        self.requests.close(|_| true);
    }

    /// How many requests have no verdict on the FIFO yet.
    pub fn open_count(&self) -> usize {
        self.requests.count()
    }

    /// Whether the run has begun, and its log shows every request resolved.
    pub fn is_between_requests(&self) -> bool {
        !self.protocol.is_empty() && self.run.unresolved == 0
    }

    /// The response FIFO.
    pub fn fifo(&self) -> &FifoWriter {
        &self.requests.fifo
    }

    /// The reading of the stream so far.
    pub fn protocol(&mut self) -> &mut Protocol {
        &mut self.protocol
    }

    /// Returns when to call [`judge_new`](Gate::judge_new) even if `poll` shows nothing.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        self.requests.fifo.watch(poll)
    }

    /// After the wait.
    pub fn pump(&mut self, poll: &Poll) {
        self.requests.fifo.pump(poll);
    }

    /// The failure of a run that has not finished: `cut`, unless the stream was no run at all.
    pub fn unfinished(&mut self, cut: Failure) -> Failure {
        let read = self.protocol.reader().and_then(|reader| reader.outcome().err());
        read.filter(|failure| failure.status == Status::BadData).unwrap_or(cut)
    }

    /// Adds the gate's own failures to `result`, and ends the events in a line that shows the
    /// worst, if there were any. Another run may follow.
    pub fn finish(&mut self, result: Result<()>) -> Result<()> {
        self.close_requests();
        let Run { seq, end, logged_denials, .. } = take(&mut self.run);
        let denials = take(&mut self.requests.denials).max(logged_denials);
        let own = [
            self.requests.breach.take(),
            self.requests.unrecorded.take(),
            self.protocol.malformed().cloned(),
            (self.fail_on_deny && denials > 0).then(|| closing::denied(denials)),
        ];
        self.protocol.next_run();
        let mut worst = result.and_then(|()| self.requests.judge.check_sandbox()).err();
        own.into_iter().flatten().for_each(|failure| failure.keep_worst(&mut worst));
        let Some(failure) = worst else {
            end.iter().for_each(|(line, _)| self.pass(line));
            return Ok(());
        };
        // A failure record has been passed on like any other line.
        let was_passed_on = failure.code == Code::UpstreamFailed;
        let has_events = self.protocol.has_events();
        match end {
            Some((line, status)) if has_events && (status != failure.status || self.owns_agent) => {
                self.pass(&closing::failed_session(&line, &failure)?)
            }
            Some((line, _)) => self.pass(&line),
            None if has_events && seq > 0 && !was_passed_on => {
                self.pass(&closing::session_finished(seq.saturating_add(1), &failure)?)
            }
            None if was_passed_on => return Err(failure.shown()),
            None => return Err(failure),
        }
        Err(if has_events { failure.shown() } else { failure })
    }
}
