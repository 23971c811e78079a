//! Asking the person at the controlling terminal.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;

use hf_base::{Output, Poll};
use hf_gate::{Answer, By};
use rustix::fs::OFlags;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};
use signal_hook::consts::SIGCONT;
use signal_hook::{SigId, low_level};

/// A question that is on the screen.
pub struct ShownQuestion {
    question: String,
    keyboard: File,
    screen: Output,
    typed: Vec<u8>,
    is_answered: bool,
    /// Readable after Ctrl-Z and `fg`, when the shell's output lies below the question.
    resumed: UnixStream,
    on_resume: SigId,
}

/// Whether there is a terminal, and this job is in its foreground.
pub fn is_ours() -> bool {
    open().is_some_and(|terminal| is_foreground(&terminal))
}

fn open() -> Option<File> {
    let flags = OFlags::NONBLOCK.bits() as i32;
    File::options().read(true).write(true).custom_flags(flags).open("/dev/tty").ok()
}

/// In the background, reading the terminal would stop the process.
fn is_foreground(terminal: &File) -> bool {
    tcgetpgrp(terminal).is_ok_and(|group| group == rustix::process::getpgrp())
}

impl ShownQuestion {
    /// `None` without a terminal, or in the background.
    pub fn show(question: String) -> Option<Self> {
        let keyboard = open().filter(is_foreground)?;
        let screen = Output::owning(keyboard.try_clone().ok()?, "the terminal".into());
        let (resumed, waker) = UnixStream::pair().ok()?;
        resumed.set_nonblocking(true).ok()?;
        let on_resume = low_level::pipe::register(SIGCONT, waker).ok()?;
        let (typed, is_answered) = (Vec::new(), false);
        let mut prompt =
            ShownQuestion { question, keyboard, screen, typed, is_answered, resumed, on_resume };
        prompt.screen.push(&prompt.question);
        prompt.draw().then_some(prompt)
    }

    /// Writes what the terminal takes. Keys that were typed before all of the question was there
    /// are no answer to it.
    fn draw(&mut self) -> bool {
        self.typed.clear();
        tcflush(&self.keyboard, QueueSelector::IFlush).is_ok() && self.screen.try_flush().is_ok()
    }

    /// Waits for keys only once all of the question is on the screen.
    pub fn watch(&mut self, poll: &mut Poll) {
        poll.read(&self.resumed);
        if self.screen.is_flushed() { poll.read(&self.keyboard) } else { poll.write(&self.screen) }
    }

    /// After the wait: gives the answer, once a whole line has been typed.
    pub fn pump(&mut self, poll: &Poll) -> Option<Answer> {
        let lost = |why| Some(Answer::no(why, By::Terminal));
        let closed = "the terminal closed without an answer";
        if self.resumed.read(&mut [0; 64]).is_ok() {
            if !is_foreground(&self.keyboard) {
                return lost("the job went to the background without an answer");
            }
            self.screen.push(&self.question);
        }
        if !self.screen.is_flushed() {
            return if self.draw() { None } else { lost(closed) };
        }
        if poll.is_readable(&self.keyboard) {
            let mut bytes = [0; 256];
            match self.keyboard.read(&mut bytes) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Ok(0) | Err(_) => return lost(closed),
                Ok(count) => self.typed.extend(bytes.iter().take(count)),
            }
        }
        self.is_answered = self.typed.iter().any(|byte| matches!(byte, b'\n' | b'\r'));
        self.is_answered.then(|| Answer::typed(&String::from_utf8_lossy(&self.typed)))
    }
}

impl Drop for ShownQuestion {
    fn drop(&mut self) {
        low_level::unregister(self.on_resume);
        if !self.is_answered {
            self.screen
                .push("\nfifo-verdict: no answer is needed any more; it was not allowed here\n");
            let _ = self.screen.try_flush();
        }
    }
}
