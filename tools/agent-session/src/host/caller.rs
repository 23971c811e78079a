//! A client, as its host sees it.

use std::os::unix::net::UnixStream;

use hf_held::Socket;

use crate::conversation::SteerId;
use crate::wire::{self, HostReport, OpenRequest};

/// What a caller's last order is waiting for. Its next is not read meanwhile.
#[derive(Clone, Copy, PartialEq)]
pub enum CallerWait {
    Nothing,
    Readiness,
    /// What becomes of its steer.
    Steer(SteerId),
    /// The outcome of every steer, since one may yet be the newest turn.
    NewestTurn,
    EndOfTurn(u64),
    EndOfAgent,
}

/// What a caller that follows the log has been told.
#[derive(Default)]
struct Told {
    length: u64,
    requests: Vec<String>,
}

/// One connection.
pub struct SessionCaller {
    pub socket: Socket,
    pub awaited: CallerWait,
    /// It claimed the name, and a tied host ends when it leaves.
    pub is_creator: bool,
    told: Option<Told>,
}

impl SessionCaller {
    /// A caller that has given no order yet.
    pub fn new(stream: UnixStream, is_creator: bool) -> Self {
        SessionCaller {
            socket: Socket::new(stream),
            awaited: CallerWait::Nothing,
            is_creator,
            told: None,
        }
    }

    /// Answers its order. The report is written at once, so that it is on its way before the
    /// order has any effect: a client that got none knows that its prompt was not sent.
    pub fn report(&mut self, report: &HostReport) {
        if matches!(report, HostReport::Turn(_)) {
            self.told.get_or_insert_default();
        }
        self.awaited = CallerWait::Nothing;
        self.socket.send(&wire::encode(report));
        self.socket.flush();
    }

    /// Tells a follower what has changed. One that is not reading is told later, and only once.
    pub fn update(&mut self, length: u64, requests: &[OpenRequest]) {
        self.socket.flush();
        let (Some(told), 0) = (&mut self.told, self.socket.backlog()) else { return };
        if !told.requests.iter().eq(requests.iter().map(|request| &request.id)) {
            told.requests = requests.iter().map(|request| request.id.clone()).collect();
            self.socket.send(&wire::encode(&HostReport::Asking(requests.to_vec())));
        } else if told.length != length {
            self.socket.send(&wire::encode(&HostReport::Grown));
        }
        told.length = length;
    }
}
