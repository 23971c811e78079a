//! Turns a policy into a sandbox that the kernel holds a command to.
//!
//! There are four steps:
//!
//! 1. A [`Plan`] is a pure function of the policy, of what an agent [`Needs`], and of the flags.
//! 2. A [`RunFolder`] holds all that is private to the run, and [`Additions`] say what is shown
//!    from there and from the real disk, such as the copy of a [`RunWorkspace`].
//!    A [`Survey`] looks the plan's patterns up, and gives a
//!    layout of real paths.
//! 3. A *supervisor* has an engine enforce the layout, and stays outside with the proxy until the
//!    command has ended. [`Survey::run`] makes this process the supervisor. [`Confinement`] makes it a
//!    child, for a tool that has a loop of its own.
//! 4. [`Survey::sweep`] renames the denied paths that appeared meanwhile, since a mount cannot
//!    guard a name that does not exist.

mod additions;
mod agent;
mod confined;
mod denials;
mod engine;
mod environment;
mod findings;
mod flags;
mod inside;
mod layout;
mod link;
#[cfg(target_os = "linux")]
mod native;
mod needs;
mod patterns;
mod plan;
mod proxy;
mod report;
mod run_folder;
mod search;
mod secrets;
mod signals;
mod srt;
mod stores;
mod supervisor;
mod surroundings;
mod survey;
mod sweep;
mod terminal;
mod view;
mod wildcard;
mod wire;
mod workspace;

pub use additions::Additions;
pub use agent::{AgentNeeds, AgentState};
pub use confined::{Confinement, run_as_supervisor};
pub use engine::{Capabilities, Engine};
pub use flags::{ConfineFlags, EngineFlag, Network};
pub use hf_proxy::Refusal;
pub use inside::private::Replacement;
pub use layout::{Access, Entry, Layout, Tree, Watch};
pub use needs::Needs;
pub use plan::Plan;
pub use report::{Coverage, Denial, SandboxReport, Started};
pub use run_folder::RunFolder;
pub use signals::exit_like;
pub use surroundings::Surroundings;
pub use survey::Survey;
pub use workspace::{RunWorkspace, WorkspaceRequest, files_behind_streams};
