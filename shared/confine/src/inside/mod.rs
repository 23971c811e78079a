//! What every sandbox holds: closed home folders, a private `/tmp`, and the toolchains.

mod caches;
mod held;
mod named;
pub(crate) mod private;
mod programs;
mod project;
pub(crate) mod repository;
mod roots;
pub(crate) mod settings;
pub(crate) mod toolchains;

use std::path::{Path, PathBuf};

use hf_base::Result;
use hf_policy::PathQuery;

use crate::additions::Additions;
use crate::engine::cannot;
use crate::layout::Entry;
use crate::plan::Plan;
use crate::run_folder::{RunFolder, make_private};
use private::resolve;
use roots::Roots;
use toolchains::TOOLCHAINS;

/// Builds the additions that every run has.
struct Builder<'a> {
    plan: &'a Plan,
    rules: PathQuery<'a>,
    folder: &'a RunFolder,
    additions: Additions,
    roots: Roots,
    /// The installs that are shown, which may have settings in them.
    installs: Vec<PathBuf>,
    /// The hidden settings files that a tool will come upon.
    searched: Vec<PathBuf>,
    /// The top of the workspace's repository, or else the workspace.
    project: PathBuf,
}

impl Additions {
    /// Closes the home folders and `/tmp`, and opens the workspace, the toolchains with their
    /// settings and caches, and what the rules name.
    pub fn standard(plan: &Plan, folder: &RunFolder) -> Result<Additions> {
        let repository = repository::find(&plan.workspace, &plan.around.homes);
        let mut builder = Builder {
            plan,
            rules: plan.policy.path_query(),
            folder,
            additions: Additions::default(),
            roots: Roots::default(),
            installs: Vec::new(),
            searched: Vec::new(),
            project: repository.as_ref().map_or(&plan.workspace, |it| &it.top).clone(),
        };
        let openings = Vec::from_iter(plan.openings.iter().map(|it| resolve(&it.path)));
        builder.additions.writable = openings.iter().map(|it| it.path.clone()).collect();
        builder.close_homes();
        builder.replace_tmp()?;
        let settings = TOOLCHAINS.iter().map(|toolchain| builder.find_roots(toolchain));
        let settings = settings.collect::<Result<Vec<_>>>()?;

        let project = builder.project.clone();
        let git_folders = repository.into_iter().flat_map(|it| it.git_folders);
        for path in [project, plan.workspace.clone()].into_iter().chain(git_folders) {
            builder.show(&path);
        }
        builder.hide_untracked_beside_workspace();
        builder.show_programs();
        builder.settle_roots()?;
        builder.place_settings(settings.into_iter().flatten().collect())?;
        builder.show_caches()?;
        builder.show_named();
        builder.pass_over_closed_settings();
        builder.copy_generated()?;
        builder.show_held()?;
        for opening in openings.iter().filter(|it| it.path.exists()) {
            folder.make_reachable(opening, &mut builder.additions);
        }
        builder.make_directory();
        Ok(builder.additions)
    }
}

impl Builder<'_> {
    fn show(&mut self, path: &Path) {
        self.folder.show(path, &mut self.additions);
    }

    fn is_denied(&self, path: &Path) -> bool {
        let real = resolve(path).path;
        let mut ways = path.ancestors().chain(real.ancestors());
        ways.any(|it| {
            self.rules.hidden(it, true).is_some()
                && (it == path || it == real || self.rules.hides_tree(it))
        })
    }

    /// Whether the project, or a rule, makes `path` the user's own to look after.
    fn is_projects(&self, path: &Path) -> bool {
        let mut tops = self.additions.writable.iter().chain([&self.project]);
        tops.any(|top| {
            let is_between = |home: &PathBuf| home.starts_with(top) && path.starts_with(home);
            path.starts_with(top) && !self.plan.around.homes.iter().any(is_between)
        })
    }

    fn close_homes(&mut self) {
        let around = &self.plan.around;
        let other_runs = around.run_folders.iter().filter_map(|path| path.canonicalize().ok());
        for path in around.homes.iter().cloned().chain(other_runs) {
            self.additions.add(path, Entry::hidden());
        }
        let real =
            around.real_home.as_deref().filter(|home| around.homes.iter().any(|it| it == home));
        let inside = self.folder.put(&self.folder.home(), real, &mut self.additions);
        match around.path("HOME").filter(|_| Some(&*inside) == real) {
            Some(spelled) => self.folder.restore_links(&resolve(&spelled), &mut self.additions),
            None => self.additions.set("HOME", inside),
        }
        // It is hidden, so a process that is held inside goes to the private TMPDIR.
        self.additions.unset("HARNESS_FILTERS_DIR");
    }

    /// Makes `/tmp` and `TMPDIR` one private folder.
    fn replace_tmp(&mut self) -> Result<()> {
        let (tmp, plan) = (self.folder.tmp(), self.plan);
        let usual = resolve("/tmp".as_ref()).path;
        let real = Some(&*usual).filter(|real| *real != plan.workspace);
        let mut inside = self.folder.put(&tmp, real, &mut self.additions);
        if let Some(spelled) = plan.around.path("TMPDIR") {
            let resolved = resolve(&spelled);
            let path = &resolved.path;
            let is_free = path.is_dir()
                && !plan.around.homes.contains(path)
                && !self.additions.writable.contains(path)
                && *path != plan.workspace;
            if path.starts_with(&usual)
                && !self.is_projects(path)
                && let Some(on_disk) = self.folder.private_place(path, &self.additions)
            {
                make_private(&on_disk).map_err(cannot("make the run's TMPDIR"))?;
                inside = if self.folder.capabilities.redirects { path.clone() } else { on_disk };
            } else if is_free && (self.folder.capabilities.redirects || !self.is_projects(path)) {
                inside = self.folder.put(&tmp, Some(path), &mut self.additions);
            }
        } else if inside == usual {
            return Ok(());
        }
        self.additions.set("TMPDIR", inside);
        Ok(())
    }

    /// Lets the command start in a closed folder, which is then empty.
    fn make_directory(&mut self) {
        if let Some(place) = self.folder.private_place(&self.plan.around.directory, &self.additions)
        {
            // If this fails, the engine says that the folder cannot be entered.
            let _ = make_private(&place);
        }
    }
}
