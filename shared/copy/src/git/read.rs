//! Finding what a run did in its git folder, which is hostile.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::path::Path;

use hf_base::{Code, Failure, Result};

use super::index::Index;
use super::repository::{GitState, Repository, STASH, read_operation};
use super::run::{Git, Input, joined, line, records};
use super::scratch::{Scratch, copy_objects, revisions};
use super::settings::{Settings, setting};
use crate::blobs::{Blobs, Hash, state_at};
use crate::changes::{
    Change, Commit, Head, RepositoryChange, SUBMODULE, StashEntry, State, Touched, hash_of,
};
use crate::dir::{Dir, Kind, MAX_DEPTH};
use crate::error::{Context, check_stop_io, first_few, if_present, is_stop};
use crate::name::Name;

const MAX_REFS_FILE: u64 = 256 << 20;
/// Others, such as `refs/replace` and `refs/remotes`, would mislead the user about what they have.
const CARRIED: [&str; 3] = ["refs/heads/", "refs/tags/", "refs/notes/"];

/// What is needed to read one repository of a copy.
pub struct Reader<'a> {
    pub repository: &'a Repository,
    /// Its state when the copy got it, and the folder with the index of that time.
    pub base: &'a GitState,
    pub base_folder: &'a Dir,
    pub blobs: &'a Blobs,
    pub temporary: &'a Path,
    /// Why a path, from the repository's top, may not be changed.
    pub refusal: &'a dyn Fn(&Name) -> Option<String>,
}

