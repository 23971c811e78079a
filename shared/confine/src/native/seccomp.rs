//! The system calls that would lead past namespaces and Landlock. Each fails with `EPERM`.

use std::collections::BTreeMap;
use std::error::Error;

use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::kernel::KernelFeatures;
use crate::flags::Network;
use crate::layout::Layout;

const ALWAYS_REFUSED: [libc::c_long; 12] = [
    // A ring makes sockets without passing this filter.
    libc::SYS_io_uring_setup,
    // The session's keyring holds secrets, and no namespace covers it.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // In a user namespace of its own, a command would have the right to these again.
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
];

/// The bits of a socket's type that are no flags.
const SOCKET_TYPE: u64 = 0xf;

/// A rule that holds where each numbered argument compares so with its value.
fn when(conditions: &[(u8, SeccompCmpOp, i32)]) -> Result<SeccompRule, BackendError> {
    // The kernel reads only the low half of these arguments.
    let condition = |(argument, comparison, value): &(u8, SeccompCmpOp, i32)| {
        let value = value.cast_unsigned().into();
        SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, comparison.clone(), value)
    };
    SeccompRule::new(conditions.iter().map(condition).collect::<Result<_, _>>()?)
}

/// Restricts this process and all that it starts. A program for another architecture is killed.
pub fn restrict(layout: &Layout, kernel: &KernelFeatures) -> Result<(), Box<dyn Error>> {
    let mut refused = BTreeMap::from(ALWAYS_REFUSED.map(|call| (call, Vec::new())));
    let typing = [libc::TIOCSTI, libc::TIOCLINUX].map(|request| when(&[(1, Eq, request as i32)]));
    refused.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?);

    // Other families, such as a virtual machine's sockets, know no network namespace.
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let mut sockets = vec![when(&families.map(|family| (0, Ne, family)))?];
    if !kernel.limits_unix_sockets() {
        sockets.push(when(&[(0, Eq, libc::AF_UNIX)])?);
        // One of a pair of datagram sockets can still send to any address. RAW kernel the same.
        let pairs = [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .map(|kind| when(&[(1, MaskedEq(SOCKET_TYPE), kind)]));
        refused.insert(libc::SYS_socketpair, pairs.into_iter().collect::<Result<_, _>>()?);
    }
    if !kernel.has_namespaces() && layout.network == Network::Proxy {
        // Landlock holds only plain TCP to its ports, and only in `connect`.
        for family in [libc::AF_INET, libc::AF_INET6] {
            for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW, libc::SOCK_SEQPACKET] {
                sockets.push(when(&[(0, Eq, family), (1, MaskedEq(SOCKET_TYPE), kind)])?);
            }
            sockets.push(when(&[(0, Eq, family), (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)])?);
        }
        let fast_open = MaskedEq(libc::MSG_FASTOPEN.cast_unsigned().into());
        for (call, flags) in
            [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)]
        {
            refused.insert(call, vec![when(&[(flags, fast_open.clone(), libc::MSG_FASTOPEN)])?]);
        }
    }
    refused.insert(libc::SYS_socket, sockets);
    if !kernel.limits_signals() {
        // Process 0 is the whole group, which reaches outside the namespace.
        refused.insert(libc::SYS_kill, vec![when(&[(0, Eq, 0)])?]);
        let whole_group = libc::PIDFD_SIGNAL_PROCESS_GROUP.cast_signed();
        refused.insert(libc::SYS_pidfd_send_signal, vec![when(&[(3, Eq, whole_group)])?]);
    }

    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal, architecture)?;
    let program = [refuse_x32(), BpfProgram::try_from(filter)?].concat();
    Ok(seccompiler::apply_filter(&program)?)
}

/// x32 has the same calls under other numbers, and passes for x86-64.
fn refuse_x32() -> BpfProgram {
    const FIRST_X32_CALL: u32 = 0x4000_0000;
    let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, FIRST_X32_CALL),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned()),
    ]
}
