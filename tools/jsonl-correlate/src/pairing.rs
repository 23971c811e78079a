//! Which request each reply answers, and what that means for the run.

use std::ops::ControlFlow;
use std::time::Instant;

use hf_base::{Code, Failure, Json, Output, Record, Result, Status, text};
use hf_query::Query;
use hf_rpc::{Direction, Id, Kind, Receipts, ReplyReader};

use crate::Consumer;
use crate::flags::Flags;
use crate::message::{Keyed, TracedFrame};
use crate::requests::RequestFile;
use crate::table::{Table, UnpairedRequest};

/// The form that prints a line for every request.
pub struct Pairing<'a> {
    flags: &'a Flags,
    requests: Option<RequestFile<'a>>,
    table: Table,
    judge: ReplyReader,
    worst: Option<Failure>,
}

/// `failure`, naming the request that it concerns.
pub fn about(id: &Id, failure: Failure) -> Failure {
    let id = id.to_string();
    let named = failure.at(format_args!("id {}", text::excerpt(&id, 60)));
    Failure { id: Some(id.into()), ..named }
}

impl Consumer for Pairing<'_> {
    #[inline]
    fn take(&mut self, record: Result<Record<'_>>, out: &mut Output) -> Result<ControlFlow<()>> {
        match record.and_then(|record| self.pair(&record, out)) {
            Err(failure) if !self.flags.skips(&failure) => Err(failure),
            _ => Ok(ControlFlow::Continue(())),
        }
    }
}

impl<'a> Pairing<'a> {
    /// Opens the file of `--requests`, if there is one.
    pub fn new(flags: &'a Flags, deadline: Option<Instant>) -> Result<Self> {
        Ok(Pairing {
            flags,
            requests: RequestFile::open(flags, deadline)?,
            table: Table::new(flags),
            judge: ReplyReader::new(Receipts::Failures),
            worst: None,
        })
    }

    #[inline]
    fn pair(&mut self, record: &Record<'_>, out: &mut Output) -> Result<()> {
        let Some(message) = TracedFrame::of(record)? else { return Ok(()) };
        if let Some(upstream) = message.upstream_failure() {
            return self.take_failure_record(&message, upstream, out);
        }
        if let Some(keys) = self.flags.keys() {
            return self.pair_by_keys(record, &message, keys, out);
        }
        let Some(id) = message.frame.id else { return Ok(()) };
        // Beside --requests, a request on the input is the server's own, and its reply elsewhere.
        let is_ours = |side| self.requests.is_none() || side == Direction::Send;
        match message.frame.kind() {
            Kind::Request if self.requests.is_none() => {
                let side = message.direction.unwrap_or(Direction::Send);
                let opened = self.table.open(side, id, message.frame.method, &message);
                opened.map_err(|failure| record.locate(failure))
            }
            Kind::Reply => {
                let side = message.direction.map_or(Direction::Send, Direction::opposite);
                if !is_ours(side) {
                    return Ok(());
                }
                let request = if message.frame.is_anonymous_error() {
                    self.find_unnamed(side, &message, out)?
                } else {
                    self.find(side, &Id::of(id), out)?
                };
                let verdict = self.judge.reply(&message.frame);
                self.settle(record, request, id, &message, verdict, out)
            }
            _ => Ok(()),
        }
    }

    /// Direction plays no part: a tool call and its result may both come from the agent.
    fn pair_by_keys(
        &mut self,
        record: &Record<'_>,
        message: &TracedFrame<'_>,
        (request_key, response_key): (&Query, &Query),
        out: &mut Output,
    ) -> Result<()> {
        let document = message.document()?;
        let select = |key| Keyed::select(&document, key).map_err(|failure| record.locate(failure));
        let mut asked = if self.requests.is_none() { select(request_key)? } else { Vec::new() };
        for answer in select(response_key)? {
            let id = Id::of(answer.id);
            let request = self.find(Direction::Send, &id, out)?;
            // Where both queries select an id, it asks if it is not open, and else answers.
            let also_asked = asked.iter().position(|one| Id::of(one.id) == id);
            match also_asked {
                Some(_) if request.is_none() => continue,
                Some(index) => drop(asked.remove(index)),
                None => {}
            }
            let verdict = answer.verdict(&mut self.judge);
            self.settle(record, request, answer.id, message, verdict, out)?;
        }
        asked
            .iter()
            .try_for_each(|one| self.table.open(Direction::Send, one.id, one.method(), message))
            .map_err(|failure| record.locate(failure))
    }

