//! One record for each agent, which the adapters, the presets, the sandbox and the hook all read.
//!
//! A record says where an agent keeps its files, which of them it obeys, and how it signs in. It
//! has no default, so one with a part missing does not compile. This crate reads an agent's
//! settings, and runs and writes nothing.

mod login;
mod logins;
mod place;
mod record;
mod records;
pub mod servers;
pub mod settings;
mod setup;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub use login::{Credential, Export, Exposed, Lock, Login, LoginFile, Refresh, Route, Update};
pub use place::Place;
pub use record::{
    Agent, Conversations, Database, Files, Folder, Hook, PathUse, SettingsFile, Variables,
    WorkspaceFolder,
};
pub use records::*;
pub use setup::{Layer, Setup};

/// The agent of this name.
pub fn by_name(name: &str) -> Option<&'static Agent> {
    ALL.iter().copied().find(|agent| agent.name == name)
}

/// The agent whose program this is, in any folder.
pub fn by_program(program: impl AsRef<OsStr>) -> Option<&'static Agent> {
    let name = Path::new(program.as_ref()).file_name()?.to_str()?;
    ALL.iter().copied().find(|agent| agent.program == name || agent.other_programs.contains(&name))
}

/// The files and folders that hold any agent's logins, in their usual place and where a variable
/// has moved them. `variable` gives the path that a variable holds, `HOME` included.
pub fn login_stores(variable: impl Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    let places = ALL.iter().flat_map(|agent| agent.login_stores);
    let paths = places.flat_map(|place| [place.usual(&variable), place.moved(&variable)]);
    paths.flatten().collect()
}
