//! The marks in an overlay's upper layer. Large ignored folders are not copied where the workspace
//! can be the lower layer: the folders above them are then merged, and all others are opaque.

use std::io;
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};

use crate::dir::Dir;

const OPAQUE: &str = "user.overlay.opaque";

pub fn is_opaque(folder: &Dir) -> bool {
    let mut value = [0_u8; 1];
    fgetxattr(folder, OPAQUE, &mut value[..]).is_ok() && value == *b"y"
}

pub fn set_opaque(folder: &Dir, opaque: bool) -> io::Result<()> {
    match (is_opaque(folder), opaque) {
        (false, true) => Ok(fsetxattr(folder, OPAQUE, b"y", XattrFlags::empty())?),
        (true, false) => Ok(fremovexattr(folder, OPAQUE)?),
        _ => Ok(()),
    }
}

#[cfg(target_os = "linux")]
pub fn make_whiteout(folder: &Dir, name: &[u8]) -> io::Result<()> {
    use rustix::fs::{FileType, Mode, mknodat};
    Ok(mknodat(folder, name, FileType::CharacterDevice, Mode::empty(), 0)?)
}

#[cfg(not(target_os = "linux"))]
pub fn make_whiteout(_: &Dir, _: &[u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Whether `slot` can hold the marks.
pub fn takes_marks(slot: &Path) -> io::Result<()> {
    let slot = Dir::open_ours(slot)?;
    slot.remove("probe")?;
    let probe = slot.make_folder("probe", 0o700)?;
    let marked = set_opaque(&probe, true).and_then(|()| make_whiteout(&probe, b"whiteout"));
    slot.remove("probe").and(marked)
}
