//! A walk of the workspace, which says how each path is to be present in a copy. Nothing is copied
//! yet, so a workspace that is too large is refused quickly.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hf_base::{Code, Failure, Result, Status};

use crate::aliases::hide_aliases;
use crate::dir::{Dir, Kind, MAX_DEPTH, Stamp, Stat, stat_of};
use crate::error::{Context, check_stop, if_present, is_stop};
use crate::git::repository::{Repository, Tracked};
use crate::git::settings::Settings;
use crate::ignores::{self, Ignores, is_dependency_folder};
use crate::manifest::Class;
use crate::name::Name;
use crate::rules::Rules;

/// The limits of a workspace without what is ignored, and of one run's changes.
pub const MAX_FILES: u64 = 500_000;
pub const MAX_BYTES: u64 = 10 << 30;
/// A larger ignored folder is not copied.
const COPY_BUDGET: Budget = Budget { files: 250_000, bytes: 2 << 30 };
/// A smaller one is copied even with an overlay, which cannot rename a folder that holds a lower one.
const SMALL_BUDGET: Budget = Budget { files: 256, bytes: 8 << 20 };

#[derive(Clone, Copy)]
struct Budget {
    files: u64,
    bytes: u64,
}

impl Budget {
    fn take(&mut self, stat: &Stat) -> Option<()> {
        self.files = self.files.checked_sub(1)?;
        self.bytes = self.bytes.checked_sub(if stat.kind == Kind::File { stat.size } else { 0 })?;
        Some(())
    }
}

/// What to do with an ignored file or folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// Name it as [`Class::Lower`], and do not look inside.
    Skip,
    Lower,
    LowerUnlessSmall,
    Copy,
}

pub struct Node {
    pub name: Name,
    pub class: Class,
    pub stat: Stat,
    pub is_tracked: bool,
    /// Of a folder that is not copied, only those that are hidden or lead to something hidden.
    pub children: Box<[Node]>,
}

impl Node {
    pub fn new(name: Name, class: Class, stat: Stat) -> Node {
        Node { name, class, stat, is_tracked: false, children: Box::default() }
    }

    /// Whether the lower layer must show through this folder.
    pub fn holds_lower(&self) -> bool {
        let holds = |child: &Node| child.class == Class::Lower || child.holds_lower();
        self.class == Class::Source && self.children.iter().any(holds)
    }

    /// Calls `visit` on all below it, given its own path.
    pub fn each(&self, path: &Name, visit: &mut impl FnMut(&Name, &Node)) {
        for child in &self.children {
            let path = path.join(&child.name);
            visit(&path, child);
            child.each(&path, visit);
        }
    }
}

pub struct Survey {
    pub root: Node,
    /// The top of the repository that the workspace lies in, or else the workspace.
    pub top: PathBuf,
    pub ignores: Ignores,
    /// The folders that would be ignored, but for what is tracked or named in them.
    pub exempt: BTreeSet<Name>,
    pub repositories: Vec<(Repository, Settings)>,
    pub warnings: Vec<String>,
}

struct Walk<'a> {
    workspace: &'a Path,
    rules: &'a Rules<'a>,
    way: &'a dyn Fn(&Name) -> Way,
    /// `None` when nothing is to be copied, so that sizes and stamps are not needed.
    budget: Option<Budget>,
    ignores: Ignores,
    repositories: Vec<(Repository, Settings)>,
    exempt: BTreeSet<Name>,
    /// The files and links that are hidden.
    hidden: Vec<Name>,
    warnings: Vec<String>,
}

/// Where a walk is.
struct Place<'a> {
    path: Name,
    tracked: &'a Tracked,
    /// The same path from the top of its repository.
    key: Name,
    /// The ignored folder that it lies in.
    ignored: Option<Name>,
}

