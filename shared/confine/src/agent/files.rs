//! Reading and writing in a private folder, where any name may be a link to a real file.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, open, openat, unlinkat};
use walkdir::WalkDir;

/// The largest file of a conversation that comes out.
const MAX_FILE: u64 = 512 << 20;

/// What tells that a file has changed.
pub type Stamp = (u64, Option<SystemTime>);

pub fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

/// The stamp of `path`, if it exists.
pub fn stamp_of(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().as_ref().map(stamp)
}

/// Opens the folder that holds `path`, by no link below the trusted `base`.
fn parent_of(base: &Path, path: &Path, makes: bool) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let way = path.parent().and_then(|it| it.strip_prefix(base).ok());
    let mut folder = open(base, flags, Mode::empty())?;
    for name in way.ok_or(io::ErrorKind::InvalidInput)? {
        if makes {
            let _ = mkdirat(&folder, name, Mode::RWXU);
        }
        folder = openat(&folder, name, flags, Mode::empty())?;
    }
    Ok(folder)
}

fn create_file(base: &Path, path: &Path, mode: Mode) -> io::Result<File> {
    let (folder, name) = (parent_of(base, path, true)?, path.file_name().unwrap_or_default());
    let _ = unlinkat(&folder, name, AtFlags::empty());
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    Ok(openat(&folder, name, flags, mode)?.into())
}

/// Makes the private file `path`, in the place of whatever has that name.
pub fn create(base: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_file(base, path, Mode::RUSR | Mode::WUSR)?.write_all(bytes)
}

/// The same from a real file, whose time it keeps.
pub fn copy(base: &Path, real: &Path, path: &Path) -> io::Result<()> {
    let mut source = File::open(real)?;
    let found = source.metadata()?;
    let mode = if found.mode() & 0o100 == 0 { Mode::RUSR | Mode::WUSR } else { Mode::RWXU };
    let mut file = create_file(base, path, mode)?;
    io::copy(&mut source, &mut file)?;
    file.set_modified(found.modified()?)
}

/// The content of a private file, and its stamp from before that was read.
pub fn read(base: &Path, path: &Path) -> io::Result<(Vec<u8>, Stamp)> {
    let (folder, name) = (parent_of(base, path, false)?, path.file_name().unwrap_or_default());
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(openat(&folder, name, flags, Mode::empty())?);
    let found = file.metadata()?;
    if !found.is_file() || found.len() > MAX_FILE {
        return Err(io::Error::other("it is no plain file of at most 512 MiB"));
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE).read_to_end(&mut bytes)?;
    Ok((bytes, stamp(&found)))
}

/// Replaces the real file `path`, and makes the folders above it.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    crate::run_folder::make_private(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    fs::rename(file.into_temp_path().keep()?, path)
}

/// The plain files at or below `top`, each with its path from there.
pub fn below(top: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let walk = WalkDir::new(top).follow_root_links(false).sort_by_file_name();
    walk.into_iter().flatten().filter(|it| it.file_type().is_file()).map(move |entry| {
        let name = entry.path().strip_prefix(top).unwrap_or(entry.path()).to_owned();
        (entry.into_path(), name)
    })
}
