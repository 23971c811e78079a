//! An open folder, through which files are reached without following any link. A copy's processes
//! may swap a folder for a link at any moment, so no path into a copy is ever given to the kernel.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self as sys, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::error::{check_stop_io, if_present};
use crate::name::Name;

/// Each level of a walk holds a few descriptors and a stack frame.
pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    /// An overlay's mark for a name that is absent, whatever the lower layer holds.
    Whiteout,
    Special,
}

/// What tells that a file has not changed. A command can forge neither its inode nor its ctime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub inode: u64,
    /// In nanoseconds.
    pub ctime: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub kind: Kind,
    /// Without set-id and sticky bits, which are never carried either way.
    pub mode: u16,
    pub size: u64,
    pub stamp: Stamp,
}

impl From<sys::Stat> for Stat {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn from(stat: sys::Stat) -> Self {
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::CharacterDevice if stat.st_rdev == 0 => Kind::Whiteout,
            other => other.into(),
        };
        let ctime = stat.st_ctime as i64 * 1_000_000_000 + stat.st_ctime_nsec as i64;
        let stamp = Stamp { inode: stat.st_ino as u64, ctime };
        Stat { kind, mode: stat.st_mode as u16 & 0o777, size: stat.st_size as u64, stamp }
    }
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match kind {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            _ => Kind::Special,
        }
    }
}

pub fn stat_of(file: impl AsFd) -> io::Result<Stat> {
    Ok(sys::fstat(file)?.into())
}

pub fn set_mode(file: impl AsFd, mode: u16) -> io::Result<()> {
    Ok(sys::fchmod(file, Mode::from_raw_mode(sys::RawMode::from(mode)))?)
}

pub struct Dir {
    fd: OwnedFd,
    /// It is in a folder of ours, so a permission that a command took away is given back.
    is_ours: bool,
}

