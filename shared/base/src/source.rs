//! A file or stdin, read as UTF-8 whether it was saved with a BOM, as UTF-16 or plain.

use std::fs::File;
use std::iter::repeat_n;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Instant;

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use rustix::buffer::spare_capacity;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;

use crate::flags::Size;
use crate::{Failure, Poll, Result, deadline, has_passed};

const READ_SIZE: usize = 64 * 1024;

/// Stands for bytes that did not decode. It is never valid UTF-8, so the record
/// that holds it is refused and its neighbours are not.
const UNDECODABLE: u8 = 0xff;

pub(crate) const NOT_TEXT: &str = "not valid text: save it as UTF-8, or as UTF-16 with a BOM";

/// Whether a FILE argument means stdin or stdout.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Reads never block, so that a signal or a deadline can end the wait for one.
pub struct Source {
    file: Option<File>,
    name: String,
    decoding: Decoding,
    ended: bool,
}

impl Source {
    /// Standard input.
    pub fn stdin() -> Self {
        Source::new(None, "stdin".into())
    }

    /// `-` is stdin.
    pub fn open(path: &Path) -> Result<Self> {
        if is_dash(path) {
            return Ok(Source::stdin());
        }
        let name = path.display().to_string();
        // A blocking open of a FIFO would be deaf to signals and deadlines.
        let opened =
            File::options().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path);
        match opened {
            Ok(_) if path.is_dir() => Err(Failure::usage(format_args!("{name} is a directory"))),
            Ok(file) => Ok(Source::new(Some(file), name)),
            Err(error) => Err(Failure::usage(format_args!("cannot open {name}: {error}"))),
        }
    }

    fn new(file: Option<File>, name: String) -> Self {
        Source { file, name, decoding: Decoding::default(), ended: false }
    }

    /// Its path or `stdin`, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is standard input.
    pub fn is_stdin(&self) -> bool {
        self.file.is_none()
    }

    /// Whether a read has met the end.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Whether it is a pipe or a socket in which bytes wait. None of them is read.
    pub fn is_pipe_with_data(&self) -> bool {
        let kind = rustix::fs::fstat(self).map(|stat| FileType::from_raw_mode(stat.st_mode));
        matches!(kind, Ok(FileType::Fifo | FileType::Socket))
            && rustix::io::ioctl_fionread(self).is_ok_and(|count| count > 0)
    }

    /// Waits until there is something to read. False if `deadline` came first.
    pub fn wait(&self, deadline: Option<Instant>) -> Result<bool> {
        let mut poll = Poll::new();
        while !has_passed(deadline) {
            poll.clear();
            poll.read(self);
            poll.wait(deadline)?;
            if poll.is_readable(self) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads once, for when a poll has shown that it will not block, and appends to `text`.
    pub fn read_into(&mut self, text: &mut Vec<u8>) -> Result<()> {
        let start = text.len();
        text.reserve(READ_SIZE);
        match rustix::io::read(&*self, spare_capacity(text)) {
            Ok(count) => self.ended = count == 0,
            Err(Errno::AGAIN | Errno::INTR) => return Ok(()),
            Err(error) => {
                return Err(Failure::bad_data(format_args!("cannot read {}: {error}", self.name)));
            }
        }
        self.decoding.apply(text, start, self.ended);
        Ok(())
    }

    /// Everything up to the end. It reads no further than it takes to refuse.
    pub fn read_text(&mut self, limit: Size) -> Result<String> {
        let too_large =
            |name| Failure::bad_data(format_args!("{name} is larger than the limit of {limit}"));
        let length = self.file.as_ref().and_then(|file| file.metadata().ok()).map(|it| it.len());
        // UTF-16 shrinks to half at most.
        if length.is_some_and(|length| length / 2 > (limit.0 as u64).saturating_add(1)) {
            return Err(too_large(self.name.clone()));
        }
        let (mut text, mut valid) = (Vec::new(), 0);
        while !self.ended {
            if !self.wait(deadline::of_run())? {
                deadline::check(format_args!("the wait for {}", self.name))?;
            }
            self.read_into(&mut text)?;
            if text.len() > limit.0 {
                return Err(too_large(self.name.clone()));
            }
            match simdutf8::compat::from_utf8(&text[valid..]) {
                Ok(_) => valid = text.len(),
                Err(cut) if cut.error_len().is_none() => valid += cut.valid_up_to(),
                Err(_) => break,
            }
        }
        Source::into_text(text).map_err(|failure| failure.at(&self.name))
    }

    /// What [`read_into`](Source::read_into) gathered, or the line that did not decode.
    pub fn into_text(text: Vec<u8>) -> Result<String> {
        String::from_utf8(text).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = 1 + memchr::memchr_iter(b'\n', valid).count();
            Failure::bad_data(format_args!("line {line}: {NOT_TEXT}"))
        })
    }
}

/// Turns a stream into UTF-8 piece by piece, as a [`Source`] does.
pub struct Decoding {
    /// Gone once the text has proved to be UTF-8, which is then left in place.
    decoder: Option<Decoder>,
}

impl Default for Decoding {
    fn default() -> Self {
        Decoding { decoder: Some(UTF_8.new_decoder()) }
    }
}

impl Decoding {
    /// Decodes the piece that was just appended to `text`, from `start` on.
    pub fn apply(&mut self, text: &mut Vec<u8>, start: usize, is_last: bool) {
        let Some(decoder) = &mut self.decoder else { return };
        let piece = text.split_off(start.min(text.len()));
        let (mut rest, mut decoded) = (&piece[..], [0; 4096]);
        loop {
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(rest, &mut decoded, is_last);
            text.extend_from_slice(&decoded[..written]);
            rest = &rest[read..];
            match result {
                DecoderResult::InputEmpty => break,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(count, _) => {
                    text.extend(repeat_n(UNDECODABLE, count.into()))
                }
            }
        }
        // After an ASCII byte a UTF-8 decoder holds nothing back, and the rest needs no copy.
        if decoder.encoding() == UTF_8 && piece.last().is_some_and(u8::is_ascii) {
            self.decoder = None;
        }
    }
}

impl AsFd for Source {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_ref().map_or(rustix::stdio::stdin(), File::as_fd)
    }
}
