//! What each event looks like.

mod calls;
mod state;

use std::time::{Duration, Instant, SystemTime};

use hf_base::{Failure, Output, earliest, has_passed};
use hf_events::{
    Event, InterjectionStatus, Level, MessageFinished, MessageStatus, TurnFinished, TurnStatus,
};

use crate::screen::Screen;
use crate::screen::Style::{self, Accent, Bad, Bold, Faint, Good, Plain, Warning};
use crate::wording::{self, brief, details};
pub use state::Renderer;
use state::{ShownTurn, between};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const FRAME: Duration = Duration::from_millis(100);
/// How long text must stall in the middle of a line before the working line breaks it.
const STALL: Duration = Duration::from_secs(3);
/// A request that a rule allows within this time is not shown as one.
const ASK_DELAY: Duration = Duration::from_secs(1);

/// What is shown besides the answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct RenderOptions {
    /// Show the notes even if stderr is not a terminal.
    pub verbose: bool,
    /// Show the reasoning.
    pub thinking: bool,
    /// The run is another terminal's, so nobody asks about its permissions on this one.
    pub asked_elsewhere: bool,
}

impl Renderer {
    /// `out` is stdout, here and in every other call. The caller flushes it.
    pub fn new(options: RenderOptions, out: &Output) -> Self {
        Renderer::on(Screen::new(out), options)
    }

    /// For a program that owns the terminal itself. The answer and the notes all go into the
    /// buffer of `out`, as they should look there, and no working line is drawn.
    pub fn embedded(options: RenderOptions) -> Self {
        Renderer { announces_asks: false, ..Renderer::on(Screen::embedded(), options) }
    }

    fn on(screen: Screen, options: RenderOptions) -> Self {
        Renderer {
            shows_notes: options.verbose || screen.notes_on_terminal,
            shows_thinking: options.thinking,
            is_in_turn: false,
            yields_to_questions: screen.can_redraw && !options.asked_elsewhere,
            announces_asks: !screen.can_redraw,
            screen,
            turn: ShownTurn::default(),
            last_drawn: Instant::now(),
            last_error: None,
        }
    }

    /// Whether deltas show at all. If not, a reader need not parse them.
    pub fn wants_deltas(&self) -> bool {
        self.screen.answers_on_terminal || self.screen.can_redraw || self.shows_thinking
    }

    /// `time` is when the event was written.
    pub fn show(&mut self, event: &Event, time: Option<SystemTime>, out: &mut Output) {
        self.turn.is_thinking = matches!(event, Event::ThinkingDelta(_));
        match event {
            Event::TextDelta(delta) if self.screen.answers_on_terminal => {
                self.turn.streamed.insert(delta.message.clone());
                self.screen.answer(&delta.text, out);
            }
            Event::ThinkingDelta(delta) if self.shows_thinking => {
                self.screen.thought(&delta.text, out);
            }
            Event::MessageFinished(message) => self.finish_message(message, out),
            Event::TextDelta(_) | Event::ThinkingDelta(_) => return,
            Event::Notice(notice) if notice.is_told() => return,
            _ if self.shows_notes => return self.show_note(event, time, out),
            Event::TurnStarted(_) | Event::TurnFinished(_) => {
                self.is_in_turn = matches!(event, Event::TurnStarted(_));
                return;
            }
            Event::Notice(notice)
                if notice.about.is_some()
                    || (notice.level == Level::Warning && !self.is_in_turn) =>
            {
                return self.show_note(event, time, out);
            }
            _ => return,
        }
        self.turn.heading = None;
        self.last_drawn = Instant::now();
    }

    /// Writes out stderr and moves the working line on. Returns when to call it again.
    pub fn tick(&mut self, out: &mut Output) -> Option<Instant> {
        let is_asking = self.yields_to_questions && !self.turn.asks.is_empty();
        let is_working = self.screen.can_redraw && !is_asking;
        let since = if is_working { self.turn.shown_since } else { None };
        let next = since.map(|since| {
            let due = self.last_drawn + if self.screen.is_mid_line() { STALL } else { FRAME };
            if Instant::now() < due {
                return due;
            }
            self.draw_working_line(since.elapsed(), out);
            self.last_drawn = Instant::now();
            self.last_drawn + FRAME
        });
        self.announce_asks(|_, due| has_passed(Some(due)), out);
        self.screen.flush();
        earliest([next, self.turn.unannounced.first().map(|(_, due)| *due)])
    }

    /// Leaves the cursor at the start of an empty line.
    pub fn close(&mut self, out: &mut Output) {
        self.announce_asks(|_, _| true, out);
        self.screen.erase_status(out);
        self.screen.end_line(out);
        self.screen.end_answer(out);
        self.screen.flush();
    }

    /// `failure`, without its message if the last closing line gave that cause already.
    pub fn without_repeating(&self, failure: Failure) -> Failure {
        match &self.last_error {
            Some(error) if failure.to_string().ends_with(error) => {
                Failure { told: true, ..failure }
            }
            _ => failure,
        }
    }