impl Reader<'_> {
    pub fn no_change(&self) -> RepositoryChange {
        RepositoryChange {
            top: self.repository.top.clone(),
            head: Change { before: self.base.head.clone(), after: self.base.head.clone() },
            refs: BTreeMap::new(),
            stash: Change::default(),
            index: Vec::new(),
            operation: BTreeMap::new(),
            tip: self.base.tip().cloned(),
            commits: Vec::new(),
            pack: Change::default(),
            denial: None,
        }
    }

    /// The change in `folder`, and the changed refs that are not carried.
    pub fn read(&self, folder: &Dir) -> Result<(RepositoryChange, Vec<String>)> {
        let (mut change, mut left_out) = (self.no_change(), Vec::new());
        match self.fill(folder, &mut change, &mut left_out) {
            Err(failure) if !is_damage(&failure) => return Err(failure),
            Err(failure) if !self.has_room_for(folder) => {
                return Err(failure.advising("the disk of the copies is nearly full"));
            }
            Err(failure) => {
                let denial = format!("the run's git folder cannot be used ({failure})");
                change = RepositoryChange { denial: Some(denial), ..self.no_change() };
            }
            Ok(()) => {}
        }
        Ok((change, left_out))
    }

    /// Git does not always say that the disk is full, and it removes what it was writing.
    fn has_room_for(&self, folder: &Dir) -> bool {
        rustix::fs::fstatvfs(folder).is_ok_and(|disk| {
            let has_inodes = disk.f_files == 0 || disk.f_favail > 1000;
            let free = disk.f_bavail.saturating_mul(disk.f_frsize);
            has_inodes && free > 4 * folder.disk_use(0) + (16 << 20)
        })
    }

    fn fill(
        &self,
        folder: &Dir,
        change: &mut RepositoryChange,
        left_out: &mut Vec<String>,
    ) -> Result<()> {
        let now = read_state(folder, self.repository).cannot("read", "its refs")?;
        change.tip = now.tip().cloned();
        change.refs = differences(&self.base.refs, &now.refs);
        let is_carried = |name: &str| CARRIED.iter().any(|start| name.starts_with(start));
        left_out
            .extend(change.refs.extract_if(.., |name, _| !is_carried(name)).map(|(name, _)| name));
        change.operation = differences(&self.base.operation, &now.operation);
        change.head.after = now.head;
        if now.stash != self.base.stash {
            change.stash = Change { before: self.base.stash.clone(), after: now.stash };
        }
        let hash = |folder: &Dir| {
            state_at(folder, &Name::new("index")).map(|it| hash_of(&it)).cannot("read", "its index")
        };
        let is_same_index = hash(folder)? == hash(self.base_folder)?;
        if is_same_index && !change.is_change() {
            return Ok(());
        }
        let [raw, clean] = [(); 2].map(|()| Scratch::beside(self.temporary, self.repository));
        let (raw, clean) = (raw?, clean?);
        let (old_index, new_index) =
            (Index::load(&clean, self.base_folder)?, Index::load(&raw, folder)?);
        change.index = old_index.changes_to(&new_index)?;
        if !change.is_change() {
            return Ok(());
        }
        let settings = Settings::of(self.repository)?;
        if settings.is_partial_clone() {
            let promisor = setting("remote.origin.promisor", "true");
            raw.add_settings(&promisor).and(clean.add_settings(&promisor))?;
        }
        let mut wanted = change.objects(true);
        wanted.extend(operation_ids(change).filter(|id| self.repository.is_id(id)));
        let known = clean.existing(self.base.tips())?;
        let present = clean.existing(wanted.iter().copied())?;
        let missing: Vec<&str> =
            wanted.iter().copied().filter(|id| !present.contains(*id)).collect();
        let pack = self.fetch(folder, &raw, &missing, &known)?;
        if let Some(pack) = pack {
            clean.receive(self.blobs, pack)?;
        }
        let selection = revisions(&wanted, &known);
        clean.git.feed(
            &["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin"],
            &selection,
        )?;
        let touched = touched(&clean.git, &selection, change)?;
        let refs = change.refs.values().filter_map(|it| it.after.as_deref());
        let shown: Vec<&str> = refs.chain(change.tip.as_deref()).collect();
        change.commits = commits(&clean.git, &revisions(&shown, &known))?;
        change.pack.after = pack;
        change.denial = match planned_program(change) {
            Some(file) => {
                Some(format!("the run left a rebase unfinished, and {file} could run a program"))
            }
            None => self.denied_path(&touched, &clean, &old_index, &known)?,
        };
        if change.denial.is_none() {
            change.denial = self.unfiltered(&touched, &settings, &raw)?;
        }
        Ok(())
    }

    /// Packs the new objects. Of the run's own packs only the data is used, and indexed anew.
    fn fetch(
        &self,
        from: &Dir,
        raw: &Scratch,
        wanted: &[&str],
        known: &BTreeSet<String>,
    ) -> Result<Option<Hash>> {
        if wanted.is_empty() {
            return Ok(None);
        }
        copy_objects(from, &raw.dir()?, &[".pack"]).cannot("copy", "its objects")?;
        for pack in
            raw.path("objects/pack").read_dir().into_iter().flatten().flatten().collect::<Vec<_>>()
        {
            // A damaged pack matters only if an object in it is needed, and then that is missing.
            match raw.git.run(&[OsStr::new("index-pack"), pack.path().as_os_str()]) {
                Err(failure) if !is_damage(&failure) => return Err(failure),
                _ => {}
            }
        }
        let pack = raw.pack(wanted, known)?;
        pack.map(|pack| self.blobs.add(pack).cannot("keep", "its objects")).transpose()
    }

    fn denied_path(
        &self,
        touched: &BTreeSet<Touched>,
        clean: &Scratch,
        old_index: &Index,
        known: &BTreeSet<String>,
    ) -> Result<Option<String>> {
        let refused: Vec<_> =
            touched.iter().filter_map(|it| Some((it, (self.refusal)(&it.path)?))).collect();
        if refused.is_empty() {
            return Ok(None);
        }
        let paths = refused.iter().map(|(touched, _)| touched.path.clone()).collect();
        let staged = old_index.entries(&old_index.list()?, &paths)?;
        for (touched, reason) in refused {
            let mut staged = staged.get(&touched.path).into_iter().flatten();
            let is_staged =
                staged.any(|it| Some(&it.id) == touched.id.as_ref() && it.mode == touched.mode);
            if !is_staged && !self.is_users_own(touched, clean, known)? {
                return Ok(Some(format!("{} in a commit or the index ({reason})", touched.path)));
            }
        }
        Ok(None)
    }

    /// Whether the run only committed what the user has at that path, on disk or in their history.
    fn is_users_own(
        &self,
        touched: &Touched,
        clean: &Scratch,
        known: &BTreeSet<String>,
    ) -> Result<bool> {
        let Touched { path, mode, id } = touched;
        let on_disk = Dir::open(self.repository.top.path()).and_then(|top| state_at(&top, path));
        let on_disk = on_disk.cannot("read", path)?;
        let Some(id) = id else { return Ok(on_disk.is_none()) };
        if mode != SUBMODULE {
            let content = Hash::of(&clean.git.run(&["cat-file", "blob", id])?);
            let is_link = mode == "120000";
            match on_disk {
                Some(State::File { hash, .. }) if hash == content && !is_link => return Ok(true),
                Some(State::Link { target }) if Hash::of(target.bytes()) == content && is_link => {
                    return Ok(true);
                }
                _ => {}
            }
        }
        let find = format!("--find-object={id}");
        let words = [
            "--literal-pathspecs",
            "log",
            "-1",
            "--format=%H",
            "--full-history",
            "--stdin",
            &find,
            "--",
        ];
        let arguments: Vec<&OsStr> =
            words.iter().map(OsStr::new).chain([path.path().as_os_str()]).collect();
        Ok(!known.is_empty() && !clean.git.feed(&arguments, joined(known, b'\n'))?.is_empty())
    }

    /// Inside there is no filter, so a new blob at a filtered path holds the plain content.
    fn unfiltered(
        &self,
        touched: &BTreeSet<Touched>,
        settings: &Settings,
        raw: &Scratch,
    ) -> Result<Option<String>> {
        let files = || touched.iter().filter(|it| it.id.is_some() && it.mode.starts_with("100"));
        let paths = joined(files().map(|it| &it.path), 0);
        let at_start =
            self.repository.git().feed(&["check-attr", "-z", "--stdin", "filter"], &paths)?;
        let at_end =
            raw.git.feed(&["check-attr", "-z", "--stdin", "--cached", "filter"], &paths)?;
        let fields: Vec<&[u8]> = records(&at_start).chain(records(&at_end)).collect();
        let filtered = fields.chunks_exact(3).filter(|row| settings.has_filter(&line(row[2])));
        let filtered: BTreeSet<&[u8]> = filtered.map(|row| row[0]).collect();
        let suspects: Vec<_> = files().filter(|it| filtered.contains(it.path.bytes())).collect();
        if suspects.is_empty() {
            return Ok(None);
        }
        let real = Scratch::beside(self.temporary, self.repository)?;
        let old = real.existing(suspects.iter().filter_map(|it| it.id.as_deref()))?;
        let new = suspects.iter().filter(|it| it.id.as_ref().is_some_and(|id| !old.contains(id)));
        let new: BTreeSet<&Name> = new.map(|it| &it.path).collect();
        Ok((!new.is_empty())
            .then(|| format!("{} went into git without its filter", first_few(new))))
    }
}

