//! Asking the person at the controlling terminal.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;

use hf_base::{Output, Poll, json, text};
use hf_events::ToolKind;
use rustix::fs::OFlags;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

use super::Answer;
use crate::protocol::Request;

/// A longer run of blanks, or of blank lines, could push the start of a command out of sight.
const MAX_BLANKS: usize = 16;
/// Past this, some of the question may have scrolled away, and its last line says so.
const SCREEN_LINES: usize = 20;
const SCREEN_WIDTH: usize = 80;

pub struct Prompt {
    keyboard: File,
    screen: Output,
    typed: Vec<u8>,
    is_answered: bool,
}

impl Prompt {
    /// `None` without a terminal, or in the background, where reading one would stop the process.
    pub fn show(question: &str) -> Option<Self> {
        let flags = OFlags::NONBLOCK.bits() as i32;
        let keyboard =
            File::options().read(true).write(true).custom_flags(flags).open("/dev/tty").ok()?;
        tcgetpgrp(&keyboard).ok().filter(|group| *group == rustix::process::getpgrp())?;
        // What was typed before the question is no answer to it.
        tcflush(&keyboard, QueueSelector::IFlush).ok()?;
        let mut screen = Output::owning(keyboard.try_clone().ok()?, "the terminal".into());
        screen.push(question);
        screen.try_flush().ok()?;
        Some(Prompt { keyboard, screen, typed: Vec::new(), is_answered: false })
    }

    pub fn watch(&mut self, poll: &mut Poll) {
        if self.screen.is_flushed() {
            poll.read(self.keyboard.as_fd())
        } else {
            poll.write(&self.screen)
        }
    }

    pub fn pump(&mut self, poll: &Poll) -> Option<Answer> {
        let mut has_ended = self.screen.try_flush().is_err();
        if poll.is_readable(&self.keyboard) {
            let mut bytes = [0; 256];
            match self.keyboard.read(&mut bytes) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Ok(0) | Err(_) => has_ended = true,
                Ok(count) => self.typed.extend(bytes.iter().take(count)),
            }
        }
        self.is_answered = self.typed.iter().any(|byte| matches!(byte, b'\n' | b'\r'));
        let typed = String::from_utf8_lossy(&self.typed);
        match &*typed.trim().to_lowercase() {
            _ if !self.is_answered => {
                has_ended.then(|| (false, "the terminal closed without an answer".into()))
            }
            "y" | "yes" => Some((true, "the user allowed it".into())),
            "" | "n" | "no" => Some((false, "the user refused".into())),
            _ => Some((false, format!("the user refused, and said: {}", typed.trim()))),
        }
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        if !self.is_answered {
            self.screen
                .line("\nfifo-verdict: no answer is needed any more; it was not allowed here");
            let _ = self.screen.try_flush();
        }
    }
}

pub fn question(request: &Request, line: &str, reason: &str) -> String {
    let input = || {
        json::members(line, ["input"])
            .ok()
            .and_then(|[input]| input)
            .map_or(line, |input| input.raw())
    };
    let (verb, subject) = match (request.kind, &request.command, &request.url) {
        (ToolKind::Run, Some(command), _) => ("run", command.to_string()),
        (ToolKind::Fetch, _, Some(url)) => ("fetch", text::one_line(url).into_owned()),
        (kind @ (ToolKind::Read | ToolKind::Write), ..) if !request.paths.is_empty() => {
            let paths: Vec<_> = request.paths.iter().map(|path| text::one_line(path)).collect();
            (if kind == ToolKind::Read { "read" } else { "write" }, paths.join("\n"))
        }
        _ => ("call", format!("{} {}", text::one_line(&request.tool), input())),
    };
    // Resets the colour and the character set that earlier output may have left.
    let mut question =
        format!("\x1b[0m\x0f\nfifo-verdict: {}\nThe agent asks to {verb}", visible(reason));
    question.extend(request.cwd.iter().map(|cwd| format!(", in {}", visible(cwd))));
    question.push_str(":\n");
    let lines: Vec<_> = subject.split('\n').map(visible).collect();
    for run in lines.chunk_by(|first, second| first.trim().is_empty() && second.trim().is_empty()) {
        let _ = match run {
            [line] => writeln!(question, "  | {line}"),
            blank => writeln!(question, "  [{} blank lines]", blank.len()),
        };
    }
    let height: usize = question.lines().map(|line| 1 + line.chars().count() / SCREEN_WIDTH).sum();
    if height > SCREEN_LINES {
        let _ = writeln!(question, "That is {} bytes: scroll up to read it all.", subject.len());
    }
    question + "Allow? [y/N, or a reason to refuse] "
}

/// `text` with everything that would not show as itself spelled out.
fn visible(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let mut shown = String::new();
    for run in characters.chunk_by(|first, second| *first == ' ' && *second == ' ') {
        match run {
            [' ', ..] if run.len() > MAX_BLANKS => {
                shown.push_str(&format!(" [{} spaces] ", run.len()))
            }
            [' ' | '\'' | '"' | '\\', ..] => shown.extend(run),
            // These fillers are letters to Unicode, and blank on a screen.
            [filler @ ('\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}')] => {
                shown.extend(filler.escape_unicode())
            }
            _ => shown.extend(run.iter().flat_map(|character| character.escape_debug())),
        }
    }
    shown
}
