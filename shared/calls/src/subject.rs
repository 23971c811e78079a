//! The command, files or address of one call.

use hf_events::ToolKind;

/// What a call acts on. Only the members that go with its kind are set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    /// Which sort of rule judges the call.
    pub kind: ToolKind,
    /// The shell command that it runs.
    pub command: Option<String>,
    /// The folder that the command runs in, if the call names one. It may be relative.
    pub folder: Option<String>,
    /// The files that it reads or writes.
    pub paths: Vec<String>,
    /// The address that it fetches.
    pub url: Option<String>,
}

impl Subject {
    /// A shell command in the agent's own folder.
    pub fn run(command: Option<String>) -> Self {
        Subject { kind: ToolKind::Run, command, ..Subject::default() }
    }

    /// A look at these files or folders.
    pub fn read(paths: impl IntoIterator<Item = String>) -> Self {
        Subject { kind: ToolKind::Read, paths: Vec::from_iter(paths), ..Subject::default() }
    }

    /// A change to these files.
    pub fn write(paths: impl IntoIterator<Item = String>) -> Self {
        Subject { kind: ToolKind::Write, paths: Vec::from_iter(paths), ..Subject::default() }
    }

    /// A request to this address.
    pub fn fetch(url: Option<String>) -> Self {
        Subject { kind: ToolKind::Fetch, url, ..Subject::default() }
    }
}
