//! The seccomp supervisor's decisions, as functions of facts. Nothing here does I/O.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::io::{Errno, Result};

use crate::layout::{Access, Tree};

/// Where a socket is bound or connected to.
#[derive(Debug, PartialEq, Eq)]
pub enum Address<'a> {
    Internet(SocketAddr),
    Path(&'a Path),
    Abstract(&'a [u8]),
    /// One that names no peer, or only the kernel.
    Other,
}

impl<'a> Address<'a> {
    /// Reads a `sockaddr` as the kernel does, which refuses one of another family than its socket's.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        fn part<const N: usize>(bytes: &[u8], start: usize) -> Result<[u8; N]> {
            bytes.get(start..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::INVAL)
        }
        let internet = |ip: IpAddr| {
            Ok(Address::Internet(SocketAddr::new(ip, u16::from_be_bytes(part(bytes, 2)?))))
        };
        match (i32::from(u16::from_ne_bytes(part(bytes, 0)?)), &bytes[2..]) {
            (libc::AF_INET, _) => internet(part::<4>(bytes, 4)?.into()),
            (libc::AF_INET6, _) => internet(part::<16>(bytes, 8)?.into()),
            (libc::AF_UNIX, [0, name @ ..]) => Ok(Address::Abstract(name)),
            (libc::AF_UNIX, path @ [_, ..]) => {
                let path = path.split(|&byte| byte == 0).next().unwrap_or(path);
                Ok(Address::Path(OsStr::from_bytes(path).as_ref()))
            }
            (libc::AF_UNIX | libc::AF_UNSPEC | libc::AF_NETLINK, _) => Ok(Address::Other),
            _ => Err(Errno::AFNOSUPPORT),
        }
    }
}

/// What a socket of the command's listens on.
#[derive(Debug, PartialEq, Eq)]
pub enum Listening {
    Tcp {
        address: SocketAddr,
        takes_ipv4_too: bool,
    },
    /// Each type of socket has names of its own.
    Abstract {
        name: Vec<u8>,
        kind: u32,
    },
}

impl Listening {
    /// Whether a TCP connection to `to` would arrive here.
    pub fn takes(&self, to: SocketAddr) -> bool {
        let Listening::Tcp { address, takes_ipv4_too } = self else { return false };
        let (own, ip) = (address.ip().to_canonical(), to.ip().to_canonical());
        let has_family = own.is_ipv4() == ip.is_ipv4() || *takes_ipv4_too;
        address.port() == to.port() && (own == ip || own.is_unspecified() && has_family)
    }
}

/// The address to connect to in the place of `asked`, given which ones are the command's to reach.
/// The errors are those of a network that has only a loopback.
pub fn tcp_destination(
    asked: SocketAddr,
    is_open: impl FnOnce(SocketAddr) -> bool,
) -> Result<SocketAddr> {
    // The kernel would choose by the socket's own address.
    let ip = match (asked.ip(), asked.ip().to_canonical()) {
        (ip, plain) if !plain.is_unspecified() => ip,
        (IpAddr::V4(_), _) => Ipv4Addr::LOCALHOST.into(),
        (_, IpAddr::V4(_)) => Ipv4Addr::LOCALHOST.to_ipv6_mapped().into(),
        _ => Ipv6Addr::LOCALHOST.into(),
    };
    if !ip.to_canonical().is_loopback() {
        Err(Errno::NETUNREACH)
    } else if is_open(SocketAddr::new(ip.to_canonical(), asked.port())) {
        Ok(SocketAddr::new(ip, asked.port()))
    } else {
        Err(Errno::CONNREFUSED)
    }
}

/// Whether the file that the kernel calls `path`, with this many names, may have its metadata
/// changed. A pipe or a removed file is nobody else's.
pub fn may_change(tree: &Tree, path: &Path, names: u64) -> bool {
    names == 0 || path.is_relative() || tree.access_at(path) == Some(Access::Writable)
}

/// Whether a folder may be listed: one that is not hidden, or that leads to something open.
pub fn may_list(tree: &Tree, folder: &Path) -> bool {
    folder.is_absolute()
        && (tree.access_at(folder) != Some(Access::Hidden)
            || tree.entries_below(folder).any(|(_, entry)| entry.access != Access::Hidden))
}

/// Whether `folder` is above or among what is hidden, so that Landlock has no rule for all of it.
pub fn is_on_the_way(tree: &Tree, folder: &Path) -> bool {
    folder == Path::new("/")
        || tree.access_at(folder) == Some(Access::Hidden)
        || tree.entries_below(folder).any(|(_, entry)| entry.access == Access::Hidden)
}

/// Whether a use of `path` is one that the sandbox stopped, if that path exists outside.
pub fn is_denied(tree: &Tree, path: &Path, writes: bool, exists_inside: bool) -> bool {
    match tree.entry_at(path).map(|(_, entry)| (entry.access, entry.is_real())) {
        _ if path.is_relative() || path.starts_with("/dev") || path.starts_with("/proc") => false,
        Some((Access::Hidden, _)) => writes || !may_list(tree, path),
        Some((Access::ReadOnly, _)) | None if writes => true,
        Some((_, is_real)) => !writes && !is_real && !exists_inside,
        None => false,
    }
}

