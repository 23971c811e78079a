//! Whole files: read as people save them, appended to on a fresh line, and replaced so that no
//! reader sees half.

use std::fs::{File, Metadata, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::flags::Size;
pub use crate::source::is_dash;
use crate::{Code, Failure, Output, Poll, Result, Source, Status, deadline};

/// The mode of traces, logs, audits and histories.
pub const PRIVATE: u32 = 0o600;

/// No descriptor tells when a FIFO gains a reader.
const READER_PROBE: Duration = Duration::from_millis(10);
/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// The `file:` URI of `path`.
pub fn uri(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let encode = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("file://{}", path.as_os_str().as_bytes().iter().map(encode).collect::<String>())
}

/// The text of a file that a flag names. A file that cannot be used is status 2.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_within(path, Size::MAX_RECORD)
}

/// As [`read_text`], with another limit than that of a record.
pub fn read_text_within(path: &Path, limit: Size) -> Result<String> {
    Source::open(path)?.read_text(limit).map_err(|failure| match failure.code {
        Code::Timeout => failure,
        _ => failure.with_status(Status::Usage),
    })
}

/// Opens `path` to append records to, and creates it with mode 0600. A line that an earlier
/// writer left torn is ended first, so that it spoils no new record.
pub fn append_private(path: &Path) -> Result<File> {
    let file = open_private(path)?;
    start_line(&file, path)?;
    Ok(file)
}

/// As [`append_private`], for a file that belongs to one run at a time: see [`claim`].
pub fn append_claimed(path: &Path) -> Result<File> {
    let file = open_private(path)?;
    claim(&file, path)?;
    start_line(&file, path)?;
    Ok(file)
}

/// Makes `file` this run's for as long as it stays open, or fails with status 2 if it is
/// another's. A device is everybody's, and so is a file on a system without locks.
pub fn claim(file: &File, path: &Path) -> Result<()> {
    let is_device = file.metadata().is_ok_and(|metadata| metadata.file_type().is_char_device());
    if !is_device && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        let cause = format_args!("{} is in use by another run", path.display());
        return Err(Failure::usage(cause).advising("give each run its own"));
    }
    Ok(())
}

/// Replaces `path` by rename. A file that exists keeps its owner, its mode and the links that
/// lead to it; a new one gets `mode`, less the umask. What a rename would spoil is written
/// through: a device, a FIFO, a descriptor such as `/dev/stdout`, and another user's file.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let unwritable = |error: io::Error| {
        Failure::new(Status::BadData, Code::WriteFailed, error)
            .at(format_args!("cannot write {}", path.display()))
    };
    let through = |options: &mut OpenOptions| -> Result<Output> {
        let file = open_for_writing(path, options)?.map_err(unwritable)?;
        Ok(Output::owning(file, path.display().to_string()))
    };
    let mut output = match destination(path).map_err(unwritable)? {
        Destination::Descriptor(1) => Output::stdout(),
        Destination::Descriptor(2) => Output::stderr(),
        Destination::Descriptor(_) => through(File::options().append(true))?,
        Destination::Name(name) => match rename_over(&name, bytes, mode).map_err(unwritable)? {
            true => return Ok(()),
            false if name.is_file() => return overwrite(&name, bytes).map_err(unwritable),
            false => through(File::options().write(true))?,
        },
    };
    output.buffer().extend_from_slice(bytes);
    output.flush()
}

/// Gives a regular file new content in place. What needs new room is written first, so that a
/// full disk leaves the old content whole.
pub fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    let length = file.metadata()?.len();
    let (within, beyond) = bytes.split_at(bytes.len().min(length as usize));
    file.write_all_at(beyond, length).inspect_err(|_| drop(file.set_len(length)))?;
    file.write_all_at(within, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}

impl Output {
    /// Appends to `path`, which is created with mode 0600. `-` is stdout.
    pub fn append_private(path: &Path) -> Result<Self> {
        if is_dash(path) {
            return Ok(Output::stdout());
        }
        let file = append_private(path)?;
        Ok(Output::owning(file, path.display().to_string()))
    }
}

fn open_private(path: &Path) -> Result<File> {
    open_for_writing(path, File::options().append(true).create(true).mode(PRIVATE))?
        .map_err(|error| Failure::usage(error).at(format_args!("cannot open {}", path.display())))
}

/// Waits for a FIFO's reader as a blocking open would, but ends on a signal or at the deadline.
fn open_for_writing(path: &Path, options: &mut OpenOptions) -> Result<io::Result<File>> {
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    loop {
        match options.open(path) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NXIO) && is_fifo(path) => {
                deadline::check(format_args!("the wait for a reader of {}", path.display()))?;
                Poll::new().wait(Some(Instant::now() + READER_PROBE))?;
            }
            opened => return Ok(opened),
        }
    }
}

fn is_fifo(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
}

fn start_line(mut file: &File, path: &Path) -> Result<()> {
    let length = file.metadata().ok().filter(Metadata::is_file).map_or(0, |file| file.len());
    let mut last = [b'\n'];
    if length > 0 {
        // A file that may be written and not read is taken to be whole.
        let _ = File::open(path).and_then(|reader| reader.read_exact_at(&mut last, length - 1));
    }
    if last == [b'\n'] {
        return Ok(());
    }
    file.write_all(b"\n")
        .map_err(|error| Failure::usage(error).at(format_args!("cannot write {}", path.display())))
}

/// Where a path leads, once every link is followed, a dangling one too.
enum Destination {
    Name(PathBuf),
    Descriptor(u32),
}

fn destination(path: &Path) -> io::Result<Destination> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        let lists_descriptors = folder.ends_with("fd")
            && (folder.starts_with("/proc") || folder == Path::new("/dev/fd"));
        let number = path.file_name().and_then(|name| name.to_str()?.parse().ok());
        match (number, path.read_link()) {
            (Some(number), _) if lists_descriptors => return Ok(Destination::Descriptor(number)),
            (_, Ok(target)) => path = folder.join(target),
            (_, Err(_)) => return Ok(Destination::Name(path)),
        }
    }
    Err(Errno::LOOP.into())
}

/// False, with nothing changed, if what stands at `name` must stay.
fn rename_over(name: &Path, bytes: &[u8], mode: u32) -> io::Result<bool> {
    let existing = match name.metadata() {
        Ok(metadata) if !metadata.is_file() => return Ok(false),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        existing => existing.ok(),
    };
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(if existing.is_some() { PRIVATE } else { mode }))
        .tempfile_in(name.parent().unwrap_or(name))?;
    if let Some(old) = existing {
        if std::os::unix::fs::fchown(&file, Some(old.uid()), None).is_err() {
            return Ok(false);
        }
        // A user may own a file without being in its group.
        let _ = std::os::unix::fs::fchown(&file, None, Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(name)?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_uri_is_percent_encoded() {
        assert_eq!(super::uri("/a b/é#".as_ref()), "file:///a%20b/%C3%A9%23");
    }
}
