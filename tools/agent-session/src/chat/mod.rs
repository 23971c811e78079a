//! `agent-session chat`: a conversation at the terminal.
//!
//! It is a client like any other, so scripts can use the same agent meanwhile. A new agent gets a
//! host that is tied to the chat, and so ends with it even after a KILL. This process alone reads
//! the keyboard and draws, and while a question is open it leaves the log unread, so nothing can
//! be drawn over the question.

mod editor;
mod keys;
mod question;
mod terminal;
mod transcript;

use std::collections::VecDeque;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

use hf_base::{Code, Failure, Poll, Result, Status, earliest, signals, text};
use hf_gate::Answer;
use hf_held::{Folder, Holding, Name};
use rustix::io::Errno;
use rustix::stdio::stdin;

use crate::client::{self, HostConnection, NamedSession};
use crate::flags::ChatFlags;
use crate::host::Lifetime;
use crate::wire::{HostOrder, HostReport, OpenRequest};
use editor::Editor;
use keys::{Edit, Key, KeyDecoder, Motion};
use question::OpenQuestion;
use terminal::{ChatTerminal, Footer, faint};
use transcript::{Cue, Transcript};

const HELP: &str = "\
Enter       sends the text; during a turn, steers it
Alt-Enter   adds a line
Up, Down    move between lines, and through earlier prompts
Ctrl-C      interrupts the turn, or else clears the text
Ctrl-D      on an empty line, leaves
Ctrl-A, B, E, F, H, K, L, U, W and Z work as in a shell
At a question, y allows the call once and a for the rest of the
conversation; any other text refuses it, and is given as the reason";

struct Chat {
    host: HostConnection,
    /// The orders that the host has yet to report on, the oldest first.
    unreported: VecDeque<HostOrder>,
    transcript: Transcript,
    terminal: ChatTerminal,
    keyboard: KeyDecoder,
    draft: Editor,
    /// Our steers whose fate the log has yet to show.
    steers: Vec<String>,
    /// The open requests that have not been shown.
    requests: VecDeque<OpenRequest>,
    /// The open requests that have.
    shown: Vec<String>,
    asking: Option<OpenQuestion>,
}

/// Talks until Ctrl-D, or until the agent ends.
pub fn run(flags: ChatFlags) -> Result<()> {
    ChatTerminal::check()?;
    let (name, founded) = match flags.name {
        Some(name) => (name, None),
        None => {
            let name: Name =
                format!("chat-{}", std::process::id()).parse().map_err(Failure::usage)?;
            let connection = client::connect_or_start(&name, flags.agent, Lifetime::Tied)?;
            (name, Some(connection))
        }
    };
    signals::catch()?;
    let folder = Folder::locate(Holding::Agents)?;
    let held = NamedSession { folder: &folder, name: &name };
    let (host, HostReport::Turn(place)) =
        held.order(&HostOrder::Follow, None).map_err(|failure| failure.at(&name))?
    else {
        return Err(Failure::new(Status::Unknown, Code::OutcomeUnknown, "its host named no turn"));
    };
    let mut chat = Chat {
        host,
        unreported: VecDeque::new(),
        transcript: Transcript::new(held.log_of(place)?, place.turn),
        terminal: ChatTerminal::open()?,
        keyboard: KeyDecoder::default(),
        draft: Editor::default(),
        steers: Vec::new(),
        requests: VecDeque::new(),
        shown: Vec::new(),
        asking: None,
    };
    chat.talk()?;
    let parting = match founded {
        Some(mut host) => {
            chat.terminal.show(Footer { hint: "ending the agent".into(), ..Footer::default() })?;
            host.ask(&HostOrder::Stop, None)?;
            while chat.show_more()? {}
            chat.transcript.summary().advice_to_resume()
        }
        None => format!(
            "{name} is still there: `agent-session chat {name}` comes back, and `stop` ends it"
        ),
    };
    chat.note(&parting);
    Ok(())
}

impl Chat {
    fn talk(&mut self) -> Result<()> {
        let mut poll = Poll::new();
        loop {
            // The reports come first: what they tell of is in the log by then.
            while let Some(report) = self.host.next_report()? {
                self.take_report(report);
            }
            if self.host.socket.has_ended() {
                while self.show_more()? {}
                let summary = self.transcript.summary();
                let ended = Failure::new(Status::Unknown, Code::AgentEnded, "the agent has ended");
                return Err(ended.quoting(summary.cause()).advising(summary.advice_to_resume()));
            }
            let has_more = self.asking.is_none() && self.show_more()?;
            if !has_more && self.asking.is_none() {
                self.ask_next()?;
            }
            self.terminal.show(self.footer())?;

            poll.clear();
            poll.read(stdin());
            self.host.socket.watch(&mut poll, true);
            let next_second = (self.transcript.running_since())
                .map(|since| since + Duration::from_secs(since.elapsed().as_secs() + 1));
            let settled = self.asking.as_ref().and_then(OpenQuestion::deadline);
            poll.wait(earliest([has_more.then(Instant::now), next_second, settled]))?;
            self.host.socket.pump(&poll);
            if !poll.is_readable(stdin()) {
                self.asking.iter_mut().for_each(OpenQuestion::note_quiet);
            } else if self.read_keys()?.is_break() {
                return Ok(());
            }
        }
    }

    fn order(&mut self, order: HostOrder) {
        self.host.send(&order);
        self.unreported.push_back(order);
    }

    fn take_report(&mut self, report: HostReport) {
        match report {
            HostReport::Grown => {}
            HostReport::Asking(requests) => self.take_requests(requests),
            report => match (self.unreported.pop_front(), report) {
                // The turn had ended, and the steer went nowhere.
                (Some(HostOrder::Steer { text, .. }), HostReport::Failed(_)) => {
                    self.steers.retain(|steer| *steer != text);
                    self.order(HostOrder::Prompt(text));
                }
                (_, HostReport::Failed(failure)) => self.note(&failure.to_string()),
                _ => {}
            },
        }
    }