/// Whether the run is to blame. Its commits are then refused, and `apply` goes on without them, which
/// it must not do for a failure of the machine's.
fn is_damage(failure: &Failure) -> bool {
    !is_stop(failure) && failure.code != Code::System
}

fn differences<T: Clone + PartialEq>(
    old: &BTreeMap<String, T>,
    new: &BTreeMap<String, T>,
) -> BTreeMap<String, Change<Option<T>>> {
    let names = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name));
    let change =
        |name: &String| Change { before: old.get(name).cloned(), after: new.get(name).cloned() };
    names.map(|name| (name.clone(), change(name))).collect()
}

/// The lines of the files that name an unfinished operation's commits.
fn operation_ids(change: &RepositoryChange) -> impl Iterator<Item = &str> {
    let endings = ["_HEAD", "AUTOSTASH", "/autostash", "/onto", "/orig-head"];
    let files = change
        .operation
        .iter()
        .filter(move |(name, _)| endings.iter().any(|it| name.ends_with(it)));
    files
        .filter_map(|(_, file)| str::from_utf8(file.after.as_ref()?.bytes()).ok())
        .flat_map(str::lines)
}

/// A file of an unfinished operation by which `--continue` would do more than pick commits.
fn planned_program(change: &RepositoryChange) -> Option<&str> {
    let is_harmless = |name: &str, text: &str| match name.split_once('/') {
        Some(
            ("rebase-apply", _)
            | (_, "strategy" | "strategy_opts" | "gpg_sign_opt" | "update-refs"),
        ) => false,
        Some((_, "opts")) => !text.to_ascii_lowercase().contains("strategy"),
        Some((_, "head-name")) => text.starts_with("refs/heads/") || text.trim() == "detached HEAD",
        Some((_, "todo" | "git-rebase-todo")) => text.lines().all(|line| {
            let verbs = "p pick r reword e edit s squash f fixup d drop b break revert noop";
            let verb = line.split_whitespace().next().filter(|verb| !verb.starts_with('#'));
            verb.is_none_or(|verb| verbs.split(' ').any(|known| known == verb))
        }),
        _ => true,
    };
    let mut files =
        change.operation.iter().filter_map(|(name, file)| Some((name, file.after.as_ref()?)));
    files.find(|(name, content)| !is_harmless(name, &content.text())).map(|(name, _)| &**name)
}