impl Survey {
    pub fn take(
        workspace: &Path,
        rules: &Rules,
        way: &dyn Fn(&Name) -> Way,
        copies: bool,
    ) -> Result<Survey> {
        let mut walk = Walk {
            workspace,
            rules,
            way,
            budget: copies.then_some(Budget { files: MAX_FILES, bytes: MAX_BYTES }),
            ignores: Ignores::default(),
            repositories: Vec::new(),
            exempt: BTreeSet::new(),
            hidden: Vec::new(),
            warnings: Vec::new(),
        };
        let (top, key, tracked) = walk
            .enclosing()?
            .unwrap_or_else(|| (workspace.into(), Name::default(), Tracked::default()));
        let folder = Dir::open(workspace).cannot("open", workspace.display())?;
        let place = Place { path: Name::default(), tracked: &tracked, key, ignored: None };
        let mut root = Node::new(
            Name::default(),
            Class::Source,
            stat_of(&folder).cannot("read", workspace.display())?,
        );
        root.children = walk.sources(&folder, &place)?;
        hide_aliases(&mut root, workspace, &walk.hidden);
        let Walk { ignores, exempt, repositories, warnings, .. } = walk;
        Ok(Survey { root, top, ignores, exempt, repositories, warnings })
    }
}

fn unmeasured(kind: Kind) -> Stat {
    Stat { kind, mode: 0o755, size: 0, stamp: Stamp::default() }
}

/// The folder, unless it has gone, may not be read or lies too deep.
fn enter(parent: &Dir, path: &Name) -> Result<Option<Dir>> {
    check_stop()?;
    match if_present(parent.folder(path.last()).and_then(|folder| folder.folder("."))) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        opened => Ok(opened.cannot("open", path)?.filter(|_| path.parts().count() < MAX_DEPTH)),
    }
}

