//! Builds a layout's tree out of mounts, in a new mount namespace.
//!
//! The real tree stays in place and becomes read-only. Over it goes one mount for each entry: a
//! bind mount, an overlay or a mask. The masks and the new `/dev` are on one tmpfs.
//!
//! The kernel refuses to rename or remove a mount point, even one that a later mount has covered.
//! So the pins go on the real tree, below the writable copy. There they hold their folders in
//! place, and yet a file can still be renamed or linked from one such folder to another.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hf_base::{Failure, Result};
use hf_os::confine::restrict_mounts;
use rustix::fs::{self as sys, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::mount::{
    self, MountAttrFlags, MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::overlay;
use crate::engine::cannot;
use crate::layout::{Access, Entry, Tree};

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];

const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
/// Root owns the disks' device files, and could read any file through them.
const NO_DEVICES: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NODEV;

/// Where the tmpfs is mounted while it is filled. The new `/dev` then covers it.
const STAGE: &str = "/dev";

/// Makes `tree` so.
pub fn build(tree: &Tree) -> Result<Stage> {
    // Each entry takes a descriptor for a while.
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    let built = mount_all(tree);
    let _ = setrlimit(Resource::Nofile, limit);
    built
}

fn mount_all(tree: &Tree) -> Result<Stage> {
    // First all that must be taken from the real tree as it is.
    let mut parts = take_shared(tree).map_err(cannot("mount the package caches"))?;
    let mut mounts = Vec::new();
    for (path, entry) in &tree.entries {
        mounts.push(match parts.remove(&**path) {
            Some(part) => Some(part),
            None => take(tree, path, entry).map_err(at(path))?,
        });
    }
    let devices = real_devices();
    bind_all(tree.pinned.iter().map(|path| &**path), |path| copy(locate(path)?))?;

    let stage = Stage::new().map_err(cannot("mount a tmpfs"))?;
    for (number, ((path, entry), mount)) in tree.entries.iter().zip(&mut mounts).enumerate() {
        let mut below = tree.entries_below(path);
        if entry.access == Access::Hidden && below.any(|(_, it)| it.access != Access::Hidden) {
            *mount = Some(stage.empty_folder(number).map_err(at(path))?);
        }
    }
    let dev = stage.dev(&devices).map_err(cannot("mount /dev"))?;
    restrict(locate("/".as_ref()).map_err(cannot("open /"))?, READ_ONLY | NO_DEVICES)
        .map_err(cannot("make the mounts read-only, which takes Linux 5.12"))?;
    attach_dev(&dev, &devices).map_err(cannot("mount /dev"))?;

    let mut sealed_last = Vec::new();
    for ((path, entry), mount) in tree.entries.iter().zip(&mounts) {
        match mount {
            Some(mount) => attach_making_room(mount, path).map_err(at(path))?,
            None if tree.seals(path) && tree.entries_below(path).next().is_none() => {
                sealed_last.push(&**path)
            }
            None if entry.access == Access::Hidden || tree.seals(path) => {
                unless_gone(stage.close(path, entry.access)).map_err(at(path))?
            }
            None => {}
        }
    }
    bind_all(sealed_last, read_only_copy)?;
    // Only now, since mount points had to be made in them.
    for ((path, entry), mount) in tree.entries.iter().zip(&mounts) {
        if let Some(mount) = mount.as_ref().filter(|_| entry.access != Access::Writable) {
            restrict_mounts(mount, READ_ONLY.bits().into(), false).map_err(at(path))?;
        }
    }
    Ok(stage)
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    cannot(format!("mount {}", path.display()))
}

/// Mounts over each path what `take` makes of it.
///
/// To copy a part of a mount, the kernel goes through all that is attached to it. Attaching each
/// copy at once would take quadratic time, so they wait until no more can be held.
fn bind_all<'a>(
    paths: impl IntoIterator<Item = &'a Path>,
    take: impl Fn(&Path) -> io::Result<OwnedFd>,
) -> Result<()> {
    let attach_all = |held: Vec<(OwnedFd, &Path)>| {
        held.into_iter().try_for_each(|(it, path)| unless_gone(attach(&it, path)).map_err(at(path)))
    };
    let mut held = Vec::new();
    for path in paths {
        let mut taken = take(path);
        if taken.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
            attach_all(std::mem::take(&mut held))?;
            taken = take(path);
        }
        unless_gone(taken.map(|mount| held.push((mount, path)))).map_err(at(path))?;
    }
    attach_all(held)
}

