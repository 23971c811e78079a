//! Git's ignore rules at one moment, and the dependency folders that count as ignored without them.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::name::Name;

/// A larger `.gitignore` is an error.
pub const MAX_FILE: u64 = 1 << 20;

const DEPENDENCY_FOLDERS: [&str; 14] = [
    "node_modules",
    "bower_components",
    "jspm_packages",
    ".pnpm-store",
    ".venv",
    "venv",
    "__pycache__",
    "__pypackages__",
    ".tox",
    ".nox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".gradle",
];

pub fn is_dependency_folder(name: &[u8]) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name))
}

#[derive(Default, Serialize, Deserialize)]
struct Level {
    /// The lines that hold in this folder, the weakest first.
    lines: String,
    /// It is the top of a repository, so the folders above have no say.
    is_top: bool,
    #[serde(skip)]
    matcher: OnceCell<Gitignore>,
}

/// Paths are given from the workspace, which may lie below the top of its repository.
#[derive(Default, Serialize, Deserialize)]
pub struct Ignores {
    /// The workspace, from that top.
    prefix: Name,
    /// By the folder's path from that top.
    levels: BTreeMap<String, Level>,
}

impl Ignores {
    pub fn new(prefix: Name) -> Self {
        Ignores { prefix, levels: BTreeMap::new() }
    }

    /// The same without any `.gitignore` of the workspace's own, for a walk that adds them anew.
    pub fn above_workspace(&self) -> Self {
        let is_above = |folder: &String| !Name::new(folder).is_within(&self.prefix);
        let copy = |(folder, level): (&String, &Level)| {
            let Level { lines, is_top, .. } = level;
            (folder.clone(), Level { lines: lines.clone(), is_top: *is_top, ..Level::default() })
        };
        let levels = self.levels.iter().filter(|(folder, _)| is_above(folder)).map(copy).collect();
        Ignores { prefix: self.prefix.clone(), levels }
    }

    /// Adds lines for a folder of the workspace. Later ones win.
    pub fn add(&mut self, folder: &Name, lines: &[u8], is_top: bool) {
        self.add_from_top(&self.prefix.join(folder), lines, is_top);
    }

    pub fn add_from_top(&mut self, folder: &Name, lines: &[u8], is_top: bool) {
        let level = self.levels.entry(folder.text().into_owned()).or_default();
        level.lines += String::from_utf8_lossy(lines).trim_start_matches('\u{feff}');
        level.lines.push('\n');
        level.is_top |= is_top;
        level.matcher.take();
    }

    /// Whether a rule ignores `path` itself. A walk knows whether a folder above it is ignored.
    pub fn matches(&self, path: &Name, is_folder: bool) -> bool {
        self.matches_from_top(&self.prefix.join(path), is_folder)
    }

    pub fn matches_from_top(&self, path: &Name, is_folder: bool) -> bool {
        let text = path.text();
        let ends = text.rmatch_indices('/').map(|(at, _)| (at, at + 1)).chain([(0, 0)]);
        let mut verdict = None;
        for (end, rest) in ends {
            let Some(level) = self.levels.get(&text[..end]) else { continue };
            let matcher = level.matcher.get_or_init(|| compile(&level.lines));
            verdict = verdict.or_else(|| match matcher.matched(&text[rest..], is_folder) {
                Match::None => None,
                found => Some(found.is_ignore()),
            });
            if level.is_top {
                return verdict.unwrap_or(false);
            }
        }
        false
    }
}

fn compile(lines: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in lines.lines() {
        // Braces are plain characters to git. It too passes over a line that it cannot read.
        let plain = line.replace("\\{", "{").replace("\\}", "}");
        let _ = builder.add_line(None, &plain.replace('{', "\\{").replace('}', "\\}"));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// A line that ignores exactly `path`, from the top.
pub fn literal(path: &Name) -> Vec<u8> {
    let mut line = vec![b'/'];
    for &byte in path.bytes() {
        match byte {
            b'\n' => line.push(b'?'),
            b'*' | b'?' | b'[' | b'\\' | b' ' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line
}
