//! Changes modes, owners, times, attributes and lengths, for the files that may be written.

use hf_os::seccomp::Answer;
use rustix::fs::{self as sys, AtFlags, CWD, FileType, Gid, Mode, OFlags, Uid, XattrFlags};
use rustix::fs::{Timespec, Timestamps};
use rustix::io::{Errno, Result};

use super::call::{Change, Name, Span};
use super::caller::{Caller, file_id, path_of, through};
use super::devices::Devices;
use super::rules;
use crate::layout::Tree;

/// Makes `change` to the very file that was checked.
pub fn change(
    caller: &Caller<'_>,
    tree: &Tree,
    devices: &Devices,
    name: Name,
    change: Change,
) -> Result<Answer> {
    let file = caller.locate(name)?;
    let about = sys::fstat(&file)?;
    #[allow(clippy::useless_conversion, reason = "it is 32 bits on some architectures")]
    let names = u64::from(about.st_nlink);
    if !rules::may_change(tree, &path_of(&file)?, names) && !devices.has(file_id(&about)) {
        return Err(Errno::ROFS);
    }
    caller.confirm()?;
    let (path, kind) = (through(&file), FileType::from_raw_mode(about.st_mode));
    match change {
        Change::Mode(_) if kind.is_symlink() => Err(Errno::OPNOTSUPP),
        Change::Mode(mode) => sys::chmod(path, Mode::from_raw_mode(mode)),
        Change::Owner(user, group) => {
            let given = |id| Some(id).filter(|&id| id != u32::MAX);
            sys::chown(path, given(user).map(Uid::from_raw), given(group).map(Gid::from_raw))
        }
        Change::Times { address, unit } => {
            sys::utimensat(CWD, path, &read_times(caller, address, unit)?, AtFlags::empty())
        }
        Change::SetAttribute { name, value, flags } => {
            let flags = XattrFlags::from_bits_retain(flags);
            sys::setxattr(path, caller.read_text(name)?, &caller.read(value)?, flags)
        }
        Change::RemoveAttribute { name } => sys::removexattr(path, caller.read_text(name)?),
        Change::Length(_) if kind.is_dir() => Err(Errno::ISDIR),
        Change::Length(_) if !kind.is_file() => Err(Errno::INVAL),
        Change::Length(length) => sys::ftruncate(
            sys::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
            length,
        ),
    }
    .map(|()| Answer::Return(0))
}

fn read_times(caller: &Caller<'_>, address: u64, unit: i64) -> Result<Timestamps> {
    let mut times = [Timespec { tv_sec: 0, tv_nsec: sys::UTIME_NOW }; 2];
    if address != 0 {
        let bytes = caller.read(Span { address, length: if unit == 0 { 16 } else { 32 } })?;
        let mut numbers = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes);
        let mut next = || numbers.next().unwrap_or_default();
        for time in &mut times {
            time.tv_sec = next();
            time.tv_nsec = if unit == 0 { 0 } else { next().saturating_mul(unit) };
        }
    }
    Ok(Timestamps { last_access: times[0], last_modification: times[1] })
}
