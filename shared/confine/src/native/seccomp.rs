//! The command's two seccomp filters: the calls that are refused, and those that are supervised.
//! A refusal wins. A program for another architecture is killed.

use std::collections::BTreeMap;
use std::error::Error;

use libc::{c_long, sock_filter};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::calls::call::{Call, Change, decode};
use super::kernel::{Duties, KernelFeatures};
use crate::flags::Network;
use crate::layout::Layout;

const ALWAYS_REFUSED: [c_long; 12] = [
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

/// The calls from `setxattrat` on are missing, as on Linux 6.12. Some are new ways to do what is
/// supervised, and so may any later one be. This also covers x32, which passes for x86-64.
const FIRST_UNKNOWN_CALL: u32 = 463;

/// The requests of `ioctl` that change a file through a descriptor that is open only for reading:
/// flags, versions, verity, encryption, and the subvolumes of btrfs.
const FILE_CHANGING_REQUESTS: [u32; 15] = [
    0x4008_6602,
    0x4004_6602,
    0x401c_5820,
    0x4008_7602,
    0x4008_6604,
    0x4080_6685,
    0x800c_6613,
    0x5000_9401,
    0x5000_940e,
    0x5000_940f,
    0x5000_9417,
    0x5000_9418,
    0x5000_943f,
    0x4008_941a,
    0xc0c8_9425,
];
/// `FIOSETOWN` and `SIOCSPGRP`, and the command `F_SETOWN_EX`. Each names, in memory, a process
/// that is to get signals.
const OWNER_REQUESTS: [i32; 2] = [0x8901, 0x8902];
const SET_OWNER_EX: i32 = 15;
const IOPRIO_OF_PROCESS: i32 = 1;

/// The bits of a socket's type that are no flags.
const SOCKET_TYPE: u64 = 0xf;

/// A numbered argument, and how it must compare with a value.
type Condition = (u8, SeccompCmpOp, i32);

/// An argument has all of `bits`.
fn has(argument: u8, bits: i32) -> Condition {
    (argument, MaskedEq(bits.cast_unsigned().into()), bits)
}

/// For each call, the sets of conditions of which one must hold. An empty set always does.
#[derive(Default)]
struct Calls(BTreeMap<c_long, Vec<Vec<Condition>>>);

impl Calls {
    fn add(&mut self, call: c_long, conditions: &[Condition]) {
        self.0.entry(call).or_default().push(conditions.to_vec());
    }

    /// A program that gives `action` for these calls, and allows the others.
    fn compile(self, action: u32) -> Result<Vec<sock_filter>, Box<dyn Error>> {
        // The kernel reads only the low half of these arguments.
        let condition = |(argument, comparison, value): Condition| {
            let value = value.cast_unsigned().into();
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)
        };
        let rule = |all: Vec<_>| {
            SeccompRule::new(all.into_iter().map(condition).collect::<Result<_, _>>()?)
        };
        let mut rules = BTreeMap::new();
        for (call, mut sets) in self.0 {
            if sets.iter().any(Vec::is_empty) {
                sets.clear();
            }
            rules.insert(call, sets.into_iter().map(rule).collect::<Result<_, _>>()?);
        }
        // seccompiler has no action for a listener, so this one stands for any.
        let matched = SeccompAction::Trace(0);
        let architecture = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, matched, architecture)?;
        let convert = |it: seccompiler::sock_filter| {
            let is_match = u32::from(it.code) == libc::BPF_RET && it.k == libc::SECCOMP_RET_TRACE;
            sock_filter {
                code: it.code,
                jt: it.jt,
                jf: it.jf,
                k: if is_match { action } else { it.k },
            }
        };
        Ok(BpfProgram::try_from(filter)?.into_iter().map(convert).collect())
    }
}

fn failing_with(error: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | error.cast_unsigned()
}

