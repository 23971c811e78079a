//! One end of a holder's socket, as lines that never block.

use std::os::unix::net::UnixStream;

use hf_base::flags::Size;
use hf_base::{Lines, Output, Poll};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;

/// Each side has checked its own lines against its own `--max-record`.
const LINE_LIMIT: Size = Size(usize::MAX / 2);

const READ_SIZE: usize = 16 * 1024;

/// An event loop calls [`watch`](Socket::watch), waits, and calls [`pump`](Socket::pump).
pub struct Socket {
    out: Output,
    lines: Lines,
    has_ended: bool,
    is_broken: bool,
}

impl Socket {
    /// Makes `stream` non-blocking.
    pub fn new(stream: UnixStream) -> Self {
        let is_broken = stream.set_nonblocking(true).is_err();
        let out = Output::owning(stream, "a holder's socket".into());
        Socket { out, lines: Lines::new(LINE_LIMIT), has_ended: is_broken, is_broken }
    }

    /// Queues a line.
    pub fn send(&mut self, line: &str) {
        self.out.line(line);
    }

    /// Queues a line behind a `tag` that says what kind it is.
    pub fn send_tagged(&mut self, tag: &str, line: &str) {
        self.out.push(tag);
        self.out.line(line);
    }

    /// Writes what the other side takes now.
    pub fn flush(&mut self) {
        self.is_broken |= self.out.try_flush().is_err();
    }

    /// How many bytes are unwritten.
    pub fn backlog(&self) -> usize {
        self.out.backlog()
    }

    /// Tells the other side that nothing more will come. What is unwritten is lost.
    pub fn shut(&mut self) {
        let _ = rustix::net::shutdown(&self.out, rustix::net::Shutdown::Write);
    }

    /// Flushes, and names what to wait for.
    pub fn watch(&mut self, poll: &mut Poll, wants_lines: bool) {
        self.flush();
        if wants_lines && !self.has_ended {
            poll.read(&self.out);
        }
        if self.backlog() > 0 {
            poll.write(&self.out);
        }
    }

    /// Wakes `poll` when the other side goes, for a socket that is not being read.
    pub fn watch_hang_up(&self, poll: &mut Poll) {
        poll.hang_up(&self.out);
    }

    /// Whether the other side has gone altogether.
    pub fn is_dead(&self, poll: &Poll) -> bool {
        self.is_broken || poll.has_hung_up(&self.out)
    }

    /// Reads once, and says whether there was anything to read.
    pub fn pump(&mut self, poll: &Poll) -> bool {
        if self.has_ended || !poll.is_readable(&self.out) {
            return false;
        }
        let buffer = self.lines.tail();
        buffer.reserve(READ_SIZE);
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

    /// The next whole line among those read so far.
    pub fn next_line(&mut self) -> Option<&str> {
        std::str::from_utf8(self.lines.next_line()?.ok()?.bytes).ok()
    }
}