/// A process's place among the others.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub parent: i32,
    /// It is 0 for a group that began outside our PID namespace.
    pub group: i32,
}

/// Whether `pid` descends from `reaper`, as all that is inside does and nothing else.
pub fn is_inside(pid: i32, reaper: i32, find: impl Fn(i32) -> Option<Process>) -> bool {
    // A pid that was reused during the walk could close a loop.
    let parents = std::iter::successors(find(pid), |it| find(it.parent)).take(10_000);
    parents.map(|it| it.parent).any(|parent| parent == reaper)
}

/// What to give `kill` so that it reaches all of `group` that is inside, or with none, all that is.
pub fn kill_targets(group: Option<i32>, reaper: i32, all: &HashMap<i32, Process>) -> Vec<i32> {
    let members = all.iter().filter(|(_, it)| group.is_none_or(|group| it.group == group));
    let (inside, outside): (Vec<i32>, Vec<i32>) = members
        .map(|(pid, _)| *pid)
        .partition(|&pid| is_inside(pid, reaper, |pid| all.get(&pid).copied()));
    match group {
        // In one call, so that a member's new child cannot be missed. Its leader began it inside.
        Some(group @ 2..) if outside.is_empty() && inside.contains(&group) => vec![-group],
        _ => inside,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::Entry;

    fn address(text: &str) -> SocketAddr {
        text.parse().unwrap()
    }

    #[test]
    fn an_address_is_read_as_the_kernel_reads_it() {
        let of = |family: i32, rest: &[u8]| [&(family as u16).to_ne_bytes(), rest].concat();
        let unix = |rest| of(libc::AF_UNIX, rest);
        assert_eq!(Address::parse(&unix(b"a/b\0junk")), Ok(Address::Path("a/b".as_ref())));
        assert_eq!(Address::parse(&unix(b"\0a\0")), Ok(Address::Abstract(b"a\0")));
        assert_eq!(Address::parse(&unix(b"")), Ok(Address::Other));
        let tcp = of(libc::AF_INET, &[1, 0, 127, 0, 0, 9]);
        assert_eq!(Address::parse(&tcp), Ok(Address::Internet(address("127.0.0.9:256"))));
        assert_eq!(Address::parse(&tcp[..7]), Err(Errno::INVAL));
        assert_eq!(Address::parse(&[1]), Err(Errno::INVAL));
    }

    #[test]
    fn tcp_reaches_only_what_listens_inside() {
        let reaches = |own: &str, takes_ipv4_too, asked: &str| {
            let own = Listening::Tcp { address: address(own), takes_ipv4_too };
            tcp_destination(address(asked), |to| own.takes(to))
        };
        assert_eq!(reaches("127.0.0.1:80", false, "0.0.0.0:80"), Ok(address("127.0.0.1:80")));
        assert!(reaches("[::]:80", true, "127.0.0.1:80").is_ok());
        assert!(reaches("0.0.0.0:80", false, "[::ffff:127.0.0.1]:80").is_ok());
        assert_eq!(reaches("0.0.0.0:80", false, "192.0.2.1:80"), Err(Errno::NETUNREACH));
        for own in ["127.0.0.2:80", "127.0.0.1:81", "[::1]:80", "[::]:80"] {
            assert_eq!(reaches(own, false, "127.0.0.1:80"), Err(Errno::CONNREFUSED), "{own}");
        }
    }

    #[test]
    fn a_signal_to_a_group_reaches_only_its_part_inside() {
        // The tool is 5, the reaper 6, and 7 shares the tool's group.
        let all = [(5, 1, 5), (6, 5, 6), (7, 6, 5), (8, 7, 8), (9, 8, 8)];
        let all = HashMap::from(all.map(|(pid, parent, group)| (pid, Process { parent, group })));
        assert_eq!(kill_targets(Some(5), 6, &all), [7]);
        assert_eq!(kill_targets(Some(8), 6, &all), [-8]);
        assert_eq!(kill_targets(Some(6), 6, &all), [0; 0]);
        assert_eq!(kill_targets(None, 6, &all).iter().sum::<i32>(), 7 + 8 + 9);
    }

    #[test]
    fn only_the_way_to_an_open_folder_is_listed() {
        let mut tree = Tree::default();
        tree.insert("/home", Entry::hidden());
        tree.insert("/home/me/copy", Entry::writable());
        let listed = ["/", "/home/me", "/home/me/.ssh"].map(|it| may_list(&tree, it.as_ref()));
        assert_eq!(listed, [true, true, false]);
        let changed =
            ["/home/me/copy/a", "/home/me", "/etc"].map(|it| may_change(&tree, it.as_ref(), 1));
        assert_eq!(changed, [true, false, false]);
    }
}
