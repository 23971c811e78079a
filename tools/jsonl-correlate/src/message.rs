//! The requests and replies in a record, by the frame's own members or by the caller's queries.

use hf_base::{Code, Failure, Json, Record, Result, Status};
use hf_query::{Document, Query};
use hf_rpc::{Bare, Direction, Entry, Frame, ReplyReader};

/// A frame, and what its trace record says of it.
pub struct TracedFrame<'a> {
    pub frame: Frame<'a>,
    pub direction: Option<Direction>,
    pub ms: Option<Json<'a>>,
}

impl<'a> TracedFrame<'a> {
    /// `None` for a record that holds no frame.
    #[inline]
    pub fn of(record: &Record<'a>) -> Result<Option<Self>> {
        Ok(match Entry::of(record)? {
            Entry::Bare(Bare { frame, .. }) => {
                Some(TracedFrame { frame, direction: None, ms: None })
            }
            Entry::Traced { direction, ms, frame } => {
                frame.map(|frame| TracedFrame { frame, direction: Some(direction), ms })
            }
            Entry::Pair(_) => None,
        })
    }

    /// The failure of an earlier stage, if this is its failure record.
    #[inline]
    pub fn upstream_failure(&self) -> Option<Failure> {
        let failure = Failure::from_error_member(self.frame.error?)?;
        self.frame.method.is_none().then(|| failure.with_id(self.frame.id))
    }

    /// Its frame, ready for a query.
    pub fn document(&self) -> Result<Document<'a>> {
        Json::parse(self.frame.text).map(Document::new)
    }
}

/// An id that a query selected, and the object that it is a member of.
pub struct Keyed<'a> {
    pub id: Json<'a>,
    whole: Json<'a>,
    enclosing: Json<'a>,
}

impl<'a> Keyed<'a> {
    /// Every id that `query` selects, but null.
    pub fn select(document: &Document<'a>, query: &Query) -> Result<Vec<Self>> {
        let whole = document.json();
        let ids = document.select(query)?.into_iter().filter(|id| !id.is_null());
        Ok(ids.map(|id| Keyed { id, whole, enclosing: enclosing(whole, id) }).collect())
    }

    /// The name beside the id, such as a tool's.
    pub fn method(&self) -> Option<Json<'a>> {
        let names = self.enclosing.members(["method", "name", "tool_name", "tool"]);
        names.into_iter().flatten().find(|name| name.is_string())
    }

    /// The reading of the record as a reply, and of the part that has the id.
    pub fn verdict(&self, judge: &mut ReplyReader) -> Result<()> {
        for bare in [self.whole, self.enclosing].into_iter().filter_map(Bare::of) {
            judge.bare(&bare).1?;
        }
        if self.enclosing.get("is_error").is_some_and(Json::is_true) {
            return Err(Failure::new(Status::No, Code::ErrorReply, "it says is_error:true").shown());
        }
        Ok(())
    }
}

/// The innermost object around `member`, which was selected from `whole`.
fn enclosing<'a>(whole: Json<'a>, member: Json<'a>) -> Json<'a> {
    let target = member.span_in(whole.raw());
    let encloses = |json: &Json<'_>| {
        let span = json.span_in(whole.raw());
        span.start < target.start && target.end < span.end
    };
    let ancestors = std::iter::successors(Some(whole), |parent| {
        let values = parent.entries().into_iter().map(|(_, value)| value);
        values.chain(parent.elements()).find(encloses)
    });
    ancestors.filter(|json| json.is_object()).last().unwrap_or(whole)
}
