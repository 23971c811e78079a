//! `rpc-pipe open`: find the name's holder, or become it.

use hf_base::{Code, Failure, Output, Result, Status, files};
use hf_child::StderrMode;

use super::connection::Connection;
use super::folder::Folder;
use super::holder;
use super::wire::Order;
use crate::flags::OpenFlags;

/// A holder that is just leaving takes its waiting callers with it.
const ATTEMPTS: usize = 8;

pub fn run(folder: &Folder, flags: OpenFlags, out: &mut Output) -> Result<()> {
    let OpenFlags { name, server, wire, .. } = &flags;
    server.check_handshake()?;
    server.dialect.check_unprompted(&[("--on-request", wire.on_request.is_some())])?;
    if server.child.stderr == StderrMode::Pass || wire.trace.as_deref().is_some_and(files::is_dash)
    {
        return Err(Failure::usage(
            "a held process has none of our streams, so --stderr pass and --trace - cannot work",
        ));
    }
    let (command, dialect) = (server.command.clone(), server.dialect);
    let order = Order::Open { command, dialect, shows_handshake: server.show_handshake };
    for _ in 0..ATTEMPTS {
        let (stream, claim) = folder.connect_or_claim(name)?;
        if let Some(claim) = claim {
            let forked = hf_os::process::fork().map_err(|error| {
                Failure::new(Status::CannotRun, Code::CannotRun, error).at("cannot start a holder")
            })?;
            if forked.is_none() {
                holder::hold(claim, flags);
            }
        }
        if let Some(mut connection) = Connection::over(stream, name, &order, None)? {
            return connection.relay(out, None).map_err(|failure| failure.at(name));
        }
    }
    Err(Failure::new(
        Status::No,
        Code::HeldProcess,
        format_args!("{name}: its holder keeps ending"),
    ))
}
