//! Conversations that are files: this workspace's go in, and what the run adds comes out.
//!
//! Nothing is removed outside, nothing is replaced that has changed there meanwhile, and a
//! conversation that was not resumed by its id can only grow.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hf_agents::{Files, WorkspaceFolder};
use hf_base::Result;
use serde_json::json;

use super::files::{self, Stamp};
use super::folders::{Folders, Paths};
use super::{AgentNeeds, began_elsewhere, naming, possible_ids};
use crate::additions::Additions;
use crate::engine::cannot;
use crate::wildcard;

/// Of the conversations that no word names, the newest go in up to this size.
const MAX_BROUGHT: u64 = 128 << 20;
/// The most files that one conversation may bring out.
const MAX_FILES: usize = 20_000;
/// How far into a file its workspace is looked for.
const HEAD: u64 = 4096;

/// A conversation that is both inside and outside.
struct Shared {
    real: PathBuf,
    /// It is the run's own, and not merely one that it could choose.
    is_own: bool,
    /// For each file, its stamps outside and inside when the two were last the same.
    stamps: BTreeMap<PathBuf, (Option<Stamp>, Option<Stamp>)>,
}

/// One workspace's conversations.
pub struct FileStore {
    files: &'static Files,
    base: PathBuf,
    top: Paths,
    /// The workspace's folder in the private `top`.
    folder: PathBuf,
    index: Option<(Paths, &'static str)>,
    /// The agent's working directory, outside and inside.
    directory: (PathBuf, PathBuf),
    /// By path from `folder`. `None` is one that has been refused.
    shared: BTreeMap<PathBuf, Option<Shared>>,
}

impl FileStore {
    /// Brings in the conversations that the agent may resume.
    pub fn open(
        files: &'static Files,
        agent: &AgentNeeds,
        inside: &Path,
        folders: &Folders,
        additions: &mut Additions,
    ) -> Result<Self> {
        let unknown =
            || cannot("keep the agent's conversations")(io::Error::from(io::ErrorKind::NotFound));
        let top = folders.paths(files.place).ok_or_else(unknown)?;
        let mut store = FileStore {
            files,
            base: folders.run.base().into(),
            folder: naming::folder_of(files.workspace, &top.private, inside),
            top,
            index: files.index.and_then(|(place, line)| Some((folders.paths(place)?, line))),
            directory: (agent.directory.clone(), inside.into()),
            shared: BTreeMap::new(),
        };
        let real = store.real_folder();
        store.bring_in(&real, agent).map_err(cannot("copy the agent's conversations"))?;
        if store.shared.values().flatten().any(|it| it.is_own && store.is_elsewhere(&it.real)) {
            return Err(began_elsewhere(agent));
        }
        for name in files.memory {
            for (file, rest) in files::below(&real.join(name)) {
                let paths = store.top.join(store.folder.join(name).join(rest));
                folders.show(&Paths { real: file, ..paths }, additions)?;
            }
        }
        Ok(store)
    }

    fn real_folder(&self) -> PathBuf {
        self.top.real.join(naming::folder_of(
            self.files.workspace,
            &self.top.real,
            &self.directory.0,
        ))
    }

    /// The conversations in `folder`, by their paths from there.
    fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        find(folder, self.files.entries)
    }

    /// The files in `top` that conversations share.
    fn objects(&self, top: &Path) -> Vec<PathBuf> {
        let is_digest = |name: &std::ffi::OsStr| name.as_bytes().iter().all(u8::is_ascii_hexdigit);
        let found = find(top, self.files.objects).into_iter();
        found.filter(|path| path.file_name().is_some_and(is_digest)).take(MAX_FILES).collect()
    }