    /// It answers its request if that is open. It is never an orphan, so that its status stands.
    fn take_failure_record(
        &mut self,
        message: &TracedFrame<'_>,
        failure: Failure,
        out: &mut Output,
    ) -> Result<()> {
        if let Some(id) = message.frame.id.filter(|id| !id.is_null())
            && let Some(request) = self.find(Direction::Send, &Id::of(id), out)?
        {
            self.table.print(&request, "error", Some(message), out);
        }
        failure.keep_worst(&mut self.worst);
        Ok(())
    }

    fn read_request(&mut self, out: &mut Output) -> Result<bool> {
        self.requests.as_mut().map_or(Ok(false), |file| file.read_one(&mut self.table, out))
    }

    fn find(
        &mut self,
        side: Direction,
        id: &Id,
        out: &mut Output,
    ) -> Result<Option<UnpairedRequest>> {
        loop {
            let request = self.table.take(side, id);
            if request.is_some() || !self.read_request(out)? {
                return Ok(request);
            }
        }
    }

    /// A guarded harness, whose codes are strings, answers in order. For any other server,
    /// an error without an id can be placed only while one request is open.
    fn find_unnamed(
        &mut self,
        side: Direction,
        message: &TracedFrame<'_>,
        out: &mut Output,
    ) -> Result<Option<UnpairedRequest>> {
        let code = message.frame.error.and_then(|error| error.get("code"));
        let is_in_order = code.is_some_and(Json::is_string);
        let needed = if is_in_order { 1 } else { 2 };
        while self.table.count(side) < needed && self.read_request(out)? {}
        let is_known = is_in_order || self.table.count(side) == 1;
        Ok(is_known.then(|| self.table.take_oldest(side)).flatten())
    }

    fn settle(
        &mut self,
        record: &Record<'_>,
        request: Option<UnpairedRequest>,
        id: Json<'_>,
        reply: &TracedFrame<'_>,
        verdict: Result<()>,
        out: &mut Output,
    ) -> Result<()> {
        let mut note =
            |id: &Id, failure| record.locate(about(id, failure)).keep_worst(&mut self.worst);
        if let Some(request) = request {
            let status = if verdict.is_ok() { "ok" } else { "error" };
            self.table.print(&request, status, Some(reply), out);
            verdict.unwrap_or_else(|failure| note(&request.id, failure));
        } else {
            self.table.print_orphan(Some(id), reply, out);
            let cause = "a reply that answers no open request; if the requests are in \
                         another file, name it with --requests";
            note(&Id::of(id), Failure::new(Status::BadData, Code::Orphan, cause));
            verdict.unwrap_or_else(|failure| note(&Id::of(id), failure));
        }
        self.table.check_limits().map_err(|failure| record.locate(failure))
    }

    /// Prints what was never answered, and gives the worst failure. `read` is how the input ended.
    pub fn finish(mut self, read: Result<()>, out: &mut Output) -> Result<()> {
        // After bad data the rest is unread, so what is open is not known to be unanswered.
        let ended = match read {
            Ok(()) => self.give_up(true, out),
            Err(failure) if failure.status == Status::Timeout => {
                self.give_up(false, out).and(Err(failure))
            }
            Err(failure) => Err(failure),
        };
        self.table.release(u64::MAX, out);
        match ended {
            Err(failure) => failure.keep_worst(&mut self.worst),
            Ok(()) if self.table.is_unused() && !self.flags.allow_empty => {
                let message = "the input has no request or reply; did the stage before this one \
                               fail? (--allow-empty accepts it)";
                self.worst.get_or_insert(Failure::new(Status::BadData, Code::EmptyInput, message));
            }
            Ok(()) => {}
        }
        self.worst.map_or(Ok(()), |worst| Err(self.judge.settle(worst)))
    }

    /// Prints every open request as unanswered.
    fn give_up(&mut self, reads_the_rest: bool, out: &mut Output) -> Result<()> {
        let (mut first, mut count) = (None, 0u64);
        loop {
            while let Some(request) = self.table.take_oldest_of_all() {
                self.table.print(&request, "unanswered", None, out);
                first.get_or_insert(request.id);
                count += 1;
            }
            if !reads_the_rest || !self.read_request(out)? {
                break;
            }
        }
        if let Some(id) = first {
            let others =
                if count > 1 { format!(", nor to {} more", count - 1) } else { String::new() };
            about(&id, hf_rpc::unanswered(format_args!("no reply came{others}")))
                .keep_worst(&mut self.worst);
        }
        Ok(())
    }
}
