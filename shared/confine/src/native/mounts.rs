//! Builds a layout's tree out of mounts, in a new mount namespace.
//!
//! The real tree stays in place and becomes read-only. Over it go copies of the writable trees,
//! overlays for the scratch folders, read-only copies of what is sealed, and masks. Nothing is made
//! on the disk: the masks, the overlays' upper halves and the new `/dev` are on one tmpfs.
//!
//! The kernel refuses to rename or remove a mount point, even one that a later mount has covered.
//! So the pins go on the real tree, below the writable copy. There they hold their folders in
//! place, and yet a file can still be renamed or linked from one such folder to another.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hf_base::Result;
use hf_os::confine::restrict_mounts;
use rustix::fs::{self as sys, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::mount::{
    self, FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MoveMountFlags, OpenTreeFlags,
};

use crate::engine::cannot;
use crate::layout::{PathRights, Tree};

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
pub fn build(tree: &Tree) -> Result<()> {
    let at = |path: &Path| cannot(format!("mount {}", path.display()));
    // First all that must be taken from the real tree as it is.
    let mut sources = Vec::new();
    for (path, access) in &tree.access {
        sources.push(match access {
            PathRights::Writable => Some(writable_copy(path).map_err(at(path))?),
            PathRights::Scratch => Some(locate(path).map_err(at(path))?),
            PathRights::Sealed if is_in_scratch_folder(tree, path) => sealed_copy(path).ok(),
            PathRights::Sealed | PathRights::Hidden => None,
        });
    }
    let devices = real_devices();
    for path in &tree.pinned {
        locate(path).and_then(copy).and_then(|pin| attach(&pin, path)).map_err(at(path))?;
    }

    let stage = Stage::new().map_err(cannot("mount a tmpfs"))?;
    for (number, ((path, access), source)) in tree.access.iter().zip(&mut sources).enumerate() {
        if let (PathRights::Scratch, Some(lower)) = (access, &source) {
            *source = Some(stage.scratch(number, lower).map_err(at(path))?);
        }
    }
    let dev = stage.dev(&devices).map_err(cannot("mount /dev"))?;
    restrict(locate("/".as_ref()).map_err(cannot("open /"))?, READ_ONLY | NO_DEVICES)
        .map_err(cannot("make the mounts read-only, which takes Linux 5.12"))?;
    attach_dev(&dev, &devices).map_err(cannot("mount /dev"))?;

    for ((path, access), source) in tree.access.iter().zip(sources) {
        let mounted = match (source, access) {
            (Some(source), _) => attach_making_room(&source, path),
            (None, PathRights::Hidden) => stage.hide(path),
            (None, _) => sealed_copy(path).and_then(|copy| attach(&copy, path)),
        };
        let is_harmless = *access == PathRights::Hidden
            || (*access == PathRights::Sealed && is_in_scratch_folder(tree, path));
        match mounted {
            // It has gone since the survey, or lay in a scratch folder that starts empty.
            Err(error) if is_harmless && error.kind() == io::ErrorKind::NotFound => {}
            mounted => mounted.map_err(at(path))?,
        }
    }
    Ok(())
}

/// Shows only the processes inside. It is read-only, since root could write to `/proc/sys`.
pub fn replace_proc() -> io::Result<()> {
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    Ok(mount::mount("proc", "/proc", "proc", flags, None)?)
}

/// Whether `path` lies in a scratch folder, whose overlay need not show it as it is.
fn is_in_scratch_folder(tree: &Tree, path: &Path) -> bool {
    path.parent().and_then(|parent| tree.access_at(parent)) == Some(PathRights::Scratch)
}

/// Opens `path` itself. A link above it can only have come since the survey, and is refused.
fn locate(path: &Path) -> io::Result<OwnedFd> {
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

fn restrict(mount: OwnedFd, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    restrict_mounts(&mount, attributes.bits().into()).map(|()| mount)
}

fn writable_copy(path: &Path) -> io::Result<OwnedFd> {
    let mount = copy(locate(path)?)?;
    if path.starts_with("/dev") { Ok(mount) } else { restrict(mount, NO_DEVICES) }
}

fn sealed_copy(path: &Path) -> io::Result<OwnedFd> {
    restrict(copy(locate(path)?)?, READ_ONLY | NO_DEVICES)
}

fn attach(mount: &OwnedFd, path: &Path) -> io::Result<()> {
    Ok(mount::move_mount(mount, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn is_folder(fd: &OwnedFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(sys::fstat(fd)?.st_mode).is_dir())
}

/// A mount point is missing only in the new `/dev`, or in a scratch folder that starts empty.
fn attach_making_room(mount: &OwnedFd, path: &Path) -> io::Result<()> {
    match attach(mount, path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        attached => return attached,
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    if is_folder(mount)? {
        fs::create_dir(path)?
    } else {
        drop(File::create_new(path)?)
    }
    attach(mount, path)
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
struct Stage(OwnedFd);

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

    /// Covers `path` with something that has no permissions, so that opening it fails.
    fn hide(&self, path: &Path) -> io::Result<()> {
        let target = match (locate(path), path.parent()) {
            // Root could look in there from outside, and the command might get in by a chmod.
            (Err(error), Some(folder)) if error.kind() == io::ErrorKind::PermissionDenied => {
                return self.hide(folder);
            }
            (target, _) => target?,
        };
        let mask = if is_folder(&target)? { "masked-folder" } else { "masked-file" };
        attach(&copy_at(&self.0, mask)?, path)
    }

    /// A mount that shows the folder `lower`, and keeps changes on the tmpfs. Where the kernel
    /// refuses an overlay, as it does over a folder with mounts in it, that starts empty.
    fn scratch(&self, number: usize, lower: &OwnedFd) -> io::Result<OwnedFd> {
        let (upper, work) = (format!("upper-{number}"), format!("work-{number}"));
        self.make_folder(&upper, sys::fstat(lower)?.st_mode | 0o700)?;
        self.make_folder(&work, 0o700)?;
        let overlay = || {
            let options = mount::fsopen("overlay", FsOpenFlags::FSOPEN_CLOEXEC)?;
            // By its descriptor, since a comma or a colon in its path would be syntax.
            mount::fsconfig_set_string(
                &options,
                "lowerdir",
                format!("/proc/self/fd/{}", lower.as_raw_fd()),
            )?;
            mount::fsconfig_set_string(&options, "upperdir", format!("{STAGE}/{upper}"))?;
            mount::fsconfig_set_string(&options, "workdir", format!("{STAGE}/{work}"))?;
            mount::fsconfig_set_flag(&options, "userxattr")?;
            mount::fsconfig_create(&options)?;
            mount::fsmount(&options, FsMountFlags::FSMOUNT_CLOEXEC, NO_DEVICES)
        };
        overlay().or_else(|_| copy_at(&self.0, &upper))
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
