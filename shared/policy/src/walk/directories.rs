//! Following `cd`, and taking paths from wherever the shell may be.

use std::rc::Rc;

use super::{BYTES_PER_UNIT, Flow, Walker};
use crate::arg::{Arg, Form, base_name};
use crate::disk;
use crate::judge::Access;

const MAX_DIRECTORIES: usize = 8;

#[derive(Clone, PartialEq)]
pub struct Directory {
    /// What the shell calls it: `cd ..` undoes a link that `cd` went through.
    pub logical: String,
    pub real: String,
}

/// The directories that the shell may be in.
#[derive(Clone, PartialEq)]
pub enum Directories {
    /// After `exit`.
    Unreached,
    Among(Rc<[Directory]>),
    Unknown,
}

impl Directories {
    pub fn at(real: Option<String>) -> Self {
        real.map_or(Self::Unknown, |real| {
            Self::Among(Rc::new([Directory { logical: real.clone(), real }]))
        })
    }

    pub fn or(self, other: &Self) -> Self {
        match (&self, other) {
            (_, Self::Unreached) => self,
            (Self::Unreached, _) => other.clone(),
            (Self::Among(these), Self::Among(those)) if Rc::ptr_eq(these, those) => self,
            (Self::Among(these), Self::Among(those))
                if these.len() + those.len() <= 2 * MAX_DIRECTORIES =>
            {
                Self::Among(
                    these
                        .iter()
                        .chain(those.iter().filter(|that| !these.contains(that)))
                        .cloned()
                        .collect(),
                )
            }
            _ => Self::Unknown,
        }
    }

    pub fn known(&self) -> Option<&[Directory]> {
        match self {
            Self::Among(directories) => Some(directories),
            _ => None,
        }
    }

    pub fn only(&self) -> Option<&Directory> {
        self.known().and_then(|known| known.first().filter(|_| known.len() == 1))
    }
}

impl Walker<'_, '_> {
    pub(super) fn touch(&mut self, path: &Arg, access: Access, at: &Directories, needs_rule: bool) {
        // Each component of a path is a look at the disk.
        if !self.spend(path.text.len() / BYTES_PER_UNIT + path.text.matches('/').count() / 4) {
            return;
        }
        if access.writes() && !path.is("/dev/null") {
            self.untouched = false;
            self.hazards.writes_dash_name |= path.text.split('/').any(|name| name.starts_with('-'));
            self.hazards.writes_git_head |= base_name(&path.text).eq_ignore_ascii_case("HEAD");
        }
        let Some(directories) = at.known() else {
            return self.judge.path(path, None, access, needs_rule);
        };
        for directory in directories {
            if !self.spend(1 + self.new_links.len()) {
                return;
            }
            if self.passes_new_link(&directory.real, path) {
                self.judge.unknown_path(&path.text, access, needs_rule);
            }
            self.judge.path(path, Some(&directory.real), access, needs_rule);
        }
    }

    fn passes_new_link(&mut self, from: &str, path: &Arg) -> bool {
        if self.new_links.is_empty() {
            return false;
        }
        let real =
            self.judge.disk.resolve(from, &path.text).map(|real| real.path).unwrap_or_default();
        path.form == Form::Glob
            || path.text.contains("..")
            || self.new_links.iter().any(|link| disk::is_within(&real, link))
    }

    /// `cp`, `mv` and `ln` write `target` itself, or a name inside it if it is a directory.
    pub(super) fn place(
        &mut self,
        source: &Arg,
        target: &Arg,
        links: bool,
        at: &Directories,
        needs_rule: bool,
    ) {
        let (Some(directories), Some(text)) = (at.known(), target.literal()) else {
            return self.touch(target, Access::WriteTree, at, needs_rule);
        };
        for directory in directories {
            let here = Directories::Among(Rc::new([directory.clone()]));
            let found = self.judge.disk.resolve(&directory.real, text);
            let mut made = Vec::new();
            if found.as_ref().is_none_or(|found| !found.is_directory) {
                made.push(text.to_owned());
            }
            // An earlier command may have made the directory.
            if found.is_some_and(|found| found.is_directory || (!found.exists && !self.untouched)) {
                match self.values_of(std::slice::from_ref(source), &here) {
                    Some(sources) => made
                        .extend(sources.iter().map(|path| format!("{text}/{}", base_name(path)))),
                    None => self.touch(
                        &Arg::new(&*source.text, Form::Unknown),
                        Access::Write,
                        &here,
                        needs_rule,
                    ),
                }
            }
            made.iter()
                .for_each(|path| self.touch(&Arg::of(path), Access::WriteTree, &here, needs_rule));
            let is_opaque = links
                || self.values_of(std::slice::from_ref(source), &here).is_none_or(|sources| {
                    sources
                        .iter()
                        .any(|path| self.judge.disk.holds_surprises(&directory.real, path))
                });
            for path in made.iter().filter(|_| is_opaque) {
                let link = self.judge.disk.resolve(&directory.real, path).map(|link| link.path);
                self.new_links.extend(link.filter(|link| !self.new_links.contains(link)));
            }
        }
    }

    pub(super) fn change_directory(&mut self, args: &[Arg], at: &Directories) -> Flow {
        self.moves += 1;
        let target = match args {
            [target] if !target.text.starts_with('-') => target.literal(),
            [dashes, target] if dashes.is("--") && !target.is("-") => target.literal(),
            _ => None,
        };
        let root = [Directory { logical: "/".into(), real: "/".into() }];
        let starts =
            at.known().or(target.filter(|target| target.starts_with('/')).map(|_| &root[..]));
        let mut certain = self.untouched;
        let arrivals = target
            .filter(|_| !self.unsettled && self.new_links.is_empty())
            .zip(starts)
            .and_then(|(target, starts)| {
                let arrivals = starts.iter().map(|start| {
                    let logical = disk::join(&start.logical, target);
                    let real = self.judge.disk.resolve(&start.real, target)?;
                    certain &= !target.contains("..") && self.judge.disk.can_enter(&real.path);
                    let agree = logical == real.path
                        || self.judge.disk.resolve("/", &logical)?.path == real.path;
                    agree.then_some(Directory { logical, real: real.path })
                });
                arrivals.collect::<Option<Rc<[Directory]>>>()
            });
        match arrivals.map(Directories::Among) {
            Some(there) if certain => Flow::either_way(there),
            there => Flow { ok: there.unwrap_or(Directories::Unknown), failed: at.clone() },
        }
    }

    /// Whether git, started here, would read settings that lie outside a `.git` directory. Those can
    /// name programs to run, and anyone who may write the workspace may write them.
    pub(super) fn may_be_in_bare_repository(&mut self, at: &Directories) -> bool {
        self.hazards.trusts_repository = true;
        let root = &self.judge.policy.workspace.root;
        at.known().is_none_or(|directories| {
            directories.iter().any(|directory| {
                let ancestors = std::path::Path::new(&directory.real)
                    .ancestors()
                    .filter_map(|path| path.to_str());
                ancestors.take_while(|path| disk::is_within(path, root)).any(|path| {
                    base_name(path) != ".git"
                        && self.judge.disk.resolve(path, "HEAD").is_none_or(|head| head.exists)
                })
            })
        })
    }
}