    fn take_requests(&mut self, requests: Vec<OpenRequest>) {
        let is_open = |id: &String| requests.iter().any(|request| request.id == *id);
        if self.asking.take_if(|asking| !is_open(&asking.id)).is_some() {
            self.note("That needs no answer any more: it was withdrawn, or answered elsewhere.");
        }
        self.shown.retain(is_open);
        self.requests =
            requests.into_iter().filter(|request| !self.shown.contains(&request.id)).collect();
    }

    fn ask_next(&mut self) -> Result<()> {
        let Some(request) = self.requests.pop_front() else { return Ok(()) };
        let (mut asking, lines) = OpenQuestion::new(&request)?;
        self.terminal.print_lines(&lines);
        self.terminal.show(asking.footer())?;
        asking.restart_quiet_time();
        self.shown.push(request.id);
        self.asking = Some(asking);
        Ok(())
    }

    /// Shows the next piece of the log. False if there was none.
    fn show_more(&mut self) -> Result<bool> {
        let mut cues = Vec::new();
        let Some(text) = self.transcript.read(&mut cues)? else { return Ok(false) };
        self.terminal.print(&text);
        for cue in cues {
            match cue {
                Cue::Prompt(prompt) => self.draft.remember(&prompt),
                Cue::Steer { text, is_rejected } => {
                    let Some(at) = self.steers.iter().position(|steer| *steer == text) else {
                        continue;
                    };
                    self.steers.remove(at);
                    // It is not sent again unasked: the model may have seen it.
                    if is_rejected && self.draft.is_empty() {
                        self.draft.apply(Edit::Insert(text));
                    }
                }
            }
        }
        Ok(true)
    }

    fn note(&mut self, words: &str) {
        self.terminal.print_lines(&format!("{}\n", faint(&text::one_line(words))));
    }

    fn footer(&self) -> Footer {
        if let Some(asking) = &self.asking {
            return asking.footer();
        }
        let hint = match self.transcript.running_since().map(|since| since.elapsed().as_secs()) {
            Some(seconds) if self.is_interrupting() => format!("interrupting · {seconds} s"),
            Some(seconds) if !self.steers.is_empty() => {
                format!("working · {seconds} s · your steer is on its way · Ctrl-C interrupts")
            }
            Some(seconds) => format!("working · {seconds} s · Enter steers · Ctrl-C interrupts"),
            None => "Enter sends · /help lists the keys · Ctrl-D leaves".to_owned(),
        };
        let (before, after) = self.draft.halves();
        Footer { prompt: "› ", typed: (before.into(), after.into()), hint }
    }

    fn is_interrupting(&self) -> bool {
        self.unreported.iter().any(|order| matches!(order, HostOrder::InterruptAndApply))
    }

    fn read_keys(&mut self) -> Result<ControlFlow<()>> {
        let mut bytes = vec![0; 64 * 1024];
        let count = match rustix::io::read(stdin(), &mut bytes[..]) {
            Err(Errno::AGAIN | Errno::INTR) => return Ok(Continue(())),
            Ok(0) | Err(_) => return Ok(Break(())),
            Ok(count) => count,
        };
        self.asking.iter_mut().for_each(OpenQuestion::restart_quiet_time);
        for key in self.keyboard.keys(&bytes[..count]) {
            if self.press(key)?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    fn press(&mut self, key: Key) -> Result<ControlFlow<()>> {
        let is_busy = self.transcript.running_since().is_some();
        let is_asking = self.asking.is_some();
        let editor = self.asking.as_mut().and_then(OpenQuestion::answer).unwrap_or(&mut self.draft);
        match key {
            Key::Edit(edit) => editor.apply(edit),
            Key::EndOfInput if editor.is_empty() => return Ok(Break(())),
            Key::EndOfInput => editor.apply(Edit::Remove(Motion::Right)),
            Key::Enter if is_asking => self.answer(),
            Key::Enter => self.submit(is_busy),
            Key::Interrupt if !is_busy => drop(editor.take()),
            // A second one would wait behind the first, and end the next turn.
            Key::Interrupt if self.is_interrupting() => {}
            Key::Interrupt => self.order(HostOrder::InterruptAndApply),
            Key::Suspend => self.terminal.suspend()?,
            // It would wipe the question, and leave the prompt for its answer.
            Key::ClearScreen if is_asking => {}
            Key::ClearScreen => self.terminal.clear(),
        }
        Ok(Continue(()))
    }

    fn submit(&mut self, is_busy: bool) {
        let text = self.draft.take();
        if text.trim().is_empty() {
            return;
        }
        self.draft.remember(&text);
        if text.trim() == "/help" {
            HELP.lines().for_each(|line| self.note(line));
        } else if is_busy {
            self.steers.push(text.clone());
            self.order(HostOrder::Steer { text, waits: false });
        } else {
            self.order(HostOrder::Prompt(text));
        }
    }

    fn answer(&mut self) {
        let Some(typed) = self.asking.as_mut().and_then(OpenQuestion::answer).map(Editor::take)
        else {
            return;
        };
        let Some(OpenQuestion { id, .. }) = self.asking.take() else { return };
        self.terminal.print_lines(&format!("{}{}\n", hf_gate::PROMPT, text::one_line(&typed)));
        let Answer { allows, why, is_lasting, .. } = question::answer(&typed);
        self.order(HostOrder::Answer { id, allows, why, at_terminal: true, is_lasting });
    }
}
