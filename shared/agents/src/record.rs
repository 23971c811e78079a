//! The parts of an agent's record.

use hf_base::Result;

use crate::{Layer, Login, Place, Setup};

/// All that is known about one agent, but for its protocol.
#[derive(Debug)]
pub struct Agent {
    /// Its name on our command lines and in events.
    pub name: &'static str,
    /// What `agent-pipe` runs.
    pub program: &'static str,
    /// Other programs that use the same folders and logins, such as its ACP bridge.
    pub other_programs: &'static [&'static str],
    /// Its folders, of which a confined run has private ones.
    pub folders: &'static [Folder],
    /// The user's settings that may hold a key or a model's address, the strongest first.
    pub settings: &'static [SettingsFile],
    /// The settings that its command line and its variables give, which outrank those.
    pub given_settings: fn(&Setup) -> Result<Vec<Layer>>,
    /// Where its own sandbox is on by default and cannot start inside ours: a settings file, a
    /// member at the top of it, and the value that turns that sandbox off.
    pub sandbox_off: fn(&Setup) -> Option<(Place, &'static str, &'static str)>,
    /// Globs for the variables that it reads. One whose name looks secret passes into a sandbox
    /// only if it is spelled out here.
    pub variables: &'static [&'static str],
    /// The variables that name a path, other than those that move its folders.
    pub path_variables: &'static [(&'static str, PathUse)],
    /// Globs for what it leaves at the top of `/tmp` that is of no use afterwards.
    pub temporary: &'static [&'static str],
    /// Where its logins lie. No sandbox shows these, whichever program runs in it.
    pub login_stores: &'static [Place],
    /// Each way in which it may sign in, with the hosts that the user's settings choose.
    pub logins: fn(&Setup) -> Vec<Login>,
    /// How it stores its conversations.
    pub conversations: Conversations,
    /// Globs for what it obeys in a workspace, from any folder there.
    pub obeyed: &'static [&'static str],
    /// The files in a workspace whose `command` members it runs. A last part may be `*.json`.
    pub hook_files: &'static [&'static str],
    /// Its tools that only keep its own notes, or whose own calls are asked about one by one.
    pub bookkeeping: &'static [&'static str],
    /// How it calls `policy-hook`, if it can.
    pub hook: Option<Hook>,
}

/// What an agent does with the path that a variable names.
#[derive(Clone, Copy, Debug)]
pub enum PathUse {
    /// It reads settings there.
    Read,
    /// It keeps state there that is otherwise in its folder.
    State,
    /// It has its temporary files there, and otherwise in `/tmp` whatever `TMPDIR` says.
    Temporary,
}

/// A folder in which an agent keeps settings or state.
#[derive(Debug)]
pub struct Folder {
    pub place: Place,
    /// What a confined run sees of it, besides [`Folder::USUAL`] and the agent's `settings`.
    /// The last part of each is a glob.
    pub shown: &'static [&'static str],
}

impl Folder {
    /// The instructions, scripts and additions that users keep in any agent's folder.
    pub const USUAL: &[&str] = &[
        "*.md",
        "*.sh",
        "*.py",
        "*.js",
        "*.mjs",
        "*.ts",
        "agents",
        "bin",
        "commands",
        "extensions",
        "hooks",
        "plugins",
        "prompts",
        "rules",
        "scripts",
        "skills",
        "themes",
    ];
}

/// A file of the user's settings, in JSON, TOML or the form of `.env`.
#[derive(Debug)]
pub struct SettingsFile {
    pub place: Place,
    pub variables: Variables,
    /// A JSON Pointer to a table that has a member for each workspace, named by its path.
    pub by_workspace: Option<&'static str>,
}

impl SettingsFile {
    /// A file that sets no variables, and is the same for every workspace.
    pub const fn plain(place: Place) -> SettingsFile {
        SettingsFile { place, variables: Variables::None, by_workspace: None }
    }

    /// A `.env` file.
    pub const fn dotenv(place: Place) -> SettingsFile {
        SettingsFile { variables: Variables::Fallback(""), ..SettingsFile::plain(place) }
    }
}

/// Whether settings set variables, and at which JSON Pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variables {
    None,
    /// They outrank the environment.
    Override(&'static str),
    /// The environment outranks them.
    Fallback(&'static str),
}

impl Variables {
    /// Where they are.
    pub fn pointer(self) -> Option<&'static str> {
        match self {
            Variables::None => None,
            Variables::Override(pointer) | Variables::Fallback(pointer) => Some(pointer),
        }
    }
}

/// How an agent stores its conversations.
#[derive(Debug)]
pub enum Conversations {
    Files(Files),
    Database(Database),
}

/// Conversations that are each a file or a folder, whose name holds the session's id.
#[derive(Debug)]
pub struct Files {
    pub place: Place,
    /// Which folder there belongs to a workspace.
    pub workspace: WorkspaceFolder,
    /// Globs for a conversation, from the workspace's folder.
    pub entries: &'static [&'static str],
    /// Globs for the names of the files in which a path may be replaced by another.
    pub text: &'static [&'static str],
    /// Globs, from a conversation, for the files that give its directory and cannot be changed.
    pub fixed: &'static [&'static str],
    /// Folders beside the conversations that later sessions obey. They go in and never come out.
    pub memory: &'static [&'static str],
    /// Globs, from `place`, for files that conversations share, each named by a digest that the
    /// agent checks. New ones come out.
    pub objects: &'static [&'static str],
    /// A file that needs a line for each conversation, and that line. `{id}`, `{path}` and
    /// `{workspace}` stand for JSON strings.
    pub index: Option<(Place, &'static str)>,
}

/// How the folder of a workspace's conversations is named.
#[derive(Clone, Copy, Debug)]
pub enum WorkspaceFolder {
    /// There is none. This file of a conversation, or the conversation itself if the name is
    /// empty, gives the workspace's path near its beginning.
    NamedIn(&'static str),
    /// The path, with a dash for each character that is no letter or digit.
    Dashed,
    /// The path, with a dash for each slash, between two pairs of dashes.
    Fenced,
    /// `wd_`, the path's last part, `_` and the beginning of the path's SHA-256.
    Hashed,
    /// Any name. The folder has a file of this name, which holds the path.
    Marked(&'static str),
}

/// Conversations in one SQLite database for all workspaces, so that a confined run needs its own.
#[derive(Debug)]
pub struct Database {
    /// The folder that it lies in.
    pub place: Place,
    /// The variable that names another database.
    pub variable: &'static str,
    /// How the id of a conversation begins.
    pub id_prefix: &'static str,
    /// The agent's arguments that print the conversation whose id follows.
    pub export: &'static [&'static str],
    /// The agent's arguments that add the conversation in the file that follows.
    pub import: &'static [&'static str],
    /// Variables that keep those two from running a project's code.
    pub quiet: &'static [(&'static str, &'static str)],
}

/// How an agent calls a hook.
#[derive(Clone, Copy, Debug)]
pub struct Hook {
    /// Its name for the moment before a tool runs.
    pub event: &'static str,
    /// The variable in which it names the project's folder.
    pub project_variable: Option<&'static str>,
}
