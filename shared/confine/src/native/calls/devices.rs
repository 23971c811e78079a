//! Pseudo-terminals and shared memory, for a command that shares `/dev` and the IPC namespace.
//!
//! Landlock closes `/dev/pts` and `/dev/shm` to the command, since others' terminals and memory are
//! there. What the command asks for is made here and remembered, and only that is opened again. A
//! call about any other path goes on, for Landlock to judge.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use hf_os::on_behalf::IpcKind;
use hf_os::seccomp::Answer;
use rustix::fs::{self as sys, AtFlags, CWD, Mode, OFlags};
use rustix::io::{Errno, Result};

use super::call::Name;
use super::caller::{Caller, FileId, file_id, locate, path_of, through};
use super::{lock, rules};
use crate::layout::Tree;

const SHARED_MEMORY: &str = "/dev/shm";

/// What the command has made.
#[derive(Default)]
pub struct Devices {
    /// The descriptors keep each inode from going to another's file.
    files: Mutex<HashMap<FileId, OwnedFd>>,
    /// The names that have been made in `/dev/shm`.
    names: Mutex<Vec<PathBuf>>,
    /// The key of each System V object. The kernel knows none of them, so none can clash.
    objects: Mutex<HashMap<(IpcKind, i32), i32>>,
}

fn is_shared_memory(path: &Path) -> bool {
    path.parent() == Some(SHARED_MEMORY.as_ref()) && path.file_name().is_some()
}

fn open(path: &Path, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    sys::open(path, flags | OFlags::CLOEXEC | OFlags::NOCTTY, mode)
}

impl Devices {
    /// Whether the command made this file.
    pub fn has(&self, file: FileId) -> bool {
        lock(&self.files).contains_key(&file)
    }

    fn own(&self, path: &Path, follows: bool) -> Option<OwnedFd> {
        let file = locate(path, follows).ok()?;
        self.has(file_id(&sys::fstat(&file).ok()?)).then_some(file)
    }

    fn remember(&self, path: &Path) -> Result<()> {
        let file = locate(path, true)?;
        let mut files = lock(&self.files);
        files.retain(|_, file| sys::fstat(file).is_ok_and(|it| it.st_nlink > 0));
        files.insert(file_id(&sys::fstat(&file)?), file);
        Ok(())
    }

    fn remember_name(&self, path: &Path) {
        lock(&self.names).push(path.to_owned());
    }

    /// Also opens the folders on the way to a hidden path, for which Landlock can have no rule.
    pub fn open(
        &self,
        caller: &Caller<'_>,
        tree: &Tree,
        name: Name,
        flags: i32,
        mode: u32,
    ) -> Result<Answer> {
        let Ok((path, _)) = caller.path(name) else { return Ok(Answer::GoOn) };
        let flags = OFlags::from_bits_retain(flags.cast_unsigned());
        let follows = !flags.contains(OFlags::NOFOLLOW);
        let again = |file| open(&through(&file), flags - OFlags::NOFOLLOW, Mode::empty());
        let is_as_given = path.starts_with(caller.descriptor(name.folder));
        let fd = if flags.contains(OFlags::DIRECTORY) {
            let is_listed = |it: &OwnedFd| {
                path_of(it)
                    .is_ok_and(|it| rules::is_on_the_way(tree, &it) && rules::may_list(tree, &it))
            };
            match locate(&path, follows) {
                Ok(folder) if !flags.intersects(OFlags::ACCMODE) && is_listed(&folder) => {
                    again(folder)?
                }
                _ => return Ok(Answer::GoOn),
            }
        } else if path == Path::new("/dev/ptmx") {
            let master = open(&path, flags, Mode::empty())?;
            let slave = rustix::pty::ptsname(&master, Vec::new())?;
            self.remember(slave.to_str().map_err(|_| Errno::IO)?.as_ref())?;
            master
        } else if !(path.starts_with("/dev") || path.starts_with("/proc") && !is_as_given) {
            return Ok(Answer::GoOn);
        } else if let Some(file) = self.own(&path, follows) {
            again(file)?
        } else if is_shared_memory(&path) && flags.contains(OFlags::CREATE) {
            let mode = Mode::from_raw_mode(mode) - caller.umask()?;
            // One thread at a time, so that of two that make one name, the second finds it.
            let mut names = lock(&self.names);
            match open(&path, flags | OFlags::EXCL, mode) {
                Err(Errno::EXIST) if !flags.contains(OFlags::EXCL) => {
                    again(self.own(&path, false).ok_or(Errno::ACCESS)?)?
                }
                made => {
                    let made = made?;
                    self.remember(&through(&made))?;
                    names.push(path);
                    made
                }
            }
        } else {
            return Ok(Answer::GoOn);
        };
        Ok(Answer::Descriptor { fd, closes_on_exec: flags.contains(OFlags::CLOEXEC) })
    }

