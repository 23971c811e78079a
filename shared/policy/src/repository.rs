//! What a repository tracks, and the files outside `.git` that decide which programs git runs.
//!
//! The latter are read from git's settings without running git. Conditions on an include are not
//! evaluated: every file that could be included counts.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::rc::Rc;

use crate::arg::base_name;
use crate::disk::{self, Disk};
use crate::pattern;
use crate::rules::path::PathGlobs;
use crate::scripts::{self, Reliance};
use crate::workspace::Workspace;

/// Git's own limit on nested includes is 10; this one is on all the files of one repository.
const MAX_FILES: usize = 64;
/// The settings that name a command which `git status` or `git diff` runs.
const FILTER_KEYS: [&str; 6] = [
    "diff.command",
    "diff.external",
    "diff.textconv",
    "filter.clean",
    "filter.process",
    "filter.smudge",
];
/// The hooks that run in a work tree.
const HOOKS: &str = "applypatch-msg commit-msg post-applypatch post-checkout post-commit post-index-change \
                     post-merge post-rewrite pre-applypatch pre-auto-gc pre-commit pre-merge-commit pre-push \
                     pre-rebase prepare-commit-msg reference-transaction sendemail-validate";

/// Whether `folder` is the top of a work tree. Git passes over a `.git` with no `HEAD`, such as
/// Codex's own sandbox leaves in each writable folder and in `/tmp`.
pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git/HEAD").symlink_metadata().is_ok() || folder.join(".git").is_file()
}

/// The nearest repository at or above the resolved `directory`.
pub fn top<'a>(directory: &'a str, disk: &mut Disk) -> Option<&'a str> {
    disk::ancestors(directory)
        .find(|top| disk.exists(top, ".git") && is_repository(Path::new(&*disk.real(top))))
}

/// What a repository's settings make git run.
pub struct RepositorySettings {
    /// Its real folder, its hooks, its filters' scripts and the settings files that it includes. Each
    /// is given as spelled and as resolved, and need not exist.
    pub paths: Vec<String>,
    /// What its filters and text converters take from the work tree besides.
    pub reliance: Reliance,
}

/// Reads the settings of the repository at `top`.
pub fn settings_of(top: &str, home: Option<&str>, disk: &mut Disk) -> Rc<RepositorySettings> {
    if let Some(known) = disk.repositories.get(top) {
        return known.clone();
    }
    let mut named_by = |from: &str, file: &str, label: &str| {
        let text = disk.read(&disk::join(from, file))?;
        Some(disk.resolve(from, text.strip_prefix(label)?.trim())?.path)
    };
    let own = named_by(top, ".git", "gitdir:").unwrap_or_else(|| disk::join(top, ".git"));
    let common = named_by(&own, "commondir", "");
    let folders: Vec<String> = std::iter::once(own).chain(common).collect();

    let in_each = |name: &'static str| folders.iter().map(move |folder| disk::join(folder, name));
    let mut hooks: Vec<String> = in_each("hooks").collect();
    let mut files: Vec<String> = in_each("config").chain(in_each("config.worktree")).collect();
    files.extend(users_settings(home));
    let (mut programs, mut reliance) = (Vec::new(), Reliance::Nothing);
    for next in 0..MAX_FILES {
        let Some(file) = files.get(next).cloned() else { break };
        for (key, value) in settings(&disk.read(&file).unwrap_or_default()) {
            let from = |folder: &str| match (value.strip_prefix("~/"), home) {
                (Some(rest), Some(home)) => disk::join(home, rest),
                _ => disk::join(folder, &value),
            };
            match &*key {
                _ if value.is_empty() => {}
                "include.path" | "includeif.path" => files.push(from(&disk::join(&file, ".."))),
                // Husky's `_` holds only stubs, which run the scripts beside it.
                "core.hookspath" => hooks.push(from(top).trim_end_matches("/_").to_owned()),
                "core.fsmonitor" if value.contains('/') => programs.push(from(top)),
                "merge.driver" => programs.extend(scripts::named_by(&value, top, disk)),
                key if FILTER_KEYS.contains(&key) => {
                    programs.extend(scripts::named_by(&value, top, disk));
                    reliance = reliance.max(scripts::reliance(&value));
                }
                _ => {}
            }
        }
    }
    // A hook is often a link to a script in the tree.
    programs.extend(hooks.iter().flat_map(|folder| disk.links_in(folder)));

    // A folder that holds the whole work tree cannot be denied, so there the hooks are named.
    for folder in hooks.iter().filter(|folder| disk::is_within(top, folder)) {
        programs.extend(HOOKS.split(' ').map(|name| disk::join(folder, name)));
    }

    let mut paths = [folders, hooks, files, programs].concat();
    let resolved: Vec<_> = paths.iter().filter_map(|path| disk.resolve("/", path)).collect();
    paths.extend(resolved.into_iter().map(|real| real.path));
    let usual = disk::join(top, ".git");
    paths.retain(|path| !disk::is_within(path, &usual) && !disk::is_within(top, path));
    paths.sort();
    paths.dedup_by(|later, earlier| disk::is_within(later, earlier));
    let settings = Rc::new(RepositorySettings { paths, reliance });
    disk.repositories.insert(top.to_owned(), settings.clone());
    settings
}

