//! `--id`: waiting for one reply, and reading as little else as is safe.

use std::ops::ControlFlow;

use hf_base::{Code, Failure, Json, Output, Record, Records, Result};
use hf_query::Query;
use hf_rpc::{Direction, Id, Kind, Receipts, ReplyReader};
use memchr::memmem::Finder;

use crate::Consumer;
use crate::flags::Flags;
use crate::message::{Keyed, TracedFrame};
use crate::pages::PageJoiner;
use crate::pairing::about;

const ID_KEY: &str = r#""id""#;

/// The form that waits for one reply.
pub struct Wanted<'a> {
    id: Id,
    response_key: Option<&'a Query>,
    id_key: Finder<'static>,
    /// The start of the escapes for `i` and `d`, with which the key can be spelled too.
    escaped_letter: Finder<'static>,
    exit_code_key: Finder<'static>,
    /// Another id's failure record, which says why ours may never come.
    upstream: Option<Failure>,
    verdict: Option<Result<()>>,
}

impl<'a> Wanted<'a> {
    /// `id` is as it was typed.
    pub fn new(id: &str, flags: &'a Flags) -> Self {
        Wanted {
            id: Id::from_argument(id),
            response_key: flags.response_key.as_ref(),
            id_key: Finder::new(ID_KEY),
            escaped_letter: Finder::new(r"\u006"),
            exit_code_key: Finder::new("exit_code"),
            upstream: None,
            verdict: None,
        }
    }

    /// The first place in `bytes` that may be an `id` member that is ours or null, or a failure record.
    fn first_candidate(&self, bytes: &[u8]) -> Option<usize> {
        let mut keys = self.id_key.find_iter(bytes);
        let key = keys.find(|at| !self.is_other_id(&bytes[at + ID_KEY.len()..]));
        [&self.escaped_letter, &self.exit_code_key].iter().fold(key, |first, finder| {
            finder.find(&bytes[..first.unwrap_or(bytes.len())]).or(first)
        })
    }

    /// Whether what follows a key is plainly some other id. Any doubt is left to the parser.
    fn is_other_id(&self, after_key: &[u8]) -> bool {
        let Some(value) = after_key.strip_prefix(b":") else { return false };
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match (value.first(), &self.id) {
            (Some(b'"'), Id::Integer(_)) => true,
            (Some(b'"'), Id::Other(id)) => {
                let differs =
                    id.bytes().zip(value).find(|(own, theirs)| own != *theirs || *own == b'\\');
                differs.is_some_and(|(own, &theirs)| own != b'\\' && theirs != b'\\')
            }
            (Some(b'0'..=b'9'), id) => {
                let length = value.iter().take(18).take_while(|byte| byte.is_ascii_digit()).count();
                let number =
                    value[..length].iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
                matches!(value.get(length), Some(b',' | b'}')) && *id != Id::Integer(number)
            }
            _ => false,
        }
    }

    /// The reply's verdict, if `message` is the reply or ends the wait for it.
    fn verdict_of(&self, message: &TracedFrame<'_>) -> Option<Result<()>> {
        let (frame, judge) = (&message.frame, &mut ReplyReader::new(Receipts::Failures));
        let is_ours = |id: Json<'_>| Id::of(id) == self.id;
        let is_received = message.direction != Some(Direction::Send);
        match self.response_key {
            _ if frame.is_anonymous_error() && is_received => Some(judge.reply(frame)),
            Some(key) => {
                let all = Keyed::select(&message.document().ok()?, key).ok()?;
                all.iter().find(|one| is_ours(one.id)).map(|one| one.verdict(judge))
            }
            None => (frame.kind() == Kind::Reply && is_received && frame.id.is_some_and(is_ours))
                .then(|| judge.reply(frame)),
        }
    }

    /// The status of the reply, or why there is none.
    pub fn finish(self, pages: Option<PageJoiner>) -> Result<()> {
        let missing = || {
            let ended = hf_rpc::unanswered("the input ended without its reply");
            let cause = self.upstream.clone().or(pages.and_then(PageJoiner::why_incomplete));
            Err(about(&self.id, cause.unwrap_or(ended)))
        };
        self.verdict.clone().unwrap_or_else(missing)
    }
}

impl Consumer for Wanted<'_> {
    fn take(&mut self, record: Result<Record<'_>>, out: &mut Output) -> Result<ControlFlow<()>> {
        let record = match record {
            // The line past the limit may be the reply.
            Err(failure) if failure.code == Code::TooLarge => return Err(failure),
            Err(_) => return Ok(ControlFlow::Continue(())),
            Ok(record) => record,
        };
        if (self.response_key.is_some() || self.first_candidate(record.text.as_bytes()).is_some())
            && let Ok(Some(message)) = TracedFrame::of(&record)
        {
            let Some(verdict) = self.verdict_of(&message) else {
                message
                    .upstream_failure()
                    .into_iter()
                    .for_each(|failure| failure.keep_worst(&mut self.upstream));
                return Ok(ControlFlow::Continue(()));
            };
            out.line(message.frame.text);
            self.verdict = Some(verdict.map_err(|failure| record.locate(failure)));
            return Ok(ControlFlow::Break(()));
        }
        Ok(ControlFlow::Continue(()))
    }

    fn skip(&mut self, records: &mut Records) {
        if self.response_key.is_none() {
            records.skip_until(|bytes| self.first_candidate(bytes));
        }
    }

    fn survives_gaps(&self) -> bool {
        true
    }
}
