//! The socket between a supervisor and the process above or below it. Both ends are the same build.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use hf_base::{Code, Failure, Status};
use hf_proxy::Refusal;
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::report::SandboxReport;

/// All that is said on a link.
#[derive(Serialize, Deserialize, Debug)]
pub enum SupervisorMessage {
    /// To a supervisor: what to enforce.
    Enforce(Box<Layout>),
    /// To the proxy, with a listening socket.
    Listener(hf_proxy::Service),
    /// To the proxy, with a connected socket.
    Client(hf_proxy::Service),
    /// News for the tool that started the supervisor.
    Report(SandboxReport),
    /// From init: it has built the sandbox.
    Ready,
    /// In answer to `Ready`: start the command.
    Proceed,
    /// From init, with a descriptor for its process: the command runs.
    Running,
    /// The proxy has refused a host.
    Refused(Refusal),
    /// A signal has stopped the command.
    Stopped(i32),
    /// The command has ended, with this wait status.
    Ended(i32),
    /// Nothing was started.
    Failed { status: u8, code: String, text: String },
}

impl From<Failure> for SupervisorMessage {
    fn from(failure: Failure) -> Self {
        let code = failure.code.spelling().to_owned();
        SupervisorMessage::Failed { status: failure.status.code(), code, text: failure.to_string() }
    }
}

impl SupervisorMessage {
    /// The failure that this message, or the lack of one, amounts to where another was due.
    pub fn unexpected(message: Option<SupervisorMessage>) -> Failure {
        match message {
            Some(SupervisorMessage::Failed { status, code, text }) => {
                let code = Code::from_spelling(&code).unwrap_or(Code::System);
                Failure::new(Status::from_code(status.into()), code, text)
            }
            _ => Failure::usage("the process that builds the sandbox ended before it was ready"),
        }
    }
}

/// One end. A message is its length, with which a descriptor may travel, and then its JSON.
pub struct SupervisorLink(UnixStream, Mutex<()>);

impl SupervisorLink {
    /// Two connected ends.
    pub fn pair() -> io::Result<(SupervisorLink, SupervisorLink)> {
        UnixStream::pair()
            .map(|(one, other)| (OwnedFd::from(one).into(), OwnedFd::from(other).into()))
    }

    /// Sends a message. Where the other end has gone, the next `receive` shows that.
    pub fn send(&self, message: &SupervisorMessage) {
        self.send_with(message, None);
    }

    /// As [`Self::send`], with a copy of `fd`.
    pub fn send_with(&self, message: &SupervisorMessage, fd: Option<BorrowedFd<'_>>) {
        let body = serde_json::to_vec(message).unwrap_or_default();
        let frame = [&body.len().to_ne_bytes(), &*body].concat();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if fd.is_some() {
            control.push(SendAncillaryMessage::ScmRights(fd.as_slice()));
        }
        // A long message takes several writes, and another thread may be sending too.
        let _turn = self.1.lock();
        let parts = [IoSlice::new(&frame)];
        if let Ok(sent) =
            retry_on_intr(|| sendmsg(&self.0, &parts, &mut control, SendFlags::empty()))
        {
            let _ = (&self.0).write_all(frame.get(sent..).unwrap_or_default());
        }
    }

    /// Waits for a message. `None` once the other end has gone.
    pub fn receive(&self) -> Option<SupervisorMessage> {
        self.receive_with().0
    }

    /// As [`Self::receive`], with the descriptor that came along.
    pub fn receive_with(&self) -> (Option<SupervisorMessage>, Option<OwnedFd>) {
        let mut length = [0; size_of::<usize>()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = retry_on_intr(|| {
            recvmsg(&self.0, &mut [IoSliceMut::new(&mut length)], &mut control, RecvFlags::WAITALL)
        });
        if !received.is_ok_and(|received| received.bytes == length.len()) {
            return (None, None);
        }
        let fd = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
            _ => None,
        });
        let mut body = Vec::new();
        let _ = (&self.0).take(usize::from_ne_bytes(length) as u64).read_to_end(&mut body);
        (serde_json::from_slice(&body).ok(), fd)
    }
}

impl AsFd for SupervisorLink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl From<OwnedFd> for SupervisorLink {
    fn from(fd: OwnedFd) -> Self {
        SupervisorLink(fd.into(), Mutex::default())
    }
}

impl From<SupervisorLink> for OwnedFd {
    fn from(link: SupervisorLink) -> Self {
        link.0.into()
    }
}