/// The filter for the calls that would lead past namespaces, Landlock and the supervisor.
pub fn refusals(
    layout: &Layout,
    kernel: &KernelFeatures,
    duties: Duties,
) -> Result<Vec<sock_filter>, Box<dyn Error>> {
    let mut refused = Calls::default();
    let mut missing = Vec::new();
    ALWAYS_REFUSED.into_iter().for_each(|call| refused.add(call, &[]));
    for request in [libc::TIOCSTI, libc::TIOCLINUX] {
        refused.add(libc::SYS_ioctl, &[(1, Eq, request as i32)]);
    }
    refuse_sockets(&mut refused, layout, kernel, duties);
    if duties.any() {
        // If ours were closed, the command's own could let its calls go on.
        refused.add(libc::SYS_seccomp, &[has(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32)]);
    }
    if !kernel.limits_signals() {
        // Process 0 is the whole group, which reaches outside the namespace.
        if !duties.signals {
            refused.add(libc::SYS_kill, &[(0, Eq, 0)]);
        }
        refused.add(
            libc::SYS_pidfd_send_signal,
            &[has(3, libc::PIDFD_SIGNAL_PROCESS_GROUP.cast_signed())],
        );
    }
    if duties.shared_system {
        // The C library then opens the terminal by its name, which is supervised.
        refused.add(libc::SYS_ioctl, &[(1, Eq, libc::TIOCGPTPEER as i32)]);
        for request in FILE_CHANGING_REQUESTS {
            refused.add(libc::SYS_ioctl, &[(1, Eq, request.cast_signed())]);
        }
        refused.add(libc::SYS_setpriority, &[(0, Ne, libc::PRIO_PROCESS as i32)]);
        refused.add(libc::SYS_ioprio_set, &[(0, Ne, IOPRIO_OF_PROCESS)]);
        missing.extend([libc::SYS_mq_open, libc::SYS_mq_unlink]);
    }
    if duties.shared_system && duties.signals {
        OWNER_REQUESTS.into_iter().for_each(|it| refused.add(libc::SYS_ioctl, &[(1, Eq, it)]));
        refused.add(libc::SYS_fcntl, &[(1, Eq, SET_OWNER_EX)]);
        missing.push(libc::SYS_pidfd_send_signal);
    }
    if duties.truncation {
        // Without the right to write, which Landlock checks, `O_TRUNC` still empties a file.
        let bits = MaskedEq((libc::O_TRUNC | libc::O_ACCMODE).cast_unsigned().into());
        for (number, call) in known_calls() {
            if let Call::Open { flags_at: Some(at), .. } = call {
                refused.add(number, &[(at, bits.clone(), libc::O_TRUNC)]);
                refused.add(number, &[(at, bits.clone(), libc::O_TRUNC | libc::O_ACCMODE)]);
            }
        }
        missing.push(libc::SYS_openat2);
    }
    Ok([as_missing(&missing), refused.compile(failing_with(libc::EPERM))?].concat())
}

fn refuse_sockets(refused: &mut Calls, layout: &Layout, kernel: &KernelFeatures, duties: Duties) {
    let of_type = |kind| (1, MaskedEq(SOCKET_TYPE), kind);
    // Other families, such as a virtual machine's sockets, know no network namespace.
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    refused.add(libc::SYS_socket, &families.map(|family| (0, Ne, family)));
    if !kernel.limits_unix_sockets() {
        // A datagram can be sent to any address with no `connect`, even from a pair. RAW means the same.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            refused.add(libc::SYS_socket, &[(0, Eq, libc::AF_UNIX), of_type(kind)]);
            refused.add(libc::SYS_socketpair, &[of_type(kind)]);
        }
        if !duties.sockets {
            refused.add(libc::SYS_socket, &[(0, Eq, libc::AF_UNIX)]);
        }
    }
    if kernel.has_namespaces() || layout.network == Network::Host {
        return;
    }
    // On this machine's network only plain TCP can be held, and only in `connect`.
    refused.add(libc::SYS_socket, &[(0, Eq, libc::AF_NETLINK), (2, Ne, libc::NETLINK_ROUTE)]);
    for family in [libc::AF_INET, libc::AF_INET6] {
        let streams =
            [libc::SOCK_NONBLOCK, libc::SOCK_CLOEXEC, libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC, 0];
        let is_no_stream = streams.map(|flags| (1, Ne, libc::SOCK_STREAM | flags));
        refused.add(libc::SYS_socket, &[&[(0, Eq, family)][..], &is_no_stream].concat());
        refused.add(libc::SYS_socket, &[(0, Eq, family), (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)]);
    }
    for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        refused.add(call, &[has(flags, libc::MSG_FASTOPEN)]);
    }
    // A routing header would send the packets to another host first.
    for option in [libc::IPV6_RTHDR, libc::IPV6_2292PKTOPTIONS] {
        refused.add(libc::SYS_setsockopt, &[(1, Eq, libc::IPPROTO_IPV6), (2, Eq, option)]);
    }
}