    fn bring_in(&mut self, real: &Path, agent: &AgentNeeds) -> io::Result<()> {
        if let WorkspaceFolder::Marked(marker) = self.files.workspace {
            let path = self.top.private.join(&self.folder).join(marker);
            files::create(&self.base, &path, self.directory.1.as_os_str().as_bytes())?;
        }
        let ids = possible_ids(&agent.words);
        if ids.is_empty() && !agent.is_by_hand {
            return Ok(());
        }
        for name in self.objects(&self.top.real) {
            files::copy(&self.base, &self.top.real.join(&name), &self.top.private.join(&name))?;
        }
        let is_named = |name: &PathBuf| ids.iter().any(|id| names(name, id));
        let (named, mut others): (Vec<_>, Vec<_>) =
            self.entries(real).into_iter().partition(is_named);
        for name in &named {
            self.copy_in(real, name, true)?;
        }
        // Some agents resume a conversation of any workspace by its whole id.
        let ids = Vec::from_iter(ids.iter().filter(|id| id.len() >= 32));
        if named.is_empty() && !ids.is_empty() && *real != self.top.real {
            for folder in wildcard::find(&self.top.real, "*") {
                for name in self.entries(&folder) {
                    if ids.iter().any(|id| name.to_string_lossy().contains(**id)) {
                        self.copy_in(&folder, &name, true)?;
                    }
                }
            }
        }
        if agent.is_by_hand {
            others.sort_by_cached_key(|name| files::stamp_of(&real.join(name)).map(|it| it.1));
            let mut size = 0;
            for name in others.iter().rev() {
                if size < MAX_BROUGHT && self.is_of_workspace(&real.join(name)) {
                    size += self.copy_in(real, name, false)?;
                }
            }
        }
        Ok(())
    }

    fn is_of_workspace(&self, conversation: &Path) -> bool {
        let WorkspaceFolder::NamedIn(file) = self.files.workspace else { return true };
        let mut head = Vec::new();
        let opened = File::open(join(conversation, file.as_ref()));
        opened.and_then(|file| file.take(HEAD).read_to_end(&mut head)).is_ok()
            && gives_path(&head, &self.directory.0)
    }

    /// Whether the agent would go on with `conversation` in a directory that is not the run's.
    fn is_elsewhere(&self, conversation: &Path) -> bool {
        let is_other = |file: &PathBuf| {
            fs::read(conversation.join(file)).is_ok_and(|it| !gives_path(&it, &self.directory.1))
        };
        find(conversation, self.files.fixed).iter().any(is_other)
    }

    /// Gives the size.
    fn copy_in(&mut self, folder: &Path, name: &Path, is_own: bool) -> io::Result<u64> {
        let paths = Paths { real: folder.join(name), ..self.top.join(self.folder.join(name)) };
        let mut stamps = BTreeMap::new();
        for (file, rest) in files::below(&paths.real) {
            let (before, private) = (files::stamp_of(&file), join(&paths.private, &rest));
            let moves = self.moves(&paths, &file);
            if moves.is_empty() {
                files::copy(&self.base, &file, &private)?;
            } else {
                let moved = moves
                    .iter()
                    .fold(fs::read(&file)?, |it, (real, inside)| replaced(&it, real, inside));
                files::create(&self.base, &private, &moved)?;
                File::open(&private)?.set_modified(file.metadata()?.modified()?)?;
            }
            stamps.insert(rest, (before, files::stamp_of(&private)));
        }
        if let Some((index, line)) = &self.index {
            append(&index.private, &index_line(line, &paths.inside, &self.directory.1))?;
        }
        let size = stamps.values().filter_map(|(real, _)| Some((*real)?.0)).sum();
        self.shared.insert(name.into(), Some(Shared { real: paths.real, is_own, stamps }));
        Ok(size)
    }