/// The mounts for the entries that are parts of the shared overlay, not yet attached.
fn take_shared(tree: &Tree) -> io::Result<BTreeMap<&Path, OwnedFd>> {
    let mut parts = BTreeMap::new();
    let Some(Entry { source: Some(upper), lower, .. }) = &tree.shared else { return Ok(parts) };
    // Before Linux 6.15, a part can be taken only from a mount that is attached.
    attach(&overlay::mount(upper, lower)?, upper)?;
    for (path, entry) in &tree.entries {
        if let Some(source) = entry.source.as_ref().filter(|it| it.starts_with(upper)) {
            parts.insert(&**path, copy(locate(source)?)?);
        }
    }
    mount::unmount(upper, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW)?;
    Ok(parts)
}

/// The mount for an entry that shows something from the disk, not yet attached.
fn take(tree: &Tree, path: &Path, entry: &Entry) -> io::Result<Option<OwnedFd>> {
    let mount = match (entry.access, &entry.source, &*entry.lower) {
        (Access::Hidden, ..) => return Ok(None),
        (_, Some(upper), lower @ [_, ..]) => overlay::mount(upper, lower)?,
        (_, Some(source), []) => restrict(copy(locate(source)?)?, NO_DEVICES)?,
        (Access::Writable, None, _) if path.starts_with("/dev") => copy(locate(path)?)?,
        (Access::Writable, None, _) => restrict(copy(locate(path)?)?, NO_DEVICES)?,
        // There may be more of these than descriptors, and each is still in sight when its turn comes.
        (Access::ReadOnly, None, _) if tree.seals(path) => return Ok(None),
        (Access::ReadOnly, None, _) => match read_only_copy(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            real => real?,
        },
    };
    Ok(Some(mount))
}

/// What has gone since the survey needs no mount. If the command makes it anew, the final search finds it.
fn unless_gone(mounted: io::Result<()>) -> io::Result<()> {
    mounted
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Shows only the processes inside. It is read-only, since root could write to `/proc/sys`.
pub fn replace_proc() -> io::Result<()> {
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    Ok(mount::mount("proc", "/proc", "proc", flags, None)?)
}

/// Opens `path` itself. A link above it can only have come since the survey, and is refused.
pub fn locate(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(sys::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

fn copy_at(folder: impl AsFd, name: &str) -> io::Result<OwnedFd> {
    let copies = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    Ok(mount::open_tree(
        folder,
        name,
        copies | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::AT_EMPTY_PATH,
    )?)
}

/// A mount, not yet attached, that shows `source` with all the mounts below it.
fn copy(source: OwnedFd) -> io::Result<OwnedFd> {
    copy_at(source, "")
}

fn read_only_copy(path: &Path) -> io::Result<OwnedFd> {
    restrict(copy(locate(path)?)?, READ_ONLY | NO_DEVICES)
}

fn restrict(mount: OwnedFd, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    restrict_mounts(&mount, attributes.bits().into(), true).map(|()| mount)
}

fn attach(mount: &OwnedFd, path: &Path) -> io::Result<()> {
    let by_descriptors =
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(mount::move_mount(mount, "", locate(path)?, "", by_descriptors)?)
}

fn is_folder(fd: &OwnedFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(sys::fstat(fd)?.st_mode).is_dir())
}

/// A mount point is missing where something other than the real tree is shown above it.
fn attach_making_room(mount: &OwnedFd, path: &Path) -> io::Result<()> {
    match attach(mount, path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        attached => return attached,
    }
    make_mount_point(path, is_folder(mount)?)?;
    attach(mount, path)
}

/// Follows no link, since an earlier command may have had the folders above.
fn make_mount_point(path: &Path, is_folder: bool) -> io::Result<()> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::NOENT)?;
    let parent = match locate(parent) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            make_mount_point(parent, true).and_then(|()| locate(parent))?
        }
        located => located?,
    };
    let made = if is_folder {
        sys::mkdirat(parent, name, Mode::from_raw_mode(0o755))
    } else {
        sys::mknodat(parent, name, FileType::RegularFile, Mode::from_raw_mode(0o644), 0)
    };
    // Another run may share the folder.
    Ok(made.or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) })?)
}

