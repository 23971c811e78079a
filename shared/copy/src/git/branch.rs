//! Handing a copy's work to git as a new branch, without touching the checkout.

use std::path::Path;

use hf_base::{Failure, Result};

use super::index::Index;
use super::repository::Repository;
use super::run::{joined, line, records};
use super::scratch::Scratch;
use super::settings::Settings;
use super::write::add_objects;
use crate::blobs::Blobs;
use crate::changes::{RepositoryChange, State, is_folder};
use crate::dir::Dir;
use crate::error::{Context, first_few};
use crate::name::Name;

/// A file of the copy that may differ from its last commit.
pub struct Uncommitted<'a> {
    /// From the repository's top.
    pub path: Name,
    pub state: &'a Option<State>,
}

/// Brings the copy's commits into the repository, adds one of `files` if they change anything, and
/// gives the last. `None` if there is no commit at all.
pub fn commit(
    repository: &Repository,
    change: &RepositoryChange,
    files: &[Uncommitted],
    message: &str,
    blobs: &Blobs,
    temporary: &Path,
) -> Result<Option<String>> {
    let tip = change.tip.as_deref();
    add_objects(repository, blobs, change.pack.after, tip.as_slice())?;
    let (git, settings) = (repository.git(), Settings::of(repository)?);
    // Line endings are converted as in the repository, but no filter is run on what a run wrote.
    let scratch = Scratch::beside(temporary, repository)?;
    scratch.add_settings(&settings.harmless())?;
    scratch.write("info/attributes", settings.attributes(repository))?;
    Index::of_commit(&scratch, tip.unwrap_or("--empty"))?;
    let old_tree = line(&scratch.git.run(&["write-tree", "--missing-ok"])?);

    let work = Dir::open_ours(&scratch.path("work")).cannot("open", "a scratch folder")?;
    let (gone, present): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| file.state.is_none() || is_folder(file.state));
    for Uncommitted { path, state } in &present {
        let make = |state| blobs.make(state, &work.make_all(&path.parent())?, path.last());
        state.iter().try_for_each(make).cannot("write", path)?;
    }
    let [gone, present] = [gone, present].map(|files| joined(files.iter().map(|it| &it.path), 0));
    let attributes = scratch.git.feed(&["check-attr", "-z", "--stdin", "filter"], &present)?;
    let fields: Vec<&[u8]> = records(&attributes).collect();
    let filtered = fields.chunks_exact(3).filter(|row| settings.has_filter(&line(row[2])));
    let filtered: Vec<Name> = filtered.map(|row| Name::new(row[0])).collect();
    if !filtered.is_empty() {
        let cause = format_args!("{} must go through a filter of git's", first_few(filtered));
        return Err(Failure::check_failed(cause).advising("apply the copy, and commit it yourself"));
    }
    scratch.git.feed(&["update-index", "--force-remove", "-z", "--stdin"], gone)?;
    scratch.git.feed(&["update-index", "--add", "--replace", "-z", "--stdin"], present)?;
    let tree = line(&scratch.git.run(&["write-tree", "--missing-ok"])?);
    if tree == old_tree {
        return Ok(change.tip.clone());
    }
    let known = tip.map(|tip| format!("{tip}^{{tree}}")).into_iter().collect();
    let pack = scratch.pack(&[&tree], &known)?.map(|pack| blobs.add(pack));
    add_objects(repository, blobs, pack.transpose().cannot("keep", "git's objects")?, &[])?;
    let parent = tip.iter().flat_map(|tip| ["-p", tip]);
    let arguments: Vec<&str> = ["commit-tree", &tree].into_iter().chain(parent).collect();
    // A machine with no identity, such as a CI job's, still gets its branch.
    let git = match git.run(&["var", "GIT_COMMITTER_IDENT"]) {
        Ok(_) => git,
        Err(_) => {
            (git.with("GIT_AUTHOR_NAME", "work-copy").with("GIT_COMMITTER_NAME", "work-copy"))
                .with("GIT_AUTHOR_EMAIL", "work-copy@localhost")
                .with("GIT_COMMITTER_EMAIL", "work-copy@localhost")
        }
    };
    Ok(Some(line(&git.feed(&arguments, format!("{message}\n"))?)))
}

/// Makes a ref that must not exist yet.
pub fn create_ref(repository: &Repository, name: &str, id: &str) -> Result<()> {
    let git = repository.git();
    if git.ask(&["rev-parse", "-q", "--verify", name])?.is_some() {
        return Err(
            Failure::check_failed(format_args!("{name} exists")).advising("choose another name")
        );
    }
    git.run(&["update-ref", "-m", "work-copy: branch", name, id, &repository.null_id()]).map(drop)
}

/// Those of `files` whose content the commit `tip` does not have at that path.
pub fn not_in_commit<'a>(
    repository: &Repository,
    tip: &str,
    files: Vec<(&'a Name, Name, &Path)>,
) -> Result<Vec<&'a Name>> {
    let git = repository.git();
    let contents = joined(files.iter().map(|(_, _, content)| Name::of(content)), b'\n');
    let ids = line(&git.feed(&["hash-object", "--no-filters", "--stdin-paths"], contents)?);
    let question = |path: &Name| [tip.as_bytes(), b":", path.bytes()].concat();
    let on_one_line = |mut text: Vec<u8>| {
        text.retain(|&byte| byte != b'\n');
        text
    };
    let questions = joined(files.iter().map(|(_, path, _)| on_one_line(question(path))), b'\n');
    let committed = line(&git.feed(&["cat-file", "--batch-check=%(objectname)"], questions)?);
    let rows = files.iter().zip(ids.lines().zip(committed.lines()));
    Ok(rows.filter(|(_, (id, committed))| id != committed).map(|((name, ..), _)| *name).collect())
}
