//! The acts that still wait for something, in bounded memory.

use std::collections::HashMap;

use hf_base::{Code, Failure, Json, Result, Status, text};
use hf_rpc::Id;

/// The most acts that may wait for a reply, or for an observation.
const LIMIT: usize = 100_000;

/// Fails if one more act cannot be kept waiting.
pub fn check_limit(waiting: usize, for_what: &str) -> Result<()> {
    if waiting < LIMIT {
        return Ok(());
    }
    let message = format_args!("more acts wait for {for_what} than the limit of {LIMIT}");
    Err(Failure::new(Status::BadData, Code::TooLarge, message))
}

/// `id 7`, for a message.
pub fn name(id: impl ToString) -> String {
    format!("id {}", text::excerpt(&id.to_string(), 60))
}

/// The acts of a trace that have had no reply, by id, with a count for an id that is reused.
#[derive(Default)]
pub struct OpenActs {
    counts: HashMap<Id, u64>,
}

impl OpenActs {
    /// Notes an act that was sent.
    pub fn open(&mut self, id: Json<'_>) -> Result<()> {
        check_limit(self.counts.len(), "a reply")?;
        *self.counts.entry(Id::of(id)).or_default() += 1;
        Ok(())
    }

    /// Returns whether the reply answers an act.
    #[inline]
    pub fn close(&mut self, id: Option<Json<'_>>) -> bool {
        let (Some(id), Some(any_open)) = (id, self.counts.keys().next()) else { return false };
        // An error that names no request is the only open one's.
        let id = if id.is_null() && self.counts.len() == 1 { any_open.clone() } else { Id::of(id) };
        let count = self.counts.remove(&id);
        if let Some(count @ 2..) = count {
            self.counts.insert(id, count - 1);
        }
        count.is_some()
    }

    /// One act that is still open, the same in every run.
    pub fn lowest(&self) -> Option<&Id> {
        self.counts.keys().min()
    }
}
