//! Which files a recursive search reads, so that only one that would read a denied file is refused.

use std::path::Path;

use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use ignore::{DirEntry, WalkBuilder};

use crate::arg::{base_name, quote};
use crate::disk::{self, Disk};
use crate::pattern::{self, NamePattern};
use crate::repository;

/// How many directory entries are looked at for one search, or for one removal.
pub const MAX_SEARCHED: usize = 1_000_000;

/// The program that searches, which decides what its globs mean.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Searcher {
    #[default]
    Grep,
    Diff,
    Ripgrep,
    /// An agent's own tool. They are all built on ripgrep.
    Tool,
    /// `git grep` or `git diff`. Its globs are the pathspecs that exclude.
    Git,
}

/// How a search picks the files under a folder. The default reads them all.
#[derive(Clone, Default, PartialEq)]
pub struct Search {
    pub searcher: Searcher,
    /// In order, with whether each includes.
    pub globs: Vec<(bool, String)>,
    /// Globs for the names of folders that are not entered.
    pub excluded_folders: Vec<String>,
    /// Ripgrep's file types, with whether each includes.
    pub types: Vec<(bool, String)>,
    pub skips_hidden: bool,
    pub skips_ignored: bool,
    pub only_tracked: bool,
    /// It shows only how tracked files differ from the last commit.
    pub only_uncommitted: bool,
    pub follows_links: bool,
    pub max_depth: Option<usize>,
    /// A word that was taken for a path may be a revision or an option's value.
    pub has_unsure_paths: bool,
}

/// A search was given up at [`MAX_SEARCHED`].
pub struct TooLarge;

