//! Our ends of a child's three streams. None of them ever blocks.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;

use os_pipe::{PipeReader, PipeWriter};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;

const STDERR_KEPT: usize = 8 * 1024;
const READ_SIZE: usize = 64 * 1024;

pub(crate) fn nonblocking<Fd: AsFd>(fd: Fd) -> io::Result<Fd> {
    rustix::io::ioctl_fionbio(&fd, true)?;
    Ok(fd)
}

#[derive(Default)]
pub(crate) struct Pipes {
    pub(crate) stdin: StdinQueue,
    pub(crate) stdout: Option<PipeReader>,
    pub(crate) stderr: Tail,
    scratch: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(crate) enum Amount {
    OneRead,
    /// What is in the pipe now and no more, since a daemon may go on writing.
    Remainder,
}

impl Pipes {
    pub(crate) fn read_stdout(&mut self, amount: Amount, sink: &mut dyn FnMut(&[u8])) {
        read(&mut self.stdout, amount, &mut self.scratch, sink);
    }

    pub(crate) fn read_stderr(&mut self, amount: Amount) {
        let Tail { pipe, kept, unseen } = &mut self.stderr;
        read(pipe, amount, &mut self.scratch, &mut |bytes| {
            *unseen = unseen.saturating_add(bytes.len());
            kept.extend(&bytes[bytes.len().saturating_sub(STDERR_KEPT)..]);
            kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
        });
    }
}

/// Takes the pipe away at its end.
fn read(
    pipe: &mut Option<PipeReader>,
    amount: Amount,
    scratch: &mut Vec<u8>,
    sink: &mut dyn FnMut(&[u8]),
) {
    let Some(reader) = pipe else { return };
    let mut wanted = match amount {
        Amount::OneRead => 1,
        Amount::Remainder => rustix::io::ioctl_fionread(&*reader).unwrap_or(0),
    };
    let mut ended = matches!(amount, Amount::Remainder);
    while wanted > 0 {
        scratch.clear();
        scratch.reserve(READ_SIZE);
        match rustix::io::read(&*reader, spare_capacity(scratch)) {
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => break,
            Ok(0) | Err(_) => {
                ended = true;
                break;
            }
            Ok(count) => {
                wanted = wanted.saturating_sub(count as u64);
                sink(scratch);
            }
        }
    }
    if ended {
        *pipe = None;
    }
}

/// The child's stdin, and what waits to be written to it.
#[derive(Default)]
pub(crate) struct StdinQueue {
    pub(crate) pipe: Option<PipeWriter>,
    pub(crate) queue: VecDeque<u8>,
    pub(crate) queued: u64,
    pub(crate) written: u64,
    pub(crate) closing: bool,
}

impl StdinQueue {
    pub(crate) fn new(pipe: PipeWriter) -> Self {
        StdinQueue { pipe: Some(pipe), ..StdinQueue::default() }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.queued += bytes.len() as u64;
        if self.pipe.is_some() && !self.closing {
            self.queue.extend(bytes);
        }
    }

    pub(crate) fn flush(&mut self) {
        while let Some(pipe) = &mut self.pipe {
            if self.queue.is_empty() {
                // Also moves the ring back to its start, so the next batch is one write.
                self.queue.clear();
                self.queue.shrink_to(4 * READ_SIZE);
                if self.closing {
                    self.pipe = None;
                }
                return;
            }
            match pipe.write(self.queue.as_slices().0) {
                Ok(count) => {
                    self.queue.drain(..count);
                    self.written += count as u64;
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(_) => self.abandon(),
            }
        }
    }

    pub(crate) fn abandon(&mut self) {
        self.pipe = None;
        self.queue = VecDeque::new();
    }
}

/// The child's stderr, and the end of what came through it.
#[derive(Default)]
pub(crate) struct Tail {
    pub(crate) pipe: Option<PipeReader>,
    kept: VecDeque<u8>,
    /// How many bytes have come since the last `take_new`.
    unseen: usize,
}

impl Tail {
    pub(crate) fn new(pipe: PipeReader) -> Self {
        Tail { pipe: Some(pipe), kept: VecDeque::new(), unseen: 0 }
    }

    pub(crate) fn take_new(&mut self) -> Vec<u8> {
        let start = self.kept.len().saturating_sub(std::mem::take(&mut self.unseen));
        self.kept.range(start..).copied().collect()
    }

    pub(crate) fn text(&self) -> String {
        let kept: Vec<u8> = self.kept.iter().copied().collect();
        String::from_utf8_lossy(&kept).trim().to_owned()
    }
}
