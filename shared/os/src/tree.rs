//! Finding the descendants of a process, whatever their group or session.

use rustix::process::Pid;

/// Makes orphaned descendants become this process's children, where they can
/// still be found. macOS has no such call: there, look before the parent dies.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Whether [`adopt_orphans`] works here.
pub const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");

/// Every descendant of `root`, parents first.
pub fn descendants(root: Pid) -> Vec<Pid> {
    let children_of = child_lister();
    let mut found = children_of(root);
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        // A pid that was reused during the listing could otherwise close a loop.
        let new: Vec<Pid> =
            children_of(parent).into_iter().filter(|p| !found.contains(p)).collect();
        found.extend(new);
        next += 1;
    }
    found
}

/// Whether `root` or a descendant is at work, and not waiting for something.
pub fn is_busy(root: Pid) -> bool {
    is_runnable(root) || descendants(root).into_iter().any(is_runnable)
}

/// While this lives, a keeper that ends its tree leaves this process to finish. It is for work
/// that must not be cut, such as saving a token whose forerunner is spent. Linux only.
pub struct Spared(#[cfg(target_os = "linux")] Option<std::ffi::CString>);

impl Spared {
    /// Must be called, and dropped, on the main thread.
    #[expect(clippy::new_without_default, reason = "it changes the process")]
    pub fn new() -> Self {
        #[cfg(target_os = "linux")]
        {
            let name = rustix::thread::name().ok();
            let _ = rustix::thread::set_name(c"hf-saving");
            Spared(name)
        }
        #[cfg(not(target_os = "linux"))]
        Spared()
    }

    /// Whether `pid` holds one. A sandboxed process could take the name, but has more filters.
    pub fn holds(pid: Pid) -> bool {
        let status = |of: &str| std::fs::read_to_string(format!("/proc/{of}/status"));
        let filters =
            |it: &str| it.lines().find(|it| it.starts_with("Seccomp_")).map(str::to_owned);
        status(&pid.to_string()).is_ok_and(|theirs| {
            theirs.starts_with("Name:\thf-saving\n")
                && status("self").is_ok_and(|ours| filters(&ours) == filters(&theirs))
        })
    }
}

#[cfg(target_os = "linux")]
impl Drop for Spared {
    fn drop(&mut self) {
        if let Some(name) = &self.0 {
            let _ = rustix::thread::set_name(name);
        }
    }
}

/// The state and the parent of a process.
#[cfg(target_os = "linux")]
fn stat(pid: i32) -> Option<(char, i32)> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // "pid (name) state parent ...", where the name may hold anything.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = std::str::from_utf8(after_name).ok()?.split_whitespace();
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

#[cfg(target_os = "linux")]
fn is_runnable(pid: Pid) -> bool {
    matches!(stat(pid.as_raw_pid()), Some(('R' | 'D', _)))
}

#[cfg(target_os = "macos")]
fn is_runnable(pid: Pid) -> bool {
    let size = size_of::<libc::proc_taskinfo>() as libc::c_int;
    // SAFETY: all zeroes is a valid `proc_taskinfo`, and the call writes no more than its size.
    unsafe {
        let mut info: libc::proc_taskinfo = std::mem::zeroed();
        libc::proc_pidinfo(
            pid.as_raw_pid(),
            libc::PROC_PIDTASKINFO,
            0,
            (&raw mut info).cast(),
            size,
        );
        info.pti_numrunning > 0
    }
}

#[cfg(target_os = "linux")]
fn child_lister() -> impl Fn(Pid) -> Vec<Pid> {
    fn with_parent(entry: std::io::Result<std::fs::DirEntry>) -> Option<(Pid, i32)> {
        let pid: i32 = entry.ok()?.file_name().to_str()?.parse().ok()?;
        Some((Pid::from_raw(pid)?, stat(pid)?.1))
    }
    // The /proc of another PID namespace has other processes under the same numbers.
    let listing = crate::probe::proc_is_ours().then(|| std::fs::read_dir("/proc").ok()).flatten();
    let all: Vec<_> = listing.into_iter().flatten().filter_map(with_parent).collect();
    move |of| all.iter().filter(|(_, parent)| *parent == of.as_raw_pid()).map(|p| p.0).collect()
}

#[cfg(target_os = "macos")]
fn child_lister() -> impl Fn(Pid) -> Vec<Pid> {
    |of: Pid| {
        let mut pids: Vec<libc::pid_t> = vec![0; 4096];
        let bytes = size_of_val(pids.as_slice()) as libc::c_int;
        // SAFETY: the buffer is `bytes` long, and the call writes no more than that.
        unsafe { libc::proc_listchildpids(of.as_raw_pid(), pids.as_mut_ptr().cast(), bytes) };
        pids.into_iter().map_while(Pid::from_raw).collect()
    }
}