/// The harmless devices by name, and our own terminal as `console`, where `ttyname` finds it.
fn real_devices() -> Vec<(&'static str, OwnedFd)> {
    let streams = [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()];
    let terminal = streams.iter().find_map(|fd| rustix::termios::ttyname(fd, Vec::new()).ok());
    let console =
        terminal.map(|name| ("console", PathBuf::from(OsStr::from_bytes(name.as_bytes()))));
    let paths = DEVICES.iter().map(|&name| (name, Path::new("/dev").join(name))).chain(console);
    paths
        .filter_map(|(name, path)| {
            Some((name, locate(&path).and_then(copy).and_then(|it| restrict(it, READ_ONLY)).ok()?))
        })
        .collect()
}

fn attach_dev(dev: &OwnedFd, devices: &[(&str, OwnedFd)]) -> io::Result<()> {
    let top = Path::new("/dev");
    attach(dev, top)?;
    devices.iter().try_for_each(|(name, device)| attach(device, &top.join(name)))?;
    let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
    Ok(mount::mount("devpts", "/dev/pts", "devpts", flags, c"newinstance,ptmxmode=0666,mode=0620")?)
}

/// The tmpfs that holds all that the sandbox makes.
pub struct Stage(OwnedFd);

impl Stage {
    fn new() -> io::Result<Self> {
        mount::mount("tmpfs", STAGE, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, None)?;
        let stage = Stage(locate(STAGE.as_ref())?);
        stage.make_folder("masked-folder", 0)?;
        stage.make_file("masked-file")?;
        Ok(stage)
    }

    fn make_folder(&self, name: &str, mode: u32) -> io::Result<()> {
        sys::mkdirat(&self.0, name, Mode::empty())?;
        // Not in the same call, where the umask would have a say.
        Ok(sys::chmodat(&self.0, name, Mode::from_raw_mode(mode), AtFlags::empty())?)
    }

    fn make_file(&self, name: &str) -> io::Result<()> {
        Ok(sys::mknodat(&self.0, name, FileType::RegularFile, Mode::empty(), 0)?)
    }

    /// Hides `path`, or makes what is there now read-only.
    pub fn close(&self, path: &Path, access: Access) -> io::Result<()> {
        match access {
            Access::Hidden => self.hide(path),
            _ => attach(&read_only_copy(path)?, path),
        }
    }

    /// Covers `path` with something that has no permissions, so that opening it fails.
    fn hide(&self, path: &Path) -> io::Result<()> {
        let target = match (locate(path), path.parent()) {
            // Root could look in there from outside, and the command might get in by a chmod.
            (Err(error), Some(folder)) if error.kind() == io::ErrorKind::PermissionDenied => {
                return self.hide(folder);
            }
            // It has gone since the survey, or is not in what is shown above it.
            (Err(error), _) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            (target, _) => target?,
        };
        let mask = if is_folder(&target)? { "masked-folder" } else { "masked-file" };
        attach(&copy_at(&self.0, mask)?, path)
    }

    /// A mount of a new folder, for the mount points below a hidden one.
    fn empty_folder(&self, number: usize) -> io::Result<OwnedFd> {
        self.make_folder(&number.to_string(), 0o755)?;
        copy_at(&self.0, &number.to_string())
    }

    /// The new `/dev`, with a place for each of `devices`.
    fn dev(&self, devices: &[(&str, OwnedFd)]) -> io::Result<OwnedFd> {
        for (name, mode) in [("dev", 0o755), ("dev/pts", 0o755), ("dev/shm", 0o1777)] {
            self.make_folder(name, mode)?;
        }
        devices.iter().try_for_each(|(name, _)| self.make_file(&format!("dev/{name}")))?;
        for (name, target) in DEVICE_LINKS {
            sys::symlinkat(target, &self.0, format!("dev/{name}"))?;
        }
        copy_at(&self.0, "dev")
    }
}
