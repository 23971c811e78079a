//! Prompts, steers and interrupts.

use hf_base::{Failure, Result, Status};
use hf_events::{
    Control, ControlLine, Event, ImageSource, Interjection, InterjectionStatus, Level,
};
use serde_json::Value;

use super::state::{Queued, StopCause, UserText};
use super::{Session, emulation};
use crate::adapter::{Feature, Image, Steering};

/// With this many prompts waiting, input is left unread.
const QUEUE_LIMIT: usize = 1024;

impl Session {
    /// Whether there is room for more control lines.
    pub fn wants_input(&self) -> bool {
        !self.input_ended && self.queue.len() < QUEUE_LIMIT
    }

    /// Takes the text of a control line. `place` names it in a notice.
    pub fn control_line(&mut self, line: &str, place: impl std::fmt::Display) {
        let value = serde_json::from_str::<Value>(&hf_base::json::mended(line));
        let control_id = value.as_ref().ok().and_then(|value| value.get("id")).cloned();
        let cause = match value.and_then(ControlLine::from_value) {
            Ok(line) if line.control.text().is_none_or(|text| !text.trim().is_empty()) => {
                return self.control(line);
            }
            Ok(_) => "its text is empty".into(),
            Err(error) => error.to_string(),
        };
        self.reject(control_id, Failure::bad_data("not a control line").quoting(cause).at(place));
    }

    fn reject(&mut self, control_id: Option<Value>, failure: Failure) {
        self.stream.notice(control_id, Level::Error, failure.to_string());
        failure.keep_worst(&mut self.failure);
    }

    /// Keeps images, which the agent is known to take, for the next prompt.
    pub fn attach(&mut self, images: Vec<Image>) {
        self.attached.extend(images);
    }

    /// Queues a prompt.
    pub fn prompt(&mut self, text: String) {
        self.enqueue(UserText { text, control_id: None }, Vec::new());
        self.settle();
    }

    fn enqueue(&mut self, prompt: UserText, images: Vec<Image>) {
        let images: Vec<Image> = self.attached.drain(..).chain(images).collect();
        if !images.is_empty() {
            emulation::announce(Feature::Image, self.agent.offer().image, &mut self.stream);
        }
        self.queue.push_back(Queued { images, ..Queued::new(prompt, false) });
    }

    fn load_images(&self, sources: &[ImageSource]) -> Result<Vec<Image>> {
        let load = |source| {
            emulation::check_offered(self.agent, Feature::Image)?;
            self.rules.load_image.ok_or_else(|| Failure::usage("this run takes no images"))?(source)
        };
        sources.iter().map(load).collect()
    }

    fn control(&mut self, line: ControlLine) {
        let control_id = line.id;
        match line.control {
            Control::Prompt { text, images } => match self.load_images(&images) {
                Ok(images) => self.enqueue(UserText { text, control_id }, images),
                Err(failure) => {
                    let failure = failure.with_status(Status::BadData).at("a prompt was not sent");
                    self.reject(control_id, failure);
                }
            },
            Control::Steer { text } => self.steer(UserText { text, control_id }),
            Control::Interrupt { apply } => self.interrupt(control_id, apply),
        }
        self.settle();
    }

    /// No more control lines will come. The queue still finishes.
    pub fn end_input(&mut self) {
        self.input_ended = true;
    }

    pub(super) fn steer(&mut self, steer: UserText) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.stopping.is_none()) else {
            return match self.queue.iter_mut().find(|queued| !queued.interrupted) {
                Some(next) => next.steers.push(steer),
                None => self.interject(steer, InterjectionStatus::Rejected),
            };
        };
        let steering = if turn.awaits_agent() {
            self.adapter.steer(&steer.text, &mut self.reports)
        } else {
            Steering::NextTurn
        };
        match steering {
            Steering::Sent => turn.steers.push(steer),
            Steering::Impossible => self.interject(steer, InterjectionStatus::Rejected),
            Steering::NextTurn => {
                let prompt =
                    UserText { text: steer.text.clone(), control_id: steer.control_id.clone() };
                let earlier_steers =
                    self.queue.iter().take_while(|queued| queued.was_steer).count();
                self.queue.insert(earlier_steers, Queued::new(prompt, true));
                self.interject(steer, InterjectionStatus::Queued);
            }
        }
    }

    pub(super) fn steered(&mut self, text: &str, delivered: bool) {
        let Some(turn) = &mut self.turn else { return };
        let Some(at) = turn.steers.iter().position(|steer| steer.text == text) else { return };
        let steer = turn.steers.remove(at);
        let status =
            if delivered { InterjectionStatus::Delivered } else { InterjectionStatus::Rejected };
        self.interject(steer, status);
    }

    pub(super) fn interject(&mut self, steer: UserText, status: InterjectionStatus) {
        let event = Event::Interjection(Interjection { text: steer.text, status });
        self.stream.answer(steer.control_id, event);
    }

    /// Each interrupt takes a turn of its own, so what a script's lines do does not depend on
    /// how fast the agent is.
    fn interrupt(&mut self, control_id: Option<Value>, apply: bool) {
        let running = self.turn.as_ref().is_some_and(|turn| turn.stopping.is_none());
        let waiting = self.queue.iter_mut().find(|queued| !queued.interrupted);
        if control_id.is_some() {
            let message =
                if running || waiting.is_some() { "interrupting" } else { "no turn to interrupt" };
            self.stream.notice(control_id, Level::Info, message);
        }
        if let (true, Some(turn)) = (running, &mut self.turn) {
            turn.applies_if_interrupted = apply;
            self.stop_turn(StopCause::Interrupt);
        } else if let Some(waiting) = waiting {
            waiting.interrupted = true;
        }
    }
}
