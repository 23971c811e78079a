//! The queue of prompts, and the numbers of their turns. It does no I/O.
//!
//! A prompt has its number from the moment that it is queued, so that its caller can leave and
//! come back for it. The agent gets one prompt at a time, with that number as the control line's
//! id. Its own count of turns is nearly always the same, but a steer that it takes as a new turn
//! overtakes the queue, and a prompt that it refuses has no turn. Its events then get our number.

use std::borrow::Cow;
use std::collections::VecDeque;

use hf_base::flags::Size;
use hf_base::{Code, Failure, Json, Result, Status, json};
use hf_events::{Control, ControlLine, Event, EventType, InterjectionStatus, Level, Scanned};
use serde_json::Value;

const MAX_QUEUED: usize = 1024;
const MAX_QUEUED_BYTES: usize = 256 << 20;

/// Names a steer until its fate is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SteerId(u64);

/// What an event has settled.
#[derive(Debug, PartialEq)]
pub enum Settled {
    /// A steer went into this turn, or into none.
    Steer(SteerId, Option<u64>),
    /// The agent would not take the prompt with this number, and said why.
    Refused(u64, String),
}

/// The turns that have a number and have not finished.
pub struct Turns {
    /// The agent drops a longer control line, and cannot tell us which it was.
    line_limit: Size,
    newest: u64,
    /// Each with its control line.
    queue: VecDeque<(u64, String)>,
    queued_bytes: usize,
    /// What the agent has and has not started, by the id of its control line.
    handed_over: VecDeque<(Value, u64)>,
    running: Option<u64>,
    /// The agent's own number for the running turn is another.
    renumbers: bool,
    steers: u64,
    open_steers: Vec<SteerId>,
}

impl SteerId {
    fn control_id(self) -> Value {
        format!("steer-{}", self.0).into()
    }
}

/// A control line, without its newline.
pub fn control_line(control: Control, id: Option<Value>) -> String {
    serde_json::to_string(&ControlLine { control, id }).unwrap_or_default()
}

impl Turns {
    /// No turns yet.
    pub fn new(line_limit: Size) -> Self {
        Turns {
            line_limit,
            newest: 0,
            queue: VecDeque::new(),
            queued_bytes: 0,
            handed_over: VecDeque::new(),
            running: None,
            renumbers: false,
            steers: 0,
            open_steers: Vec::new(),
        }
    }

    /// Takes the agent's own limit on a control line.
    pub fn lower_line_limit(&mut self, limit: Size) {
        self.line_limit = Size(self.line_limit.0.min(limit.0));
    }

    /// Queues a prompt, and gives the number of its turn.
    pub fn push(&mut self, prompt: Control) -> Result<u64> {
        let line = self.bounded_line(prompt, (self.newest + 1).into())?;
        if self.queue.len() >= MAX_QUEUED || self.queued_bytes + line.len() > MAX_QUEUED_BYTES {
            let cause = format_args!("the queue is full, with {} prompts", self.queue.len());
            return Err(Failure::new(Status::No, Code::NotSent, cause).advising("nothing was sent"));
        }
        self.newest += 1;
        self.queued_bytes += line.len();
        self.queue.push_back((self.newest, line));
        Ok(self.newest)
    }

    /// The control line of the next prompt, once the agent has nothing else to do.
    pub fn hand_over(&mut self) -> Option<String> {
        if self.current().is_some() {
            return None;
        }
        let (number, line) = self.queue.pop_front()?;
        self.queued_bytes -= line.len();
        self.handed_over.push_back((number.into(), number));
        Some(line)
    }

    /// Takes back every prompt that the agent has not been given, and gives their numbers.
    pub fn withdraw_queue(&mut self) -> Vec<u64> {
        self.queued_bytes = 0;
        self.queue.drain(..).map(|(number, _)| number).collect()
    }

