//! What a renderer remembers from one event to the next.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime};

use crate::screen::Screen;

#[derive(Default)]
pub(super) struct ShownTurn {
    /// By the events' clock, which may be a recording's.
    pub(super) began: Option<SystemTime>,
    pub(super) shown_since: Option<Instant>,
    pub(super) is_thinking: bool,
    /// The open messages whose deltas were shown.
    pub(super) streamed: HashSet<String>,
    pub(super) calls: HashMap<String, ShownCall>,
    /// The call of each open permission request.
    pub(super) asks: HashMap<String, String>,
    /// The open requests that have no line yet, and when each gets one.
    pub(super) unannounced: Vec<(String, Instant)>,
    /// Calls that are named only when the working line is next drawn.
    pub(super) unnamed: Vec<String>,
    /// The call whose title the last note stands under.
    pub(super) heading: Option<String>,
}

/// Draws one stream of events.
pub struct Renderer {
    pub(super) screen: Screen,
    pub(super) shows_notes: bool,
    pub(super) shows_thinking: bool,
    /// A warning between turns is about how the run is set up, and shows even where notes do not.
    pub(super) is_in_turn: bool,
    /// The terminal may be asking the user about a call: writing at once would split the question.
    pub(super) yields_to_questions: bool,
    /// Nothing else shows that a request is open.
    pub(super) announces_asks: bool,
    pub(super) turn: ShownTurn,
    pub(super) last_drawn: Instant,
    pub(super) last_error: Option<String>,
}

pub(super) fn between(began: Option<SystemTime>, ended: Option<SystemTime>) -> Option<Duration> {
    ended?.duration_since(began?).ok()
}

pub(super) struct ShownCall {
    pub(super) verb: String,
    pub(super) object: String,
    pub(super) began: Option<SystemTime>,
    pub(super) was_refused: bool,
    /// A rule allowed it, so its title is all that is shown unless it fails.
    pub(super) is_routine: bool,
}