    /// The paths that `file` must give in another way inside: each outside, and inside.
    fn moves(&self, conversation: &Paths, file: &Path) -> Vec<(PathBuf, PathBuf)> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_text = self.files.text.iter().any(|pattern| wildcard::matches(pattern, &name));
        let own = (conversation.real.clone(), conversation.inside.clone());
        // A hashed name is also the workspace's id.
        let id = matches!(self.files.workspace, WorkspaceFolder::Hashed).then(|| {
            (
                naming::folder_of(self.files.workspace, &self.top.real, &self.directory.0),
                self.folder.clone(),
            )
        });
        let moves = [own, self.directory.clone()].into_iter().chain(id);
        moves.filter(|it| is_text && it.0 != it.1).collect()
    }

    /// Brings out what has changed, and gives a warning for each conversation that could not be.
    pub fn save(&mut self) -> Vec<String> {
        let mut warnings = Vec::new();
        for Paths { real, private, .. } in
            self.objects(&self.top.private).iter().map(|it| self.top.join(it))
        {
            if !real.exists()
                && let Err(error) =
                    files::read(&self.base, &private).and_then(|it| files::save(&real, &it.0))
            {
                warnings.push(format!("{} was not saved: {error}", real.display()));
            }
        }
        for name in self.entries(&self.top.private.join(&self.folder)) {
            if let Err(error) = self.copy_out(&name) {
                warnings
                    .push(format!("the conversation {} was not saved: {error}", name.display()));
                self.shared.insert(name, None);
            }
        }
        warnings
    }

    fn copy_out(&mut self, name: &Path) -> io::Result<()> {
        let private = self.top.join(self.folder.join(name));
        let found = Vec::from_iter(files::below(&private.private).take(MAX_FILES + 1));
        let mut shared = match self.shared.get_mut(name).map(Option::take) {
            Some(Some(shared)) => shared,
            Some(None) => return Ok(()),
            None if found.is_empty() => return Ok(()),
            None => self.begin(name)?,
        };
        if found.len() > MAX_FILES {
            return Err(io::Error::other(format!("it has over {MAX_FILES} files")));
        }
        let paths = Paths { real: shared.real.clone(), ..private };
        let (mut changed, mut has_grown) = (Vec::new(), false);
        for (file, rest) in found {
            let (outside, inside) = shared.stamps.get(&rest).copied().unwrap_or_default();
            if files::stamp_of(&file) == inside {
                continue;
            }
            let real = join(&paths.real, &rest);
            if files::stamp_of(&real) != outside {
                return self.set_aside(name, shared);
            }
            if !shared.is_own && file.extension().is_some_and(|it| it == "jsonl") {
                let (new, _) = self.read(&paths, &file)?;
                let old = fs::read(&real).unwrap_or_default();
                if !new.starts_with(&old) {
                    return Err(io::Error::other("the run has rewritten it"));
                }
                has_grown |= new.len() > old.len();
            }
            changed.push((file, rest, real));
        }
        shared.is_own |= has_grown;
        for (file, rest, real) in changed.into_iter().filter(|_| shared.is_own) {
            match self.read(&paths, &file) {
                // The agent has put it away meanwhile.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                read => {
                    let (bytes, inside) = read?;
                    files::save(&real, &bytes)?;
                    shared.stamps.insert(rest, (files::stamp_of(&real), Some(inside)));
                }
            }
        }
        self.shared.insert(name.into(), Some(shared));
        Ok(())
    }

    /// A private file, with the paths that hold outside.
    fn read(&self, conversation: &Paths, file: &Path) -> io::Result<(Vec<u8>, Stamp)> {
        let (bytes, stamp) = files::read(&self.base, file)?;
        let moves = self.moves(conversation, file);
        Ok((moves.iter().fold(bytes, |it, (real, inside)| replaced(&it, inside, real)), stamp))
    }

    /// Makes room outside for a conversation that began inside.
    fn begin(&self, name: &Path) -> io::Result<Shared> {
        let folder = self.real_folder();
        let real = folder.join(name);
        if real.symlink_metadata().is_ok() {
            return Err(io::Error::other("another has that name"));
        }
        if let WorkspaceFolder::Marked(marker) = self.files.workspace
            && !folder.join(marker).exists()
        {
            files::save(&folder.join(marker), self.directory.0.as_os_str().as_bytes())?;
        }
        if let Some((index, line)) = &self.index {
            append(&index.real, &index_line(line, &real, &self.directory.0))?;
        }
        Ok(Shared { real, is_own: true, stamps: BTreeMap::new() })
    }

    /// Keeps the run's version of a conversation that has gone on outside too.
    fn set_aside(&mut self, name: &Path, shared: Shared) -> io::Result<()> {
        let top = self.top.real.with_added_extension("set-aside");
        crate::run_folder::make_private(&top)?;
        let kept = tempfile::Builder::new().prefix("").tempdir_in(top)?.keep();
        let real = kept.join(name.file_name().unwrap_or_default());
        let aside = Shared { real, is_own: true, stamps: BTreeMap::new() };
        self.shared.insert(name.into(), Some(aside));
        self.copy_out(name)?;
        let (real, kept) = (shared.real.display(), kept.display());
        Err(io::Error::other(format!("{real} has changed outside; the run's version is in {kept}")))
    }
}