impl AsFd for Dir {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Dir {
    /// A folder of the user's. Links are followed up to here.
    pub fn open(path: &Path) -> io::Result<Dir> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Dir { fd: sys::open(path, flags, Mode::empty())?, is_ours: false })
    }

    /// A folder in our own state, which no command can reach.
    pub fn open_ours(path: &Path) -> io::Result<Dir> {
        Ok(Dir { is_ours: true, ..Dir::open(path)? })
    }

    fn open_at(&self, name: &[u8], flags: OFlags, needed: u16) -> io::Result<OwnedFd> {
        let flags = flags | OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        match sys::openat(self, name, flags, Mode::empty()) {
            Err(Errno::ACCESS) if self.is_ours => {
                self.grant(name, needed)?;
                Ok(sys::openat(self, name, flags, Mode::empty())?)
            }
            opened => Ok(opened?),
        }
    }

    #[cfg(target_os = "linux")]
    fn grant(&self, name: &[u8], needed: u16) -> io::Result<()> {
        use std::os::fd::AsRawFd;
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let handle = sys::openat(self, name, flags, Mode::empty())?;
        let stat = stat_of(&handle)?;
        if stat.kind == Kind::Link {
            return Err(Errno::LOOP.into());
        }
        let mode = Mode::from_raw_mode((stat.mode | needed).into());
        Ok(sys::chmod(format!("/proc/self/fd/{}", handle.as_raw_fd()), mode)?)
    }

    #[cfg(not(target_os = "linux"))]
    fn grant(&self, name: &[u8], needed: u16) -> io::Result<()> {
        let mode = self.stat(name)?.map_or(0, |stat| stat.mode) | needed;
        let mode = Mode::from_raw_mode(sys::RawMode::from(mode));
        Ok(sys::chmodat(self, name, mode, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub fn folder(&self, name: impl AsRef<[u8]>) -> io::Result<Dir> {
        let fd = self.open_at(name.as_ref(), OFlags::DIRECTORY, 0o700)?;
        let folder = Dir { fd, is_ours: self.is_ours };
        if self.is_ours {
            folder.allow(0o500)?;
        }
        Ok(folder)
    }

    /// Adds the owner's permissions in `needed`.
    pub fn allow(&self, needed: u16) -> io::Result<()> {
        let mode = stat_of(self)?.mode;
        if mode & needed == needed { Ok(()) } else { set_mode(self, mode | needed) }
    }

    /// The folder at `path` below this one.
    pub fn descend(&self, path: &Name) -> io::Result<Dir> {
        path.parts().try_fold(self.folder(".")?, |folder, part| folder.folder(part))
    }

    /// As [`Self::descend`], making what is missing.
    pub fn make_all(&self, path: &Name) -> io::Result<Dir> {
        path.parts().try_fold(self.folder(".")?, |folder, part| folder.make_folder(part, 0o777))
    }

    /// Opens the folder `name`, which is made if it is missing.
    pub fn make_folder(&self, name: impl AsRef<[u8]>, mode: u16) -> io::Result<Dir> {
        match sys::mkdirat(self, name.as_ref(), Mode::from_raw_mode(sys::RawMode::from(mode))) {
            Ok(()) | Err(Errno::EXIST) => self.folder(name),
            Err(error) => Err(error.into()),
        }
    }

    pub fn stat(&self, name: impl AsRef<[u8]>) -> io::Result<Option<Stat>> {
        let stat = sys::statat(self, name.as_ref(), AtFlags::SYMLINK_NOFOLLOW);
        Ok(if_present(stat)?.map(Stat::from))
    }

    /// As [`Self::stat`], for a path with several parts.
    pub fn stat_at(&self, path: &Name) -> io::Result<Option<Stat>> {
        if path.is_root() {
            return stat_of(self).map(Some);
        }
        if_present(self.descend(&path.parent()))?.map_or(Ok(None), |dir| dir.stat(path.last()))
    }

    /// The names in it, sorted. A whiteout is listed as special.
    pub fn list(&self) -> io::Result<Vec<(Name, Kind)>> {
        let mut names = Vec::new();
        self.each_entry(|name, kind| {
            let kind = match kind {
                _ if name == b"." || name == b".." => return Ok(()),
                FileType::Unknown => self.stat(name)?.map_or(Kind::Special, |stat| stat.kind),
                known => known.into(),
            };
            names.push((Name::new(name), kind));
            Ok(())
        })?;
        names.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        Ok(names)
    }

    /// Through its own descriptor, which saves opening each folder twice.
    #[cfg(target_os = "linux")]
    fn each_entry(
        &self,
        mut visit: impl FnMut(&[u8], FileType) -> io::Result<()>,
    ) -> io::Result<()> {
        sys::seek(self, sys::SeekFrom::Start(0))?;
        let mut buffer = Vec::with_capacity(16 << 10);
        let mut entries = sys::RawDir::new(self, buffer.spare_capacity_mut());
        while let Some(entry) = entries.next() {
            // A folder that has been removed meanwhile is empty.
            let Some(entry) = if_present(entry)? else { break };
            visit(entry.file_name().to_bytes(), entry.file_type())?;
        }
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    fn each_entry(
        &self,
        mut visit: impl FnMut(&[u8], FileType) -> io::Result<()>,
    ) -> io::Result<()> {
        for entry in sys::Dir::read_from(self)? {
            let entry = entry?;
            visit(entry.file_name().to_bytes(), entry.file_type())?;
        }
        Ok(())
    }

    /// Opens a regular file. Whatever else has the name by now counts as not there.
    pub fn file(&self, name: impl AsRef<[u8]>) -> io::Result<File> {
        self.file_with_metadata(name).map(|(file, _)| file)
    }

    pub fn file_with_metadata(&self, name: impl AsRef<[u8]>) -> io::Result<(File, Metadata)> {
        let flags = OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = File::from(self.open_at(name.as_ref(), flags, 0o400)?);
        let metadata = file.metadata()?;
        if metadata.is_file() { Ok((file, metadata)) } else { Err(Errno::NOENT.into()) }
    }

    /// The content of a file that may be missing, and is an error past `limit` bytes.
    pub fn read(&self, path: impl AsRef<[u8]>, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let path = Name::new(path);
        let file = self.descend(&path.parent()).and_then(|folder| folder.file(path.last()));
        let Some(file) = if_present(file)? else { return Ok(None) };
        let mut content = Vec::new();
        if file.take(limit + 1).read_to_end(&mut content)? as u64 > limit {
            return Err(ErrorKind::FileTooLarge.into());
        }
        Ok(Some(content))
    }

    /// Makes a file that must not exist yet.
    pub fn create(&self, name: impl AsRef<[u8]>) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(sys::openat(self, name.as_ref(), flags, Mode::from_raw_mode(0o644))?.into())
    }

    /// Puts a new file in the place of whatever is at `path`.
    pub fn write(&self, path: impl AsRef<[u8]>, content: impl AsRef<[u8]>) -> io::Result<File> {
        let path = Name::new(path);
        let folder = self.make_all(&path.parent())?;
        folder.remove(path.last())?;
        let mut file = folder.create(path.last())?;
        file.write_all(content.as_ref())?;
        Ok(file)
    }

    pub fn link_target(&self, name: impl AsRef<[u8]>) -> io::Result<Name> {
        match sys::readlinkat(self, name.as_ref(), Vec::new()) {
            Err(Errno::INVAL) => Err(Errno::NOENT.into()),
            target => Ok(Name::new(target?.as_bytes())),
        }
    }

    pub fn make_link(&self, name: impl AsRef<[u8]>, target: &Name) -> io::Result<()> {
        Ok(sys::symlinkat(target.bytes(), self, name.as_ref())?)
    }

    pub fn rename(&self, name: &[u8], to: &Dir, new_name: &[u8]) -> io::Result<()> {
        Ok(sys::renameat(self, name, to, new_name)?)
    }

    /// Removes an empty folder. False if it holds something.
    pub fn remove_empty(&self, name: &[u8]) -> io::Result<bool> {
        match sys::unlinkat(self, name, AtFlags::REMOVEDIR) {
            Ok(()) | Err(Errno::NOENT) => Ok(true),
            Err(Errno::NOTEMPTY | Errno::EXIST) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Removes whatever is at `name`, with all that it holds.
    pub fn remove(&self, name: impl AsRef<[u8]>) -> io::Result<()> {
        self.remove_at(name.as_ref(), None, 0)
    }

    fn remove_at(&self, name: &[u8], top: Option<&Dir>, depth: usize) -> io::Result<()> {
        let refusal = match sys::unlinkat(self, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => return Ok(()),
            Err(error) => error,
        };
        let Some(folder) = if_present(self.folder(name))? else { return Err(refusal.into()) };
        folder.allow(0o700)?;
        if let Some(top) = top.filter(|_| depth > MAX_DEPTH) {
            // It is moved up, so that no depth can use up our descriptors or our stack.
            let unique = format!(".deep-{}", stat_of(&folder)?.stamp.inode);
            return self.rename(name, top, unique.as_bytes());
        }
        while !self.remove_empty(name)? {
            check_stop_io()?;
            for (inner, _) in folder.list()? {
                folder.remove_at(inner.bytes(), top.or(Some(&folder)), depth + 1)?;
            }
        }
        Ok(())
    }

    /// The bytes of disk that it takes, as far as it can be read.
    pub fn disk_use(&self, depth: usize) -> u64 {
        let of = |(name, kind): (Name, Kind)| {
            let own = sys::statat(self, name.bytes(), AtFlags::SYMLINK_NOFOLLOW);
            let inner = (kind == Kind::Folder && depth < MAX_DEPTH).then(|| self.folder(&name));
            own.map_or(0, |stat| stat.st_blocks as u64 * 512)
                + inner.and_then(Result::ok).map_or(0, |inner| inner.disk_use(depth + 1))
        };
        self.list().unwrap_or_default().into_iter().map(of).sum()
    }
}

/// Removes a path in our own state.
pub fn remove_path(path: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(()) };
    if_present(Dir::open_ours(parent))?.map_or(Ok(()), |dir| dir.remove(name.as_encoded_bytes()))
}