    /// Notes a steer, and gives its control line.
    pub fn steer(&mut self, text: String) -> Result<(SteerId, String)> {
        self.steers += 1;
        let id = SteerId(self.steers);
        let line = self.bounded_line(Control::Steer { text }, id.control_id())?;
        self.open_steers.push(id);
        Ok((id, line))
    }

    /// The highest number that has been given out, or 0.
    pub fn newest(&self) -> u64 {
        self.newest
    }

    /// The turn that runs, or that the agent is about to start.
    pub fn current(&self) -> Option<u64> {
        self.running.or(self.handed_over.front().map(|(_, number)| *number))
    }

    /// Whether this turn has yet to start.
    pub fn is_waiting(&self, number: u64) -> bool {
        self.queue.iter().any(|(queued, _)| *queued == number)
            || self.handed_over.iter().any(|(_, handed)| *handed == number)
    }

    /// How many prompts wait behind the current turn.
    pub fn queued(&self) -> usize {
        let waiting = self.queue.len() + self.handed_over.len();
        waiting - usize::from(self.running.is_none() && !self.handed_over.is_empty())
    }

    /// Whether a steer may still turn out to be a turn of its own.
    pub fn has_open_steers(&self) -> bool {
        !self.open_steers.is_empty()
    }

    /// Follows an event. Gives its line with our number for its turn, and what it has settled.
    pub fn follow<'a>(&mut self, event: &Scanned<'a>) -> (Cow<'a, str>, Option<Settled>) {
        let mut settled = None;
        match event.event_type {
            EventType::TurnStarted => {
                let number = self.take_handed_over(event).unwrap_or_else(|| self.next_number());
                self.running = Some(number);
                self.renumbers = event.member("turn").and_then(Json::as_u64) != Some(number);
            }
            EventType::Interjection => settled = self.settle_steer(event),
            EventType::Notice => {
                if let Some(Event::Notice(notice)) = event.event()
                    && notice.level == Level::Error
                    && let Some(number) = self.take_handed_over(event)
                {
                    settled = Some(Settled::Refused(number, notice.message));
                }
            }
            _ => {}
        }
        let mut line = Cow::Borrowed(event.text);
        if let (true, Some(number)) = (self.renumbers, self.running)
            && let Some(theirs) = event.member("turn")
        {
            line = json::with_value(event.text, theirs, &number.to_string()).into();
        }
        if event.event_type == EventType::TurnFinished {
            self.running = None;
        }
        (line, settled)
    }

    fn bounded_line(&self, control: Control, id: Value) -> Result<String> {
        let (line, limit) = (control_line(control, Some(id)), self.line_limit);
        if line.len() > limit.0 {
            let cause =
                format_args!("the prompt is longer than the limit of {limit} (--max-record)");
            return Err(
                Failure::new(Status::BadData, Code::TooLarge, cause).advising("nothing was sent")
            );
        }
        Ok(line)
    }

    fn next_number(&mut self) -> u64 {
        self.newest += 1;
        self.newest
    }

    fn take_handed_over(&mut self, event: &Scanned<'_>) -> Option<u64> {
        let id = control_id(event)?;
        let at = self.handed_over.iter().position(|(handed, _)| *handed == id)?;
        self.handed_over.remove(at).map(|(_, number)| number)
    }

    fn settle_steer(&mut self, event: &Scanned<'_>) -> Option<Settled> {
        let (Event::Interjection(fate), id) = (event.event()?, control_id(event)?) else {
            return None;
        };
        let at = self.open_steers.iter().position(|steer| steer.control_id() == id)?;
        let turn = match fate.status {
            InterjectionStatus::Delivered => self.current(),
            InterjectionStatus::Queued => {
                let number = self.next_number();
                self.handed_over.push_back((id, number));
                Some(number)
            }
            InterjectionStatus::Rejected => None,
        };
        Some(Settled::Steer(self.open_steers.remove(at), turn))
    }
}

fn control_id(event: &Scanned<'_>) -> Option<Value> {
    event.member("control_id")?.to_value().ok()
}
