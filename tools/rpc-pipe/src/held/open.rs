//! `rpc-pipe open`: find the name's holder, or become it.

use std::time::Duration;

use hf_base::flags::TimeLimit;
use hf_base::{Code, Failure, Output, Result, Status, files};
use hf_child::StderrMode;
use hf_engine::held::{HolderConnection, HolderOrder, Opening};
use hf_held::Folder;

use super::holder;
use crate::flags::{OpenFlags, TOOL};

/// A holder that is just leaving takes its waiting callers with it.
const ATTEMPTS: usize = 8;
/// What a holder may take beyond `--timeout` and `--grace`, so that its own report comes first.
const SLACK: Duration = Duration::from_secs(5);

/// Returns once the child can take a request, or has failed to start.
pub fn run(folder: &Folder, flags: OpenFlags, out: &mut Output) -> Result<()> {
    let OpenFlags { name, server, wire, .. } = &flags;
    server.check()?;
    server.dialect.check_unprompted(&[("--on-request", wire.on_request.is_some())])?;
    if server.child.stderr == StderrMode::Pass || wire.trace.as_deref().is_some_and(files::is_dash)
    {
        return Err(Failure::usage(
            "a held process has none of our streams, so --stderr pass and --trace - cannot work",
        ));
    }
    let order = HolderOrder::Open(Opening {
        command: server.command.clone(),
        dialect: server.dialect,
        protocol: server.protocol.clone(),
        cwd: std::env::current_dir().unwrap_or_default().into(),
        shows_handshake: server.show_handshake,
    });
    let ending = server.child.grace.0.unwrap_or_default().saturating_add(SLACK);
    let whole_time = TimeLimit(wire.timeout.0.map(|timeout| timeout.saturating_add(ending)));
    for _ in 0..ATTEMPTS {
        let (stream, claim) = folder.connect_or_claim(name, wire.timeout.deadline())?;
        let is_ours = claim.is_some();
        if let Some(claim) = claim {
            claim.detach(|claim, detached| holder::hold(claim, detached, &flags))?;
        }
        let welcome_time = if is_ours { whole_time } else { wire.timeout };
        let connection = HolderConnection::over(TOOL, stream, &order, welcome_time.deadline());
        let Some(mut connection) = connection.map_err(|failure| failure.at(name))? else {
            continue;
        };
        match connection.relay(out, whole_time.deadline()).flatten() {
            Err(failure) if failure.code == Code::Stopped && !is_ours => {}
            opened => return opened.map_err(|failure| failure.at(name)),
        }
    }
    Err(Failure::new(Status::No, Code::HeldProcess, "its holder keeps ending").at(name))
}
