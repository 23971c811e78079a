//! Turns a policy into a sandbox that the kernel holds a command to.
//!
//! There are four steps:
//!
//! 1. A [`Plan`] is a pure function of the policy, of what an agent [`Needs`], and of the flags.
//! 2. A [`Survey`] looks the plan's patterns up on the disk, and gives a layout of real paths.
//! 3. A *supervisor* has an engine enforce the layout, and stays outside with the proxy until the
//!    command has ended. [`Survey::run`] makes this process the supervisor. [`Confinement`] makes it a
//!    child, for a tool that has a loop of its own.
//! 4. [`Survey::sweep`] renames the denied paths that appeared meanwhile, since a mount cannot
//!    guard a name that does not exist.

mod confined;
mod engine;
mod environment;
mod flags;
mod layout;
mod link;
#[cfg(target_os = "linux")]
mod native;
mod needs;
mod patterns;
mod plan;
mod proxy;
mod report;
mod search;
mod signals;
mod srt;
mod stores;
mod supervisor;
mod survey;
mod sweep;
mod terminal;
mod wire;

pub use confined::{Confinement, run_as_supervisor};
pub use engine::{Capabilities, Engine};
pub use flags::{ConfineFlags, EngineFlag, Network};
pub use hf_proxy::{Refusal, host_of_url};
pub use layout::{Access, Entry, Layout, Tree, Watch};
pub use needs::{Needs, StateFolder, Surroundings};
pub use plan::Plan;
pub use report::{Coverage, Denial, SandboxReport, Started};
pub use signals::exit_like;
pub use survey::Survey;
