//! Bringing a copy's files in step with a [`Survey`](crate::survey::Survey) of the workspace.
//!
//! A file is left alone only if the stamps on both sides are those in the manifest, so nothing that
//! an earlier run did survives unless it is asked for.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use hf_base::Result;

use crate::blobs::{Hash, copy_hashing, share_blocks, state_at};
use crate::changes::State;
use crate::dir::{Dir, Kind, MAX_DEPTH, Stamp, Stat, set_mode, stat_of};
use crate::error::{Context, check_stop_io, if_present};
use crate::manifest::{Class, Entry, Manifest, see_tree};
use crate::name::Name;
use crate::overlay;
use crate::progress::Progress;
use crate::relocate::{MAX_TEXT, Relocation};
use crate::survey::Node;

/// What becomes of a run's changes.
pub enum Keep {
    Nothing,
    /// These paths stay as the run left them, and the rest follows the workspace.
    Some {
        changed: BTreeSet<Name>,
        left_out: BTreeSet<Name>,
    },
    /// The copy stays as it is. Only what is hidden is taken out, and what is ignored is supplied.
    All,
}

/// A folder of the copy.
pub struct Target {
    pub upper: Dir,
    /// The same through the mounted overlay, which must then make every change.
    pub view: Option<Dir>,
    /// The workspace shows through it.
    pub is_merged: bool,
}

impl Target {
    pub fn writer(&self) -> &Dir {
        self.view.as_ref().unwrap_or(&self.upper)
    }

    fn stat(&self, name: &Name) -> io::Result<Option<Stat>> {
        self.upper.stat(name)
    }

    /// Makes `name` absent, whatever the workspace has.
    fn hide(&self, name: &Name) -> io::Result<()> {
        if self.is_merged && self.stat(name)?.is_some_and(|stat| stat.kind == Kind::Whiteout) {
            return Ok(());
        }
        self.writer().remove(name)?;
        if self.is_merged && self.view.is_none() {
            overlay::make_whiteout(&self.upper, name.bytes())?;
        }
        Ok(())
    }

    /// Opens the folder `name`, in the place of anything else. `mode` is set if given.
    fn enter(&self, name: &Name, mode: Option<u16>) -> io::Result<Target> {
        let stat = self.stat(name)?;
        if stat.is_some_and(|stat| stat.kind != Kind::Folder) {
            self.writer().remove(name)?;
        }
        let written = self.writer().make_folder(name, 0o700)?;
        let mode = mode.unwrap_or(stat_of(&written)?.mode) | 0o700;
        // Through an overlay, this also brings a folder of the lower layer into the upper one.
        if stat.is_none_or(|stat| stat.kind != Kind::Folder || stat.mode != mode) {
            set_mode(&written, mode)?;
        }
        let (upper, view) = match self.view {
            Some(_) => (self.upper.folder(name)?, Some(written)),
            None => (written, None),
        };
        Ok(Target { is_merged: self.is_merged && !overlay::is_opaque(&upper), upper, view })
    }
}

pub struct Sync<'a> {
    pub workspace: &'a Path,
    pub manifest: &'a mut Manifest,
    pub keep: &'a Keep,
    /// Nothing has been mounted yet, so it is still open which folders are merged.
    pub is_fresh: bool,
    pub relocation: Option<&'a Relocation>,
    pub progress: Progress,
    /// The time before the survey.
    pub started: SystemTime,
}

