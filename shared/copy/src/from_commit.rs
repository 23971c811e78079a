//! Making a named copy for later runs, of the workspace or of one of its commits.

use std::collections::BTreeSet;

use hf_base::{Failure, Result};
use hf_policy::Policy;

use crate::blobs::state_at;
use crate::changes::{SUBMODULE, State};
use crate::copy::{Purpose, Request, WorkCopy};
use crate::dir::{Dir, Kind};
use crate::error::{Context, Grace, if_present};
use crate::git::repository::Repository;
use crate::git::run::{joined, line, records};
use crate::git::scratch::Scratch;
use crate::manifest::{Class, Entry};
use crate::name::Name;
use crate::retention;
use crate::rules::Rules;
use crate::slot::{Placement, Slot};
use crate::sync::await_tick;

/// Makes the copy `name`, and gives the warnings. With `revision` it has no uncommitted work.
pub fn create(
    tool: &'static str,
    policy: &Policy,
    name: &str,
    revision: Option<&str>,
) -> Result<Vec<String>> {
    let workspace = std::path::Path::new(policy.workspace().root());
    let commit = revision.map(|revision| {
        let question =
            ["rev-parse", "-q", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        let found = crate::git::run::Git::at(workspace)
            .ask(&question)
            .map_err(|it| it.with_status(hf_base::Status::Usage))?;
        found.ok_or_else(|| Failure::usage("there is no such commit").quoting(revision))
    });
    let commit = commit.transpose()?;
    let request = Request {
        tool,
        policy,
        name: Some(name),
        resume: None,
        placement: Placement::OtherPath,
        outputs: &[],
    };
    let mut copy = WorkCopy::start(&request, Purpose::Later, None)?;
    if let Some(Err(failure)) = commit.map(|commit| check_out(&mut copy.slot, policy, &commit)) {
        let _grace = Grace::if_stopped();
        return retention::remove(&copy.folder).and(Err(failure));
    }
    let warnings = copy.warnings().to_vec();
    copy.close().map(|_| warnings)
}

/// Makes a fresh copy of the workspace one of `commit`. No command has had it yet.
fn check_out(slot: &mut Slot, policy: &Policy, commit: &str) -> Result<()> {
    let first = slot.base.repositories.first().map(|it| it.repository.clone());
    let repository = first.filter(|it| it.top == slot.base.top);
    let repository =
        repository.ok_or_else(|| Failure::usage("the workspace is no part of a git repository"))?;
    let scratch = Scratch::beside(&slot.temporary, &repository)?;
    // These read the user's own files, so the user's filters may run, as in `git worktree add`.
    let git = repository.git().with("GIT_INDEX_FILE", scratch.path("index"));
    crate::git::index::Index::load(&scratch, &repository.open_folder()?)?
        .save(&scratch.dir()?, "index.kept")?;
    if_present(std::fs::rename(scratch.path("index.kept"), scratch.path("index")))
        .cannot("write", "git's index")?;
    git.run(&["-c", "core.splitindex=false", "read-tree", "--reset", "-i", commit])?;
    let differing = git.run(&["diff-files", "--name-only", "-z", "--ignore-submodules"])?;
    let located = |path: &[u8]| slot.in_workspace(&repository.top, &Name::new(path));
    let differing: BTreeSet<Name> = records(&differing).filter_map(located).collect();
    let (mut files, mut submodules) = (BTreeSet::new(), BTreeSet::new());
    for record in records(&git.run(&["ls-files", "-s", "-z"])?) {
        let tab = record.iter().position(|&byte| byte == b'\t').unwrap_or_default();
        if line(&record[..tab]).starts_with(SUBMODULE) { &mut submodules } else { &mut files }
            .extend(located(&record[tab + 1..]));
    }

    let root = slot.open_root()?;
    let holds = |folder: &Name| {
        [&files, &submodules].iter().any(|it| it.range(folder.contents()).next().is_some())
    };
    let stays = |path: &Name, entry: &Entry| match entry.state {
        _ if path.bytes() == b".git" || path.ancestors().any(|it| submodules.contains(&it)) => true,
        _ if entry.class == Class::Hidden => true,
        State::Folder { .. } => holds(path) || (entry.class == Class::Git && holds(&path.parent())),
        _ => files.contains(path) && !differing.contains(path),
    };
    for (path, _) in slot.manifest.extract_if(.., |path, entry| !stays(path, entry)) {
        if_present(root.descend(&path.parent()).and_then(|it| it.remove(path.last())))
            .cannot("remove the copy of", &path)?;
    }
    let has_git = |it: &Repository| {
        slot.in_workspace(&it.top, &Name::new(".git"))
            .is_none_or(|path| slot.manifest.contains_key(&path))
    };
    let gone: Vec<Name> = slot
        .base
        .repositories
        .iter()
        .filter(|it| !has_git(&it.repository))
        .map(|it| it.repository.top.clone())
        .collect();
    slot.base.repositories.retain(|it| !gone.contains(&it.repository.top));

    let outputs = slot.base.outputs.clone();
    let rules = Rules::new(policy, &outputs);
    let mut missing = Vec::new();
    for path in differing {
        let is_hidden = path.ancestors().any(|it| !it.is_root() && rules.hides(&it, it != path));
        if is_hidden || slot.manifest.contains_key(&path) {
            slot.manifest.insert(path, Entry::bare(Class::Hidden));
        } else {
            missing.push(path);
        }
    }
    let prefix = Name::of(&slot.workspace).strip(&repository.top).unwrap_or_default();
    let destination =
        format!("--prefix={}/", slot.inner(repository.top.path()).under(&slot.folder).display());
    git.feed(
        &["checkout-index", "-z", "--stdin", &destination],
        joined(missing.iter().map(|it| prefix.join(it)), 0),
    )?;
    for path in
        missing.iter().flat_map(Name::ancestors).filter(|it| !it.is_root()).collect::<BTreeSet<_>>()
    {
        if !slot.manifest.contains_key(&path) {
            slot.manifest
                .insert(path.clone(), entry_of(&root, &path).cannot("read the copy of", &path)?);
        }
    }
    for (path, entry) in &mut slot.manifest {
        entry.is_tracked |= files.contains(path) || holds(path);
    }
    slot.check_out_git(commit)?;
    await_tick(&slot.dir()?).cannot("write in", slot.folder.display())?;
    slot.save()
}

fn entry_of(root: &Dir, path: &Name) -> std::io::Result<Entry> {
    let (state, stat) =
        state_at(root, path)?.zip(root.stat_at(path)?).ok_or(std::io::ErrorKind::NotFound)?;
    let copy = if stat.kind == Kind::Folder { Default::default() } else { stat.stamp };
    Ok(Entry { copy, ..Entry::new(Class::Source, state) })
}
