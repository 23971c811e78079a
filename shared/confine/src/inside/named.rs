//! Shows what the allow rules name in a closed folder, and what the driving tool needs there.

use std::io;
use std::path::{Path, PathBuf};

use hf_policy::{List, Part};

use super::Builder;
use super::private::resolve;
use crate::patterns::{self, PatternEffect, Patterns};
use crate::search::{Aliases, SearchSink, search};

/// Collects what one glob matches.
struct Matches {
    /// Whether a folder that matches counts with all that is in it.
    takes_folders: bool,
    paths: Vec<PathBuf>,
}

impl SearchSink for Matches {
    /// A rule has the resolved form of its fixed beginning too, so no link need be followed.
    fn matched(&mut self, _: PatternEffect, path: Option<&Path>, links: &[PathBuf]) -> bool {
        let Some(path) = path.filter(|_| links.is_empty()) else { return false };
        let counts = self.takes_folders || !path.is_dir();
        self.paths.extend(counts.then(|| path.to_owned()));
        !counts
    }

    fn followed(&mut self, _: &Path) {}

    fn fifo(&mut self, _: &Path) {}

    fn unreadable(&mut self, _: &Path, _: io::Error) {}
}

impl Builder<'_> {
    pub(super) fn show_named(&mut self) {
        let plan = self.plan;
        let rules =
            plan.policy.path_rules().filter(|rule| rule.list == List::Allow && !rule.writes);
        for glob in rules.flat_map(|rule| rule.globs()) {
            let root = Path::new(&glob.root);
            let is_all_of_tmp = matches!(&*glob.root, "/tmp" | "/private/tmp")
                && matches!(glob.parts.first(), None | Some(Part::Deep));
            if root == Path::new("/") || is_all_of_tmp || self.is_projects(root) {
                continue;
            }
            let resolved = resolve(root);
            if !resolved.links.is_empty() {
                self.folder.restore_links(&resolved, &mut self.additions);
            } else if self.additions.is_closed(root) {
                let takes_folders = matches!(glob.parts.last(), None | Some(Part::Deep));
                let mut matches = Matches { takes_folders, paths: Vec::new() };
                let mut patterns = Patterns::default();
                patterns.add(
                    PatternEffect::Hide,
                    vec![patterns::glob(root, &glob.parts)],
                    Vec::new(),
                );
                search(patterns.start(&[PatternEffect::Hide]), &[], &Aliases::new(), &mut matches);
                for path in matches.paths {
                    self.show_tree(&path, root);
                }
            }
        }
        for path in &plan.shown {
            self.show(path);
        }
    }

    /// Shows `path`, for a rule that begins at `root`. A private folder stays, so that it can be
    /// written, and gets the real one's entries.
    fn show_tree(&mut self, path: &Path, root: &Path) {
        let is_home = self.folder.homes.iter().any(|home| home == path);
        if is_home && path != root {
            return;
        }
        let private = self.folder.private_place(path, &self.additions);
        let is_root = self.roots.values().any(|root| root.spelled.starts_with(path));
        if is_home || (private.is_some() && is_root) || self.additions.replaced.contains_key(path) {
            for entry in path.read_dir().into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                    self.folder.restore_links(&resolve(&entry.path()), &mut self.additions);
                } else {
                    self.show_tree(&entry.path(), root);
                }
            }
            return;
        }
        let is_store = self.plan.closed_stores.iter().any(|store| path.starts_with(store));
        let is_cache = self.additions.tree.entries.get(path).is_some_and(|it| !it.lower.is_empty());
        if is_store || is_cache || self.is_denied(path) {
            return;
        }
        // The real settings take the place of their copy.
        if let Some(copy) = private.filter(|it| it.is_file() && !self.folder.capabilities.redirects)
        {
            let _ = std::fs::remove_file(copy);
        }
        self.additions.filtered_settings.retain(|file| !file.starts_with(path));
        self.show(path);
    }
}
