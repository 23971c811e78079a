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

#[cfg(target_os = "linux")]
fn child_lister() -> impl Fn(Pid) -> Vec<Pid> {
    fn with_parent(entry: std::io::Result<std::fs::DirEntry>) -> Option<(Pid, i32)> {
        let pid: i32 = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        // "pid (name) state parent ...", where the name may hold anything.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let parent = std::str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?;
        Some((Pid::from_raw(pid)?, parent.parse().ok()?))
    }
    let all: Vec<_> =
        std::fs::read_dir("/proc").into_iter().flatten().filter_map(with_parent).collect();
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
