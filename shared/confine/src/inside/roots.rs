//! The folders that toolchains write in, and the paths of the table that begin at them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hf_base::Result;

use super::Builder;
use super::private::resolve;
use super::settings::SettingsFile;
use super::toolchains::{Root, TOOLCHAINS, Toolchain};
use crate::wildcard;

/// Where each root is, by its name.
pub type Roots = BTreeMap<&'static str, Located>;

pub struct Located {
    root: &'static Root,
    /// As the toolchain would find it outside.
    pub spelled: PathBuf,
    /// As it is to be found inside.
    pub inside: PathBuf,
    /// Whether a variable or a setting names it.
    is_given: bool,
}

fn name_of(root: &Root) -> &'static str {
    root.variables.split(' ').next().unwrap_or_default()
}

impl Builder<'_> {
    /// The real paths that a `list` of the table stands for. Only those with a `*` must exist.
    pub(super) fn expand(&self, list: &str) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for template in list.split_ascii_whitespace() {
            let (start, rest) = template.split_once('/').unwrap_or((template, ""));
            let starts = match start.strip_prefix('$') {
                None if start.is_empty() => vec!["/".into()],
                None => Vec::from_iter(self.plan.around.path("HOME")),
                Some(name) => match self.roots.get(name) {
                    Some(root) => vec![root.spelled.clone()],
                    None => self.plan.around.paths(name),
                },
            };
            for start in starts {
                match rest {
                    "" => paths.push(start),
                    _ if rest.contains('*') => paths.extend(wildcard::find(&start, rest)),
                    _ => paths.push(start.join(rest)),
                }
            }
        }
        paths
    }

    /// Makes the roots of `toolchain` private, and gives its settings, which may move some of them.
    pub(super) fn find_roots(
        &mut self,
        toolchain: &'static Toolchain,
    ) -> Result<Vec<SettingsFile>> {
        for root in toolchain.roots.iter().filter(|root| root.key.is_empty()) {
            self.locate(root, &[])?;
        }
        let files = self.read_settings(toolchain);
        for root in toolchain.roots.iter().filter(|root| !root.key.is_empty()) {
            self.locate(root, &files)?;
        }
        Ok(files)
    }

    fn locate(&mut self, root: &'static Root, files: &[SettingsFile]) -> Result<()> {
        let around = &self.plan.around;
        let by_variable =
            root.variables.split(' ').find_map(|name| around.paths(name).into_iter().next());
        let given = by_variable.or_else(|| {
            let value = files.iter().find_map(|file| file.value_of(root.key))?;
            around.expand_home(value)
        });
        let for_root = || {
            let is_root = !root.for_root.is_empty() && rustix::process::geteuid().is_root();
            Some(PathBuf::from(root.for_root)).filter(|path| is_root && path.is_dir())
        };
        let given =
            given.or_else(|| for_root().filter(|_| around.path("XDG_CACHE_HOME").is_none()));
        let is_given = given.is_some();
        if let Some(spelled) = given.or_else(|| self.expand(root.default).into_iter().next()) {
            let inside = self.relocate(&spelled)?;
            self.roots.insert(name_of(root), Located { root, spelled, inside, is_given });
        }
        Ok(())
    }

    /// Sees to it that what is written at `spelled` is private, and gives the path for that inside.
    fn relocate(&mut self, spelled: &Path) -> Result<PathBuf> {
        let resolved = resolve(spelled);
        let real = &resolved.path;
        if self.is_projects(real) && self.additions.writable.iter().any(|it| real.starts_with(it)) {
            return Ok(spelled.to_owned());
        }
        let tmp = self.folder.tmp();
        let redirects = self.folder.capabilities.redirects;
        let top = self.additions.tree.entry_at(real).map(|(top, _)| top);
        let is_private = top.is_some_and(|top| self.additions.replaced.contains_key(top));
        let on_disk = self.additions.replacement_of(real).map(|(top, rest)| top.join(rest));
        match on_disk.filter(|_| is_private && self.additions.is_closed(real)) {
            // A cache in the private /tmp would pass for the command's work.
            Some(on_disk) if on_disk.starts_with(&tmp) => {}
            // One that is missing outside is left to its tool to make.
            Some(on_disk) if redirects || !real.exists() => {
                if real.is_dir() {
                    self.folder.replace(spelled, &mut self.additions)?;
                }
                self.folder.restore_links(&resolved, &mut self.additions);
                return Ok(if redirects { spelled.to_owned() } else { on_disk });
            }
            _ => return Ok(self.folder.replace(spelled, &mut self.additions)?.inside),
        }
        let own = self.folder.unused_folder()?;
        let real = Some(&**real).filter(|real| !self.additions.replaced.contains_key(*real));
        Ok(self.folder.put(&own, real, &mut self.additions))
    }

    /// For when the installs are shown: makes private again the roots that lie in one, and points
    /// each toolchain at its own.
    pub(super) fn settle_roots(&mut self) -> Result<()> {
        let home = self.home_inside();
        for (name, mut located) in std::mem::take(&mut self.roots) {
            let real = resolve(&located.spelled).path;
            let is_covered = located.inside == located.spelled && !self.additions.is_closed(&real);
            if is_covered {
                located.inside = self.relocate(&located.spelled)?;
            }
            let follows_home =
                !located.is_given && located.inside.starts_with(&home) && !is_covered;
            if located.inside != located.spelled && !follows_home {
                let is_set = |other: &&str| {
                    self.plan.around.variables.contains_key(std::ffi::OsStr::new(other))
                };
                for variable in located.root.variables.split(' ').filter(is_set).chain([name]) {
                    self.additions.set(variable, &located.inside);
                }
            }
            self.roots.insert(name, located);
        }
        for (name, value) in TOOLCHAINS.iter().flat_map(|toolchain| toolchain.defaults) {
            if !self.plan.around.variables.contains_key(std::ffi::OsStr::new(name)) {
                match value.strip_prefix("~/") {
                    Some(rest) => self.additions.set(name, home.join(rest)),
                    None => self.additions.set(name, value),
                }
            }
        }
        Ok(())
    }

    fn home_inside(&self) -> PathBuf {
        let set = self.additions.variables.get(std::ffi::OsStr::new("HOME")).cloned().flatten();
        set.map(PathBuf::from).or_else(|| self.plan.around.path("HOME")).unwrap_or_default()
    }
}
