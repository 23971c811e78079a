//! What one record says, whichever form it has.

use hf_base::{Failure, Json, Result, Status};
use hf_rpc::{Bare, Direction, Entry, Frame, Judge, Kind, Pair, Shape};

/// A receipt, an observation or a reply.
pub struct Answer<'a> {
    pub id: Option<Json<'a>>,
    pub shape: Shape<'a>,
    pub verdict: Result<()>,
}

/// The request that a record makes of the harness, if it is an `act`.
#[inline]
pub fn act<'a>(entry: &Entry<'a>) -> Option<Frame<'a>> {
    request(entry).filter(|frame| frame.method.is_some_and(|method| method.is("act")))
}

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
pub fn answer<'a>(entry: &Entry<'a>, judge: &mut Judge) -> Option<Answer<'a>> {
    match entry {
        Entry::Bare(bare) => of_bare(bare, judge),
        Entry::Traced { direction: Direction::Recv, frame: Some(frame), .. } => {
            match frame.kind() {
                Kind::Request | Kind::Notification => None,
                Kind::Reply => {
                    let (shape, verdict) = judge.reply_with_shape(frame);
                    Some(Answer { id: frame.id, shape, verdict })
                }
                Kind::Other => of_bare(&Bare::of(Json::parse(frame.text).ok()?)?, judge),
            }
        }
        Entry::Traced { .. } => None,
        Entry::Pair(pair) => Some(of_pair(pair, judge)),
    }
}

#[inline]
fn of_bare<'a>(bare: &Bare<'a>, judge: &mut Judge) -> Option<Answer<'a>> {
    let (shape, verdict) = judge.bare(bare);
    let is_evidence = bare.frame.kind() == Kind::Reply
        || shape.receipt.or(shape.observation).is_some()
        || verdict.is_err();
    is_evidence.then_some(Answer { id: bare.frame.id, shape, verdict })
}

fn of_pair<'a>(pair: &Pair<'a>, judge: &mut Judge) -> Answer<'a> {
    let (shape, replied) = match Bare::of(pair.response) {
        Some(response) => judge.bare(&response),
        None => (Shape::default(), Ok(())),
    };
    let mut worst = replied.err();
    let own = match pair.status.as_str().as_deref() {
        Some("ok") if pair.response.is_object() => None,
        Some("error") if worst.is_some() => None,
        Some("error") => Some(Failure::new(Status::No, "error_reply", "the reply is an error")),
        Some("orphan") => Some(Failure::bad_data("a reply that answers no request")),
        _ => Some(no_reply()),
    };
    if let Some(failure) = own {
        failure.with_id(pair.id).keep_worst(&mut worst);
    }
    Answer { id: pair.id, shape, verdict: worst.map_or(Ok(()), Err) }
}

pub fn no_reply() -> Failure {
    let message = "no reply came; it may have taken effect: inspect, and never replay it";
    Failure::new(Status::Unknown, "outcome_unknown", message)
}
