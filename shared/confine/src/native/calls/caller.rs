//! The thread whose call waits: copies of its memory, and the files that its paths lead to.

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use hf_os::on_behalf::read_memory;
use hf_os::seccomp::{Listener, Notification};
use rustix::fs::{self as sys, CWD, Mode, OFlags, Stat};
use rustix::io::{Errno, Result};

use super::call::{Name, Span};

const PAGE: u64 = 4096;
const MAX_PATH: usize = 4096;
/// That of an extended attribute, which is the largest thing that is read.
const MAX_SPAN: u64 = 1 << 16;

/// A file's device and inode.
pub type FileId = (u64, u64);

pub fn file_id(file: &Stat) -> FileId {
    (file.st_dev, file.st_ino)
}

/// A path that leads to the very file of our descriptor `fd`, whatever has been renamed since.
pub fn through(fd: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd()).into()
}

/// The kernel's name for the file of `fd`.
pub fn path_of(fd: impl AsFd) -> Result<PathBuf> {
    Ok(OsString::from_vec(sys::readlink(through(fd), Vec::new())?.into_bytes()).into())
}

/// A descriptor that only stands for the file at `path`.
pub fn locate(path: &Path, follows: bool) -> Result<OwnedFd> {
    let link = if follows { OFlags::empty() } else { OFlags::NOFOLLOW };
    sys::openat(CWD, path, OFlags::PATH | OFlags::CLOEXEC | link, Mode::empty())
}

pub struct Caller<'a> {
    pub listener: &'a Listener,
    pub call: &'a Notification,
}

impl Caller<'_> {
    /// Fails if the thread has died, when what was read by its id may be another's.
    pub fn confirm(&self) -> Result<()> {
        if self.listener.is_waiting(self.call) { Ok(()) } else { Err(Errno::SRCH) }
    }

    pub fn read(&self, Span { address, length }: Span) -> Result<Vec<u8>> {
        if length > MAX_SPAN {
            return Err(Errno::TOOBIG);
        }
        let mut bytes = vec![0; length as usize];
        let read = read_memory(self.call.thread, address, &mut bytes)?;
        if read == bytes.len() { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    /// A C string. It is read a page at a time, since the next may not be there.
    pub fn read_text(&self, mut address: u64) -> Result<OsString> {
        let mut text = Vec::new();
        while text.len() < MAX_PATH {
            let length = PAGE - address % PAGE;
            let page = self.read(Span { address, length })?;
            let end = page.iter().position(|&byte| byte == 0);
            text.extend_from_slice(&page[..end.unwrap_or(page.len())]);
            if end.is_some() {
                return Ok(OsString::from_vec(text));
            }
            address += length;
        }
        Err(Errno::NAMETOOLONG)
    }

    /// A path by which we reach the caller's descriptor `fd`, or with `AT_FDCWD` its directory.
    pub fn descriptor(&self, fd: i32) -> PathBuf {
        match fd {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.call.thread).into(),
            _ => format!("/proc/{}/fd/{fd}", self.call.thread).into(),
        }
    }

    /// A path by which we reach what the caller would by `path` from `folder`. A link to
    /// `/proc/self` still leads to us, so what this leads to must be checked, and not the path.
    pub fn translate(&self, folder: i32, path: &Path) -> PathBuf {
        const OWN: [(&str, &str); 6] = [
            ("/proc/self", ""),
            ("/proc/thread-self", ""),
            ("/dev/fd", "fd/"),
            ("/dev/stdin", "fd/0"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
        ];
        if path.is_relative() {
            return self.descriptor(folder).join(path);
        }
        let own = OWN.iter().find_map(|(start, part)| {
            let mut own = OsString::from(format!("/proc/{}/{part}", self.call.thread));
            own.push(path.strip_prefix(start).ok()?);
            Some(own.into())
        });
        own.unwrap_or_else(|| path.to_owned())
    }

    /// Our path for `name`, and whether a link at its end is followed.
    pub fn path(&self, name: Name) -> Result<(PathBuf, bool)> {
        let text = name.path.map(|address| self.read_text(address)).transpose()?;
        match text {
            Some(text) if !text.is_empty() => {
                let follows = name.flags & libc::AT_SYMLINK_NOFOLLOW == 0;
                Ok((self.translate(name.folder, text.as_ref()), follows))
            }
            Some(_) if name.flags & libc::AT_EMPTY_PATH == 0 => Err(Errno::NOENT),
            None if name.folder < 0 => Err(Errno::BADF),
            _ => Ok((self.descriptor(name.folder), true)),
        }
    }

    /// The file that `name` names now.
    pub fn locate(&self, name: Name) -> Result<OwnedFd> {
        let (path, follows) = self.path(name)?;
        locate(&path, follows)
    }

    /// A number from the thread's status, such as `Tgid`.
    pub fn status(&self, field: &str, radix: u32) -> Result<u32> {
        let status = std::fs::read(format!("/proc/{}/status", self.call.thread));
        let status = String::from_utf8_lossy(&status.map_err(|_| Errno::SRCH)?).into_owned();
        let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.and_then(|it| u32::from_str_radix(it.trim(), radix).ok()).ok_or(Errno::SRCH)
    }

    pub fn umask(&self) -> Result<Mode> {
        self.status("Umask", 8).map(Mode::from_raw_mode)
    }
}
