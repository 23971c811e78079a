//! What a session has for the outside world, in order.

use std::collections::VecDeque;
use std::time::SystemTime;

use hf_events::{Event, EventRecord, Level, Notice};
use serde_json::Value;

use super::workspace::Relocation;
use crate::adapter::ProcessOrder;

/// Something for the loop around a session to do.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly all are events, which a box would slow")]
pub enum LoopAction {
    Emit(EventRecord),
    Order(ProcessOrder),
}

/// Past this many, early events are not held back any longer.
const EARLY_LIMIT: usize = 32;

/// Numbers the events, and queues them with the orders.
#[derive(Default)]
pub struct Stream {
    pub actions: VecDeque<LoopAction>,
    /// The running turn's number.
    pub turn: Option<u64>,
    pub relocation: Option<Relocation>,
    seq: u64,
    messages: u64,
    calls: u64,
    /// What came before `session.started`, which scripts expect on the first line.
    early: Vec<(Option<Value>, Event)>,
}

impl Stream {
    /// Queues an event that answers no control line.
    pub fn emit(&mut self, event: Event) {
        self.answer(None, event);
    }

    /// Queues an event, with the id of the control line that it answers.
    pub fn answer(&mut self, control_id: Option<Value>, mut event: Event) {
        if let Some(relocation) = &self.relocation {
            relocation.event(&mut event);
        }
        if self.seq > 0 {
            return self.write(control_id, event);
        }
        let opens = matches!(event, Event::SessionStarted(_));
        let closes = matches!(event, Event::SessionFinished(_));
        self.early.insert(if opens { 0 } else { self.early.len() }, (control_id, event));
        if opens || closes || self.early.len() > EARLY_LIMIT {
            for (control_id, event) in std::mem::take(&mut self.early) {
                self.write(control_id, event);
            }
        }
    }

    fn write(&mut self, control_id: Option<Value>, event: Event) {
        self.seq += 1;
        let record = EventRecord {
            seq: self.seq,
            time: SystemTime::now(),
            turn: self.turn,
            control_id,
            event,
        };
        self.actions.push_back(LoopAction::Emit(record));
    }

    /// Queues a `notice`.
    pub fn notice(&mut self, control_id: Option<Value>, level: Level, message: impl Into<String>) {
        self.answer(control_id, Event::Notice(Notice::new(level, message)));
    }

    /// Queues an order, behind the events so far.
    pub fn order(&mut self, order: ProcessOrder) {
        self.actions.push_back(LoopAction::Order(order));
    }

    /// An id that no message of this run has had.
    pub fn new_message_id(&mut self) -> String {
        self.messages += 1;
        format!("m{}", self.messages)
    }

    /// Agents reuse their own ids.
    pub fn new_call_id(&mut self) -> String {
        self.calls += 1;
        format!("c{}", self.calls)
    }
}
