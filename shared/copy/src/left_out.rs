//! Bringing out, when the user asks for them, ignored paths that a run changed.

use std::collections::BTreeMap;
use std::io;

use hf_base::{Failure, Result};

use crate::blobs::{Blobs, state_at};
use crate::changes::{Change, Changes, FileChange, LeftOut, Reason, State, is_folder};
use crate::dir::{Dir, Kind, MAX_DEPTH};
use crate::error::{Context, check_stop_io, if_present};
use crate::name::Name;
use crate::overlay;
use crate::rules::Rules;

struct Gathering<'a> {
    /// The copy, or the folder that keeps what was left out of it.
    source: &'a Dir,
    workspace: &'a Dir,
    rules: &'a Rules<'a>,
    blobs: &'a Blobs,
    wanted: BTreeMap<Name, Option<State>>,
}

/// Takes what lies at `paths` out of `changes.left_out`, and gives it as changes of the workspace as
/// it is now. They are not judged yet.
pub fn gather(
    changes: &mut Changes,
    paths: &[Name],
    source: &Dir,
    workspace: &Dir,
    rules: &Rules,
    blobs: &Blobs,
) -> Result<Changes> {
    let mut gathering = Gathering { source, workspace, rules, blobs, wanted: BTreeMap::new() };
    let is_ignored = |it: &LeftOut| it.reason == Reason::Ignored;
    for path in paths {
        let meets =
            |it: &&LeftOut| is_ignored(it) && (it.path.is_within(path) || path.is_within(&it.path));
        let found: Vec<&LeftOut> = changes.left_out.iter().filter(meets).collect();
        for entry in &found {
            let start = if entry.path.is_within(path) { &entry.path } else { path };
            let taken =
                if entry.is_removal { gathering.remove(start) } else { gathering.take(start) };
            taken.cannot("read", start)?;
        }
        if !gathering.wanted.keys().any(|it| it.is_within(path)) {
            return Err(Failure::usage("the copy has no ignored change there").at(path));
        }
    }
    changes
        .left_out
        .retain(|it| !(is_ignored(it) && paths.iter().any(|path| it.path.is_within(path))));
    let Gathering { mut wanted, .. } = gathering;
    let arriving = wanted.iter().filter(|(_, state)| state.is_some());
    for folder in arriving.flat_map(|(path, _)| path.parent().ancestors()).collect::<Vec<_>>() {
        if !folder.is_root()
            && changes.file(&folder).is_none()
            && workspace.descend(&folder).is_err()
        {
            wanted.entry(folder).or_insert(Some(State::Folder { mode: 0o755 }));
        }
    }
    let mut files = Vec::new();
    for (path, after) in wanted {
        let state = Change { before: state_at(workspace, &path).cannot("read", &path)?, after };
        if state.is_change() && !(is_folder(&state.before) && is_folder(&state.after)) {
            files.push(FileChange { path, state, denial: None });
        }
    }
    Ok(Changes { files, ..Changes::default() })
}

impl Gathering<'_> {
    fn names_in(root: &Dir, path: &Name) -> io::Result<Vec<Name>> {
        let names = if_present(root.descend(path).and_then(|folder| folder.list()))?;
        let names = names.into_iter().flatten().filter(|_| path.parts().count() < MAX_DEPTH);
        Ok(names.map(|(name, _)| path.join(name)).collect())
    }

    fn remove(&mut self, path: &Name) -> io::Result<()> {
        check_stop_io()?;
        let Some(stat) = self.workspace.stat_at(path)? else { return Ok(()) };
        if stat.kind != Kind::Special && !self.rules.hides(path, stat.kind == Kind::Folder) {
            self.wanted.insert(path.clone(), None);
            Self::names_in(self.workspace, path)?
                .iter()
                .try_for_each(|inner| self.remove(inner))?;
        }
        Ok(())
    }

    fn take(&mut self, path: &Name) -> io::Result<()> {
        check_stop_io()?;
        let Some(stat) = self.source.stat_at(path)? else { return Ok(()) };
        if stat.kind == Kind::Special || self.rules.hides(path, stat.kind == Kind::Folder) {
            return Ok(());
        }
        let (parent, name) = (self.source.descend(&path.parent())?, path.last());
        // An overlay's opaque folder was made anew, so what the workspace has there is gone.
        if stat.kind != Kind::Folder || overlay::is_opaque(&parent.folder(name)?) {
            self.remove(path)?;
        }
        let state = match stat.kind {
            Kind::File => {
                State::File { mode: stat.mode | 0o400, hash: self.blobs.add(parent.file(name)?)? }
            }
            Kind::Link => State::Link { target: parent.link_target(name)? },
            Kind::Folder => State::Folder { mode: stat.mode | 0o500 },
            Kind::Whiteout | Kind::Special => return Ok(()),
        };
        self.wanted.insert(path.clone(), Some(state));
        Self::names_in(self.source, path)?.iter().try_for_each(|inner| self.take(inner))
    }
}