/// Instructions that fail `calls`, and all that are unknown, with `ENOSYS`. Programs then use older ones.
fn as_missing(calls: &[c_long]) -> Vec<sock_filter> {
    let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let tests = calls.iter().map(|&call| (libc::BPF_JEQ, call as u32));
    let mut program = vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for (test, call) in tests.chain([(libc::BPF_JGE, FIRST_UNKNOWN_CALL)]) {
        program.push(instruction(libc::BPF_JMP | test | libc::BPF_K, 1, call));
        program.push(instruction(libc::BPF_RET, 0, failing_with(libc::ENOSYS)));
    }
    program
}

fn known_calls() -> impl Iterator<Item = (c_long, Call)> {
    (0..FIRST_UNKNOWN_CALL.into()).filter_map(|number| Some((number, decode(number, [0; 6])?)))
}

/// The filter for the calls that the supervisor must see for its `duties`, and no others.
pub fn supervised(duties: Duties) -> Result<Vec<sock_filter>, Box<dyn Error>> {
    let Duties { shared_system: is_shared, watch, .. } = duties;
    let mut calls = Calls::default();
    for (number, call) in known_calls() {
        let mut add = |is_due: bool, conditions: &[Condition]| {
            if is_due {
                calls.add(number, conditions);
            }
        };
        match call {
            Call::Socket { .. } => add(duties.socket_copies, &[]),
            Call::Bind { .. } | Call::Listen { .. } | Call::Connect { .. } => {
                add(duties.sockets, &[])
            }
            Call::SharePort => {
                add(duties.tcp, &[(1, Eq, libc::SOL_SOCKET), (2, Eq, libc::SO_REUSEPORT)])
            }
            Call::TurnUndumpable => add(true, &[(0, Eq, libc::PR_SET_DUMPABLE), (1, Eq, 0)]),
            Call::Kill { .. } if !is_shared => add(duties.signals, &[(0, Eq, 0)]),
            Call::Signal { .. } if number == libc::SYS_fcntl => {
                add(is_shared && duties.signals, &[(1, Eq, libc::F_SETOWN)])
            }
            Call::Kill { .. } | Call::Signal { .. } => add(is_shared && duties.signals, &[]),
            Call::Adjust { .. } => {
                let is_second = [libc::SYS_setpriority, libc::SYS_ioprio_set].contains(&number);
                add(is_shared, &[(is_second.into(), Ne, 0)])
            }
            Call::GetIpc { .. } | Call::UseIpc { .. } => add(is_shared, &[]),
            Call::Change(_, Change::Length(_)) => {
                add(duties.truncation || watch.writes || watch.denials, &[])
            }
            Call::Change(..) | Call::Remove(_) => add(is_shared || watch.denials, &[]),
            Call::Open { flags_at: Some(at), .. } if !watch.denials && !watch.absent => {
                for flag in [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC] {
                    add(is_shared || watch.writes, &[has(at, flag)]);
                }
                add(is_shared, &[has(at, libc::O_DIRECTORY)]);
                // How the C library opens shared memory for reading.
                add(is_shared, &[(at, Eq, libc::O_NOFOLLOW | libc::O_CLOEXEC)]);
            }
            Call::Open { .. } | Call::Link { .. } => {
                add(is_shared || watch.writes || watch.denials, &[])
            }
            Call::OpenHow { .. } | Call::Make(_) | Call::Rename { .. } => {
                add(watch.writes || watch.denials, &[])
            }
            Call::Look(_) => add(watch.denials || watch.absent, &[]),
        }
    }
    calls.compile(libc::SECCOMP_RET_USER_NOTIF)
}
