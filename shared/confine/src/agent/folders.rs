//! The private folders that stand for an agent's own.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use hf_agents::{Agent, Folder, Place, Setup};
use hf_base::{Failure, Result};

use super::files;
use crate::additions::Additions;
use crate::engine::cannot;
use crate::layout::Entry;
use crate::plan::Plan;
use crate::run_folder::{RunFolder, make_private};
use crate::wildcard;

/// One folder, or a path in it.
#[derive(Clone)]
pub struct Paths {
    /// The user's own.
    pub real: PathBuf,
    /// Where the private one is on disk.
    pub private: PathBuf,
    /// The path by which the agent reaches that.
    pub inside: PathBuf,
}

impl Paths {
    pub fn join(&self, name: impl AsRef<Path>) -> Paths {
        let join = |top: &Path| top.join(&name).components().collect();
        Paths { real: join(&self.real), private: join(&self.private), inside: join(&self.inside) }
    }
}

/// An agent's private folders, while they are filled.
pub struct Folders<'a> {
    pub agent: &'static Agent,
    pub run: &'a RunFolder,
    setup: &'a Setup,
    workspace: &'a Path,
    made: Vec<(&'static Folder, Paths)>,
}

impl<'a> Folders<'a> {
    /// Puts an empty folder in the place of each, and points the agent's variables at them.
    pub fn make(
        agent: &'static Agent,
        setup: &'a Setup,
        plan: &'a Plan,
        run: &'a RunFolder,
        additions: &mut Additions,
    ) -> Result<Self> {
        let mut folders =
            Folders { agent, run, setup, workspace: &plan.workspace, made: Vec::new() };
        for folder in agent.folders {
            let paths = folders.replace(folder.place, additions)?;
            folders.made.push((folder, paths));
        }
        Ok(folders)
    }

    fn replace(&self, place: Place, additions: &mut Additions) -> Result<Paths> {
        let real = self.setup.path(place).ok_or_else(|| {
            Failure::usage("HOME is not set, so the agent's own folder is not known")
        })?;
        let (private, inside) = if self.is_in_workspace(&real) {
            let private = self.apart(additions)?;
            (private.clone(), private)
        } else {
            let replacement = self.run.replace(&real, additions)?;
            (replacement.on_disk, replacement.inside)
        };
        let is_moved = self.setup.variable(place.variable).is_some();
        let is_in_home = private == self.run.home().join(place.relative());
        if is_moved || !is_in_home {
            let value = self.value_for(place, &real, &inside, additions);
            additions.set(place.variable, value.map_err(cannot("make the agent's folder"))?);
        }
        Ok(Paths { real, private, inside })
    }

    /// What the variable of `place` must hold for the agent to find `inside`.
    fn value_for(
        &self,
        place: Place,
        real: &Path,
        inside: &Path,
        run: &mut Additions,
    ) -> io::Result<PathBuf> {
        let name = place.relative();
        let name = name.strip_prefix(place.stands_for).unwrap_or(&name);
        match inside.parent() {
            _ if name.as_os_str().is_empty() => Ok(inside.into()),
            Some(parent) if inside.ends_with(name) => Ok(parent.into()),
            _ => {
                // Other programs look for their own folders there too.
                let parent = self.apart(run).map_err(|it| io::Error::other(it.to_string()))?;
                symlink(inside, parent.join(name))?;
                for other in real.with_file_name("").read_dir().into_iter().flatten().flatten() {
                    let _ = symlink(other.path(), parent.join(other.file_name()));
                }
                Ok(parent)
            }
        }
    }

    /// A new private folder, under its own path.
    fn apart(&self, additions: &mut Additions) -> Result<PathBuf> {
        let path = self.run.unused_path();
        make_private(&path).map_err(cannot(format_args!("make {}", path.display())))?;
        Ok(self.run.put(&path, None, additions))
    }

    fn is_in_workspace(&self, path: &Path) -> bool {
        crate::inside::private::resolve(path).path.starts_with(self.workspace)
    }

