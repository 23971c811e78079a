//! Finding a name's host, or becoming it; and ending it.

use std::time::Instant;

use hf_base::{Code, Failure, Result, Status, exit};
use hf_held::{ANSWER_TIME, Folder, Holding, Name};

use super::NamedSession;
use super::connection::HostConnection;
use crate::flags::{AgentFlags, StartFlags, TOOL};
use crate::host::{self, HostSettings, Lifetime};
use crate::log::SessionPaths;
use crate::setup::ConversationSetup;
use crate::wire::{HostOrder, HostReport, Origin};

/// A host that is just leaving takes its waiting callers with it.
const ATTEMPTS: usize = 8;

/// `agent-session start`.
pub fn start(flags: StartFlags) -> Result<()> {
    connect_or_start(&flags.name, flags.agent, Lifetime::Idle(flags.ttl)).map(drop)
}

/// Gives a connection to the host of `name` once its agent is ready, and starts both if need be.
/// Signals must not have been caught yet.
pub fn connect_or_start(
    name: &Name,
    flags: AgentFlags,
    lifetime: Lifetime,
) -> Result<HostConnection> {
    if flags.child.stderr == hf_child::StderrMode::Pass {
        return Err(Failure::usage(
            "a held agent has none of our streams, so --stderr pass cannot work",
        ));
    }
    let (folder, setup) = (Folder::locate(Holding::Agents)?, ConversationSetup::check(flags)?);
    let policy = setup.policy(None)?;
    policy.check_workspace()?;
    let origin = Origin {
        arguments: std::env::args_os().skip(1).collect(),
        folder: std::env::current_dir().map_err(Failure::usage)?.into(),
        policy: policy.to_toml(),
    };
    let settings = HostSettings {
        name,
        paths: SessionPaths::of(&folder, name),
        setup: &setup,
        policy,
        origin,
        lifetime,
    };
    for _ in 0..ATTEMPTS {
        let (stream, claim) = folder.connect_or_claim(name, None)?;
        let is_creator = claim.is_some();
        if let Some(claim) = claim {
            claim.detach(|claim, detached| host::run(&settings, claim, detached))?;
        }
        let mut connection = HostConnection::over(stream);
        let report = connection.ask(&HostOrder::Start(settings.origin.clone()), None);
        match report.map_err(|failure| if is_creator { failure } else { failure.at(name) })? {
            Some(HostReport::Ready { warnings }) => {
                warnings.iter().for_each(|warning| exit::warn(TOOL, warning));
                return Ok(connection);
            }
            // Another try would start the agent a second time.
            _ if is_creator => break,
            _ => {}
        }
    }
    Err(Failure::new(Status::No, Code::AgentEnded, "it ended as soon as it was started").at(name))
}

/// `agent-session stop`. A name that is free already is no failure.
pub fn stop(folder: &Folder, name: &Name) -> Result<()> {
    for _ in 0..ATTEMPTS {
        if !folder.names().contains(name) {
            return folder.wait_for_lost_holder(name);
        }
        let deadline = Some(Instant::now() + ANSWER_TIME);
        if let Some(mut host) = HostConnection::for_order(folder, name, &HostOrder::Stop, None)? {
            if host.ask(&HostOrder::Stop, None)?.is_some() {
                return Ok(());
            }
        } else if let (_, Some(claim)) = folder.connect_or_claim(name, deadline)? {
            // Its host had ended, and only the name was left.
            let summary = NamedSession { folder, name }.summary();
            claim.release();
            return summary.ok().flatten().and_then(|it| it.blocked()).map_or(Ok(()), Err);
        }
    }
    Err(Failure::new(Status::No, Code::HeldProcess, "it keeps being started again"))
}
