//! Following `cd`, and taking paths from wherever the shell may be.

use std::rc::Rc;

use super::directories::{Directories, Directory};
use super::{BYTES_PER_UNIT, Flow, Walker};
use crate::arg::{Arg, base_name};
use crate::effect::{Access, CommandId, Effect, Placement, Placing, Touch, When};
use crate::scripts::Reliance;
use crate::search::Search;
use crate::{disk, repository};

impl Walker<'_> {
    pub(super) fn touch(
        &mut self,
        by: Option<CommandId>,
        path: &Arg,
        access: Access,
        when: When,
        at: &Directories,
    ) {
        if access.writes() && !path.is("/dev/null") {
            self.untouched = false;
            self.writes += 1;
        }
        for from in at.starts() {
            if self.spend(cost(path)) {
                self.list_effect(Effect::Touch(Touch {
                    when,
                    ..Touch::new(by, path, from, access)
                }));
            }
        }
    }

    pub(super) fn place(
        &mut self,
        by: CommandId,
        source: &Arg,
        target: &Arg,
        how: Placing,
        at: &Directories,
    ) {
        let undisturbed = !self.ran_unknown_program;
        for from in at.starts() {
            if self.spend(cost(source) + cost(target)) {
                let (source, target) = (source.owned(), target.owned());
                self.list_effect(Effect::Place(Placement {
                    by,
                    source,
                    target,
                    from,
                    how,
                    undisturbed,
                }));
            }
        }
        self.untouched = false;
        self.writes += 1;
    }

    /// Marks what `command` has read so far as searched.
    pub(super) fn search(&mut self, command: CommandId, search: Search, at: &Directories) {
        let names_nothing = |effect: &Effect| {
            matches!(effect, Effect::Touch(touch) if touch.by == Some(command)
                && touch.start().zip(touch.path.literal()).is_some_and(|(from, path)| !self.disk.exists(from, path)))
        };
        // Then there may be no path at all, which means the current folder.
        if search.has_unsure_paths && self.effects.iter().skip(command).any(names_nothing) {
            self.touch(Some(command), &Arg::of("."), Access::Read, When::Always, at);
        }
        let first_top = self.effects.len();
        if search.only_uncommitted {
            self.mention_repositories(command, at);
        }
        let search = Rc::new(search);
        for (place, effect) in self.effects.iter_mut().enumerate().skip(command) {
            if let Effect::Touch(touch) = effect
                && touch.by == Some(command)
                && (place >= first_top
                    || matches!(touch.access, Access::Read | Access::ReadThroughLinks))
            {
                touch.search = Some(search.clone());
            }
        }
        if !search.only_uncommitted {
            // Two different searches count as one that reads every file.
            let differs = self.hazards.search.as_ref().is_some_and(|earlier| *earlier != search);
            self.hazards.search = Some(if differs { Rc::default() } else { search });
        }
    }

    /// A `git diff` that no path narrows shows the whole repository, from any folder in it.
    fn mention_repositories(&mut self, command: CommandId, at: &Directories) {
        let is_whole = |effect: &Effect| matches!(effect, Effect::Touch(touch) if touch.by == Some(command) && touch.path.is("."));
        if !self.effects.iter().skip(command).any(is_whole) {
            return;
        }
        for start in at.starts().flatten() {
            if let Some(top) = repository::top(&start, self.disk).filter(|top| *top != &*start) {
                let top = Arg::of(top);
                self.touch(Some(command), &top, Access::MentionToReader, When::Always, at);
            }
        }
    }

    /// A search is judged on the disk as it is, but the same request may move a tree into its way,
    /// or change which files are ignored.
    pub(super) fn widen_searches(&mut self, last: &Search) {
        let widened = |search: &Search| {
            Rc::new(Search { skips_ignored: false, only_tracked: false, ..search.clone() })
        };
        let mut sources = Vec::new();
        let mut changes_ignoring = false;
        for effect in &self.effects {
            let may_steer = |path: &Arg| {
                path.literal().is_none_or(|it| it.ends_with("ignore") || it.ends_with("/exclude"))
            };
            match effect {
                Effect::Touch(touch) if touch.access.writes() => {
                    changes_ignoring |= may_steer(&touch.path)
                }
                Effect::Place(place) => {
                    changes_ignoring |= may_steer(&place.source) || may_steer(&place.target);
                    let source = Touch::new(
                        Some(place.by),
                        &place.source,
                        place.from.clone(),
                        Access::MentionToReader,
                    );
                    let search =
                        Search { max_depth: None, excluded_folders: Vec::new(), ..last.clone() };
                    sources.push(Effect::Touch(Touch { search: Some(widened(&search)), ..source }));
                }
                _ => {}
            }
        }
        for effect in self.effects.iter_mut().filter(|_| changes_ignoring) {
            if let Effect::Touch(Touch { search: Some(search), .. }) = effect {
                *search = widened(search);
            }
        }
        self.effects.append(&mut sources);
    }

    /// A filter of git's may load code from the work tree, which whoever may write there chooses.
    pub(super) fn check_filters(&mut self, command: CommandId, directory: &str) {
        let Some(top) = repository::top(directory, self.disk) else { return };
        let why = match repository::settings_of(top, self.workspace.home(), self.disk).reliance {
            Reliance::Nothing => return,
            Reliance::PythonModules
                if self.writes == 0 && !repository::has_new_module(top, self.disk) =>
            {
                return;
            }
            Reliance::PythonModules => {
                "git runs a filter in Python here, which would import a new module from the top folder"
            }
            Reliance::Project => "git runs a filter here that takes its program from the project",
        };
        if let Some(Effect::Run(run)) = self.effects.get_mut(command) {
            run.beyond_for_writer = Some(why);
        }
    }

    /// Where a program is after it changes directory by itself, so that `..` follows no logical path.
    pub(super) fn enter(&mut self, directory: &Arg, at: &Directories) -> Directories {
        let (Some(starts), Some(path)) = (at.known(), directory.literal()) else {
            return Directories::Unknown;
        };
        self.touch(None, directory, Access::Enter, When::Always, at);
        starts.iter().fold(Directories::Unreached, |all, start| {
            all.or(&Directories::at(self.disk.resolve(&start.real, path).map(|found| found.path)))
        })
    }

    pub(super) fn change_directory(&mut self, args: &[Arg], at: &Directories) -> Flow {
        self.moves += 1;
        let target = match args {
            _ if self.unsettled => None,
            [target] if !target.text.starts_with('-') => target.literal(),
            [dashes, target] if dashes.is("--") && !target.is("-") => target.literal(),
            _ => None,
        };
        let Some((target, arrivals)) =
            target.and_then(|path| Some((path, self.arrivals(path, at)?)))
        else {
            return Flow { ok: Directories::Unknown, failed: at.clone() };
        };
        self.touch(None, &Arg::of(target), Access::Enter, When::Always, at);
        // The shell takes `..` from the path by which it came, and that could be redirected too.
        if target.contains("..") {
            for arrival in arrivals.iter() {
                self.touch(None, &Arg::of(&*arrival.logical), Access::Enter, When::Always, at);
            }
        }
        let is_certain = self.untouched
            && !target.contains("..")
            && arrivals.iter().all(|arrival| self.disk.can_enter(&arrival.real));
        let there = Directories::Among(arrivals.clone());
        match &mut self.assumptions {
            Some(assumptions) if is_certain => {
                assumptions.entered.extend(arrivals.iter().map(|arrival| arrival.real.clone()));
                Flow::either_way(there)
            }
            _ => Flow { ok: there, failed: at.clone() },
        }
    }

    /// Where `cd target` leads, if the shell's logical path and the kernel agree on it.
    fn arrivals(&mut self, target: &str, at: &Directories) -> Option<Rc<[Directory]>> {
        let root = [Directory { logical: "/".into(), real: "/".into() }];
        let starts = if target.starts_with('/') { &root } else { at.known()? };
        let arrivals = starts.iter().map(|start| {
            let logical = disk::join(&start.logical, target);
            let real = self.disk.resolve(&start.real, target)?.path;
            let agree = logical == real || self.disk.resolve("/", &logical)?.path == real;
            agree.then(|| Directory { logical: logical.into(), real: real.into() })
        });
        arrivals.collect()
    }

    /// The top of the git repository around each directory.
    pub(super) fn repository_tops(&mut self, at: &Directories) -> Directories {
        at.starts().fold(Directories::Unreached, |all, start| {
            let top =
                start.map(|start| repository::top(&start, self.disk).unwrap_or(&start).to_owned());
            all.or(&Directories::at(top))
        })
    }

    /// Git reads settings from outside `.git` in a bare repository. Those can name programs to run,
    /// and anyone who may write the workspace may write them.
    pub(super) fn trust_repository(&mut self, command: CommandId, at: &Directories) {
        let root = self.workspace.root();
        for start in at.starts() {
            let may_be_bare = start.as_deref().is_none_or(|start| {
                disk::ancestors(start)
                    .take_while(|path| disk::is_within(path, root))
                    .any(|path| base_name(path) != ".git" && self.disk.exists(path, "HEAD"))
            });
            if may_be_bare {
                self.mark_incomplete(
                    command,
                    "git may take its settings from outside `.git` there",
                );
            }
            self.hazards.repository_users.extend(start.map(|start| (command, start)));
        }
    }
}

/// Each component of a path is a look at the disk.
fn cost(path: &Arg) -> usize {
    1 + path.text.len() / BYTES_PER_UNIT + path.text.matches('/').count() / 4
}
