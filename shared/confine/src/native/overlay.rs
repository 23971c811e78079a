//! Overlay mounts, and the file systems on which a plain user can have one.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{getxattr, statfs};
use rustix::io::Errno;
use rustix::mount::{self, FsMountFlags, FsOpenFlags, MountAttrFlags};

use super::mounts::locate;

/// ext4, XFS, btrfs, F2FS and tmpfs. The others lack whiteouts, or are not known to have them.
const UPPER_SYSTEMS: [u32; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994];
/// FAT, exFAT and eCryptfs, which the kernel refuses as a layer.
const NO_LOWER_SYSTEMS: [u32; 3] = [0x4d44, 0x2011_bab0, 0xf15f];

/// Whether [`mount`] can be expected to work with these folders.
pub fn can_overlay(upper: &Path, lower: &Path) -> bool {
    let system = |path| statfs(path).map(|it| it.f_type as u32);
    // A tmpfs has user attributes only from Linux 6.6. This only reads, since runs share the folder.
    let has_attributes = || {
        matches!(getxattr(upper, "user.harness-filters", &mut [0; 0]), Ok(_) | Err(Errno::NODATA))
    };
    !upper.starts_with(lower)
        && system(upper).is_ok_and(|it| UPPER_SYSTEMS.contains(&it))
        && system(lower).is_ok_and(|it| !NO_LOWER_SYSTEMS.contains(&it))
        && has_attributes()
        && fs::read("/proc/self/mountinfo").is_ok_and(|mounts| !has_mount_below(&mounts, lower))
}

/// An overlay would uncover what such a mount covers, so the kernel refuses it.
fn has_mount_below(mountinfo: &[u8], folder: &Path) -> bool {
    let mut prefix = Vec::new();
    for &byte in folder.as_os_str().as_bytes().iter().chain(b"/") {
        match byte {
            b' ' | b'\t' | b'\n' | b'\\' => prefix.extend(format!("\\{byte:03o}").bytes()),
            _ => prefix.push(byte),
        }
    }
    let lines = mountinfo.split(|&byte| byte == b'\n');
    let mut points = lines.filter_map(|line| line.split(|&byte| byte == b' ').nth(4));
    points.any(|point| point.starts_with(&prefix))
}

/// A mount, not yet attached, that shows `lower` under `upper`.
pub fn mount(upper: &Path, lower: &[PathBuf]) -> io::Result<OwnedFd> {
    // One for each mount, since two runs may have the same upper folder.
    let works = upper.with_added_extension("work");
    fs::create_dir_all(&works)?;
    let work = tempfile::tempdir_in(works)?.keep();
    // By descriptors, since a comma or a colon in a path would be syntax.
    let name = |fd: &OwnedFd| format!("/proc/self/fd/{}", fd.as_raw_fd());
    let lower = lower.iter().map(|path| locate(path)).collect::<io::Result<Vec<_>>>()?;
    let (upper_fd, work_fd) = (locate(upper)?, locate(&work)?);
    let options = mount::fsopen("overlay", FsOpenFlags::FSOPEN_CLOEXEC)?;
    let layers = Vec::from_iter(lower.iter().map(name)).join(":");
    mount::fsconfig_set_string(&options, "lowerdir", layers)?;
    mount::fsconfig_set_string(&options, "upperdir", name(&upper_fd))?;
    mount::fsconfig_set_string(&options, "workdir", name(&work_fd))?;
    mount::fsconfig_set_flag(&options, "userxattr")?;
    // Otherwise the end of each run would wait until the whole disk is synced.
    mount::fsconfig_set_flag(&options, "volatile")?;
    mount::fsconfig_create(&options)?;
    // The kernel makes these with no permissions, and then their owner could not remove them.
    for folder in ["work", "work/incompat", "work/incompat/volatile"] {
        let _ = fs::set_permissions(work.join(folder), fs::Permissions::from_mode(0o700));
    }
    Ok(mount::fsmount(&options, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::MOUNT_ATTR_NODEV)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_that_ask_at_once_get_one_answer() {
        let [upper, lower] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let ask = || can_overlay(upper.path(), lower.path());
        let alone = ask();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..2000).for_each(|_| assert_eq!(ask(), alone)));
            }
        });
    }

    #[test]
    fn only_a_mount_strictly_below_counts() {
        let mounts = b"1 0 8:1 / /a\\040b rw - ext4 x rw\n2 1 8:2 / /a\\040b/cd rw - ext4 y rw\n";
        assert!(has_mount_below(mounts, "/a b".as_ref()));
        assert!(!has_mount_below(mounts, "/a b/cd".as_ref()));
        assert!(!has_mount_below(mounts, "/a b/c".as_ref()));
    }
}
