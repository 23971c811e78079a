//! Conversations in one database for all workspaces.
//!
//! The real database must not go in, and one that was inside must never be opened outside, since
//! it holds settings too. So each run has its own, which is kept for later confined runs.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use hf_agents::Database;
use hf_base::Result;

use super::files::{self, Stamp};
use super::folders::{Folders, Paths};
use super::{AgentNeeds, began_elsewhere, helper, naming, possible_ids};
use crate::additions::Additions;
use crate::engine::cannot;
use crate::wildcard;

/// The database, and its journal.
const NAMES: [&str; 2] = ["sessions.db", "sessions.db-wal"];

/// One run's database.
pub struct DatabaseStore {
    base: PathBuf,
    private: PathBuf,
    /// Where this workspace's databases are kept, each in a folder.
    shelf: PathBuf,
    /// The folder that this one is kept in, and the stamps of its files there.
    kept: Option<(PathBuf, [Option<Stamp>; 2])>,
    /// The stamps of the private files when they were last the same as those.
    saved: [Option<Stamp>; 2],
}

fn stamps(folder: &Path) -> [Option<Stamp>; 2] {
    NAMES.map(|name| files::stamp_of(&folder.join(name)))
}

impl DatabaseStore {
    /// Brings in the database that has the conversation to resume, if there is one.
    pub fn open(
        database: &Database,
        agent: &AgentNeeds,
        inside: &Path,
        folders: &Folders,
        additions: &mut Additions,
    ) -> Result<Self> {
        let cannot = |error| cannot("copy the agent's conversations")(error);
        let top =
            folders.paths(database.place).ok_or_else(|| cannot(io::ErrorKind::NotFound.into()))?;
        additions.set(database.variable, top.inside.join(NAMES[0]));
        let workspace =
            naming::folder_of(hf_agents::WorkspaceFolder::Dashed, "".as_ref(), &agent.directory);
        let mut store = DatabaseStore {
            base: folders.run.base().into(),
            private: top.private.clone(),
            shelf: top.real.join("confined").join(workspace),
            kept: None,
            saved: [None; 2],
        };
        let id =
            possible_ids(&agent.words).into_iter().find(|id| id.starts_with(database.id_prefix));
        let mut shelved = wildcard::find(&store.shelf, "*");
        shelved.sort_by_cached_key(|folder| stamps(folder).map(|it| it?.1).into_iter().max());
        let is_wanted = |folder: &&PathBuf| match id {
            Some(id) => NAMES.iter().any(|name| holds(&folder.join(name), id)),
            None => agent.is_by_hand,
        };
        if let Some(folder) = shelved.iter().rev().find(is_wanted) {
            store.kept = Some((folder.clone(), stamps(folder)));
            for name in NAMES.iter().filter(|name| folder.join(name).exists()) {
                files::copy(&store.base, &folder.join(name), &top.private.join(name))
                    .map_err(cannot)?;
            }
        } else if let Some(id) = id {
            // If this fails there is no such conversation, which the agent will say.
            let _ = store.import(database, agent, &top, id);
        }
        // A conversation goes on in the directory that its row gives.
        let has = |text: &str| NAMES.iter().any(|name| holds(&top.private.join(name), text));
        if id.is_some_and(has) && !has(&inside.to_string_lossy()) {
            return Err(began_elsewhere(agent));
        }
        store.saved = stamps(&store.private);
        Ok(store)
    }

    /// Has the agent itself move a conversation from the user's database to the private one.
    fn import(
        &self,
        database: &Database,
        agent: &AgentNeeds,
        top: &Paths,
        id: &str,
    ) -> Result<(), String> {
        let is_agent = |word: &&String| Path::new(word).ends_with(agent.record.program);
        let program = agent.words.first().filter(is_agent).ok_or("it is behind a wrapper")?;
        let command = |arguments: &[&str]| {
            let mut command = Command::new(program);
            command.args(arguments).envs(database.quiet.iter().copied());
            command
        };
        let mut export = command(database.export);
        export.arg(id);
        let (text, file) =
            (helper::output(export, &agent.directory)?, top.private.join("import.json"));
        files::create(&self.base, &file, text.as_bytes()).map_err(|error| error.to_string())?;
        let mut import = command(database.import);
        import.arg(&file).env(database.variable, top.private.join(NAMES[0]));
        helper::output(import, &agent.directory).map(drop)
    }

    /// Keeps the database if it has changed, or gives a warning.
    pub fn save(&mut self) -> Vec<String> {
        let saved = self.copy_out();
        Vec::from_iter(saved.err().map(|error| format!("the conversation was not saved: {error}")))
    }

    fn copy_out(&mut self) -> io::Result<()> {
        let now = stamps(&self.private);
        if now == self.saved || now[0].is_none() {
            return Ok(());
        }
        // Both files arrive at once, and never over those that another run has left.
        crate::run_folder::make_private(&self.shelf)?;
        let new = tempfile::Builder::new().prefix("").tempdir_in(self.shelf.with_file_name(""))?;
        for (name, _) in NAMES.iter().zip(now).filter(|(_, stamp)| stamp.is_some()) {
            files::save(
                &new.path().join(name),
                &files::read(&self.base, &self.private.join(name))?.0,
            )?;
        }
        let folder = self.shelf.join(new.path().file_name().unwrap_or_default());
        fs::rename(new.keep(), &folder)?;
        let before = self.kept.replace((folder.clone(), stamps(&folder)));
        self.saved = now;
        match before {
            Some((old, then)) if stamps(&old) == then => fs::remove_dir_all(old),
            _ => Ok(()),
        }
    }
}

fn holds(file: &Path, text: &str) -> bool {
    fs::read(file).is_ok_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
}
