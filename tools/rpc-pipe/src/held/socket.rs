//! One end of a holder's socket, as lines that never block.

use std::os::unix::net::UnixStream;

use hf_base::{Lines, Output, Poll};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;

use super::wire::{LINE_LIMIT, PAYLOAD};

pub struct Socket {
    out: Output,
    lines: Lines,
    has_ended: bool,
    is_broken: bool,
}

impl Socket {
    pub fn new(stream: UnixStream) -> Self {
        let is_broken = stream.set_nonblocking(true).is_err();
        let out = Output::owning(stream, "a holder's socket".into());
        Socket { out, lines: Lines::new(LINE_LIMIT), has_ended: is_broken, is_broken }
    }

    pub fn send(&mut self, line: &str) {
        self.out.line(line);
    }

    pub fn send_payload(&mut self, line: &str) {
        self.out.push(PAYLOAD);
        self.out.line(line);
    }

    pub fn flush(&mut self) {
        self.is_broken |= self.out.try_flush().is_err();
    }

    pub fn backlog(&self) -> usize {
        self.out.backlog()
    }

    /// Tells the other side that nothing more will come. What is unwritten is lost.
    pub fn shut(&mut self) {
        let _ = rustix::net::shutdown(&self.out, rustix::net::Shutdown::Write);
    }

    pub fn watch(&mut self, poll: &mut Poll, wants_lines: bool) {
        self.flush();
        if wants_lines && !self.has_ended {
            poll.read(&self.out);
        }
        if self.backlog() > 0 {
            poll.write(&self.out);
        }
    }

    pub fn watch_hang_up(&self, poll: &mut Poll) {
        poll.hang_up(&self.out);
    }

    /// Whether the other side has gone altogether.
    pub fn is_dead(&self, poll: &Poll) -> bool {
        self.is_broken || poll.has_hung_up(&self.out)
    }

    /// Whether there was anything to read.
    pub fn pump(&mut self, poll: &Poll) -> bool {
        if self.has_ended || !poll.is_readable(&self.out) {
            return false;
        }
        let buffer = self.lines.tail();
        buffer.reserve(16 * 1024);
        match rustix::io::read(&self.out, spare_capacity(buffer)) {
            Ok(1..) | Err(Errno::AGAIN | Errno::INTR) => {}
            Ok(0) | Err(_) => self.has_ended = true,
        }
        true
    }

    /// Whether the other side will send no more. A line that it left half written is never given out.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn next_line(&mut self) -> Option<&str> {
        std::str::from_utf8(self.lines.next_line()?.ok()?.bytes).ok()
    }
}