impl Search {
    /// The first file under the resolved `folder` that it reads and that `is_denied`. A pattern with
    /// a slash starts at `from`.
    pub fn first_denied(
        &self,
        folder: &str,
        from: &str,
        disk: &Disk,
        is_denied: impl Fn(&str) -> bool,
    ) -> Result<Option<String>, TooLarge> {
        let real = disk.real(folder).into_owned();
        let is_listed = self.only_tracked || self.only_uncommitted;
        match is_listed.then(|| repository::tracked(&real, std::iter::empty())).flatten() {
            Some(files) => {
                let paths = files.iter().map(|file| disk::join(folder, file));
                let mut denied =
                    paths.filter(|path| is_denied(path) && !self.is_excluded_by_git(path, from));
                return Ok(if self.only_uncommitted {
                    repository::first_uncommitted(denied, disk)
                } else {
                    denied.next()
                });
            }
            None if self.only_uncommitted => return Ok(None),
            None => {}
        }
        let excluded = patterns(&self.excluded_folders);
        let mut walk = self.walk(&real, &disk.real(from));
        walk.filter_entry(move |entry| {
            let name = entry.file_name().to_string_lossy();
            !(is_folder(entry) && excluded.iter().flatten().any(|glob| glob.matches(&name)))
        });
        for (count, entry) in walk.build().enumerate() {
            if count > MAX_SEARCHED {
                return Err(TooLarge);
            }
            // What cannot be listed cannot be searched.
            let Ok(entry) = entry else { continue };
            if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                continue;
            }
            let rest = entry.path().strip_prefix(&real).unwrap_or(entry.path());
            let path = disk::join(folder, &rest.to_string_lossy());
            let target = self.follows_links.then(|| entry.path().canonicalize().ok()).flatten();
            let target = target.map(|it| disk.named(&it.to_string_lossy()));
            if (is_denied(&path) || target.is_some_and(|it| is_denied(&it)))
                && self.picks(&path, from)
            {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    fn walk(&self, folder: &str, from: &str) -> WalkBuilder {
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(self.skips_ignored).hidden(self.skips_hidden);
        walk.current_dir(from).follow_links(self.follows_links).max_depth(self.max_depth);
        if self.searcher == Searcher::Git {
            walk.ignore(false);
        }
        if !matches!(self.searcher, Searcher::Ripgrep | Searcher::Tool) {
            return walk;
        }
        if self.skips_ignored {
            walk.add_custom_ignore_filename(".rgignore");
        }
        // A glob or a type that we cannot read leaves every file in.
        let mut globs = OverrideBuilder::new(from);
        let added = self.globs.iter().try_for_each(|(includes, glob)| {
            globs.add(&format!("{}{glob}", if *includes { "" } else { "!" })).map(drop)
        });
        match added.and_then(|()| globs.build()) {
            Ok(globs) => walk.overrides(globs),
            Err(_) => walk.standard_filters(false),
        };
        if !self.types.is_empty() {
            let mut types = TypesBuilder::new();
            types.add_defaults();
            for (includes, name) in &self.types {
                if *includes {
                    types.select(name)
                } else {
                    types.negate(name)
                };
            }
            match types.build() {
                Ok(types) => walk.types(types),
                Err(_) => walk.hidden(false),
            };
        }
        walk
    }

    /// Whether the globs that the walk does not know leave `path` in.
    fn picks(&self, path: &str, from: &str) -> bool {
        match self.searcher {
            Searcher::Ripgrep | Searcher::Tool => true,
            Searcher::Git => !self.is_excluded_by_git(path, from),
            // The last glob that matches decides, and else the opposite of the first.
            Searcher::Grep | Searcher::Diff => {
                let matches = |(includes, glob): &&(bool, String)| {
                    NamePattern::rule(glob).map_or(*includes, |it| it.matches(base_name(path)))
                };
                match self.globs.iter().rfind(matches) {
                    Some((includes, _)) => *includes,
                    None => self.globs.first().is_none_or(|(includes, _)| !includes),
                }
            }
        }
    }

    fn is_excluded_by_git(&self, path: &str, from: &str) -> bool {
        let Some(rest) = disk::under(path, from) else {
            return self.globs.iter().any(|(_, spec)| *spec == relative(path, from));
        };
        // In a pathspec, `*` matches a slash too.
        self.globs.iter().any(|(_, spec)| {
            disk::is_within(rest, spec)
                || NamePattern::rule(spec).is_some_and(|it| it.matches(rest))
        })
    }

    /// How to make the search leave `file` out.
    pub fn remedy(&self, file: &str, from: &str) -> String {
        let name = pattern::escape(base_name(file));
        let option = match self.searcher {
            Searcher::Grep | Searcher::Diff => format!("--exclude={}", quote(&name)),
            Searcher::Ripgrep => format!("-g {}", quote(&format!("!{name}"))),
            Searcher::Git => format!("-- {}", quote(&format!(":!{}", relative(file, from)))),
            Searcher::Tool => {
                return format!("search another folder, or give a glob such as `!{name}`");
            }
        };
        format!("end its options with `{option}` to leave it out")
    }
}

/// `path` as seen from `from`. In a pathspec, a leading slash would mean the repository's top.
fn relative(path: &str, from: &str) -> String {
    let mut ancestors = disk::ancestors(from).enumerate();
    let found =
        ancestors.find_map(|(up, folder)| Some("../".repeat(up) + disk::under(path, folder)?));
    found.unwrap_or_else(|| path.to_owned())
}

fn patterns(globs: &[String]) -> Vec<Option<NamePattern>> {
    globs.iter().map(|glob| NamePattern::rule(glob.trim_end_matches('/'))).collect()
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Whether anything under the resolved `folder` is `denied`. Links are not followed.
pub fn holds(
    folder: &str,
    disk: &Disk,
    is_denied: impl Fn(&str) -> bool,
) -> Result<bool, TooLarge> {
    let real = disk.real(folder);
    let entries = WalkBuilder::new(Path::new(&*real)).standard_filters(false).build();
    for (count, entry) in entries.flatten().enumerate().skip(1) {
        let rest = entry.path().strip_prefix(&*real).unwrap_or(entry.path());
        if is_denied(&disk::join(folder, &rest.to_string_lossy())) {
            return Ok(true);
        }
        if count > MAX_SEARCHED {
            return Err(TooLarge);
        }
    }
    Ok(false)
}
