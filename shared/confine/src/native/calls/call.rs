//! The system calls that may be supervised, and what their arguments mean. Nothing here does I/O.

use hf_os::on_behalf::IpcKind;
use libc::*;

/// `fchmodat2`, which has this number on every architecture.
const FCHMODAT2: c_long = 452;

/// A file, as a call names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    /// The caller's descriptor at which a relative path starts, or `AT_FDCWD`.
    pub folder: i32,
    /// The path's address. Without one, the file is `folder` itself.
    pub path: Option<u64>,
    /// `AT_SYMLINK_NOFOLLOW` and `AT_EMPTY_PATH`.
    pub flags: i32,
}

/// A part of the caller's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub address: u64,
    pub length: u64,
}

/// A change to a file that Landlock does not govern, or not in every version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Mode(u32),
    Owner(u32, u32),
    /// Two times at `address`, each of whole seconds and then, if `unit` is not 0, of that many
    /// nanoseconds.
    Times {
        address: u64,
        unit: i64,
    },
    SetAttribute {
        name: u64,
        value: Span,
        flags: u32,
    },
    RemoveAttribute {
        name: u64,
    },
    Length(u64),
}

/// What a system call asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Socket {
        family: i32,
        kind: i32,
        protocol: i32,
    },
    Bind {
        socket: i32,
        address: Span,
    },
    Listen {
        socket: i32,
        backlog: i32,
    },
    Connect {
        socket: i32,
        address: Span,
    },
    /// `SO_REUSEPORT`, by which a listener could join one outside.
    SharePort,
    /// `PR_SET_DUMPABLE` with 0, after which the caller's arguments could not be read.
    TurnUndumpable,
    Kill {
        target: i32,
        signal: i32,
    },
    /// Another way to signal one process, or to name it for later signals.
    Signal {
        target: i32,
    },
    /// A change to the limits or the scheduling of one process.
    Adjust {
        target: i32,
    },
    GetIpc {
        kind: IpcKind,
        key: i32,
        size: u64,
        flags: i32,
    },
    UseIpc {
        kind: IpcKind,
        id: i32,
        removes: bool,
    },
    Change(Name, Change),
    /// `flags_at` is the argument that holds the flags, if one does.
    Open {
        name: Name,
        flags: i32,
        mode: u32,
        flags_at: Option<u8>,
    },
    /// `openat2`, whose flags are at the address `how`.
    OpenHow {
        name: Name,
        how: u64,
    },
    Make(Name),
    Link {
        from: Name,
        to: Name,
    },
    Rename {
        from: Name,
        to: Name,
        swaps: bool,
    },
    Remove(Name),
    /// A use of a path that changes nothing.
    Look(Name),
}