    /// The paths of `place`, if it is in one of the folders.
    pub fn paths(&self, place: Place) -> Option<Paths> {
        self.paths_of(&self.setup.path(place)?)
    }

    /// The same for a real path.
    pub fn paths_of(&self, real: &Path) -> Option<Paths> {
        let within = |(_, top): &(_, Paths)| Some(top.join(real.strip_prefix(&top.real).ok()?));
        self.made.iter().find_map(within)
    }

    /// Writes the private file for `place`.
    pub fn write(&mut self, place: Place, text: &str, additions: &mut Additions) -> Result<()> {
        let real = self.setup.path(place).unwrap_or_default();
        let has_own_variable = place.relative() == Path::new(place.stands_for);
        let private = match self.paths(place) {
            Some(paths) => paths.private,
            None if has_own_variable => {
                let path = self.write_apart(&real, text, additions)?;
                additions.set(place.variable, path);
                return Ok(());
            }
            // It lies in the home folder, unless its variable has been set by now.
            None => {
                let is_set = additions.variables.contains_key(std::ffi::OsStr::new(place.variable));
                let own =
                    self.made.iter().find(|(it, _)| is_set && it.place.variable == place.variable);
                own.map_or(self.run.home(), |(_, it)| it.private.clone()).join(place.relative())
            }
        };
        files::create(self.run.base(), &private, text.as_bytes())
            .map_err(cannot(format_args!("make a private {}", real.display())))
    }

    /// Gives the agent the file at `place` as it is.
    pub fn copy(&mut self, place: Place, additions: &mut Additions) -> Result<()> {
        let text = hf_base::files::read_text(&self.setup.path(place).unwrap_or_default())?;
        self.write(place, &text, additions)
    }

    /// Hides the file `real`, and gives the path of a private one with `text`.
    pub fn write_apart(
        &self,
        real: &Path,
        text: &str,
        additions: &mut Additions,
    ) -> Result<PathBuf> {
        if let Ok(real) = real.canonicalize()
            && !self.is_in_workspace(&real)
            && !additions.is_closed(&real)
        {
            additions.add(real, Entry::hidden());
        }
        let path = self.apart(additions)?.join(real.file_name().unwrap_or("file".as_ref()));
        files::create(self.run.base(), &path, text.as_bytes())
            .map_err(cannot(format_args!("make a private {}", real.display())))?;
        Ok(path)
    }

    /// Adds the rest of the user's settings: a copy of each file, and each folder read-only.
    pub fn fill(&self, additions: &mut Additions) -> Result<()> {
        for (folder, top) in &self.made {
            let patterns = Folder::USUAL.iter().chain(folder.shown);
            for real in patterns.flat_map(|pattern| wildcard::find(&top.real, pattern)) {
                self.show(&top.join(real.strip_prefix(&top.real).unwrap_or(&real)), additions)?;
            }
        }
        if let Some(skills) = self.setup.path(Place::in_home(".agents")) {
            self.show_folder(&skills, additions);
        }
        Ok(())
    }

    /// Gives the agent one file or folder of the user's, unless it has one of that name.
    pub fn show(&self, paths: &Paths, additions: &mut Additions) -> Result<()> {
        let Paths { real, private, .. } = paths;
        let cannot = cannot(format!("copy {}", real.display()));
        if real.is_file() && private.symlink_metadata().is_err() {
            files::copy(self.run.base(), real, private).map_err(cannot)?;
        } else if real.is_dir() && self.is_in_workspace(real.parent().unwrap_or(real)) {
            for (file, name) in files::below(real) {
                files::copy(self.run.base(), &file, &private.join(name))
                    .map_err(self::cannot(format_args!("copy {}", file.display())))?;
            }
        } else if real.is_dir() {
            self.show_folder(real, additions);
        }
        Ok(())
    }

    /// Skills and plugins are often links to where the user keeps them.
    fn show_folder(&self, real: &Path, additions: &mut Additions) {
        self.run.show(real, additions);
        for entry in fs::read_dir(real).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                self.run.show(&entry.path(), additions);
            }
        }
    }
}
