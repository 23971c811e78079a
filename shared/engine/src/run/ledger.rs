//! The requests that were sent and are not printed yet, in their order.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use hf_rpc::{Frame, Id};

use super::paging::PagedList;

/// Replies that came early are held until their turn. Past this, nothing new is sent.
const MOST_BYTES_HELD: usize = 4 << 20;

/// How many ids of the user's own to remember, before counting on from the largest.
const MOST_IDS_REMEMBERED: usize = 4096;

/// Which step a message is about.
pub fn place(id: Option<&Id>, line: u64) -> String {
    match (id, line) {
        (Some(id), 0) => format!("id {id}"),
        (Some(id), _) => format!("id {id} (line {line})"),
        (None, 0) => String::new(),
        (None, _) => format!("line {line}"),
    }
}

/// A request that has been sent.
pub struct SentRequest {
    pub id: Id,
    /// The id as it was spelled, where that is not how it prints.
    pub spelling: Option<Box<str>>,
    pub name: Option<String>,
    /// The step's line, or 0 if it has none.
    pub line: u64,
    /// What the link calls it; see [`Link::send`](crate::Link::send).
    pub mark: u64,
    /// When it was sent, or last made progress, on the engine's clock.
    pub waiting_since: Duration,
    pub early_reply: Option<Box<str>>,
    pub follows_notification: bool,
    pub progress_token: Option<Id>,
    pub pages: Option<Box<PagedList>>,
    /// Whether it asks for a page after the first.
    pub follows_page: bool,
}

impl SentRequest {
    /// The id for its failure record.
    pub fn spelled_id(&self) -> Box<str> {
        self.spelling.clone().unwrap_or_else(|| self.id.to_string().into())
    }
}

/// The open requests, and the ids that are still free.
#[derive(Default)]
pub struct RequestLedger {
    /// The first one is always unanswered.
    queue: VecDeque<SentRequest>,
    /// The serial number of the first.
    first: u64,
    open: HashMap<Id, u64>,
    bytes_held: usize,
    /// No integer id up to this one is free, and none in `taken`.
    last_id: i64,
    taken: BTreeSet<i64>,
}

impl RequestLedger {
    /// Whether every request has been printed.
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Whether another request may be sent.
    pub fn has_room(&self, window: usize) -> bool {
        self.open.len() < window && self.bytes_held < MOST_BYTES_HELD
    }

    /// Whether a request with this id waits for its reply.
    pub fn is_open(&self, id: &Id) -> bool {
        self.open.contains_key(id)
    }

    /// The next to be printed.
    pub fn oldest(&self) -> Option<&SentRequest> {
        self.queue.front()
    }

    /// A number that no earlier request had.
    pub fn serial(&self) -> u64 {
        self.first + self.queue.len() as u64
    }

    fn unanswered(&self) -> impl Iterator<Item = &SentRequest> {
        self.queue.iter().filter(|request| request.early_reply.is_none())
    }

    /// The ids that still wait for a reply, oldest first.
    pub fn open_ids(&self) -> Vec<Id> {
        self.unanswered().map(|request| request.id.clone()).collect()
    }

    /// The start of the longest wait. Only progress can make that another than the oldest request's.
    #[inline]
    pub fn longest_wait(&self, heeds_progress: bool) -> Option<Duration> {
        let mut starts = self.unanswered().map(|request| request.waiting_since);
        if heeds_progress { starts.min() } else { starts.next() }
    }

    /// The open request whose progress goes by `token`.
    pub fn with_progress_token(&mut self, token: &Id) -> Option<&mut SentRequest> {
        let mut open = self.queue.iter_mut().filter(|request| request.early_reply.is_none());
        open.find(|request| request.progress_token.as_ref() == Some(token))
    }

    /// Whether a reply is still to come for `name`, or for any name.
    pub fn awaits(&self, name: Option<&str>) -> bool {
        let mut names = self.queue.iter().filter_map(|request| request.name.as_deref());
        names.any(|awaited| name.is_none_or(|name| name == awaited))
    }

    /// The id for the next shorthand step.
    pub fn free_id(&self) -> i64 {
        self.last_id + 1
    }

    /// Enters a request that has just been sent.
    pub fn add(&mut self, request: SentRequest) {
        self.take_id(&request.id);
        self.open.insert(request.id.clone(), self.serial());
        self.queue.push_back(request);
    }

    /// Keeps [`free_id`](RequestLedger::free_id) from giving `id`.
    pub fn take_id(&mut self, id: &Id) {
        // Counting never gets as far as the larger ones.
        let Id::Integer(id @ 1..=0xffff_ffff_ffff) = *id else { return };
        if id == self.free_id() {
            self.last_id = id;
        } else if id > self.last_id {
            self.taken.insert(id);
        }
        while self.taken.remove(&self.free_id()) {
            self.last_id += 1;
        }
        if self.taken.len() > MOST_IDS_REMEMBERED {
            self.last_id = std::mem::take(&mut self.taken).pop_last().unwrap_or(self.last_id);
        }
    }

    /// How far from the front the request is that `reply` answers, if there is one.
    pub fn answered_by(&self, reply: &Frame<'_>, is_lockstep: bool) -> Option<usize> {
        if reply.is_anonymous_error() && (is_lockstep || self.open.len() == 1) {
            // A harness refuses a notification in this way, and then carries the request out.
            let oldest = self.oldest()?;
            return (!is_lockstep || !oldest.follows_notification).then_some(0);
        }
        let place = self.place_of(&Id::of(reply.id?))?;
        (place == 0 || !is_lockstep).then_some(place)
    }

    /// How far from the front the open request `id` is.
    pub fn place_of(&self, id: &Id) -> Option<usize> {
        usize::try_from(self.open.get(id)? - self.first).ok()
    }

    /// As [`get`](RequestLedger::get), to change it.
    pub fn get_mut(&mut self, place: usize) -> Option<&mut SentRequest> {
        self.queue.get_mut(place)
    }

    /// The request this far from the front.
    pub fn get(&self, place: usize) -> Option<&SentRequest> {
        self.queue.get(place)
    }

    /// Keeps the reply to a request that is not the oldest.
    pub fn hold(&mut self, place: usize, reply: &str) {
        let Some(request) = self.queue.get_mut(place) else { return };
        self.open.remove(&request.id);
        self.bytes_held += reply.len() + size_of::<SentRequest>();
        request.early_reply = Some(reply.into());
    }

    /// Takes out the first request, answered or not.
    pub fn pop_oldest(&mut self) -> Option<SentRequest> {
        let request = self.queue.pop_front()?;
        self.first += 1;
        match &request.early_reply {
            Some(reply) => self.bytes_held -= reply.len() + size_of::<SentRequest>(),
            None => drop(self.open.remove(&request.id)),
        }
        Some(request)
    }

    /// Takes out the first request, if its reply came early.
    pub fn pop_answered(&mut self) -> Option<SentRequest> {
        self.oldest()?.early_reply.as_ref()?;
        self.pop_oldest()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_free_id_steps_over_those_that_were_used() {
        let mut ledger = RequestLedger::default();
        let mut free_after = |id| {
            ledger.take_id(&Id::Integer(id));
            ledger.free_id()
        };
        assert_eq!([3, 1, 2, -7, i64::MAX, 2].map(&mut free_after), [1, 2, 4, 4, 4, 4]);
        let last = (0..=MOST_IDS_REMEMBERED as i64).map(|n| free_after(10 + 2 * n)).last();
        assert_eq!(last, Some(11 + 2 * MOST_IDS_REMEMBERED as i64));
    }
}
