//! Keeps signals, and changes of limits and scheduling, to the processes inside.
//!
//! A call at one process has its target in a register, which no other thread can rewrite, so it is
//! let go on. It must be: the C library checks who sent the signals that it uses itself.

use std::collections::HashMap;
use std::fs;

use hf_os::on_behalf;
use hf_os::seccomp::Answer;
use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::rules::{self, Process};

fn find(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // "pid (name) state parent group ...", where the name may hold anything.
    let after_name = std::str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let mut numbers = after_name.split_whitespace().skip(1).map(str::parse);
    Some(Process { parent: numbers.next()?.ok()?, group: numbers.next()?.ok()? })
}

fn reaper() -> i32 {
    rustix::process::getpid().as_raw_pid()
}

/// Lets a call go on if `target` is inside, or is 0, which names no other process.
pub fn aim_at(target: i32) -> Result<Answer> {
    if target == 0 || rules::is_inside(target, reaper(), find) {
        Ok(Answer::GoOn)
    } else if target > 0 && find(target).is_none() {
        Err(Errno::SRCH)
    } else {
        Err(Errno::PERM)
    }
}

/// `kill`. A signal for a group is sent from here, to its members inside.
pub fn kill(caller: &Caller<'_>, target: i32, signal: i32) -> Result<Answer> {
    let group = match target {
        1.. => return aim_at(target),
        0 => Some(find(caller.call.thread).ok_or(Errno::SRCH)?.group),
        -1 => None,
        _ => Some(target.checked_neg().ok_or(Errno::SRCH)?),
    };
    let listing = fs::read_dir("/proc").map_err(|_| Errno::PERM)?;
    let pids = listing.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let all = HashMap::from_iter(pids.filter_map(|pid| Some((pid, find(pid)?))));
    let own = caller.status("Tgid", 10)?.cast_signed();
    let mut targets = rules::kill_targets(group, reaper(), &all);
    targets.retain(|&pid| group.is_some() || pid != own);
    caller.confirm()?;
    let sent = targets.into_iter().map(|target| on_behalf::kill(target, signal));
    sent.fold(Err(Errno::SRCH), Result::or).map(|()| Answer::Return(0))
}