fn commits(git: &Git, selection: &[u8]) -> Result<Vec<Commit>> {
    let list = ["rev-list", "--stdin", "--reverse", "--topo-order", "--format=%s"];
    let output = line(&git.feed(&list, selection)?);
    let mut commits: Vec<Commit> = Vec::new();
    let mut awaits_subject = false;
    for text in output.lines() {
        // An empty subject has no line.
        match (
            text.strip_prefix("commit ").filter(|id| matches!(id.len(), 40 | 64)),
            commits.last_mut(),
        ) {
            (Some(id), _) if id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                commits.push(Commit { id: id.into(), subject: String::new() });
                awaits_subject = true;
            }
            (_, Some(last)) if std::mem::take(&mut awaits_subject) => last.subject = text.into(),
            _ => {}
        }
    }
    Ok(commits)
}

/// What the new commits and the index change. A merge counts where it differs from every parent.
fn touched(git: &Git, selection: &[u8], change: &RepositoryChange) -> Result<BTreeSet<Touched>> {
    let new = git.feed(&["rev-list", "--stdin"], selection)?;
    let options = "diff-tree --stdin -r -c --root --raw -z --no-renames --no-abbrev --no-commit-id \
                   --ignore-submodules=none";
    let output = git.pipe(&options.split(' ').collect::<Vec<_>>(), Input::Bytes(&new), None)?;
    let mut touched = BTreeSet::new();
    let mut fields = records(&output).filter(|field| !field.is_empty());
    while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
        let header = line(header);
        let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let sides = words.len() / 2;
        if !header.starts_with(':') || sides < 2 {
            return Err(Failure::bad_data("git described a commit in an unknown form"));
        }
        let (mode, id) = (words[sides - 1], words[2 * sides - 1]);
        let id = (mode != "000000").then(|| id.to_owned());
        touched.insert(Touched { path: Name::new(path), mode: mode.into(), id });
    }
    for (path, Change { after, .. }) in &change.index {
        let entry = |mode: &str, id| Touched { path: path.clone(), mode: mode.into(), id };
        let stored = after.iter().filter(|it| !it.is_intent_to_add);
        touched.extend(stored.map(|it| entry(&it.mode, Some(it.id.clone()))));
        touched.extend(after.is_empty().then(|| entry("000000", None)));
    }
    Ok(touched)
}

/// Parses the refs of a generated git folder.
fn read_state(folder: &Dir, repository: &Repository) -> io::Result<GitState> {
    let text = |path: &str| {
        Ok::<_, io::Error>(line(&folder.read(path, MAX_REFS_FILE)?.unwrap_or_default()))
    };
    let invalid =
        |what: &str| io::Error::other(Failure::bad_data(format_args!("{what} is not valid")));
    let head = match text("HEAD")? {
        id if repository.is_id(&id) => Head::Detached(id),
        other => {
            let name = other.strip_prefix("ref: ").filter(|name| name.starts_with("refs/heads/"));
            Head::Branch(
                name.filter(|name| is_ref_name(name)).ok_or_else(|| invalid("HEAD"))?.into(),
            )
        }
    };
    let mut refs = BTreeMap::new();
    for (id, name) in text("packed-refs")?.lines().filter_map(|line| line.split_once(' ')) {
        if repository.is_id(id) && is_ref_name(name) {
            refs.insert(name.to_owned(), id.to_owned());
        }
    }
    let mut folders = vec![Name::new("refs")];
    while let Some(path) = folders.pop() {
        let Some(inner) = if_present(folder.descend(&path))? else { continue };
        for (name, kind) in inner.list()? {
            check_stop_io()?;
            let full = path.join(&name);
            if kind == Kind::Folder && full.parts().count() < MAX_DEPTH {
                folders.push(full);
            } else if let Some(full) =
                str::from_utf8(full.bytes()).ok().filter(|it| is_ref_name(it))
            {
                let id = line(&inner.read(&name, 4096)?.unwrap_or_default());
                if repository.is_id(&id) {
                    refs.insert(full.to_owned(), id);
                }
            }
        }
    }
    let mut stash = Vec::new();
    if refs.remove(STASH).is_some() {
        for entry in text(&format!("logs/{STASH}"))?.lines() {
            let (fields, message) = entry.split_once('\t').unwrap_or((entry, ""));
            let id = fields.split(' ').nth(1).filter(|id| repository.is_id(id));
            let message = message.replace('\0', "");
            stash.push(StashEntry { id: id.ok_or_else(|| invalid("the stash"))?.into(), message });
        }
    }
    Ok(GitState { head, refs, stash, operation: read_operation(folder)? })
}

/// The rules of `git check-ref-format`.
pub fn is_ref_name(name: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.split('/').all(is_part)
        && !name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && !["..", "@{"].iter().any(|pair| name.contains(pair))
        && !name.ends_with('.')
}
