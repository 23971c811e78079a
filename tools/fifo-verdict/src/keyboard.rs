//! A terminal on our stdin, relayed to the agent.
//!
//! The agent runs in a session of its own, where job control does not reach. Given the terminal
//! itself, it would go on reading after Ctrl-Z, and would take the answers to our questions. So it
//! gets a pseudo-terminal, and this process alone reads the keyboard.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use hf_base::{Failure, Output, Poll, Result, has_passed};
use rustix::fs::OFlags;
use rustix::io::{Errno, FdFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::stdio::stdin;
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};

/// Nothing tells a running job that it has come to the foreground.
const LOOK_FROM_BACKGROUND: Duration = Duration::from_millis(200);

/// Our end of the pseudo-terminal that is the agent's stdin.
pub struct Keyboard {
    agent: Output,
    end_of_file: u8,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    /// `agent-pipe` writes a byte to its stdin if it means to read it. Until then, what is typed
    /// is left for the shell.
    Unwanted,
    Reading,
    /// What is typed is another job's, at least until then.
    InBackground(Instant),
    Ended,
}

impl Keyboard {
    /// Also gives the agent's stdin.
    pub fn open(waits_to_be_wanted: bool) -> Result<(Self, Stdio)> {
        Keyboard::try_open(if waits_to_be_wanted { State::Unwanted } else { State::Reading })
            .map_err(|error| {
                Failure::usage(error)
                    .at("cannot make a pseudo-terminal for AGENT")
                    .advising("give it a pipe or a file as stdin")
            })
    }

    fn try_open(state: State) -> io::Result<(Self, Stdio)> {
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
        pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours))?;
        let path = pty::ptsname(&ours, Vec::new())?.to_string_lossy().into_owned();
        let no_control = OFlags::NOCTTY.bits() as i32;
        let theirs = File::options().read(true).write(true).custom_flags(no_control).open(path)?;
        let mut modes = termios::tcgetattr(&theirs)?;
        modes.local_modes -= LocalModes::ECHO | LocalModes::ISIG | LocalModes::IEXTEN;
        termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
        rustix::io::ioctl_fionbio(&ours, true)?;
        let agent = Output::owning(ours, "the agent's stdin".into());
        let end_of_file = modes.special_codes[SpecialCodeIndex::VEOF];
        Ok((Keyboard { agent, end_of_file, state }, theirs.into()))
    }

    /// Returns when to look again. Unless the keyboard `is_free`, it is left alone.
    pub fn watch(&mut self, poll: &mut Poll, is_free: bool) -> Option<Instant> {
        if self.agent.try_flush().is_err() {
            self.state = State::Ended;
            return None;
        }
        match self.state {
            _ if !self.agent.is_flushed() => poll.write(&self.agent),
            State::Unwanted => poll.read(&self.agent),
            State::InBackground(until) if !has_passed(Some(until)) => return Some(until),
            State::Reading | State::InBackground(_) if is_free => poll.read(stdin()),
            _ => {}
        }
        None
    }

    /// After the wait: queues what was typed for the agent.
    pub fn pump(&mut self, poll: &Poll) {
        if matches!(self.state, State::Unwanted) && poll.is_readable(&self.agent) {
            let is_wanted = rustix::io::read(&self.agent, &mut [0]) == Ok(1);
            self.state = if is_wanted { State::Reading } else { State::Ended };
        }
        if !poll.is_readable(stdin()) {
            return;
        }
        if termios::tcgetpgrp(stdin()).is_ok_and(|group| group != rustix::process::getpgrp()) {
            self.state = State::InBackground(Instant::now() + LOOK_FROM_BACKGROUND);
            return;
        }
        let mut typed = [0; 4096];
        match rustix::io::read(stdin(), &mut typed) {
            Err(Errno::AGAIN | Errno::INTR) => {}
            Ok(0) | Err(_) => {
                self.agent.buffer().push(self.end_of_file);
                self.state = State::Ended;
            }
            Ok(count) => {
                let typed = typed.get(..count).unwrap_or_default();
                self.agent.buffer().extend_from_slice(typed);
                // Ctrl-D in mid-line hands the line over, and ends nothing.
                if !typed.ends_with(b"\n") {
                    self.agent.buffer().push(self.end_of_file);
                }
            }
        }
    }
}