/// What `patterns` match in `folder`, by their paths from there.
fn find(folder: &Path, patterns: &[&str]) -> Vec<PathBuf> {
    let found = patterns.iter().flat_map(|pattern| wildcard::find(folder, pattern));
    found.filter_map(|path| Some(path.strip_prefix(folder).ok()?.to_owned())).collect()
}

/// Whether a conversation's `name` holds `id`, or ends in its first eight characters.
fn names(name: &Path, id: &str) -> bool {
    let short = id.get(..8).map(|start| format!("-{start}."));
    let name = name.file_name().unwrap_or_default().to_string_lossy();
    name.contains(id) || short.is_some_and(|short| name.contains(&short))
}

/// With no slash at the end where `rest` is empty.
fn join(top: &Path, rest: &Path) -> PathBuf {
    top.components().chain(rest.components()).collect()
}

/// Whether `text` has `path` as the whole of a value.
fn gives_path(text: &[u8], path: &Path) -> bool {
    let path = path.as_os_str().as_bytes();
    memchr::memmem::find_iter(text, path).any(|at| {
        matches!(
            (text[..at].last(), text.get(at + path.len())),
            (Some(b'"' | b' '), Some(b'"' | b'\n'))
        )
    })
}

/// `text` with `to` wherever a path begins with `from`.
fn replaced(text: &[u8], from: &Path, to: &Path) -> Vec<u8> {
    let (from, to) = (from.as_os_str().as_bytes(), to.as_os_str().as_bytes());
    let is_of_name = |byte: Option<&u8>| {
        byte.is_some_and(|it| it.is_ascii_alphanumeric() || b"-_.".contains(it) || !it.is_ascii())
    };
    let (mut new, mut done) = (Vec::with_capacity(text.len()), 0);
    for at in memchr::memmem::find_iter(text, from) {
        let follows_name = is_of_name(text[..at].last()) && !text[..at].ends_with(b"\\n");
        if !follows_name && !is_of_name(text.get(at + from.len())) {
            new.extend([&text[done..at], to].concat());
            done = at + from.len();
        }
    }
    new.extend(&text[done..]);
    new
}

fn index_line(template: &str, conversation: &Path, workspace: &Path) -> String {
    let quoted = |path: &Path| json!(path.to_string_lossy()).to_string();
    let id = quoted(conversation.file_name().unwrap_or_default().as_ref());
    let fill = |piece: &str| match piece.split_once('}') {
        Some(("id", rest)) => [&id, rest].concat(),
        Some(("path", rest)) => quoted(conversation) + rest,
        Some(("workspace", rest)) => quoted(workspace) + rest,
        _ => format!("{{{piece}"),
    };
    template.split('{').skip(1).map(fill).chain(["\n".into()]).collect()
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    crate::run_folder::make_private(path.parent().unwrap_or(path))?;
    File::options().append(true).create(true).open(path)?.write_all(line.as_bytes())
}
