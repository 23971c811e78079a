//! What a gate tells the `agent-pipe` that it starts, and what that tells it back.
//!
//! Both are files beside the FIFO, in the gate's private folder. `agent-pipe` learns of the FIFO
//! from [`GATE_FLAG`], which survives a wrapper that clears the environment, or else from
//! [`GATE_VARIABLE`], which survives one that spells its own flags.

use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use hf_confine::ConfineFlags;
use hf_events::LeavingSandbox;
use hf_policy::{AssumedSandbox, Policy};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The flag of `agent-pipe` whose value is the FIFO of the gate that started it.
pub const GATE_FLAG: &str = "--gate";
/// Set for AGENT, to the same path.
pub const GATE_VARIABLE: &str = "HARNESS_FILTERS_GATE";

const HAND_OVER: &str = "hand-over.json";
const REPLY: &str = "reply.json";

/// How `agent-pipe` is to run. The gate holds the lock on the log, and judges unasked calls.
#[derive(Serialize, Deserialize)]
pub struct HandOver {
    /// Where the events go.
    pub log: PathBuf,
    /// Where the verdicts come from.
    pub fifo: PathBuf,
    /// Set by `agent-session`.
    pub hosting: Option<Hosting>,
    /// Set if the agent is to be confined.
    pub sandbox: Option<SandboxOrder>,
    /// What the gate says to a call that would leave the agent's own sandbox.
    pub leaving_sandbox: LeavingSandbox,
}

/// What `agent-session` asks of an agent, besides serving control lines until its stdin ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hosting {
    /// A further file of MCP servers.
    pub mcp_config: Option<PathBuf>,
}

/// The sandbox that the gate counts on.
#[derive(Serialize, Deserialize)]
pub struct SandboxOrder {
    /// The rules as the gate holds them, so that no file or preset is read a second time.
    pub policy: Policy,
    /// The gate's own.
    pub flags: ConfineFlags,
    /// The files that the gate writes, of which a copy has none.
    pub outputs: Vec<PathBuf>,
}

/// What only `agent-pipe` knows. It is written before `session.started`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HandOverReply {
    /// The longest control line that it takes.
    pub max_control_line: usize,
    /// What its sandbox enforces, if it has one.
    pub sandbox: Option<AssumedSandbox>,
    /// Where the workspace's files are found as the agent sees them, if it works on a copy.
    pub view: Option<String>,
}

impl HandOver {
    /// That of the gate which started this process, if one did. `flag` is the value of
    /// [`GATE_FLAG`]. One that cannot be read is a failure, since the agent would run ungated.
    pub fn receive(flag: Option<&Path>) -> Result<Option<Self>> {
        let variable = std::env::var_os(GATE_VARIABLE).filter(|path| !path.is_empty());
        match flag.or(variable.as_deref().map(Path::new)) {
            Some(fifo) => read(&fifo.with_file_name(HAND_OVER)).map_err(|failure| {
                failure.at("cannot reach the gate").advising(format_args!(
                    "it must run on this machine, as this user; for a run with no gate, unset \
                     {GATE_VARIABLE}"
                ))
            }),
            None => Ok(None),
        }
    }

    /// `None` tells an `agent-pipe` that the gate is another program's, which has started it.
    pub(crate) fn send(hand_over: Option<&Self>, fifo: &Path) -> Result<()> {
        write(&fifo.with_file_name(HAND_OVER), &hand_over)
    }

    /// The gate's private folder, which a confined agent must not see.
    pub fn folder(&self) -> &Path {
        self.fifo.parent().unwrap_or(&self.fifo)
    }

    /// Answers the gate.
    pub fn reply(&self, reply: &HandOverReply) -> Result<()> {
        write(&self.fifo.with_file_name(REPLY), reply)
    }
}

impl HandOverReply {
    /// `None` if the agent on this FIFO is not an `agent-pipe` that a gate started.
    pub(crate) fn receive(fifo: &Path) -> Option<Self> {
        read(&fifo.with_file_name(REPLY)).ok()
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let value = std::fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    value.map_err(|error| Failure::usage(error).at(path.display()))
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(value).map_err(std::io::Error::from);
    bytes
        .and_then(|bytes| std::fs::write(path, bytes))
        .map_err(|error| Failure::usage(error).at(format_args!("cannot write {}", path.display())))
}
