//! The files that toolchains keep in the project itself, and that do not fit the sandbox as they are.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use hf_base::Result;
use rustix::fs::{Mode, OFlags, openat};

use super::Builder;
use super::toolchains::GENERATED;
use crate::additions::Additions;
use crate::engine::cannot;
use crate::layout::Entry;

/// A larger file is no package manager's record.
const MAX_RECORD: u64 = 16 << 20;

impl Builder<'_> {
    /// Makes private copies of the denied folders that each install writes anew, for work in place.
    pub(super) fn copy_generated(&mut self) -> Result<()> {
        let workspace = &self.plan.workspace;
        for (marker, path, (variable, value)) in GENERATED {
            let real = workspace.join(path);
            if !workspace.join(marker).exists() || self.rules.unwritable(&real).is_none() {
                continue;
            }
            let is_folder = real.is_dir() && real.canonicalize().is_ok_and(|it| it == real);
            if !is_folder {
                self.additions.set(variable, value);
            } else if self.folder.capabilities.redirects && !self.is_denied(&real) {
                let private = self.folder.unused_folder()?;
                for entry in real.read_dir().into_iter().flatten().flatten() {
                    let from = entry.path();
                    if entry.file_type().is_ok_and(|it| it.is_file()) && !self.is_denied(&from) {
                        fs::copy(&from, private.join(entry.file_name()))
                            .map_err(cannot(format_args!("copy {}", from.display())))?;
                    }
                }
                self.additions.generated.push((real, Entry::writable().with_source(private)));
            }
        }
        Ok(())
    }
}

impl Additions {
    /// Points the records in the copy at `root` at this run's caches.
    pub(crate) fn point_at_caches(&self, root: &Path) {
        for ((file, key), cache) in &self.moved {
            // Without it, the package manager says that its cache has moved.
            let _ = set_folder(root, file.as_ref(), key, cache);
        }
    }
}

/// In the line of `key`, replaces the folder that the path lies in. The copy is hostile input, so
/// this follows no link.
fn set_folder(root: &Path, file: &Path, key: &str, folder: &Path) -> io::Result<()> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut above = File::open(root)?;
    for name in file.parent().into_iter().flatten() {
        above = openat(&above, name, flags | OFlags::DIRECTORY, Mode::empty())?.into();
    }
    let name = file.file_name().unwrap_or_default();
    let mut record = File::from(openat(&above, name, flags | OFlags::RDWR, Mode::empty())?);
    let about = record.metadata()?;
    if !about.is_file() || about.nlink() > 1 || about.len() > MAX_RECORD {
        return Ok(());
    }
    let mut text = String::new();
    record.by_ref().take(MAX_RECORD).read_to_string(&mut text)?;
    let pointed = String::from_iter(text.split_inclusive('\n').map(|line| {
        let is_key = line.trim_start_matches([' ', '"']).starts_with(key);
        match line.find('/').zip(line.rfind('/')).filter(|_| is_key) {
            Some((start, end)) => format!("{}{}{}", &line[..start], folder.display(), &line[end..]),
            None => line.to_owned(),
        }
    }));
    if pointed != text {
        record.write_all_at(pointed.as_bytes(), 0)?;
        record.set_len(pointed.len() as u64)?;
    }
    Ok(())
}
