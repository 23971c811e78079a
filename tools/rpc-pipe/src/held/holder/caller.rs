//! One connection, as the holder sees it.

use std::collections::VecDeque;
use std::ops::Range;
use std::os::unix::net::UnixStream;

use hf_base::{Code, Failure, Poll, Result, Status};
use hf_engine::held::{HolderMessage, HolderOrder, HolderReport, Interests, PAYLOAD, Welcome};
use hf_held::Socket;

use super::window::Search;

/// Past this, a caller's further lines stay in its socket.
const MOST_QUEUED: usize = 1 << 20;
/// A caller that lets this much pile up unread is dropped.
const MOST_UNREAD: usize = 16 << 20;

/// What a caller is waiting for.
pub enum CallerRole {
    /// It has given no order yet.
    New,
    Opening {
        shows_handshake: bool,
    },
    Calling(Interests),
    Writing {
        closes: bool,
    },
    Reading {
        offset: u64,
        max: usize,
    },
    Watching(Search),
    Waiting,
    Stopping,
    /// Its report is on the way out.
    Dismissed,
}

/// A connected process, and its lines that the child has not got yet.
pub struct Caller {
    pub socket: Socket,
    pub role: CallerRole,
    /// Its lines for the child, as they came over the socket.
    queue: VecDeque<String>,
    queued_bytes: usize,
    /// How many of its lines were handed to the child, and where in its stdin the last lies.
    pub handed_over: u64,
    pub last_line: Option<Range<u64>>,
    /// `list` is no reason to stay alive.
    pub renews_ttl: bool,
    /// Its `open` succeeds even if the child has done its work and exited since.
    pub saw_the_start: bool,
    /// It may use the child, and not end it or learn of the holder.
    pub is_confined: bool,
    /// The lower, the longer it has waited for its turn at the child.
    pub ticket: u64,
}

impl Caller {
    /// Queues the welcome.
    pub fn new(stream: UnixStream, welcome: &Welcome, ticket: u64) -> Self {
        let is_confined = hf_held::is_from_sandbox(&stream);
        let mut socket = Socket::new(stream);
        socket.send(&welcome.line());
        Caller {
            socket,
            role: CallerRole::New,
            queue: VecDeque::new(),
            queued_bytes: 0,
            handed_over: 0,
            last_line: None,
            renews_ttl: false,
            saw_the_start: false,
            is_confined,
            ticket,
        }
    }

    /// Flushes, and names what to wait for.
    pub fn watch(&mut self, poll: &mut Poll) {
        self.socket.watch(poll, self.queued_bytes < MOST_QUEUED && !self.is_dismissed());
        self.socket.watch_hang_up(poll);
    }

    /// Reads what has come, and gives the order if that was among it.
    pub fn receive(&mut self, poll: &Poll) -> Option<HolderOrder> {
        self.socket.pump(poll);
        let mut order = None;
        if matches!(self.role, CallerRole::New) {
            order = HolderOrder::parse(self.socket.next_line()?);
            if order.is_none() {
                // Our welcome tells it which version we speak.
                self.role = CallerRole::Dismissed;
            }
        }
        while let Some(line) = self.socket.next_line() {
            self.queued_bytes += line.len() + size_of::<String>();
            self.queue.push_back(line.to_owned());
        }
        order
    }

    /// Its next line for the child, if it is one that may send.
    pub fn next_queued(&self) -> Option<&str> {
        let is_sender = matches!(self.role, CallerRole::Calling(_) | CallerRole::Writing { .. });
        if is_sender { self.queue.front().map(String::as_str) } else { None }
    }

    /// Takes that line out of the queue.
    pub fn take_queued(&mut self) -> Option<String> {
        self.queue.pop_front().inspect(|line| self.queued_bytes -= line.len() + size_of::<String>())
    }

    /// `None` unless it is a `call`.
    pub fn interests(&self) -> Option<Interests> {
        if let CallerRole::Calling(interests) = self.role { Some(interests) } else { None }
    }

    /// Sends a line that it is to see.
    pub fn deliver(&mut self, line: &str) {
        if self.keeps_up() {
            self.socket.send_tagged(PAYLOAD, line);
        }
    }

    /// Sends a word of the holder's own.
    pub fn tell(&mut self, message: HolderMessage) {
        if self.keeps_up() {
            self.socket.send(&message.line());
        }
    }

    /// Whether the caller still reads its output. One that is too far behind is dismissed.
    fn keeps_up(&mut self) -> bool {
        if self.socket.backlog() > MOST_UNREAD {
            let cause = "the caller fell more than 16 MiB behind the child's output";
            self.dismiss(Err(Failure::new(Status::Unknown, Code::TooSlow, cause)));
        }
        !self.is_dismissed()
    }

    /// Whether it has so much unread that its next request should wait.
    pub fn is_behind(&self) -> bool {
        self.socket.backlog() > MOST_QUEUED
    }

    /// Sends a last line and the report.
    pub fn answer(&mut self, answer: Result<String>) {
        let outcome = answer.map(|line| self.deliver(&line));
        self.dismiss(outcome);
    }

    /// Sends the report, and drops whatever of the caller's is unsent.
    pub fn dismiss(&mut self, outcome: Result<()>) {
        if !self.is_dismissed() {
            self.socket
                .send(&HolderMessage::Report(HolderReport::new(self.handed_over, outcome)).line());
            (self.role, self.queue, self.queued_bytes) =
                (CallerRole::Dismissed, VecDeque::new(), 0);
        }
    }

    /// Whether only its report is left to send.
    pub fn is_dismissed(&self) -> bool {
        matches!(self.role, CallerRole::Dismissed)
    }
}
