//! The Landlock rules.
//!
//! Init takes on one ruleset, which limits writing and Unix sockets, and the command inherits it.
//! With namespaces that is all. Without them the command takes on a second one, which lists all that
//! it can read, keeps it from signalling init, and leaves out the devices that init opens for it.

use std::error::Error;
use std::fs;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, NetPort, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope, make_bitflags,
};
use rustix::fs::{Mode, OFlags, fcntl_getfl};

use super::kernel::{Duties, KernelFeatures};
use super::network::OpenPort;
use crate::flags::Network;
use crate::layout::{Access, Layout, Tree};

type Rights = BitFlags<AccessFs>;
type Outcome<T> = Result<T, Box<dyn Error>>;

/// Without a `/dev` of its own, these are all that the command may open there.
const SHARED_DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

const READING: Rights = make_bitflags!(AccessFs::{ReadFile | ReadDir});
const WRITING: Rights = make_bitflags!(AccessFs::{WriteFile | Truncate});

/// All that changes a tree.
fn changes() -> Rights {
    AccessFs::from_write(ABI::V3)
}

/// Root could reach a disk through a device file of its own making.
fn harmless_changes() -> Rights {
    changes() & !(AccessFs::MakeChar | AccessFs::MakeBlock)
}

/// A ruleset that is being filled. A right that the kernel's Landlock does not know is left out,
/// and [`KernelFeatures`] accounts for that.
struct Rules(RulesetCreated);

impl Rules {
    /// It follows no link, and passes over a path that cannot be reached: that opens nothing.
    fn allow(&mut self, path: impl AsRef<Path>, rights: Rights) -> Outcome<()> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if let Ok(file) = rustix::fs::open(path.as_ref(), flags, Mode::empty()) {
            (&mut self.0).add_rule(PathBeneath::new(file, rights))?;
        }
        Ok(())
    }

    /// So that `/dev/stdout` can be opened. The call fails for a pipe, which needs no rule.
    fn allow_streams(&mut self, reading: Rights) {
        for stream in [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()] {
            let rights = match fcntl_getfl(stream).map(|flags| flags & OFlags::ACCMODE) {
                Ok(OFlags::RDONLY) => reading,
                Ok(OFlags::WRONLY) => WRITING,
                _ => reading | WRITING,
            };
            if !rights.is_empty() {
                let _ = (&mut self.0).add_rule(PathBeneath::new(stream.as_fd(), rights));
            }
        }
    }

    /// Opens `path` for reading, less what is hidden in it. A rule holds for a whole tree, so on
    /// the way to a hidden path each of its siblings gets one.
    fn allow_reading(&mut self, tree: &Tree, path: &Path) -> Outcome<()> {
        let is_top = path == Path::new("/");
        if !is_top && tree.entries_below(path).all(|(_, entry)| entry.access != Access::Hidden) {
            return self.allow(path, READING);
        }
        for child in fs::read_dir(path).into_iter().flatten().flatten() {
            let is_link = child.file_type().is_ok_and(|kind| kind.is_symlink());
            let child = child.path();
            if !is_link && child != Path::new("/dev") && !tree.entries.contains_key(&child) {
                self.allow_reading(tree, &child)?;
            }
        }
        Ok(())
    }
}

/// Restricts this thread, and all that it starts. TCP is held to the numbers of `open_ports` where
/// nothing better can hold it.
pub fn restrict_init(
    layout: &Layout,
    kernel: &KernelFeatures,
    duties: Duties,
    open_ports: &[OpenPort],
) -> Outcome<()> {
    if !kernel.has_landlock() {
        return Ok(());
    }
    let holds_ports = !kernel.has_namespaces() && layout.network == Network::Proxy && !duties.tcp;
    // A socket that was made inside can be reached without this right.
    let mut ruleset = Ruleset::default().handle_access(changes() | AccessFs::ResolveUnix)?;
    ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    if holds_ports {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let mut rules = Rules(ruleset.create()?);
    for path in layout.tree.paths(Access::Writable) {
        rules.allow(path, harmless_changes())?;
    }
    if kernel.limits_unix_sockets() {
        layout.sockets.iter().try_for_each(|it| rules.allow(it, AccessFs::ResolveUnix.into()))?;
    }
    if kernel.has_namespaces() {
        rules.allow("/dev", WRITING)?;
        rules.allow("/dev/shm", harmless_changes())?;
    } else {
        let devices = SHARED_DEVICES.iter().chain(&["/dev/ptmx", "/dev/pts"]);
        devices.into_iter().try_for_each(|path| rules.allow(path, WRITING))?;
        rules.allow("/dev/shm", WRITING | AccessFs::MakeReg | AccessFs::RemoveFile)?;
    }
    rules.allow_streams(Rights::empty());
    for (address, _) in open_ports.iter().filter(|_| holds_ports) {
        (&mut rules.0).add_rule(NetPort::new(address.port(), AccessNet::ConnectTcp))?;
    }
    match rules.0.restrict_self()?.ruleset {
        RulesetStatus::NotEnforced => Err("the kernel did not enforce the rules".into()),
        _ => Ok(()),
    }
}

/// The second ruleset, if the command needs one.
pub fn for_command(
    layout: &Layout,
    kernel: &KernelFeatures,
    duties: Duties,
) -> Outcome<Option<OwnedFd>> {
    if kernel.has_namespaces() || !kernel.has_landlock() {
        return Ok(None);
    }
    let tree = &layout.tree;
    let ruleset = Ruleset::default().handle_access(changes() | READING)?.scope(Scope::Signal)?;
    let mut rules = Rules(ruleset.create()?);
    let top = Path::new("/");
    for path in tree.paths(Access::ReadOnly).chain((!tree.entries.contains_key(top)).then_some(top))
    {
        rules.allow_reading(tree, path)?;
    }
    for path in tree.paths(Access::Writable) {
        rules.allow(path, harmless_changes() | READING)?;
    }
    // With no supervisor to open the folders above a hidden path, all can be listed.
    if !duties.shared_system {
        rules.allow(top, AccessFs::ReadDir.into())?;
    }
    SHARED_DEVICES.iter().try_for_each(|path| rules.allow(path, WRITING | AccessFs::ReadFile))?;
    rules.allow_streams(AccessFs::ReadFile.into());
    let ruleset: Option<OwnedFd> = rules.0.into();
    Ok(Some(ruleset.ok_or("the kernel did not take the rules")?))
}