/// `None` for a call that is never supervised. The kind of call depends on `number` alone, and
/// where that has several uses, such as `prctl`, the filter lets only this one through.
#[expect(non_upper_case_globals, reason = "libc's names")]
pub fn decode(number: c_long, arguments: [u64; 6]) -> Option<Call> {
    let int = |index: usize| arguments[index] as i32;
    let word = |index: usize| arguments[index] as u32;
    let span = |index: usize| Span { address: arguments[index], length: arguments[index + 1] };
    let address = || Span { length: word(2).into(), ..span(1) };
    let at =
        |index: usize, flags| Name { folder: int(index), path: Some(arguments[index + 1]), flags };
    let path = |index: usize, flags| Name { folder: AT_FDCWD, path: Some(arguments[index]), flags };
    let descriptor = Name { folder: int(0), path: None, flags: 0 };
    // For the calls in which a null path means the descriptor.
    let at_or_descriptor = |flags| if arguments[1] == 0 { descriptor } else { at(0, flags) };
    let open = |name, at: u8| {
        let (flags, mode) = (int(at.into()), word(usize::from(at) + 1));
        Call::Open { name, flags, mode, flags_at: Some(at) }
    };
    let times = |index: usize, unit| Change::Times { address: arguments[index], unit };
    let set = Change::SetAttribute { name: arguments[1], value: span(2), flags: word(4) };
    let unset = Change::RemoveAttribute { name: arguments[1] };
    let get_ipc = |kind, size, flags| Call::GetIpc { kind, key: int(0), size, flags };
    let use_ipc = |kind, removes| Call::UseIpc { kind, id: int(0), removes };
    // The kernel ignores the bit that asks for the newer form of a structure.
    let removes = |index| int(index) & !0x100 == IPC_RMID;
    const LINK: i32 = AT_SYMLINK_NOFOLLOW;

    Some(match number {
        SYS_socket => Call::Socket { family: int(0), kind: int(1), protocol: int(2) },
        SYS_bind => Call::Bind { socket: int(0), address: address() },
        SYS_listen => Call::Listen { socket: int(0), backlog: int(1) },
        SYS_connect => Call::Connect { socket: int(0), address: address() },
        SYS_setsockopt => Call::SharePort,
        SYS_prctl => Call::TurnUndumpable,

        SYS_kill => Call::Kill { target: int(0), signal: int(1) },
        SYS_tkill | SYS_tgkill | SYS_rt_sigqueueinfo | SYS_rt_tgsigqueueinfo => {
            Call::Signal { target: int(0) }
        }
        SYS_fcntl => Call::Signal { target: int(2) },
        SYS_prlimit64
        | SYS_sched_setaffinity
        | SYS_sched_setattr
        | SYS_sched_setparam
        | SYS_sched_setscheduler => Call::Adjust { target: int(0) },
        SYS_setpriority | SYS_ioprio_set => Call::Adjust { target: int(1) },

        SYS_shmget => get_ipc(IpcKind::Memory, arguments[1], int(2)),
        SYS_semget => get_ipc(IpcKind::Semaphores, arguments[1], int(2)),
        SYS_msgget => get_ipc(IpcKind::Queue, 0, int(1)),
        SYS_shmat => use_ipc(IpcKind::Memory, false),
        SYS_shmctl => use_ipc(IpcKind::Memory, removes(1)),
        SYS_semop | SYS_semtimedop => use_ipc(IpcKind::Semaphores, false),
        SYS_semctl => use_ipc(IpcKind::Semaphores, removes(2)),
        SYS_msgsnd | SYS_msgrcv => use_ipc(IpcKind::Queue, false),
        SYS_msgctl => use_ipc(IpcKind::Queue, removes(1)),

        SYS_fchmod => Call::Change(descriptor, Change::Mode(word(1))),
        SYS_fchmodat => Call::Change(at(0, 0), Change::Mode(word(2))),
        FCHMODAT2 => Call::Change(at(0, int(3)), Change::Mode(word(2))),
        SYS_fchown => Call::Change(descriptor, Change::Owner(word(1), word(2))),
        SYS_fchownat => Call::Change(at(0, int(4)), Change::Owner(word(2), word(3))),
        SYS_utimensat => Call::Change(at_or_descriptor(int(3)), times(2, 1)),
        SYS_setxattr => Call::Change(path(0, 0), set),
        SYS_lsetxattr => Call::Change(path(0, LINK), set),
        SYS_fsetxattr => Call::Change(descriptor, set),
        SYS_removexattr => Call::Change(path(0, 0), unset),
        SYS_lremovexattr => Call::Change(path(0, LINK), unset),
        SYS_fremovexattr => Call::Change(descriptor, unset),
        SYS_truncate => Call::Change(path(0, 0), Change::Length(arguments[1])),

        SYS_openat => open(at(0, 0), 2),
        SYS_openat2 => Call::OpenHow { name: at(0, 0), how: arguments[2] },
        SYS_mkdirat | SYS_mknodat => Call::Make(at(0, LINK)),
        SYS_symlinkat => Call::Make(at(1, LINK)),
        SYS_linkat => {
            let flags = if int(4) & AT_SYMLINK_FOLLOW == 0 { LINK } else { 0 };
            Call::Link { from: at(0, flags | int(4) & AT_EMPTY_PATH), to: at(2, LINK) }
        }
        #[cfg(not(target_arch = "riscv64"))]
        SYS_renameat => Call::Rename { from: at(0, LINK), to: at(2, LINK), swaps: false },
        SYS_renameat2 => Call::Rename {
            from: at(0, LINK),
            to: at(2, LINK),
            swaps: word(4) & RENAME_EXCHANGE != 0,
        },
        SYS_unlinkat => Call::Remove(at(0, LINK)),
        SYS_execve | SYS_chdir => Call::Look(path(0, 0)),
        SYS_faccessat => Call::Look(at(0, 0)),
        SYS_faccessat2 | SYS_newfstatat => Call::Look(at(0, int(3) & LINK)),
        SYS_statx => Call::Look(at(0, int(2) & LINK)),

        // The older forms, which newer architectures lack.
        #[cfg(target_arch = "x86_64")]
        _ => match number {
            SYS_chmod => Call::Change(path(0, 0), Change::Mode(word(1))),
            SYS_chown => Call::Change(path(0, 0), Change::Owner(word(1), word(2))),
            SYS_lchown => Call::Change(path(0, LINK), Change::Owner(word(1), word(2))),
            SYS_utime => Call::Change(path(0, 0), times(1, 0)),
            SYS_utimes => Call::Change(path(0, 0), times(1, 1000)),
            SYS_futimesat => Call::Change(at_or_descriptor(0), times(2, 1000)),
            SYS_open => open(path(0, 0), 1),
            SYS_creat => {
                let flags = O_CREAT | O_WRONLY | O_TRUNC;
                Call::Open { name: path(0, 0), flags, mode: word(1), flags_at: None }
            }
            SYS_mkdir | SYS_mknod => Call::Make(path(0, LINK)),
            SYS_symlink => Call::Make(path(1, LINK)),
            SYS_link => Call::Link { from: path(0, LINK), to: path(1, LINK) },
            SYS_rename => Call::Rename { from: path(0, LINK), to: path(1, LINK), swaps: false },
            SYS_unlink | SYS_rmdir => Call::Remove(path(0, LINK)),
            SYS_stat | SYS_access => Call::Look(path(0, 0)),
            SYS_lstat => Call::Look(path(0, LINK)),
            _ => return None,
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => return None,
    })
}

/// Whether `open` with these flags could change or make a file.
pub fn opens_to_write(flags: i32) -> bool {
    flags & O_PATH == 0 && flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC) != 0
}