impl Sync<'_> {
    pub fn run(&mut self, root: &Node, to: &Target) -> Result<()> {
        let from = Dir::open(self.workspace).cannot("open", self.workspace.display())?;
        let keeps_all = matches!(self.keep, Keep::All);
        self.manifest.values_mut().for_each(|entry| entry.is_seen = keeps_all);
        to.writer().allow(0o700).cannot("open", "the copy")?;
        if keeps_all {
            self.supply(&Name::default(), &root.children, &from, to)?;
        } else {
            self.folder(&Name::default(), &root.children, Some(&from), to)?;
        }
        self.manifest.retain(|_, entry| entry.is_seen);
        Ok(())
    }

    fn is_changed(&self, path: &Name) -> bool {
        matches!(self.keep, Keep::Some { changed, .. } if changed.contains(path))
    }

    fn is_left_out(&self, path: &Name) -> bool {
        matches!(self.keep, Keep::Some { left_out, .. } if left_out.contains(path))
    }

    fn keeps_under(&self, path: &Name) -> bool {
        let Keep::Some { changed, left_out } = self.keep else { return false };
        [changed, left_out].iter().any(|paths| paths.range(path.contents()).next().is_some())
    }

    fn folder(
        &mut self,
        path: &Name,
        nodes: &[Node],
        from: Option<&Dir>,
        to: &Target,
    ) -> Result<()> {
        let listed = to.upper.list().cannot("list the copy of", path)?;
        for (name, kind) in &listed {
            if nodes.binary_search_by(|node| node.name.cmp(name)).is_ok() {
                continue;
            }
            let inner = path.join(name);
            let is_kept = self.is_changed(&inner) || self.keeps_under(&inner);
            if self.is_left_out(&inner) || (is_kept && *kind != Kind::Folder) {
                see_tree(self.manifest, &inner);
            } else if is_kept && inner.parts().count() < MAX_DEPTH {
                self.folder(
                    &inner,
                    &[],
                    None,
                    &to.enter(name, None).cannot("open the copy of", &inner)?,
                )?;
            } else {
                to.writer().remove(name).cannot("remove the copy of", &inner)?;
            }
        }
        let Some(from) = from else { return Ok(()) };
        for node in nodes {
            let path = path.join(&node.name);
            let held = if listed.is_empty() { Ok(None) } else { to.stat(&node.name) };
            self.node(&path, node, held.cannot("read the copy of", &path)?, from, to)?;
        }
        Ok(())
    }

    /// `held` is what the copy has at `path`.
    fn node(
        &mut self,
        path: &Name,
        node: &Node,
        held: Option<Stat>,
        from: &Dir,
        to: &Target,
    ) -> Result<()> {
        self.progress.step()?;
        let both_folders =
            node.stat.kind == Kind::Folder && held.is_some_and(|it| it.kind == Kind::Folder);
        let was = self.manifest.get(path).map(|entry| entry.class);
        let is_kept = self.is_left_out(path) || (self.is_changed(path) && !both_folders);
        if is_kept && (node.class != Class::Hidden || was == Some(Class::Hidden)) {
            see_tree(self.manifest, path);
            return if both_folders { self.hide_within(path, node, to) } else { Ok(()) };
        }
        let placed = match node.class {
            Class::Git => Ok(Entry::bare(Class::Git)),
            Class::Hidden => to.hide(&node.name).map(|()| Entry::bare(Class::Hidden)),
            Class::ReadOnly if was == Some(Class::ReadOnly) && !self.is_fresh => {
                see_tree(self.manifest, path);
                return self.hide_within(path, node, to);
            }
            Class::ReadOnly => self.read_only(path, node, to),
            Class::Lower if self.is_fresh => {
                to.writer().remove(&node.name).map(|()| Entry::bare(Class::Lower))
            }
            Class::Lower => {
                see_tree(self.manifest, path);
                Ok(Entry::bare(Class::Lower))
            }
            Class::Source | Class::Ignored if node.stat.kind == Kind::Folder => {
                return self.subfolder(path, node, from, to);
            }
            Class::Source | Class::Ignored => self.file(path, node, held, from, to),
        };
        self.manifest.insert(
            path.clone(),
            Entry { is_tracked: node.is_tracked, ..placed.cannot("copy", path)? },
        );
        self.hide_within(path, node, to)
    }

    fn subfolder(&mut self, path: &Name, node: &Node, from: &Dir, to: &Target) -> Result<()> {
        let Some(from) = if_present(from.folder(&node.name)).cannot("open", path)? else {
            return to.hide(&node.name).cannot("remove the copy of", path);
        };
        let (mode, is_changed) = (node.stat.mode, self.is_changed(path));
        let mut inner = to.enter(&node.name, (!is_changed).then_some(mode)).cannot("copy", path)?;
        self.settle_layers(path, node, to, &mut inner)?;
        match self.manifest.get_mut(path).filter(|_| is_changed) {
            Some(entry) => entry.is_seen = true,
            None => {
                let entry = Entry::new(node.class, State::Folder { mode });
                self.manifest.insert(path.clone(), Entry { is_tracked: node.is_tracked, ..entry });
            }
        }
        self.folder(path, &node.children, Some(&from), &inner)
    }

    /// Lets the workspace show through a folder only if an ignored folder below needs that.
    fn settle_layers(
        &self,
        path: &Name,
        node: &Node,
        parent: &Target,
        inner: &mut Target,
    ) -> Result<()> {
        if parent.is_merged
            && (self.is_fresh
                || (inner.is_merged && parent.view.is_none() && !self.has_lower(path)))
        {
            inner.is_merged = node.holds_lower();
            overlay::set_opaque(&inner.upper, !inner.is_merged).cannot("mark the copy of", path)?;
        }
        Ok(())
    }

    fn has_lower(&self, path: &Name) -> bool {
        self.manifest.range(path.contents()).any(|(_, entry)| entry.class == Class::Lower)
    }

    /// Hides what `node` says is hidden below it, and changes nothing else.
    fn hide_within(&mut self, path: &Name, node: &Node, to: &Target) -> Result<()> {
        if node.children.is_empty() {
            return Ok(());
        }
        let held = to.stat(&node.name).cannot("read the copy of", path)?;
        let is_open =
            held.map_or(node.class == Class::Lower && to.is_merged, |it| it.kind == Kind::Folder);
        let is_shown = self.manifest.get(path).is_some_and(|entry| entry.class == Class::ReadOnly);
        if is_shown || !is_open {
            // The sandbox hides them, or they went with their folder.
            node.each(path, &mut |path, node| {
                if is_shown && node.class == Class::Hidden {
                    self.manifest.insert(path.clone(), Entry::bare(Class::Hidden));
                }
            });
            return Ok(());
        }
        let inner =
            to.enter(&node.name, held.is_none().then_some(node.stat.mode)).cannot("copy", path)?;
        for child in &node.children {
            let path = path.join(&child.name);
            if child.class == Class::Hidden {
                self.hide_once(&path, child, &inner)?;
            } else if child.class == Class::Lower {
                self.manifest.entry(path.clone()).or_insert(Entry::bare(Class::Lower)).is_seen =
                    true;
            }
            self.hide_within(&path, child, &inner)?;
        }
        Ok(())
    }

    /// As [`Target::hide`], but what the run has put at a hidden path stays.
    fn hide_once(&mut self, path: &Name, node: &Node, to: &Target) -> Result<()> {
        let was_hidden = self.manifest.get(path).is_some_and(|entry| entry.class == Class::Hidden);
        if !was_hidden || to.stat(&node.name).cannot("read the copy of", path)?.is_none() {
            to.hide(&node.name).cannot("hide", path)?;
        }
        self.manifest.range_mut(path.contents()).for_each(|(_, entry)| entry.is_seen = false);
        self.manifest.insert(
            path.clone(),
            Entry { is_tracked: node.is_tracked, ..Entry::bare(Class::Hidden) },
        );
        Ok(())
    }

    /// The walk for [`Keep::All`].
    fn supply(&mut self, path: &Name, nodes: &[Node], from: &Dir, to: &Target) -> Result<()> {
        for node in nodes {
            self.progress.step()?;
            let path = path.join(&node.name);
            let held = to.stat(&node.name).cannot("read the copy of", &path)?;
            let was = self.manifest.get(&path).map(|entry| entry.class);
            let is_folder = node.stat.kind == Kind::Folder;
            match (node.class, held.map(|stat| stat.kind)) {
                (Class::Hidden, _) => self.hide_once(&path, node, to)?,
                (Class::Ignored | Class::Lower | Class::ReadOnly, None) if self.is_fresh => {
                    self.node(&path, node, None, from, to)?;
                }
                (Class::Lower | Class::ReadOnly, _) if was == Some(node.class) => {
                    self.hide_within(&path, node, to)?
                }
                (Class::Source | Class::Ignored, Some(Kind::Folder)) if is_folder => {
                    let mut inner = to.enter(&node.name, None).cannot("open the copy of", &path)?;
                    if self.is_fresh {
                        self.settle_layers(&path, node, to, &mut inner)?;
                    }
                    if let Some(from) = if_present(from.folder(&node.name)).cannot("open", &path)? {
                        self.supply(&path, &node.children, &from, &inner)?;
                    }
                }
                (Class::Lower, Some(Kind::Folder)) => self.hide_within(&path, node, to)?,
                (_, None) if to.is_merged => to.hide(&node.name).cannot("hide", &path)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Stands in for what is too large to copy: a link to it, or a place to mount it on.
    fn read_only(&self, path: &Name, node: &Node, to: &Target) -> io::Result<Entry> {
        let writer = to.writer();
        writer.remove(&node.name)?;
        match self.relocation {
            Some(_) => writer.make_link(&node.name, &Name::of(&path.under(self.workspace)))?,
            None if node.stat.kind == Kind::Folder => drop(writer.make_folder(&node.name, 0o755)?),
            None => drop(writer.create(&node.name)?),
        }
        Ok(Entry::bare(Class::ReadOnly))
    }

    /// Copies a file or a link, unless the copy has it already.
    fn file(
        &self,
        path: &Name,
        node: &Node,
        held: Option<Stat>,
        from: &Dir,
        to: &Target,
    ) -> io::Result<Entry> {
        let old = self.manifest.get(path).filter(|entry| entry.class == node.class);
        let is_untouched = old.is_some_and(|old| held.is_some_and(|held| held.stamp == old.copy));
        if let Some(old) = old.filter(|old| is_untouched && old.origin == node.stat.stamp) {
            return Ok(Entry { is_seen: true, ..old.clone() });
        }
        let origin = self.trusted(node.stat.stamp);
        let is_between_turns = matches!(self.keep, Keep::Some { .. });
        if let Some(held) = held.filter(|_| is_between_turns && node.class == Class::Source) {
            // What the last turn wrote keeps its time, so that it is not built or read again.
            let state = state_at(from, &node.name).unwrap_or_default();
            if let Some(state) = state.filter(|it| {
                state_at(&to.upper, &node.name).is_ok_and(|own| own.as_ref() == Some(it))
            }) {
                return Ok(Entry { origin, copy: held.stamp, ..Entry::new(node.class, state) });
            }
        }
        if held.is_some() || to.view.is_some() {
            to.writer().remove(&node.name)?;
        }
        // What was built from the file that it replaces must not look newer.
        let keeps_time = !is_between_turns && (held.is_none() || is_untouched);
        let copied = match node.stat.kind {
            Kind::Link => from.link_target(&node.name).and_then(|target| {
                to.writer().make_link(&node.name, &target).map(|()| State::Link { target })
            }),
            _ => self.content(path, node, from, to.writer(), keeps_time),
        };
        match if_present(copied) {
            Ok(Some(state)) => {
                let copy = to.stat(&node.name)?.map(|stat| stat.stamp).unwrap_or_default();
                Ok(Entry { origin, copy, ..Entry::new(node.class, state) })
            }
            Err(error) if error.kind() != ErrorKind::PermissionDenied => Err(error),
            // It has just gone, or the user may not read it either.
            _ => to.hide(&node.name).map(|()| Entry::bare(Class::Hidden)),
        }
    }

    fn content(
        &self,
        path: &Name,
        node: &Node,
        from: &Dir,
        to: &Dir,
        keeps_time: bool,
    ) -> io::Result<State> {
        let (mut original, about) = from.file_with_metadata(&node.name)?;
        let mut copy = to.create(&node.name)?;
        let relocation =
            self.relocation.filter(|_| node.stat.size < MAX_TEXT && Relocation::concerns(path));
        let is_shared = || node.stat.size > 64 << 10 && share_blocks(&original, &copy);
        let mut hash = Hash::default();
        if node.class == Class::Source {
            hash = if is_shared() {
                copy_hashing(to.file(&node.name)?, io::sink())?
            } else {
                copy_hashing(&mut original, &mut copy)?
            };
        } else if let Some(relocation) = relocation {
            let mut content = Vec::new();
            original.read_to_end(&mut content)?;
            copy.write_all(&relocation.text(content))?;
        } else if !is_shared() {
            while io::copy(&mut (&mut original).take(16 << 20), &mut copy)? == 16 << 20 {
                check_stop_io()?;
            }
        }
        // Most files have the mode that a new one gets, and looking costs less than setting.
        if stat_of(&copy)?.mode != node.stat.mode {
            set_mode(&copy, node.stat.mode)?;
        }
        if keeps_time {
            copy.set_modified(about.modified()?)?;
        }
        Ok(State::File { mode: node.stat.mode, hash })
    }

    /// A file that changed within a tick of the survey could change again and keep its stamp.
    fn trusted(&self, stamp: Stamp) -> Stamp {
        let tick = Duration::from_millis(if stamp.ctime % 1_000_000_000 == 0 { 2000 } else { 20 });
        let changed =
            SystemTime::UNIX_EPOCH + Duration::from_nanos(stamp.ctime.max(0).cast_unsigned());
        if changed + tick < self.started { stamp } else { Stamp::default() }
    }
}

/// Gives the links that the run has not touched the targets that they need at another path.
pub fn point_links(manifest: &mut Manifest, root: &Dir, relocation: &Relocation) -> io::Result<()> {
    for (path, entry) in manifest {
        let State::Link { target } = &entry.state else { continue };
        let moved = relocation.link(path, target);
        let Some(target) = moved.as_ref() else { continue };
        let Some(folder) = if_present(root.descend(&path.parent()))? else { continue };
        let name = path.last();
        if folder.stat(name)?.is_some_and(|it| it.stamp == entry.copy)
            && folder.link_target(name)? != *target
        {
            folder.remove(name)?;
            folder.make_link(name, target)?;
            entry.copy = folder.stat(name)?.map(|stat| stat.stamp).unwrap_or_default();
        }
    }
    Ok(())
}

/// Waits until the file system's clock has moved on, so that any later change alters a stamp.
pub fn await_tick(slot: &Dir) -> io::Result<()> {
    let now = || Ok::<_, io::Error>(stat_of(slot.write("clock", b"")?)?.stamp.ctime);
    let last = now()?;
    while now()? == last {
        check_stop_io()?;
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