    fn draw_working_line(&mut self, elapsed: Duration, out: &mut Output) {
        if !out.is_flushed() {
            return;
        }
        for id in std::mem::take(&mut self.turn.unnamed) {
            self.head(&id, out);
        }
        let doing = match self.turn.calls.len() {
            _ if !self.turn.asks.is_empty() => "waiting for permission".to_owned(),
            0 if self.turn.is_thinking => "thinking".to_owned(),
            0 => "working".to_owned(),
            1 => "running".to_owned(),
            count => format!("running {count} tools"),
        };
        let frame = SPINNER[(elapsed.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
        let time = (elapsed.as_secs() > 0).then(|| wording::duration(elapsed));
        let words = format!(" {doing}{}", details([time]));
        self.screen.status(&[(Plain, "  "), (Accent, frame), (Faint, &words)], out);
    }

    fn finish_message(&mut self, message: &MessageFinished, out: &mut Output) {
        let was_streamed = self.turn.streamed.remove(&message.message);
        if !was_streamed && message.status != MessageStatus::Abandoned {
            self.screen.answer(&message.text, out);
        }
        self.screen.end_answer(out);
        let remark = match message.status {
            MessageStatus::Abandoned if was_streamed => "the agent took that text back",
            MessageStatus::Cut if self.shows_notes && !message.text.is_empty() => {
                "that text was cut short"
            }
            _ => return,
        };
        self.note(&[(Warning, "! "), (Faint, remark)], out);
    }

    fn show_note(&mut self, event: &Event, time: Option<SystemTime>, out: &mut Output) {
        match event {
            Event::SessionStarted(session) => {
                let sandbox = session.confined.map(wording::sandbox);
                let copy = session.copy.as_ref().map(|name| format!("copy {name}"));
                let about =
                    details([session.model.clone(), Some(session.session.clone()), sandbox, copy]);
                self.screen.gap(out);
                self.note(&[(Faint, &session.agent), (Faint, &about)], out);
            }
            Event::TurnStarted(turn) => {
                let shown_since = Some(Instant::now());
                self.turn = ShownTurn { began: time, shown_since, ..ShownTurn::default() };
                self.last_error = None;
                self.screen.gap(out);
                self.note(&[(Accent, "❯ "), (Bold, &brief(&turn.prompt))], out);
            }
            Event::ToolStarted(call) => self.start_call(call, time, out),
            Event::PermissionRequested(request) => {
                self.start_call(&request.call, time, out);
                self.turn.asks.insert(request.id.clone(), request.call.call.clone());
                if self.announces_asks {
                    self.turn.unannounced.push((request.id.clone(), Instant::now() + ASK_DELAY));
                }
            }
            Event::PermissionResolved(resolved) => self.resolve(resolved, time, out),
            Event::ToolFinished(finished) => self.finish_call(finished, time, out),
            Event::Interjection(said) => {
                let fate = match said.status {
                    InterjectionStatus::Delivered => (Faint, " · delivered"),
                    InterjectionStatus::Queued => (Faint, " · queued"),
                    InterjectionStatus::Rejected => (Warning, " · rejected"),
                };
                self.note(&[(Accent, "» "), (Bold, &brief(&said.text)), fate], out);
            }
            Event::Notice(notice) => {
                let (mark, style) = match notice.level {
                    Level::Info => ((Faint, "i "), Faint),
                    Level::Warning => ((Warning, "! "), Warning),
                    Level::Error => ((Bad, "✗ "), Bad),
                };
                self.note(&[mark, (style, notice.message.trim())], out);
            }
            Event::TurnFinished(turn) => self.finish_turn(turn, time, out),
            _ => {}
        }
    }

    fn note(&mut self, parts: &[(Style, &str)], out: &mut Output) {
        self.screen.note(parts, out);
        self.turn.heading = None;
        self.last_drawn = Instant::now();
    }

    fn finish_turn(&mut self, end: &TurnFinished, time: Option<SystemTime>, out: &mut Output) {
        let outcome = match end.status {
            TurnStatus::Completed => (Good, "✓ completed"),
            TurnStatus::Failed => (Bad, "✗ failed"),
            TurnStatus::Interrupted => (Warning, "■ interrupted"),
            TurnStatus::Timeout => (Bad, "✗ timed out"),
            TurnStatus::Unknown => (Warning, "? outcome unknown"),
        };
        let elapsed = between(self.turn.began, time).map(wording::duration);
        let usage = wording::usage(end.usage.unwrap_or_default());
        self.screen.gap(out);
        self.note(&[outcome, (Faint, &details([elapsed].into_iter().chain(usage)))], out);
        for line in end.error.iter().flat_map(|error| error.lines()) {
            self.note(&[(Plain, "  "), (outcome.0, line)], out);
        }
        self.last_error = end.error.clone().filter(|error| !error.is_empty());
        self.turn = ShownTurn::default();
    }
}
