//! Finding a name's host, or becoming it; and ending it.

use hf_base::{Code, Failure, Result, Status, exit};
use hf_held::{Folder, Holding, Name};

use super::connection::HostConnection;
use crate::flags::{AgentFlags, StartFlags, TOOL};
use crate::host::{self, Charter, Tenure};
use crate::log::SessionPaths;
use crate::setup::ConversationSetup;
use crate::wire::{HostOrder, HostReport, Origin};

/// A host that is just leaving takes its waiting callers with it.
const ATTEMPTS: usize = 8;

/// `agent-session start`.
pub fn start(flags: StartFlags) -> Result<()> {
    found(&flags.name, flags.agent, Tenure::Idle(flags.ttl)).map(drop)
}

/// Gives a connection to the host of `name` once its agent is ready, and starts both if need be.
/// Signals must not have been caught yet.
pub fn found(name: &Name, flags: AgentFlags, tenure: Tenure) -> Result<HostConnection> {
    if flags.child.stderr == hf_child::StderrMode::Pass {
        return Err(Failure::usage(
            "a held agent has none of our streams, so --stderr pass cannot work",
        ));
    }
    let (folder, setup) = (Folder::locate(Holding::Agents)?, ConversationSetup::check(flags)?);
    let policy = setup.policy(None)?;
    let origin = Origin {
        arguments: std::env::args_os().skip(1).collect(),
        folder: std::env::current_dir().map_err(Failure::usage)?.into(),
        policy: policy.to_toml(),
    };
    let charter = Charter {
        name,
        paths: SessionPaths::of(&folder, name),
        setup: &setup,
        policy,
        origin,
        tenure,
    };
    for _ in 0..ATTEMPTS {
        let (stream, claim) = folder.connect_or_claim(name)?;
        let is_founder = claim.is_some();
        if let Some(claim) = claim {
            claim.detach(|claim, detached| host::run(&charter, claim, detached))?;
        }
        let mut connection = HostConnection::over(stream);
        let report = connection.ask(&HostOrder::Start(charter.origin.clone()), None);
        match report.map_err(|failure| if is_founder { failure } else { failure.at(name) })? {
            Some(HostReport::Ready { warnings }) => {
                warnings.iter().for_each(|warning| exit::warn(TOOL, warning));
                return Ok(connection);
            }
            // Another try would start the agent a second time.
            _ if is_founder => break,
            _ => {}
        }
    }
    Err(Failure::new(Status::No, Code::AgentEnded, "it ended as soon as it was started").at(name))
}

/// `agent-session stop`. A name that is free already is no failure.
pub fn stop(folder: &Folder, name: &Name) -> Result<()> {
    for _ in 0..ATTEMPTS {
        if !folder.names().contains(name) {
            return Ok(());
        }
        match folder.connect_or_claim(name)? {
            // Its host had ended, and only the name was left.
            (_, Some(claim)) => {
                claim.release();
                return Ok(());
            }
            (stream, None) => {
                if HostConnection::over(stream).ask(&HostOrder::Stop, None)?.is_some() {
                    return Ok(());
                }
            }
        }
    }
    Err(Failure::new(Status::No, Code::HeldProcess, "it keeps being started again"))
}
