//! Where a copy, a move or a link writes.

use super::{Changes, is_hazardous_name, values};
use crate::arg::{Arg, ArgForm, base_name};
use crate::disk::{self, Disk};
use crate::effect::{Access, Placement, Placing, Touch, start};

/// One [`Placement`] with a known target.
#[derive(Clone, Copy)]
struct Landing<'a> {
    at: usize,
    place: &'a Placement,
    /// The directory that the target is resolved from.
    from: &'a str,
}

impl Changes {
    pub(super) fn add_landing(&mut self, at: usize, place: &Placement, disk: &mut Disk) {
        if self.land_known(at, place, disk).is_none() {
            self.land_anywhere(at, place);
        }
    }

    pub(super) fn land_anywhere(&mut self, at: usize, place: &Placement) {
        self.places_unknown |= place.how != Placing::Copy;
        let target = Touch::new(Some(place.by), &place.target, place.from.clone(), Access::Write);
        self.landings.push((at, Touch { in_doubt: true, ..target }));
    }

    fn land_known(&mut self, at: usize, place: &Placement, disk: &mut Disk) -> Option<()> {
        let others = &|other| other != at;
        let target = place.target.literal()?;
        let landing = Landing { at, place, from: start(place.from.as_deref(), target)? };
        let found = disk.resolve(landing.from, target)?;
        let may_go = self.removes_unknown
            || self.removed.covers(&found.path, others)
            || self.removed.covers(&disk.entry_of(landing.from, target)?, others);
        let may_be_made = !place.undisturbed
            || self.created.has(&found.path, others)
            || self.trees.covers(&found.path, others);
        let may_be_directory = found.is_directory || may_go || (!found.exists && may_be_made);

        let Some((origin, sources)) = self.sources(at, place, disk) else {
            // What is not known can go only to a name that is.
            if may_be_directory || matches!(place.how, Placing::CopyTree | Placing::Move) {
                return None;
            }
            self.write(landing, target, Access::Write);
            if place.how == Placing::Link {
                self.links.add(&found.path, at);
            }
            self.create(at, &found.path, disk);
            return Some(());
        };
        for source in &sources {
            let real = disk.resolve(origin, source)?.path;
            let entry = disk.entry_of(origin, source)?;
            if place.how == Placing::Move {
                self.moved.add(&entry, at);
            }
            let mut names = Vec::new();
            if !found.is_directory || may_go || base_name(source) == ".." {
                names.push(target.to_owned());
            }
            if may_be_directory {
                names.push(format!("{}/{}", target.trim_end_matches('/'), base_name(source)));
            }
            for name in &names {
                self.arrive(landing, &real, entry != real, name, disk)?;
            }
            // BSD's `cp -R source/ target` copies what is in the source, and not the source.
            if place.how == Placing::CopyTree && source.ends_with('/') && found.is_directory {
                self.fill(landing, &real, target, disk)?;
            }
        }
        Some(())
    }

    /// The paths that the source may stand for, and the directory that they start from.
    fn sources<'a>(
        &self,
        at: usize,
        place: &'a Placement,
        disk: &mut Disk,
    ) -> Option<(&'a str, Vec<String>)> {
        let from = start(place.from.as_deref(), &place.source.text)?;
        let mut sources = values(&place.source, from, disk)?;
        if place.source.form == ArgForm::Glob {
            sources.extend(self.new_matches(
                from,
                &place.source.text,
                &|other| other != at,
                disk,
            )?);
        }
        Some((from, sources))
    }

    /// The resolved `source` arrives at `name`.
    fn arrive(
        &mut self,
        landing: Landing,
        source: &str,
        is_link: bool,
        name: &str,
        disk: &mut Disk,
    ) -> Option<()> {
        let Landing { at, place, from } = landing;
        let others = &|other| other != at;
        let (real, entry) = (disk.resolve(from, name)?.path, disk.entry_of(from, name)?);
        self.create(at, &real, disk);
        let keeps_links = matches!(place.how, Placing::CopyTree | Placing::Move);
        if keeps_links && entry != real {
            self.removed.add(&entry, at);
        }
        if place.how == Placing::Link
            || (keeps_links && (is_link || self.links.covers(source, others)))
        {
            self.links.add(&entry, at);
        }
        let is_tree = keeps_links
            && (disk.resolve("/", source)?.is_directory
                || self.created.under(source, others).next().is_some()
                || self.trees.overlaps(source, others));
        self.write(landing, name, if is_tree { Access::Receive } else { Access::Write });
        if is_tree { self.fill(landing, source, name, disk) } else { Some(()) }
    }

    /// What lies under the resolved `source` arrives under `name`.
    fn fill(&mut self, landing: Landing, source: &str, name: &str, disk: &mut Disk) -> Option<()> {
        let Landing { at, place, from } = landing;
        let others = &|other| other != at;
        let real = disk.resolve(from, name)?.path;
        // A copy merges with what is there, and so writes through the links that it meets.
        let merges = place.how == Placing::CopyTree;
        let listed = self.listed_trees.entry(source.to_owned());
        let entries = listed.or_insert_with(|| disk.tree(source).map(Into::into)).clone();
        if entries.is_none() && merges {
            return None;
        }
        if entries.is_none()
            || self.links.overlaps(source, others)
            || self.hazardous_names.under(source, others).next().is_some()
        {
            self.links.add(&real, at);
        }
        for entry in entries.iter().flat_map(|entries| entries.iter()) {
            let path = format!("{name}/{}", entry.path);
            if entry.is_link {
                self.links.add(&disk.entry_of(from, &path)?, at);
            }
            if is_hazardous_name(&path) {
                self.add_hazardous_name(at, &disk.entry_of(from, &path)?);
            }
            if merges {
                self.write(landing, &path, Access::Write);
            }
        }
        let made: Vec<_> = self.created.under(source, others).map(String::from).collect();
        disk.look_at(made.len())?;
        made.iter().for_each(|rest| self.write(landing, &format!("{name}/{rest}"), Access::Write));
        if merges && self.trees.overlaps(source, others) {
            // The source holds another tree of this request, which could meet any link there.
            for place in disk.links_under(&real)? {
                if self.links.overlaps(&place, others) {
                    return None;
                }
                self.write(landing, &place, Access::Receive);
            }
        }
        self.trees.add(&real, at);
        Some(())
    }

    fn write(&mut self, Landing { at, place, .. }: Landing, path: &str, access: Access) {
        let path = Arg::of(disk::without_dot_components(path));
        self.landings.push((at, Touch::new(Some(place.by), &path, place.from.clone(), access)));
    }
}
