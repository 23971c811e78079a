//! What one record says, whichever form it has.

use hf_base::{Code, Failure, Json, Result, Status};
use hf_rpc::{Bare, Direction, Entry, Frame, Kind, ReplyReader, Shape};

/// A receipt, an observation or a reply.
pub struct HarnessAnswer<'a> {
    pub id: Option<Json<'a>>,
    pub shape: Shape<'a>,
    pub verdict: Result<()>,
}

/// For input in which no record was a [`HarnessAnswer`].
pub fn no_evidence() -> Failure {
    let cause =
        "the input has no receipt, observation or reply, which is no proof that nothing happened";
    Failure::new(Status::Unknown, Code::OutcomeUnknown, cause).advising("inspect, and never replay")
}

/// The request that a record makes of the harness, if it is an `act`.
#[inline]
pub fn act<'a>(entry: &Entry<'a>) -> Option<Frame<'a>> {
    request(entry).filter(|frame| frame.method.is_some_and(|method| method.is("act")))
}

/// The request that a record makes of the harness, whatever its method.
#[inline]
pub fn request<'a>(entry: &Entry<'a>) -> Option<Frame<'a>> {
    let frame = match entry {
        Entry::Bare(bare) => bare.frame,
        Entry::Traced { direction: Direction::Send, frame, .. } => (*frame)?,
        Entry::Traced { .. } => return None,
        Entry::Pair(pair) => Bare::of(pair.request)?.frame,
    };
    (frame.kind() == Kind::Request).then_some(frame)
}

/// `None` for a record that says nothing of an outcome. What we sent never does.
#[inline]
pub fn answer<'a>(entry: &Entry<'a>, judge: &mut ReplyReader) -> Option<HarnessAnswer<'a>> {
    match entry {
        Entry::Bare(bare) => of_bare(bare, judge),
        Entry::Traced { direction: Direction::Recv, frame: Some(frame), .. } => {
            match frame.kind() {
                Kind::Request | Kind::Notification => None,
                Kind::Reply => {
                    let (shape, verdict) = judge.reply_with_shape(frame);
                    Some(HarnessAnswer { id: frame.id, shape, verdict })
                }
                Kind::Other => of_bare(&Bare::of(Json::parse(frame.text).ok()?)?, judge),
            }
        }
        Entry::Traced { .. } => None,
        Entry::Pair(pair) => {
            let (shape, mut verdict) = pair.read(judge);
            if let Err(failure) = &mut verdict {
                // A later stage goes by the pair's own status.
                failure.shown &= !pair.status.is("ok");
            }
            Some(HarnessAnswer { id: pair.id, shape, verdict })
        }
    }
}

#[inline]
fn of_bare<'a>(bare: &Bare<'a>, judge: &mut ReplyReader) -> Option<HarnessAnswer<'a>> {
    let (shape, verdict) = judge.bare(bare);
    let is_evidence = bare.frame.kind() == Kind::Reply
        || shape.receipt.or(shape.observation).is_some()
        || verdict.is_err();
    is_evidence.then_some(HarnessAnswer { id: bare.frame.id, shape, verdict })
}
