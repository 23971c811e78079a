//! One record of a stream: a frame as it stands, in a trace, or in a pair.

use hf_base::{Code, Failure, Json, Record, Result, Status, json, text};

use crate::{Bare, Direction, Frame, ReplyReader, Shape, unanswered};

/// The forms in which a stream carries frames.
#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    /// An object with nothing around it.
    Bare(Bare<'a>),
    /// A `--trace` record. Without a frame, what crossed was no JSON object.
    Traced { direction: Direction, ms: Option<Json<'a>>, frame: Option<Frame<'a>> },
    /// A request with its reply.
    Pair(Pair<'a>),
}

/// A line of `jsonl-correlate`'s.
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    pub id: Option<Json<'a>>,
    pub status: Json<'a>,
    pub request: Json<'a>,
    pub response: Json<'a>,
}

const KEYS: [&str; 11] = [
    "frame", "id", "method", "result", "error", "ok", "dir", "ms", "status", "request", "response",
];

impl<'a> Entry<'a> {
    /// Reads the record once, its frame included. Fails unless it is a JSON object.
    #[inline]
    pub fn of(record: &Record<'a>) -> Result<Self> {
        Entry::parse(record.text).map_err(|failure| record.locate(failure))
    }

    /// As [`of`](Entry::of), for text that has no place to name.
    #[inline]
    pub fn parse(text: &'a str) -> Result<Self> {
        let (whole, members, inner) = json::nested_members(text, KEYS, 0, Frame::KEYS)?;
        let [wrapped, id, method, result, error, ok, dir, ms, status, request, response] = members;
        let is_traced = |_: &Direction| wrapped.is_some() || whole.get("text").is_some();
        if let Some(direction) = dir.and_then(Direction::of).filter(is_traced) {
            let wrapped = wrapped.filter(|frame| frame.is_object());
            let frame = wrapped.map(|frame| Frame::from_members(frame.raw(), inner));
            return Ok(Entry::Traced { direction, ms, frame });
        }
        // Read as a bare object, it would pass with its receipt unjudged.
        if let (Some(dir), [Some(_), ..]) = (dir, inner) {
            let dir = text::excerpt(dir.raw(), 60);
            return Err(Failure::bad_data(format_args!(
                "a trace's dir is send or recv, not {dir}"
            )));
        }
        if let (Some(status), Some(request), Some(response)) = (status, request, response) {
            return Ok(Entry::Pair(Pair { id, status, request, response }));
        }
        let frame = Frame::from_members(whole.raw(), [id, method, result, error, ok]);
        Ok(Entry::Bare(Bare { whole, frame, has_status: status.is_some() }))
    }
}

impl<'a> Pair<'a> {
    /// The worse of what its response and its own `status` say.
    pub fn read(&self, judge: &mut ReplyReader) -> (Shape<'a>, Result<()>) {
        let (shape, replied) = match Bare::of(self.response) {
            Some(response) => judge.bare(&response),
            None => (Shape::default(), Ok(())),
        };
        let mut worst = replied.err();
        let own = match self.status.as_str().as_deref() {
            Some("ok") if self.response.is_object() => None,
            Some("error") if worst.is_some() => None,
            Some("error") => {
                Some(Failure::new(Status::No, Code::ErrorReply, "the reply is an error"))
            }
            Some("orphan") => Some(Failure::bad_data("a reply that answers no request")),
            _ => Some(unanswered("no reply came")),
        };
        if let Some(failure) = own {
            failure.with_id(self.id).keep_worst(&mut worst);
        }
        (shape, worst.map_or(Ok(()), Err))
    }
}
