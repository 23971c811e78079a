//! A request for permission, while it is on the screen.

use std::time::{Duration, Instant};

use hf_base::{Result, has_passed};
use hf_gate::{Answer, By};

use super::editor::Editor;
use super::terminal::Footer;
use crate::flags::TOOL;
use crate::wire::OpenRequest;

/// How long the keyboard must rest before a key counts as an answer. Whoever is typing a steer
/// as the question appears would otherwise answer it with the rest of the line.
const QUIET_TIME: Duration = Duration::from_millis(600);

const OFFER: &str = "Type a to allow this for the rest of the conversation.\n";

/// What a line that was typed under a question says.
pub fn answer(typed: &str) -> Answer {
    if !typed.trim().eq_ignore_ascii_case("a") {
        return Answer::typed(typed);
    }
    let why = "the user allowed it for the rest of the conversation".into();
    Answer { allows: true, why, by: By::Terminal, is_lasting: true }
}

/// The open question.
pub struct OpenQuestion {
    pub id: String,
    stage: Stage,
}

enum Stage {
    /// Keys are still meant for the draft, until this time.
    Settling(Instant),
    /// The prompt for the answer has been drawn.
    Answering(Editor),
}

impl OpenQuestion {
    /// Also gives the question's lines, without the prompt for its answer.
    pub fn new(request: &OpenRequest) -> Result<(OpenQuestion, String)> {
        let wording = hf_gate::wording(TOOL, &request.event, &request.reason)?;
        let lines = wording.strip_suffix(hf_gate::PROMPT).unwrap_or(&wording).to_owned() + OFFER;
        Ok((
            OpenQuestion {
                id: request.id.clone(),
                stage: Stage::Settling(Instant::now() + QUIET_TIME),
            },
            lines,
        ))
    }

    /// Notes that a key was pressed, or that the question has only now reached the screen.
    pub fn restart_quiet_time(&mut self) {
        if let Stage::Settling(until) = &mut self.stage {
            *until = Instant::now() + QUIET_TIME;
        }
    }

    /// Notes that no key was waiting.
    pub fn note_quiet(&mut self) {
        if has_passed(self.deadline()) {
            self.stage = Stage::Answering(Editor::default());
        }
    }

    /// When it will take an answer, if no key comes first.
    pub fn deadline(&self) -> Option<Instant> {
        match self.stage {
            Stage::Settling(until) => Some(until),
            Stage::Answering(_) => None,
        }
    }

    /// The answer so far, once keys count as one.
    pub fn answer(&mut self) -> Option<&mut Editor> {
        match &mut self.stage {
            Stage::Settling(_) => None,
            Stage::Answering(editor) => Some(editor),
        }
    }

    /// What stands under the question.
    pub fn footer(&self) -> Footer {
        let Stage::Answering(editor) = &self.stage else { return Footer::default() };
        let (before, after) = editor.halves();
        Footer {
            prompt: hf_gate::PROMPT,
            typed: (before.into(), after.into()),
            hint: String::new(),
        }
    }
}