impl Walk<'_> {
    fn open_repository(&mut self, top: &Path) -> Result<Option<(Repository, Settings, Tracked)>> {
        let opened =
            Repository::open(top).and_then(|it| Ok((Settings::of(&it)?, Tracked::of(&it)?, it)));
        match opened {
            Ok((settings, tracked, repository)) => Ok(Some((repository, settings, tracked))),
            Err(failure) if is_stop(&failure) => Err(failure),
            Err(failure) => {
                self.warnings.push(format!("git will not work in {}: {failure}", top.display()));
                Ok(None)
            }
        }
    }

    /// The repository above the workspace, unless that ignores it, as one of a home folder does.
    fn enclosing(&mut self) -> Result<Option<(PathBuf, Name, Tracked)>> {
        let top = self.workspace.ancestors().find(|top| hf_policy::is_repository(top));
        let Some(top) = top.filter(|top| *top != self.workspace) else { return Ok(None) };
        let Some((repository, settings, tracked)) = self.open_repository(top)? else {
            return Ok(None);
        };
        let prefix = Name::of(self.workspace.strip_prefix(top).unwrap_or(top));
        let mut ignores = Ignores::new(prefix.clone());
        ignores.add_from_top(&Name::default(), &settings.excludes(&repository), true);
        for folder in prefix.ancestors().skip(1) {
            let lines = std::fs::read(folder.under(top).join(".gitignore")).unwrap_or_default();
            ignores.add_from_top(&folder, &lines, false);
        }
        let is_ignored =
            |folder: Name| !folder.is_root() && ignores.matches_from_top(&folder, true);
        if !tracked.has_under(&prefix) && prefix.ancestors().any(is_ignored) {
            return Ok(None);
        }
        self.ignores = ignores;
        self.repositories.push((repository, settings));
        Ok(Some((top.to_owned(), prefix, tracked)))
    }

    fn sources(&mut self, folder: &Dir, place: &Place) -> Result<Box<[Node]>> {
        let names = folder.list().cannot("list", &place.path)?;
        let has = |name: &str| names.iter().any(|(listed, _)| listed.bytes() == name.as_bytes());
        let (mut tracked, mut git_class) = (None, Class::Hidden);
        if has(".git") {
            let opened = self.open_repository(&place.path.under(self.workspace))?;
            let excludes =
                opened.as_ref().map(|(repository, settings, _)| settings.excludes(repository));
            self.ignores.add(&place.path, &excludes.unwrap_or_default(), true);
            if let Some((repository, settings, own)) = opened {
                tracked = Some(own);
                if !self.rules.hides(&place.path.join(".git"), true) {
                    self.repositories.push((repository, settings));
                    git_class = Class::Git;
                }
            }
        }
        if has(".gitignore") {
            let lines = folder
                .read(".gitignore", ignores::MAX_FILE)
                .cannot("read", place.path.join(".gitignore"))?;
            self.ignores.add(&place.path, &lines.unwrap_or_default(), false);
        }
        let own_place = tracked.as_ref().map(|tracked| Place {
            path: place.path.clone(),
            tracked,
            key: Name::default(),
            ignored: None,
        });
        let place = own_place.as_ref().unwrap_or(place);
        let mut nodes = Vec::with_capacity(names.len());
        for (name, kind) in names {
            let stat = match self.budget {
                Some(_) => folder.stat(&name).cannot("read", place.path.join(&name))?,
                None => Some(unmeasured(kind)),
            };
            let Some(stat) = stat else { continue };
            nodes.push(match name.bytes() {
                b".git" => Node::new(name, git_class, stat),
                _ => self.source(folder, Node::new(name, Class::Source, stat), place)?,
            });
        }
        Ok(nodes.into())
    }

    fn source(&mut self, parent: &Dir, mut node: Node, above: &Place) -> Result<Node> {
        let (path, key) = (above.path.join(&node.name), above.key.join(&node.name));
        let is_folder = node.stat.kind == Kind::Folder;
        node.is_tracked = above.tracked.has(&key) || (is_folder && above.tracked.has_under(&key));
        if self.is_absent(&path, node.stat.kind) {
            return Ok(Node { class: Class::Hidden, ..node });
        }
        let is_dependency = node.stat.kind != Kind::File && is_dependency_folder(node.name.bytes());
        let is_ignored = || match node.is_tracked {
            true => is_folder && self.ignores.matches(&path, true),
            false => is_dependency || self.ignores.matches(&path, is_folder),
        };
        let ignored = above.ignored.clone().or_else(|| is_ignored().then(|| path.clone()));
        if let Some(root) = ignored.as_ref().filter(|_| !node.is_tracked) {
            let is_named = if is_folder {
                self.rules.names_under(root, &path)
            } else {
                self.rules.names(root, &path)
            };
            if !is_named {
                return self.ignored(parent, node, &path);
            }
        }
        if self.budget.as_mut().is_some_and(|budget| budget.take(&node.stat).is_none()) {
            let cause = format_args!(
                "the workspace is too large to copy: more than {MAX_FILES} files or {} GiB are not ignored",
                MAX_BYTES >> 30
            );
            let advice = "have git ignore more, choose a folder in it with -C, or work in place";
            return Err(Failure::new(Status::Usage, Code::TooLarge, cause).advising(advice));
        }
        if is_folder && (ignored.is_some() || is_dependency) {
            self.exempt.insert(path.clone());
        }
        if is_folder {
            match enter(parent, &path)? {
                Some(folder) => {
                    node.children = self
                        .sources(&folder, &Place { path, tracked: above.tracked, key, ignored })?;
                }
                None => node.class = Class::Hidden,
            }
        }
        Ok(node)
    }

    fn is_absent(&mut self, path: &Name, kind: Kind) -> bool {
        let is_hidden = self.rules.hides(path, kind == Kind::Folder);
        if is_hidden && matches!(kind, Kind::Link | Kind::File) {
            self.hidden.push(path.clone());
        }
        is_hidden || matches!(kind, Kind::Special | Kind::Whiteout)
    }

    fn ignored(&mut self, parent: &Dir, mut node: Node, path: &Name) -> Result<Node> {
        let way = (self.way)(path);
        let budget = match way {
            Way::Skip => return Ok(Node { class: Class::Lower, ..node }),
            Way::Lower => None,
            Way::LowerUnlessSmall => Some(SMALL_BUDGET),
            Way::Copy => Some(COPY_BUDGET),
        };
        if let Some(mut budget) = budget
            && self.measure(parent, &mut node, path, &mut budget)?.is_some()
        {
            return Ok(node);
        }
        node.class = if way == Way::Copy { Class::ReadOnly } else { Class::Lower };
        if way == Way::Copy {
            let Budget { files, bytes } = COPY_BUDGET;
            self.warnings.push(format!(
                "{path} is read-only, since it is ignored and has more than {files} files or {} GiB",
                bytes >> 30
            ));
        }
        if node.stat.kind == Kind::Folder && self.rules.hides_anything() {
            let is_suspect =
                Name::of(self.workspace).join(path).parts().any(|part| self.rules.may_hide(part));
            match self.hidden_in(parent, path, is_suspect)? {
                Some(children) => node.children = children,
                None => node.class = Class::Hidden,
            }
        }
        Ok(node)
    }

    /// Lists an ignored file or folder for copying. `None` if it is past `budget`.
    fn measure(
        &mut self,
        parent: &Dir,
        own: &mut Node,
        path: &Name,
        budget: &mut Budget,
    ) -> Result<Option<()>> {
        own.class = Class::Ignored;
        if budget.take(&own.stat).is_none() {
            return Ok(None);
        }
        if own.stat.kind != Kind::Folder {
            return Ok(Some(()));
        }
        let Some(folder) = enter(parent, path)? else {
            own.class = Class::Hidden;
            return Ok(Some(()));
        };
        let mut children = Vec::new();
        for (name, _) in folder.list().cannot("list", path)? {
            let path = path.join(&name);
            let Some(stat) = folder.stat(&name).cannot("read", &path)? else { continue };
            let mut child = Node::new(name, Class::Hidden, stat);
            if !self.is_absent(&path, stat.kind)
                && self.measure(&folder, &mut child, &path, budget)?.is_none()
            {
                return Ok(None);
            }
            children.push(child);
        }
        own.children = children.into();
        Ok(Some(()))
    }

    /// What is hidden in a folder that is shown without being copied. `is_suspect` says whether a
    /// rule could match for a part of its path. `None` if it cannot be searched: the command could
    /// give itself the permission.
    fn hidden_in(
        &mut self,
        parent: &Dir,
        path: &Name,
        is_suspect: bool,
    ) -> Result<Option<Box<[Node]>>> {
        check_stop()?;
        let (folder, names) =
            match if_present(parent.folder(path.last()).and_then(|it| Ok((it.list()?, it)))) {
                Ok(Some((names, folder))) if path.parts().count() < MAX_DEPTH => (folder, names),
                Err(error) if error.kind() != ErrorKind::PermissionDenied => {
                    return Err(error).cannot("list", path);
                }
                _ => return Ok(None),
            };
        let mut nodes = Vec::new();
        for (name, kind) in names {
            let is_suspect = is_suspect || self.rules.may_hide(name.bytes());
            if !is_suspect && matches!(kind, Kind::File | Kind::Link) {
                continue;
            }
            let path = path.join(&name);
            let children = match kind {
                Kind::Folder if !(is_suspect && self.is_absent(&path, kind)) => {
                    self.hidden_in(&folder, &path, is_suspect)?
                }
                Kind::Folder => None,
                _ => (!self.is_absent(&path, kind)).then(Box::default),
            };
            match children {
                None => nodes.push(Node::new(name, Class::Hidden, unmeasured(kind))),
                Some(children) if children.is_empty() => {}
                Some(children) => {
                    let stat =
                        folder.stat(&name).cannot("read", &path)?.unwrap_or(unmeasured(kind));
                    nodes.push(Node { children, ..Node::new(name, Class::Lower, stat) });
                }
            }
        }
        Ok(Some(nodes.into()))
    }
}
