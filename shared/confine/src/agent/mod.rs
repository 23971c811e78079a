//! What an agent has inside its sandbox: private folders with the user's settings, stand-ins for
//! its keys and logins, and its conversations. All of it follows from the agent's record.

mod conversations;
mod database;
mod files;
mod folders;
mod helper;
mod logins;
mod naming;
mod servers;
mod settings;
mod stand_ins;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hf_agents::{Agent, Conversations, Setup};
use hf_base::{Failure, Result};

use crate::additions::Additions;
use crate::needs::Needs;
use crate::plan::Plan;
use crate::run_folder::RunFolder;
use conversations::FileStore;
use database::DatabaseStore;
use folders::Folders;
use logins::Logins;
use stand_ins::StandIns;

/// The agent that a run starts.
#[derive(Clone, Debug)]
pub struct AgentNeeds {
    pub record: &'static Agent,
    /// Its command line, with the model and the session that it is given in other ways.
    pub words: Vec<String>,
    /// Its working directory.
    pub directory: PathBuf,
    /// Whether no adapter drives it. It may then choose among its conversations, and nothing else
    /// turns its own sandbox off.
    pub is_by_hand: bool,
}

impl AgentNeeds {
    fn setup(&self) -> Setup {
        Setup { words: self.words.clone(), directory: self.directory.clone(), ..bare_setup() }
    }
}

/// This process's variables, and no more.
fn bare_setup() -> Setup {
    let text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    Setup { environment: std::env::vars_os().filter_map(text).collect(), ..Setup::default() }
}

impl Needs {
    /// Adds an agent. A folder of its own that was moved into the `workspace` is hidden, or the
    /// run could write the settings that a later one obeys. So a file of settings that it is given is
    /// guarded: they choose where a key goes.
    pub fn add_agent(&mut self, agent: AgentNeeds, workspace: &Path) {
        let setup = agent.setup();
        let folders = agent.record.folders.iter().filter_map(|it| setup.path(it.place));
        let real = folders.filter_map(|path| path.canonicalize().ok());
        self.hidden.extend(real.filter(|path| path.starts_with(workspace) && path != workspace));
        let given = (agent.record.given_settings)(&setup).into_iter().flatten();
        let given =
            given.filter_map(|layer| setup.directory.join(layer.given_as?).canonicalize().ok());
        self.guarded.extend(given.filter(|path| path.starts_with(workspace)));
        self.agent = Some(agent);
    }
}

enum Store {
    Files(FileStore),
    Database(DatabaseStore),
}

/// The stand-ins of a run, and the conversations of its agent if it has one.
#[derive(Default)]
pub struct AgentState {
    stand_ins: StandIns,
    store: Option<Store>,
}

impl AgentState {
    /// Fills the private folders, and adds them, the stand-ins and the hosts to the run. The copy
    /// must have been added, and nothing may have run. A login that cannot work is status 2.
    pub fn add(plan: &Plan, folder: &RunFolder, additions: &mut Additions) -> Result<AgentState> {
        let Some(agent) = &plan.agent else {
            let setup = bare_setup();
            let mut logins = Logins::of_policy(plan, &setup, additions)?;
            let stand_ins = logins.finish(folder, additions)?;
            return Ok(AgentState { stand_ins, store: None });
        };
        let mut setup = agent.setup().with_settings_of(agent.record)?;
        if agent.is_by_hand {
            setup.turn_off_sandbox_of(agent.record);
        }
        let mut logins = Logins::of_policy(plan, &setup, additions)?;
        logins.add_agent(agent, additions)?;
        let mut stand_ins = logins.finish(folder, additions)?;

        settings::pass_variables(agent.record, &setup, &stand_ins, folder, additions);
        let mut folders = Folders::make(agent.record, &setup, plan, folder, additions)?;
        let inside = additions.directory.clone().unwrap_or_else(|| agent.directory.clone());
        logins.write_files(&stand_ins, &mut folders, additions)?;
        settings::write(&setup, &logins, &mut stand_ins, &inside, &mut folders, additions)?;
        let store = match &agent.record.conversations {
            Conversations::Files(files) => {
                Store::Files(FileStore::open(files, agent, &inside, &folders, additions)?)
            }
            Conversations::Database(database) => {
                Store::Database(DatabaseStore::open(database, agent, &inside, &folders, additions)?)
            }
        };
        folders.fill(additions)?;
        Ok(AgentState { stand_ins, store: Some(store) })
    }

    /// `text`, the value of something called `name`, with a stand-in for each real key.
    pub fn conceal(&self, name: &str, text: &str) -> String {
        self.stand_ins.conceal(name, text)
    }

    /// The same for a word of the command line.
    pub fn conceal_word(&self, word: &std::ffi::OsStr) -> OsString {
        word.to_str().map_or_else(|| word.into(), |text| self.conceal("", text).into())
    }

    /// Brings out what the run has added to its conversations, and gives a warning for each that
    /// could not be. The agent may still be running.
    pub fn save_conversations(&mut self) -> Vec<String> {
        match &mut self.store {
            Some(Store::Files(store)) => store.save(),
            Some(Store::Database(store)) => store.save(),
            None => Vec::new(),
        }
    }
}

fn began_elsewhere(agent: &AgentNeeds) -> Failure {
    let name = agent.record.name;
    Failure::usage(format_args!("{name} can resume a conversation only at the path where it began"))
        .advising(
            "without namespaces each copy has a path of its own: apply or drop the other copies of \
             this workspace, or keep a conversation in one with --copy NAME",
        )
}

/// The words that may be the id of a conversation to resume, or its beginning.
fn possible_ids(words: &[String]) -> Vec<&str> {
    let values = words.iter().filter_map(|word| word.rsplit(['=', '/']).next());
    let is_id = |word: &&str| {
        word.len() >= 8
            && word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.contains(|c: char| c.is_ascii_digit())
            && !word.contains(char::is_whitespace)
    };
    values.filter(is_id).collect()
}
