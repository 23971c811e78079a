//! The real machine, as an adapter sees it while it starts.

use std::cell::{Ref, RefCell};
use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result, files};
use hf_confine::{AgentNeeds, Needs, RunWorkspace};
use hf_policy::Policy;
use tempfile::TempDir;

use crate::adapter::{HostSystem, Options, Transport};
use crate::flags::Flags;
use crate::program::AgentProgram;
use crate::sandbox::Sandbox;

/// The files that are written for the agent. Dropping it removes them.
#[derive(Default)]
pub struct PrivateFiles {
    /// Made when it is first needed.
    folder: Option<TempDir>,
    pub paths: Vec<PathBuf>,
}

impl PrivateFiles {
    /// The folder's absolute path.
    pub fn folder(&mut self) -> Result<PathBuf> {
        let unusable =
            |error| Failure::usage(error).at("cannot make a folder for the agent's settings");
        let folder = match &mut self.folder {
            Some(folder) => folder,
            missing => {
                let mut builder = tempfile::Builder::new();
                builder.prefix("agent-pipe.").permissions(Permissions::from_mode(0o700));
                let folder = builder.tempdir().map_err(unusable)?;
                hf_child::remove_if_killed(folder.path());
                missing.insert(folder)
            }
        };
        folder.path().canonicalize().map_err(unusable)
    }

    fn write(&mut self, name: &str, text: &str) -> Result<String> {
        let path = self.folder()?.join(name);
        let write = || {
            std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
            let mut options = File::options();
            options.write(true).create(true).truncate(true).mode(files::PRIVATE);
            options.open(&path)?.write_all(text.as_bytes())
        };
        write().map_err(|error| {
            Failure::usage(error).at(format_args!("cannot write {}", path.display()))
        })?;
        self.paths.push(path.clone());
        path.into_os_string().into_string().map_err(|_| Failure::usage("TMPDIR is not UTF-8"))
    }
}

/// The [`HostSystem`] of a real run.
pub struct Machine {
    pub program: RefCell<AgentProgram>,
    pub private: RefCell<PrivateFiles>,
    /// What `--version` printed, if it was asked.
    pub version: RefCell<Option<String>>,
}

impl Machine {
    /// A machine on which the agent is `program`.
    pub fn new(program: AgentProgram) -> Self {
        Machine {
            program: program.into(),
            private: RefCell::default(),
            version: RefCell::default(),
        }
    }

    /// Puts the program inside the sandbox of `policy`, opened for what its agent needs. If its copy
    /// has another path, `options` are pointed there.
    pub fn confine(
        &self,
        policy: &Policy,
        options: &mut Options,
        flags: &Flags,
    ) -> Result<Ref<'_, Sandbox>> {
        let mut needs = Needs::default();
        let record = flags.agent.definition().record;
        if let Some(record) = record.or_else(|| hf_agents::by_program(&options.program)) {
            let mut words = [std::slice::from_ref(&options.program), &options.words].concat();
            words.extend(options.model.iter().map(|model| format!("--model={model}")));
            words.extend(options.resume.clone());
            let directory = PathBuf::from(&options.cwd);
            let agent = AgentNeeds { record, words, directory, is_by_hand: false };
            needs.add_agent(agent, policy.workspace().root().as_ref());
        }
        needs.add_dirs.extend(options.add_dirs.iter().map(PathBuf::from));
        needs.programs = self.program.borrow().argv.clone();
        let sandbox = Sandbox::build(policy, needs, flags, self.private.borrow_mut().folder()?)?;
        let mut program = self.program.borrow_mut();
        point_at_copy(options, &sandbox.workspace());
        (program.cwd, program.sandbox) = (options.cwd.clone().into(), Some(sandbox));
        drop(program);
        self.sandbox().ok_or_else(|| Failure::usage("the agent has no sandbox"))
    }

    /// `text` as a confined agent may see it, with a stand-in for each key.
    fn conceal(&self, name: &str, text: &str) -> String {
        let sandbox = &mut self.program.borrow_mut().sandbox;
        sandbox.as_mut().map_or_else(|| text.into(), |it| it.agent().conceal(name, text))
    }

    fn sandbox(&self) -> Option<Ref<'_, Sandbox>> {
        Ref::filter_map(self.program.borrow(), |program| program.sandbox.as_ref()).ok()
    }

    /// The file that the agent would find at `path`.
    fn on_disk(&self, path: &Path) -> PathBuf {
        self.sandbox().map_or_else(|| path.to_owned(), |it| it.workspace().on_disk(path))
    }
}

fn point_at_copy(options: &mut Options, workspace: &RunWorkspace) {
    let servers = options.mcp_servers.iter_mut().filter_map(|server| match &mut server.transport {
        Transport::Stdio { command, args, env } => {
            Some([command].into_iter().chain(args).chain(env.iter_mut().map(|(_, value)| value)))
        }
        Transport::Http { .. } | Transport::Sse { .. } => None,
    });
    for text in [&mut options.cwd].into_iter().chain(&mut options.add_dirs).chain(servers.flatten())
    {
        *text = workspace.relocate(text.as_ref()).to_string_lossy().into_owned();
    }
}

impl HostSystem for Machine {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().map(|value| self.conceal(name, &value))
    }

    fn exists(&self, path: &Path) -> bool {
        self.on_disk(path).exists()
    }

    fn read(&self, path: &Path) -> Result<Option<String>> {
        let path = &self.on_disk(path);
        (path.exists() && !path.is_dir()).then(|| files::read_text(path)).transpose()
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = self.on_disk(folder).read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| folder.join(entry.file_name())).collect();
        paths.sort();
        paths
    }

    fn private_file(&self, name: &str, text: &str) -> Result<String> {
        self.private.borrow_mut().write(name, &self.conceal("", text))
    }

    fn version(&self) -> Result<Option<String>> {
        let version = self.program.borrow_mut().version()?;
        self.version.replace(version.clone());
        Ok(version)
    }
}
