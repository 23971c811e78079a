//! What a sandbox must show for a copy, as data.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::manifest::Class;
use crate::slot::{Placement, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Hidden,
    ReadOnly,
    Writable,
}

/// What is at one path inside. The nearest entry decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shown {
    pub path: PathBuf,
    pub access: Access,
    /// The folder or file to show there, as it is named before any mount.
    pub source: Option<PathBuf>,
    /// The folder that shows through `source`, which is then an overlay's upper layer.
    pub lower: Option<PathBuf>,
}

pub fn shown(slot: &Slot) -> Vec<Shown> {
    let mut entries = BTreeMap::new();
    let mut show = |path: PathBuf, access, source: Option<PathBuf>| {
        entries.insert(path.clone(), Shown { path, access, source, lower: None });
    };
    let (workspace, is_in_place) = (&slot.workspace, slot.base.is_in_place);
    let is_mounted = slot.base.placement != Some(Placement::OtherPath);
    let outside = |path: &&crate::name::Name| !path.path().starts_with(workspace);
    for repository in slot.base.repositories.iter().map(|it| &it.repository) {
        let real = [&repository.folder, &repository.common].into_iter().filter(outside);
        real.for_each(|folder| show(folder.path().to_owned(), Access::Hidden, None));
    }
    if !is_mounted {
        show(workspace.clone(), Access::Hidden, None);
        show(slot.root(), Access::Writable, None);
    } else if !is_in_place {
        show(workspace.clone(), Access::Writable, Some(slot.root()));
    }
    for baseline in &slot.base.repositories {
        let repository = &baseline.repository;
        let (private, real) =
            (slot.git_folder(repository).under(&slot.folder), repository.top.path().join(".git"));
        if is_in_place || outside(&&repository.top) {
            if is_mounted && real.is_dir() {
                show(real.canonicalize().unwrap_or(real), Access::Writable, Some(private));
            } else {
                show(private, Access::Writable, None);
                if is_mounted {
                    show(
                        real,
                        Access::ReadOnly,
                        Some(Slot::notes(repository).under(&slot.folder).join("pointer")),
                    );
                }
            }
        }
        for (index, objects) in
            repository.object_folders().into_iter().enumerate().filter(|_| baseline.borrows)
        {
            // The real folder names those that it borrows from by their own paths.
            if !is_mounted || (index > 0 && !objects.starts_with(workspace)) {
                show(objects.clone(), Access::ReadOnly, None);
            }
            if is_mounted {
                show(slot.objects_inside(&objects), Access::ReadOnly, Some(objects));
            }
        }
    }
    for (path, _) in slot.manifest.iter().filter(|(_, entry)| entry.class == Class::ReadOnly) {
        show(path.under(workspace), Access::ReadOnly, None);
        for (hidden, _) in slot.manifest.range(path.contents()) {
            show(hidden.under(workspace), Access::Hidden, None);
        }
    }
    if let Some(top) = entries.get_mut(workspace).filter(|_| slot.base.is_layered) {
        top.lower = Some(workspace.clone());
    }
    entries.into_values().collect()
}