    /// How the C library gives a semaphore its name.
    pub fn link(&self, caller: &Caller<'_>, from: Name, to: Name) -> Result<Answer> {
        let Some(to) = shared_memory(caller, to) else { return Ok(Answer::GoOn) };
        let file = self.own(&caller.path(from)?.0, false).ok_or(Errno::ACCESS)?;
        sys::linkat(CWD, through(&file), CWD, &to, AtFlags::SYMLINK_FOLLOW)?;
        self.remember_name(&to);
        Ok(Answer::Return(0))
    }

    pub fn remove(&self, caller: &Caller<'_>, name: Name) -> Result<Answer> {
        match shared_memory(caller, name).filter(|path| self.own(path, false).is_some()) {
            Some(path) => {
                sys::unlink(&path)?;
                lock(&self.names).retain(|name| *name != path);
                Ok(Answer::Return(0))
            }
            None => Ok(Answer::GoOn),
        }
    }

    pub fn get_ipc(&self, kind: IpcKind, key: i32, size: u64, flags: i32) -> Result<Answer> {
        const ONLY_NEW: i32 = libc::IPC_CREAT | libc::IPC_EXCL;
        let mut objects = lock(&self.objects);
        let is_keyed = key != libc::IPC_PRIVATE;
        let known =
            objects.iter().find(|(object, own)| is_keyed && (object.0, **own) == (kind, key));
        match known.map(|((_, id), _)| *id) {
            Some(_) if flags & ONLY_NEW == ONLY_NEW => Err(Errno::EXIST),
            Some(id) => Ok(Answer::Return(id)),
            None if is_keyed && flags & libc::IPC_CREAT == 0 => Err(Errno::NOENT),
            None => {
                let id = kind.make(size, flags)?;
                objects.insert((kind, id), key);
                Ok(Answer::Return(id))
            }
        }
    }

    /// The id is in a register, so the call can go on.
    pub fn use_ipc(&self, kind: IpcKind, id: i32, removes: bool) -> Result<Answer> {
        let mut objects = lock(&self.objects);
        let key = objects.get_mut(&(kind, id)).ok_or(Errno::INVAL)?;
        if !removes {
            return Ok(Answer::GoOn);
        }
        kind.remove(id)?;
        // Memory can still be attached for as long as another process has it.
        *key = libc::IPC_PRIVATE;
        if kind != IpcKind::Memory {
            objects.remove(&(kind, id));
        }
        Ok(Answer::Return(0))
    }

    /// Removes all that the command has left, as the end of its namespaces would.
    pub fn clear(&self) {
        let names = std::mem::take(&mut *lock(&self.names));
        for name in names.iter().filter(|name| self.own(name, false).is_some()) {
            let _ = sys::unlink(name);
        }
        for ((kind, id), _) in lock(&self.objects).drain() {
            let _ = kind.remove(id);
        }
    }
}

fn shared_memory(caller: &Caller<'_>, name: Name) -> Option<PathBuf> {
    caller.path(name).ok().map(|(path, _)| path).filter(|path| is_shared_memory(path))
}
