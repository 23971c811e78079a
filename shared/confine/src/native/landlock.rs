//! The Landlock rules. Reading is left alone: only a mask can close a file inside an open folder.

use std::error::Error;
use std::os::fd::AsFd;
use std::path::Path;

use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, NetPort, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{OFlags, fcntl_getfl};

use super::kernel::KernelFeatures;
use crate::layout::{Access, Layout};

/// Without a `/dev` of its own, these are all that the command may write there.
const SHARED_DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty"];

/// Restricts this process and all that it starts. A right that the kernel's Landlock does not know
/// is left out, and [`KernelFeatures`] accounts for that.
pub fn restrict(
    layout: &Layout,
    kernel: &KernelFeatures,
    proxy_port: Option<u16>,
    temporary: Option<&Path>,
) -> Result<(), Box<dyn Error>> {
    if !kernel.has_landlock() {
        return Ok(());
    }
    let handled = AccessFs::from_write(ABI::V9) & !AccessFs::IoctlDev;
    // A socket that was made inside can be reached without this right, and no other should be.
    let changing = handled & !(AccessFs::ResolveUnix | AccessFs::MakeChar | AccessFs::MakeBlock);
    let writing: BitFlags<AccessFs> = AccessFs::WriteFile | AccessFs::Truncate;
    let held_port = if kernel.has_namespaces() { None } else { proxy_port };

    let mut ruleset = Ruleset::default().handle_access(handled)?;
    ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    if held_port.is_some() {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let mut rules = ruleset.create()?;

    let mut open: Vec<_> = layout
        .tree
        .paths(Access::Writable)
        .filter(|it| temporary.is_none() || layout.tree.writes_in_place(it))
        .map(|path| (path, changing))
        .collect();
    match temporary {
        None => {
            open.extend([(Path::new("/dev"), writing), (Path::new("/dev/shm"), changing)]);
        }
        Some(folder) => {
            open.push((folder, changing));
            let devices = SHARED_DEVICES.iter().map(Path::new).filter(|path| path.exists());
            open.extend(devices.map(|path| (path, writing)));
        }
    }
    for (path, rights) in open {
        rules = rules.add_rule(PathBeneath::new(PathFd::new(path)?, rights))?;
    }
    // So that /dev/stdout can be opened. The call fails for a pipe, which needs no rule.
    for stream in [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()] {
        if fcntl_getfl(stream).is_ok_and(|flags| flags.intersects(OFlags::WRONLY | OFlags::RDWR)) {
            let _ = (&mut rules).add_rule(PathBeneath::new(stream.as_fd(), writing));
        }
    }
    if let Some(proxy_port) = held_port {
        let loopback = layout.hosts.loopback_ports().concat();
        for port in loopback.iter().map(|address| address.port()).chain([proxy_port]) {
            rules = rules.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        }
    }
    match rules.restrict_self()?.ruleset {
        RulesetStatus::NotEnforced => Err("the kernel did not enforce the rules".into()),
        _ => Ok(()),
    }
}
