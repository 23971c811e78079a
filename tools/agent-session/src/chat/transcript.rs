//! The log of a held agent, as the text of a conversation.

use std::time::Instant;

use hf_base::{Output, Result};
use hf_events::{Event, EventType, InterjectionStatus, Scanned};
use hf_render::{RenderOptions, Renderer};

use crate::log::LogReader;
use crate::summary::SessionSummary;

/// What the one who types must know of the events.
pub enum Cue {
    /// A prompt was sent, by anybody.
    Prompt(String),
    /// A steer's fate is known.
    Steer { text: String, is_rejected: bool },
}

/// Renders a log, from one turn on.
pub struct Transcript {
    log: LogReader,
    view: View,
}

struct View {
    renderer: Renderer,
    /// Only its buffer is used.
    rendered: Output,
    summary: SessionSummary,
    /// The turn that started last when the chat began. Until it comes, turns are not shown.
    first_turn: Option<u64>,
    running_since: Option<Instant>,
}

impl Transcript {
    /// Of the turns before `first_turn`, only the prompts are of use, as history.
    pub fn new(log: LogReader, first_turn: u64) -> Self {
        let view = View {
            renderer: Renderer::embedded(RenderOptions::default()),
            rendered: Output::stdout(),
            summary: SessionSummary::default(),
            first_turn: (first_turn > 1).then_some(first_turn),
            running_since: None,
        };
        Transcript { log, view }
    }

    /// What the events so far add up to.
    pub fn summary(&self) -> &SessionSummary {
        &self.view.summary
    }

    /// Since when a turn has been seen to run.
    pub fn running_since(&self) -> Option<Instant> {
        self.view.running_since
    }

    /// Reads once, and gives the new text. `None` at the end of what has been written.
    pub fn read(&mut self, cues: &mut Vec<Cue>) -> Result<Option<String>> {
        if !self.log.fill()? {
            return Ok(None);
        }
        while let Some(event) = self.log.next_event()? {
            self.view.take(&event, cues);
        }
        Ok(Some(String::from_utf8_lossy(&std::mem::take(self.view.rendered.buffer())).into_owned()))
    }
}

impl View {
    fn take(&mut self, line: &Scanned<'_>, cues: &mut Vec<Cue>) {
        self.summary.take(line);
        if line.event_type == EventType::TurnStarted {
            cues.extend(
                line.member("prompt").map(|prompt| Cue::Prompt(prompt.text().into_owned())),
            );
            self.first_turn.take_if(|first| {
                line.member("turn").and_then(|turn| turn.as_u64()) == Some(*first)
            });
        }
        if self.first_turn.is_some() && line.event_type != EventType::SessionStarted {
            return;
        }
        let Some(event) = line.event() else { return };
        self.renderer.show(&event, line.time(), &mut self.rendered);
        match event {
            Event::TurnStarted(_) => self.running_since = Some(Instant::now()),
            Event::TurnFinished(_) => self.running_since = None,
            Event::Interjection(steer) => {
                let is_rejected = steer.status == InterjectionStatus::Rejected;
                cues.push(Cue::Steer { text: steer.text, is_rejected });
            }
            _ => {}
        }
    }
}
