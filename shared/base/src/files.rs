//! Whole files: read as people save them, written so that no reader sees half.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use crate::flags::Size;
use crate::{Failure, Result, Source, Status};

/// The mode of traces, logs, audits and histories.
pub const PRIVATE: u32 = 0o600;

/// Whether a FILE argument means stdin or stdout.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The text of a file that a flag names. Any failure has status 2.
pub fn read_text(path: &Path) -> Result<String> {
    Source::open(path)?.read_text(Size::MAX_RECORD).map_err(|f| f.with_status(Status::Usage))
}

pub fn append_private(path: &Path) -> Result<File> {
    File::options()
        .append(true)
        .create(true)
        .mode(PRIVATE)
        .open(path)
        .map_err(|error| Failure::usage(format_args!("cannot open {}: {error}", path.display())))
}

/// Replaces `path` by rename. A file that exists keeps its mode and the links
/// that lead to it; a new one gets `mode`, less the umask.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A rename would put a plain file in the place of /dev/null or a FIFO.
        return std::fs::write(path, bytes);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(if existing.is_some() { PRIVATE } else { mode }))
        .tempfile_in(folder.unwrap_or(Path::new(".")))?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}
