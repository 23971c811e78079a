//! Children that are being ended while a tool's loop goes on with other work.

use std::time::Instant;

use hf_base::{Poll, earliest};

use crate::{Child, Ending};

/// Takes children that are no longer needed, and drops their output. Dropping it waits for them.
#[derive(Default)]
pub struct Departures(Vec<Child>);

impl Departures {
    /// Starts to end `child`, without waiting.
    pub fn add(&mut self, mut child: Child, ending: Ending) {
        child.begin_end(ending);
        self.0.push(child);
    }

    /// Whether all of them have gone.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Names what to wait for, and gives the time at which the next step is due.
    pub fn watch(&mut self, poll: &mut Poll) -> Option<Instant> {
        earliest(self.0.iter_mut().map(|child| {
            child.watch(poll, true);
            child.end_deadline()
        }))
    }

    /// After the wait: takes each child a step further.
    pub fn pump(&mut self, poll: &Poll) {
        self.0.retain_mut(|child| {
            child.pump(poll, |_| {});
            !child.has_ended()
        });
    }
}
