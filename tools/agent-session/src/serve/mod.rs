//! `agent-session serve`: any AGENT as an agent of the Agent Client Protocol.
//!
//! One loop serves every client and every session. The gate stands between each agent and its
//! client, so the client is asked only what the policy leaves open, and can lift no deny.

mod client;
mod diffs;
mod params;
mod rpc;
mod session;
mod updates;

use std::path::Path;

use hf_base::{Code, Failure, Output, Poll, Result, Status, earliest, signals};
use hf_held::Claim;
use rustix::fs::Mode;

use crate::flags::ServeFlags;
use crate::setup::ConversationSetup;
use client::AcpClient;
use rpc::{Inbox, Outbox};

/// The socket of `--socket`. Dropping it removes the file.
struct ServedSocket(Claim);

/// Serves the client on stdio until it leaves, or those of a socket until a signal.
pub fn run(flags: ServeFlags) -> Result<()> {
    if flags.agent.gate.rules.reads_stdin() {
        return Err(Failure::usage(
            "the policy is read for each session, so --policy must be a file",
        ));
    }
    let setup = ConversationSetup::check(flags.agent)?;
    // So that a bad rule is status 2 now, and not an error in every session.
    setup.policy(None)?;
    signals::catch()?;
    let socket = flags.socket.map(std::path::absolute).transpose().map_err(Failure::usage)?;
    let mut served = socket.as_deref().map(ServedSocket::open).transpose()?;
    let mut clients = Vec::new();
    if served.is_none() {
        let stdin = rustix::stdio::stdin().try_clone_to_owned().map_err(Failure::usage)?;
        let inbox = Inbox::new(stdin, setup.max_record());
        clients.push(AcpClient::new(inbox, Outbox::new(Output::stdout()), &setup, None));
    }
    let mut poll = Poll::new();
    loop {
        clients.iter_mut().for_each(AcpClient::advance);
        clients.retain(|client| !client.is_done());
        if served.is_none() && clients.is_empty() {
            return Ok(());
        }
        if served.as_mut().is_some_and(|served| served.0.is_lost()) && clients.is_empty() {
            return Err(Failure::new(Status::No, Code::Stopped, "its socket was removed"));
        }
        poll.clear();
        let accepting = served.as_mut().and_then(|served| served.0.watch(&mut poll, clients.len()));
        let serving = earliest(clients.iter_mut().map(|client| client.watch(&mut poll)));
        if let Err(cause) = poll.wait(earliest([accepting, serving])) {
            clients.iter_mut().for_each(AcpClient::terminate);
            clients.iter_mut().for_each(|client| client.abort(&cause));
            return Err(cause);
        }
        clients.iter_mut().for_each(|client| client.pump(&poll));
        while let Some(served) = &mut served
            && served.0.listener.has_caller(&poll)
            && let Some(stream) = served.0.listener.accept(clients.len())
        {
            // Without a descriptor to spare, the client sees its connection close.
            if let Ok(reading) = stream.set_nonblocking(true).and_then(|()| stream.try_clone()) {
                let inbox = Inbox::new(reading.into(), setup.max_record());
                let outbox = Outbox::new(Output::owning(stream, "a client".into()));
                clients.push(AcpClient::new(inbox, outbox, &setup, socket.as_deref()));
            }
        }
    }
}

impl ServedSocket {
    fn open(path: &Path) -> Result<ServedSocket> {
        // Changing the mode afterwards would leave a moment in which others could connect.
        let mask = rustix::process::umask(Mode::from_raw_mode(0o177));
        let claim = Claim::on_path(path);
        rustix::process::umask(mask);
        claim.map(ServedSocket).map_err(|error| {
            Failure::usage(error).at(format_args!("cannot listen on {}", path.display()))
        })
    }
}

impl Drop for ServedSocket {
    fn drop(&mut self) {
        self.0.release();
    }
}