/// Whether Python would find a module in `top` that git does not track.
pub fn has_new_module(top: &str, disk: &mut Disk) -> bool {
    let mut modules = Vec::new();
    for glob in ["*.py", "*.pyc", "*.so", "*/__init__.*"] {
        let Some(found) = disk.expand(top, glob) else { return true };
        modules.extend(found.into_iter().filter(|path| disk.exists(top, path)));
    }
    let known = || tracked(&disk.real(top), modules.iter().map(|it| format!(":(literal){it}")));
    !modules.is_empty() && known().is_none_or(|known| known.len() < modules.len())
}

fn users_settings(home: Option<&str>) -> Vec<String> {
    let variable = |name| std::env::var(name).ok().filter(|path| path.starts_with('/'));
    let in_home = |name| home.map(|home| disk::join(home, name));
    let config_home = variable("XDG_CONFIG_HOME").or_else(|| in_home(".config"));
    let files = [
        variable("GIT_CONFIG_SYSTEM").or(Some("/etc/gitconfig".into())),
        variable("GIT_CONFIG_GLOBAL"),
        config_home.map(|folder| disk::join(&folder, "git/config")),
        in_home(".gitconfig"),
    ];
    files.into_iter().flatten().collect()
}

/// The files that git tracks in the workspace and that the path rule `text` matches, from the
/// workspace. Where git cannot say, there are none.
pub fn tracked_matches(text: &str, workspace: &Workspace) -> Vec<String> {
    let glob = text.split_once(':').map_or("", |(_, glob)| glob.trim());
    let Ok(paths) = PathGlobs::parse(glob, true, workspace) else { return Vec::new() };
    let root = workspace.root();
    // The last component narrows what git lists, where it means the same to git.
    let names = pattern::expand_braces(glob).unwrap_or_default();
    let specs = names.iter().map(|glob| format!(":(glob)**/{}", base_name(glob)));
    let mut files = tracked(root, specs).unwrap_or_default();
    files.retain(|file| paths.matches(&disk::join(root, file)));
    files
}

/// What git's index lists under `folder` for these pathspecs. No setting can make this run a program.
pub fn tracked(folder: &str, pathspecs: impl Iterator<Item = String>) -> Option<Vec<String>> {
    top(folder, &mut Disk::default())?;
    let listed = git(folder, &["ls-files", "-z", "--recurse-submodules", "--"], pathspecs)?;
    Some(listed.split_terminator('\0').map(String::from).collect())
}

/// One of these files whose bytes are not those of the last commit. It compares hashes, since
/// `git diff` would run the repository's filters.
pub fn first_uncommitted(paths: impl Iterator<Item = String>, disk: &Disk) -> Option<String> {
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    let is_file = |path: &String| {
        std::fs::symlink_metadata(&*disk.real(path)).is_ok_and(|found| found.is_file())
    };
    for path in paths.filter(is_file) {
        by_folder.entry(disk::join(&path, "..")).or_default().push(base_name(&path).to_owned());
    }
    by_folder.into_iter().find_map(|(folder, names)| {
        let real = disk.real(&folder);
        let committed = git(&real, &["ls-tree", "-z", "HEAD"], []).unwrap_or_default();
        let committed: Vec<_> =
            committed.split('\0').filter_map(|entry| entry.splitn(3, ' ').nth(2)).collect();
        let hashes = git(&real, &["hash-object", "--no-filters", "--"], names.iter().cloned());
        let mut hashes = hashes.iter().flat_map(|text| text.lines());
        let changed = names.iter().find(|name| {
            hashes.next().is_none_or(|hash| !committed.contains(&&*format!("{hash}\t{name}")))
        });
        Some(disk::join(&folder, changed?))
    })
}

/// The output of a git command, if it succeeds.
fn git(folder: &str, words: &[&str], paths: impl IntoIterator<Item = String>) -> Option<String> {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-C", folder]);
    // In a partial clone, a missing object would start a fetch.
    git.env("GIT_NO_LAZY_FETCH", "1").args(words).args(paths);
    let ran = git.stdin(Stdio::null()).stderr(Stdio::null()).output().ok()?;
    ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).into_owned())
}

/// Each `section.key` of a settings file, in lower case and without its subsection, and its value.
fn settings(text: &str) -> Vec<(String, String)> {
    let joined = text.trim_start_matches('\u{feff}').replace("\\\r\n", "").replace("\\\n", "");
    let mut section = "";
    let mut found = Vec::new();
    for mut line in joined.lines().map(str::trim_start) {
        if let Some(header) = line.strip_prefix('[') {
            section = header.split([']', ' ', '\t', '.']).next().unwrap_or_default();
            line = header.split_once("\"]").or(header.split_once(']')).map_or("", |(_, rest)| rest);
        }
        if let Some((key, value)) = line.split_once('=') {
            found.push((format!("{section}.{}", key.trim()).to_ascii_lowercase(), unquoted(value)));
        }
    }
    found
}

fn unquoted(value: &str) -> String {
    let (mut text, mut kept, mut is_quoted) = (String::new(), 0, false);
    let mut chars = value.trim_start().chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => break,
            '\\' => text.extend(chars.next()),
            _ => text.push(c),
        }
        if is_quoted || !c.is_whitespace() {
            kept = text.len();
        }
    }
    text.truncate(kept);
    text
}
